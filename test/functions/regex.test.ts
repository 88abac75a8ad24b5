import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compileRegex } from '../../src/functions/regex/regex.ts';
import { char, INT4, TEXT } from '../../src/types/sql-type.ts';
import { againstPostgres, type Domains, expectNone, words } from './oracle.ts';

const PATTERNS = [
  '',
  'a b',
  '(?x) a b # c',
  '(?x)a\\ [ ]',
  ...words(String.raw`
    a ^a c$ ^$ . a* a+? a|ab|abc (a|ab)(c|bcd)? (a*)(b*) (a*?)(a*) (\w+)\s(\w+) \d+ \D+ \W \S+ [a-c]+ [^a-c]+ []a] [^]a] [a-] [\d-] [\w.]+@
    [[:alpha:]]+ [[:upper:]] [[:lower:]]+ [[:punct:]] [[:space:]] [[:digit:][:blank:]] [[:xdigit:]]{2} [[:graph:]]+ [[:<:]]w [[.a.]]
    \mw o\M \yb \Ya \Aa c\Z (.)\1 (\w+)\s\1 (a)|(b) (a)?b\1 (a)\1* (?:ab)+ (?i)HELLO (?n)^b$ ***=a.b ***:a a(?=b) a(?!b) (?<=a)b (?<!a)b
    a{2} a{1,2}? a{2,} a{,2} (a{0}) (a){0}b \x61 \u00e9 \141 \n \. 😀+ [😀-😎] É (?#c)a (.*?)(\d+)(.*) (.*?)(\d+)(.*){1,1} ^(.*)*$ (a|b)*c (a+)+
    ( ) [ a** * a{2,1} a{256} a{1 [b-a] [[:nope:]] \q \1 (?z)a ^* a\ (?=(a)\1) [a-c-e] [\y]`),
];

const domains: Domains = {
  s: [
    TEXT,
    [
      '',
      'a',
      'abc',
      'abcd',
      'aaab',
      'a b',
      'Hello world',
      'the the end',
      'a\nb\nc',
      'abc01234xyz',
      'é😀😀É',
      'x.y@z-]',
      'a.b',
      'ab ba',
    ],
  ],
  c: [char(4), ['a', 'abc', 'abcc']],
  p: [TEXT, PATTERNS],
  flags: [TEXT, ['', 'i', 'g', 'gi', 'n', 'p', 'w', 'x', 'q', 'ic', 'z']],
  n: [INT4, words('-1 0 1 2 3 12')],
  k: [INT4, words('0 1 2')],
  alike: [
    TEXT,
    words(String.raw`% a% _b% (a|b)+ a.b a*b %[0-9]{2}% [^a]% %\"b%\"_ \"%\"\d% a\"\"\" [[:alpha:]_]+ []%]% $ ^a a\ (`),
  ],
};

againstPostgres('regular expressions', domains, (agree, oracle) => {
  agree([['s ~ $', PATTERNS]]);
  agree(
    [
      's ~* p',
      'regexp_match(s, p)',
      "regexp_replace(s, p, '<\\&|\\1|\\2|\\\\|\\x>', 'g')",
      'regexp_split_to_array(s, p)',
      'substring(s from p)',
    ],
    { rows: 2000 },
  );
  agree([
    ['s !~* $', words('hello [^A-C] é \\w\\s [[:upper:]]')],
    ['c ~ $', ['c$', 'a $']],
    ['regexp_like(s, $, flags)', ['^b', 'A.B', 'a b', 'a.b', '[^x]b$']],
    ["regexp_like(s, '^b.', $)", words('n p w g')],
    ["regexp_replace(s, $, 'X', flags)", ['A', '^', '$', 'a*']],
    "regexp_replace(s, 'a', 'X')",
    "regexp_replace(s, 'a|b', 'X', n)",
    "regexp_replace(s, 'A|b', 'X', 2, n, 'i')",
    'regexp_count(s, p)',
    ['regexp_count(s, $, n)', ['a', '', '^a']],
    "regexp_instr(s, '(a|😀)(.)?', 1, n, k, '', k)",
    "regexp_instr(s, '.', n)",
    "regexp_substr(s, '(\\w)(\\w)', n, 1, 'i', k)",
    "regexp_substr(s, '\\w+', 1, n, '', k)",
    'regexp_substr(s, p)',
    's SIMILAR TO alike',
    "s NOT SIMILAR TO alike ESCAPE ''",
    "c SIMILAR TO 'a%c'",
    "substring(coalesce(s, '') similar alike escape '\\')",
  ]);

  test('random patterns divide a text as PostgreSQL does', async () => {
    const quantifier = fc.constantFrom('', '', '', '*', '+', '?', '*?', '+?', '??', '{2}', '{0,2}', '{1,2}?');
    const { pattern } = fc.letrec<{ pattern: string; atom: string }>((tie) => ({
      atom: fc.oneof(
        { maxDepth: 3 },
        fc.constantFrom('a', 'b', '.', '[ab]', 'c'),
        tie('pattern').map((body) => `(${body})`),
        fc.constantFrom('a', 'b', '(?:a|ab)', '(?:\\yb|a$|(?<=a)c)'),
      ),
      pattern: fc
        .array(fc.array(fc.tuple(tie('atom'), quantifier), { minLength: 1, maxLength: 3 }), {
          minLength: 1,
          maxLength: 2,
        })
        .map((branches) => branches.map((pieces) => pieces.flat().join('')).join('|')),
    }));
    const referring = fc
      .tuple(pattern, fc.constantFrom('', '', '', '\\1', '.\\1+'))
      .map(([body, tail]) => (tail ? `(${body})${tail}` : body));
    const text = fc.string({ unit: fc.constantFrom('a', 'a', 'b', 'c', ' '), maxLength: 8 });
    const rows = fc.sample(
      fc.tuple(
        text,
        referring.filter(({ length }) => length < 50),
      ),
      { seed: 3, numRuns: 1500 },
    );
    const faults = await oracle.check("regexp_replace(s, p, '<\\&|\\1|\\2|\\3>', 'g')", domains, {}, rows);
    expectNone(faults);
  });
});

test('patterns that make a backtracking matcher run for ever are answered', () => {
  const text = 'a'.repeat(100_000);
  for (const pattern of ['(a+)+b', '(a|aa)*b', '(.*a){30}b', '(?=(a*)*b)'])
    expect(compileRegex(pattern).test(text)).toBe(false);
  expect([...compileRegex('(a|aa)*').matches(text)][0]).toEqual([
    [0, 100_000],
    [99_998, 100_000],
  ]);
});

test('a match that needs too much work, and a pattern that is too large, are refused', () => {
  expect(() => compileRegex('^(a*)(a*)(a*)(a*)b\\1\\2\\3\\4$').test(`${'a'.repeat(300)}b${'a'.repeat(301)}`)).toThrow(
    /too long/,
  );
  for (const pattern of ['((a{255}){255}){255}', `${'('.repeat(5000)}${')'.repeat(5000)}`]) {
    expect(() => compileRegex(pattern)).toThrow(/too complex/);
  }
});
