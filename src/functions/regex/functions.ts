import { type Expr, literal } from '../../plan/expr.ts';
import { FarviewError, SqlState } from '../../types/error.ts';
import { arrayOf, BOOL, INT4, type SqlType, TEXT } from '../../types/sql-type.ts';
import { callOf, checkedBy, PARTIAL } from '../constant.ts';
import { type FunctionDefinition, macro, type ScalarOptions, scalar, setFunction } from '../definition.ts';
import { advance, characterCount, joinText, padded } from '../text/characters.ts';
import type { Span } from './dissect.ts';
import { compileRegex, type Match, type Regex } from './regex.ts';
import { similarToRegex } from './similar.ts';

function atLeast(least: number, name: string, value: number, most = Infinity): void {
  if (value < least || value > most) {
    throw new FarviewError(SqlState.invalidParameterValue, `invalid value for parameter "${name}": ${value}`);
  }
}

/** For a function that has no use for the `g` flag. */
function single(name: string, pattern: string, flags = ''): Regex {
  if (!flags.includes('g')) return compileRegex(pattern, flags);
  throw new FarviewError(SqlState.invalidParameterValue, `${name}() does not support the "global" option`);
}

/** The matches from character `start` on, counted from 1. */
function matchesFrom(regex: Regex, text: string, start: number): Iterable<Match> {
  atLeast(1, 'start', start);
  return start > 1 && start - 1 > characterCount(text) ? [] : regex.matches(text, advance(text, start - 1));
}

function nth(matches: Iterable<Match>, n: number): Match | undefined {
  atLeast(1, 'n', n);
  let count = 0;
  for (const match of matches) if (++count === n) return match;
  return undefined;
}

const textOf = (text: string, span: Span | undefined): string | null => (span ? text.slice(...span) : null);

/** A pattern without groups counts as one group. */
const groupsOf = (match: Match): readonly (Span | undefined)[] => (match.length > 1 ? match.slice(1) : match);
const groupTexts = (text: string, match: Match): (string | null)[] => groupsOf(match).map((span) => textOf(text, span));

function part(match: Match | undefined, group: number): Span | undefined {
  atLeast(0, 'subexpr', group);
  return match && (group === 0 ? match[0] : groupsOf(match)[group - 1]);
}

function replace(text: string, matches: Iterable<Match>, n: number, replacement: string): string {
  const pieces = replacement.split(/\\([1-9&\\])/);
  const parts: string[] = [];
  let copied = 0;
  for (const match of n === 0 ? matches : [nth(matches, n)]) {
    if (!match) break;
    const expanded = pieces.map((piece, i) =>
      i % 2 === 0 || piece === '\\' ? piece : (textOf(text, match[piece === '&' ? 0 : Number(piece)]) ?? ''),
    );
    parts.push(text.slice(copied, match[0][0]), joinText(expanded));
    copied = match[0][1];
  }
  return joinText([...parts, text.slice(copied)]);
}

function replaceFrom([text, pattern, replacement, start, n = 1, flags]: [
  string,
  string,
  string,
  number,
  number,
  string,
]): string {
  atLeast(0, 'n', n);
  return replace(text, matchesFrom(compileRegex(pattern, flags), text, start), n, replacement);
}

/** An empty match splits nothing at either end of the text, or right after another match. */
function split([text, pattern, flags]: [string, string, string]): string[] {
  const parts: string[] = [];
  let copied = 0;
  for (const [[start, end]] of single('regexp_split_to_array', pattern, flags).matches(text)) {
    if (start === text.length || end === copied) continue;
    parts.push(text.slice(copied, start));
    copied = end;
  }
  return [...parts, text.slice(copied)];
}

type InstrArgs = [string, string, number, number, number, string, number];

function instr([text, pattern, start = 1, n = 1, edge = 0, flags, group = 0]: InstrArgs): number {
  atLeast(0, 'endoption', edge, 1);
  const span = part(nth(matchesFrom(single('regexp_instr', pattern, flags), text, start), n), group);
  return span ? characterCount(text.slice(0, span[edge])) + 1 : 0;
}

function substr([text, pattern, start = 1, n = 1, flags, group = 0]: [string, string, number, number, string, number]):
  | string
  | null {
  return textOf(text, part(nth(matchesFrom(single('regexp_substr', pattern, flags), text, start), n), group));
}

/**
 * A function of a text and a pattern. It is safe when its other arguments, those at `free` aside, are constants that
 * work on an empty text. Running out of the allowed work counts as overflow.
 */
