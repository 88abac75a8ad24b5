import fc from 'fast-check';
import { loadModule, scanSync } from 'libpg-query';
import { describe, expect, test } from 'vitest';
import { holdsSecret, splitScript } from '../../src/syntax/script.ts';
import { byteOffset, tokenize } from '../../src/syntax/tokens.ts';

describe('splitScript', () => {
  test.each([
    ['', [], true],
    [' ; -- nothing\n;', [], true],
    ['select 1; select 2;', ['select 1', 'select 2'], true],
    ['\ufeffselect 1;', ['select 1'], true],
    ['select 1; -- done', ['select 1'], true],
    ['select 1; select 2 -- more;', ['select 1', 'select 2'], false],
    [
      `select ';', ";", $a$;$$;$a$, E'\\';' /* ; /* ; */ ; */ + 1;`,
      [`select ';', ";", $a$;$$;$a$, E'\\';' /* ; /* ; */ ; */ + 1`],
      true,
    ],
    [`select '\\'; select a$b$;`, [`select '\\'`, 'select a$b$'], true],
    [`select E'a'\n'\\';';`, [`select E'a'\n'\\';'`], true],
    [`select 'open;`, [`select 'open;`], false],
    ['select 1; /* open;', ['select 1', '/* open;'], false],
  ])('%j', (script, texts, complete) => {
    const result = splitScript(script);
    expect(result.statements.map(({ text }) => text)).toEqual(texts);
    expect(result.statements.map(({ text, start }) => script.slice(start, start + text.length))).toEqual(texts);
    expect(result.complete).toBe(complete);
  });

  test("finds the semicolons that PostgreSQL's scanner finds", async () => {
    await loadModule();
    const pieces = fc.constantFrom(...`' '' " ; ; $$ $a$ -- /* */ \\ E e' a é 😀 1 + $1`.split(' '), ' ', '\n');
    fc.assert(
      fc.property(fc.array(pieces, { minLength: 1, maxLength: 12 }), (parts) => {
        const text = parts.join('');
        let scanned: ReturnType<typeof scanSync>;
        try {
          scanned = scanSync(text);
        } catch {
          return;
        }
        const ours = [...tokenize(text)]
          .filter((token) => token.text === ';')
          .map(({ start }) => byteOffset(text, start));
        expect(ours).toEqual(scanned.tokens.filter((token) => token.text === ';').map(({ start }) => start));
      }),
      { seed: 1, numRuns: 5000 },
    );
  });
});

test.each([
  ["CREATE CONNECTION c TO 'postgresql://h/d' USER 'u' IDENTIFIED BY 'p'", true],
  ["CREATE CONNECTION c TO 'postgresql://h/d' USER 'u' IDENTIFED BY 'p'", true],
  ["CREATE CONNECTION c TO 'postgresql://h/d' IDENTIFED BY 'p'", true],
  ["CREATE CONNECTION c TO 'postgresql://h/d' USER u PASSWORD p", true],
  ["CREAT CONNECTION c TO 'postgresql://u:p/x@h/d'", true],
  ["CREATE CONNECTION c TO 'postgresql://u:it''s@h/d'", true],
  ["CREATE CONNECTION c TO 'mysql://h/d?password=p'", true],
  ["SELECT * FROM (IMPORT FROM JDBC AT c USER 'u' IDENTIFIED BY 'p' TABLE t)", true],
  ["CREATE CONNECTION c TO 'postgresql://h:5432/d' USER 'u' IDENTIFIED BY ENV 'P';", false],
  ["CREATE CONNECTION c TO 'sqlite:///tmp/a.db'", false],
  ["SELECT user, password FROM accounts WHERE site = 'https://example.org:8/' AND mail = 'a@b'", false],
])('holdsSecret(%j) is %s', (text, expected) => expect(holdsSecret(text)).toBe(expected));
