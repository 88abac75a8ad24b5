// Each file in queries/ holds queries that end with a semicolon at the end of a line. Comments before one may say:
//   -- error              PostgreSQL raises an error, and Farview must raise the same SQLSTATE
//   -- parameters [1]     the values of $1, $2 …, in JSON
//   -- zone Asia/Tokyo    the session's time zone
import { readdirSync, readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { server } from '../servers/index.ts';
import { Harness, SEED } from './harness.ts';
import { Random } from './random.ts';
import { trialsFor } from './trials.ts';

const folder = new URL('queries/', import.meta.url);

function readQueries(file: string) {
  const entries = readFileSync(new URL(file, folder), 'utf8').split(/;\n/).slice(0, -1);
  return entries.map((entry) => ({
    sql: entry.replace(/^--.*\n/gm, '').trim(),
    fails: /^-- error$/m.test(entry),
    parameters: JSON.parse(/^-- parameters (.*)$/m.exec(entry)?.[1] ?? '[]'),
    zone: /^-- zone (.*)$/m.exec(entry)?.[1],
  }));
}

describe.skipIf(!server('postgresql'))('written queries agree with PostgreSQL', () => {
  let harness: Harness;
  beforeAll(async () => {
    harness = await Harness.start();
  });
  afterAll(() => harness?.close());

  describe.each(readdirSync(folder))('%s', (file) => {
    for (const query of readQueries(file)) {
      const { sql, fails } = query;
      it(sql.replace(/\s+/g, ' ').slice(0, 120), async () => {
        const expected = await harness.expected(query);
        if (expected instanceof Error && !fails) throw expected;
        expect(expected instanceof Error, 'the oracle raises an error').toBe(fails);

        const faults: string[] = [];
        for (const trial of trialsFor(sql, new Random(`${SEED}/${sql}`))) {
          const disagreement = await harness.disagreement(query, trial);
          if (disagreement) faults.push(disagreement.description);
        }
        if (faults.length > 0) expect.fail(faults.join('\n\n'));
      });
    }
  });
});
