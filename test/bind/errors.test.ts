// Each statement must fail with PostgreSQL's SQLSTATE, unless `-- postgresql: ` gives another or says `accepts`.
import { describe, expect, it } from 'vitest';
import { server } from '../servers/index.ts';
import { failure } from '../session/fixtures.ts';
import { readCases, testCases } from './data-file.ts';
import { people } from './people.ts';

const FILE = new URL('errors.txt', import.meta.url);
const both = people();

testCases(FILE, async ({ sql }) => {
  const { code, message, position, hint } = await failure(both.db.query(sql));
  return [position && `${' '.repeat(position - 1)}^ ${position}`, `${code}: ${message}`, hint && `Hint: ${hint}`]
    .filter(Boolean)
    .join('\n');
});

describe.skipIf(!server('postgresql'))('PostgreSQL has the same SQLSTATE', () => {
  it.each(readCases(FILE))('$sql', async ({ sql, expected, directive }) => {
    const outcome = await both.oracle.query(sql).then(
      () => 'accepts',
      ({ code }) => code,
    );
    expect(directive('postgresql')[0] ?? /^(\w{5}): /m.exec(expected)?.[1]).toBe(outcome);
  });
});
