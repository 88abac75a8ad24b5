import { lowerCase, upperCase } from '../text/characters.ts';

export type Range = readonly [first: number, last: number];

/** The characters that one position of a pattern takes. */
export interface CharacterSet {
  readonly ranges: readonly Range[];
  /** Each matches one character. */
  readonly classes: readonly RegExp[];
  readonly negated: boolean;
}

export const NEWLINE = 10;

const SPACE = '\\t-\\r \\u1680\\u2000-\\u2006\\u2008-\\u200a\\u2028\\u2029\\u205f\\u3000';
const ALNUM = '\\p{Alphabetic}\\p{Nd}';
const UNPRINTABLE = '\\p{Cc}\\p{Cn}\\u2028\\u2029';

/** The classes of the C.UTF-8 locale, in which digits of other scripts count as letters. */
export const CLASSES: ReadonlyMap<string, RegExp> = new Map(
  Object.entries({
    alpha: `(?![0-9])[${ALNUM}]`,
    alnum: `[${ALNUM}]`,
    word: `[${ALNUM}_]`,
    upper: '[\\p{Uppercase}\\p{Lt}]',
    lower: '[\\p{Lowercase}ǅǈǋǲ]',
    space: `[${SPACE}]`,
    print: `[^${UNPRINTABLE}]`,
    graph: `[^${UNPRINTABLE}${SPACE}]`,
    punct: `[^${UNPRINTABLE}${SPACE}${ALNUM}]`,
  }).map(([name, source]) => [name, new RegExp(source, 'u')]),
);

const rangesOf = (pairs: string): Range[] =>
  Array.from({ length: pairs.length / 2 }, (_, i) => [pairs.charCodeAt(2 * i), pairs.charCodeAt(2 * i + 1)]);

/** The classes that are the same in every locale. */
export const FIXED_CLASSES: ReadonlyMap<string, readonly Range[]> = new Map(
  Object.entries({ digit: '09', xdigit: '09afAF', blank: '  \t\t', ascii: '\0\x7f', cntrl: '\0\x1f\x7f\x9f' }).map(
    ([name, pairs]) => [name, rangesOf(pairs)],
  ),
);

export const contains = ({ ranges, classes, negated }: CharacterSet, code: number): boolean =>
  negated !==
  (ranges.some(([first, last]) => first <= code && code <= last) ||
    classes.some((members) => members.test(String.fromCodePoint(code))));

export const isWordCharacter = (code: number): boolean =>
  code >= 0 && CLASSES.get('word')?.test(String.fromCodePoint(code)) === true;

/** No character past this one has another case. */
const LAST_CASED = 0x1e943;

/** A range, with the other cases of its characters. */
export function inEveryCase(range: Range): Range[] {
  const [first, last] = range;
  const ranges = [range];
  for (let code = first; code <= Math.min(last, LAST_CASED); code++) {
    for (const convert of [lowerCase, upperCase]) {
      const other = convert(String.fromCodePoint(code)).codePointAt(0) ?? code;
      if (other < first || other > last) ranges.push([other, other]);
    }
  }
  return ranges;
}