function matching<Args extends [string, string, ...(string | number)[]]>(
  name: string,
  rest: readonly SqlType[],
  returns: SqlType,
  evaluate: (args: Args) => string | number | boolean | null | readonly (string | null | readonly (string | null)[])[],
  options: ScalarOptions = {},
  free: readonly number[] = [0],
): ReturnType<typeof scalar> {
  const params = [TEXT, TEXT, ...rest];
  const checked = checkedBy([...params.keys()], evaluate);
  const fn = scalar(name, params, returns, evaluate, { ...checked, optional: rest.length, ...options });
  return { ...fn, mayFail: (args) => fn.mayFail(args.map((arg, i) => (free.includes(i) ? literal('', TEXT) : arg))) };
}

function operator(name: string, flags: string): FunctionDefinition[] {
  const char: SqlType = { kind: 'char' };
  return [
    matching(name, [], BOOL, ([text, pattern]: [string, string]) => compileRegex(pattern, flags).test(text)),
    macro(name, [char, TEXT], ([value, pattern]: [Expr, Expr], b) => b.call(name, padded(value, b), pattern)),
    ...[TEXT, char].map((type) =>
      macro(`!${name}`, [type, TEXT], (args: Expr[], b) => b.call('not', b.call(name, ...args))),
    ),
  ];
}

const NULL_UNLESS_FOUND: ScalarOptions = { nulls: 'sometimes' };
type WithFlags = [text: string, pattern: string, flags: string];

const allMatches = matching(
  'regexp_match_list',
  [TEXT],
  arrayOf(arrayOf(TEXT)),
  ([text, pattern, flags]: WithFlags) => {
    const matches = compileRegex(pattern, flags).matches(text);
    const wanted = flags?.includes('g') ? [...matches] : [nth(matches, 1)];
    return wanted.flatMap((match) => (match ? [groupTexts(text, match)] : []));
  },
);

const similar = scalar('similar_to_escape', [TEXT, TEXT], TEXT, (args: [string, string]) => similarToRegex(args), {
  ...PARTIAL,
  optional: 1,
});

export const REGEX: readonly FunctionDefinition[] = [
  ...operator('~', ''),
  ...operator('~*', 'i'),
  matching('regexp_like', [TEXT], BOOL, ([text, pattern, flags]: WithFlags) =>
    single('regexp_like', pattern, flags).test(text),
  ),
  matching(
    'regexp_match',
    [TEXT],
    arrayOf(TEXT),
    ([text, pattern, flags]: WithFlags) => {
      const match = nth(single('regexp_match', pattern, flags).matches(text), 1);
      return match ? groupTexts(text, match) : null;
    },
    NULL_UNLESS_FOUND,
  ),
  setFunction(
    'regexp_matches',
    allMatches.params,
    (args) => ({ name: 'unnest', args: [callOf(allMatches, ...args)] }),
    {
      optional: 1,
    },
  ),
  allMatches,
  matching(
    'regexp_replace',
    [TEXT, TEXT],
    TEXT,
    ([text, pattern, replacement, flags = '']: [string, string, string, string]) =>
      replace(text, compileRegex(pattern, flags).matches(text), flags.includes('g') ? 0 : 1, replacement),
    { optional: 1 },
    [0, 2],
  ),
  matching('regexp_replace', [TEXT, INT4, INT4, TEXT], TEXT, replaceFrom, { optional: 2 }, [0, 2]),
  matching(
    'regexp_count',
    [INT4, TEXT],
    INT4,
    ([text, pattern, start = 1, flags]: [string, string, number, string]) =>
      [...matchesFrom(single('regexp_count', pattern, flags), text, start)].length,
  ),
  matching('regexp_instr', [INT4, INT4, INT4, TEXT, INT4], INT4, instr),
  matching('regexp_substr', [INT4, INT4, TEXT, INT4], TEXT, substr, NULL_UNLESS_FOUND),
  matching('regexp_split_to_array', [TEXT], arrayOf(TEXT), split),
  setFunction(
    'regexp_split_to_table',
    [TEXT, TEXT, TEXT],
    (args: Expr[], b) => ({ name: 'unnest', args: [b.call('regexp_split_to_array', ...args)] }),
    { optional: 1 },
  ),
  matching(
    'substring',
    [],
    TEXT,
    ([text, pattern]: [string, string]) => textOf(text, part(nth(compileRegex(pattern).matches(text), 1), 1)),
    NULL_UNLESS_FOUND,
  ),
  macro('substring', [TEXT, TEXT, TEXT], ([text, pattern, marker]: [Expr, Expr, Expr], b) =>
    b.call('substring', text, b.call('similar_to_escape', pattern, marker)),
  ),
  similar,
];
