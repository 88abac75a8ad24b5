// A data file holds cases, with a blank line between them: comments, a statement, `----`, and what is expected.
// `UPDATE_PLANS=1 npm test` writes what is found instead. Read the diff before committing it.
import { readFileSync, writeFileSync } from 'node:fs';
import { afterAll, expect, it } from 'vitest';

export interface DataCase {
  /** The comments and the statement, as written. */
  readonly input: string;
  readonly sql: string;
  readonly expected: string;
  /** What follows `-- word: ` in the comments. */
  directive(word: string): string[];
}

export function readCases(file: URL): DataCase[] {
  const blocks = readFileSync(file, 'utf8').trim().split(/\n\n+/);
  return blocks.map((block) => {
    const [input = '', expected = ''] = block.split(/\n----(?:\n|$)/);
    return {
      input,
      expected,
      sql: input.replace(/^--.*\n/gm, ''),
      directive: (word) =>
        [...input.matchAll(new RegExp(`^-- ${word}: (.*)$`, 'gm'))].flatMap(([, items = '']) => items.split(', ')),
    };
  });
}

/** Makes a test of each case. */
export function testCases(file: URL, run: (each: DataCase) => string | Promise<string>): void {
  const cases = readCases(file);
  const found = new Map<DataCase, string>();
  for (const each of cases) {
    it(each.sql.replace(/\s+/g, ' ').slice(0, 120), async () => {
      const actual = await run(each);
      if (process.env.UPDATE_PLANS) found.set(each, actual);
      else expect(actual).toBe(each.expected);
    });
  }
  afterAll(() => {
    if (found.size === 0) return;
    writeFileSync(file, cases.map((each) => `${each.input}\n----\n${found.get(each) ?? each.expected}\n`).join('\n'));
  });
}
