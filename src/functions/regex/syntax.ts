import { FarviewError, SqlState, unsupported } from '../../types/error.ts';
import type { CharacterSet } from './character-set.ts';

export type Anchor =
  'textStart' | 'textEnd' | 'lineStart' | 'lineEnd' | 'wordStart' | 'wordEnd' | 'wordEdge' | 'notWordEdge';

export type Preference = 'longest' | 'shortest';

export interface Lookaround {
  readonly kind: 'lookaround';
  readonly behind: boolean;
  readonly negated: boolean;
  readonly body: Pattern;
}

export interface Repeat {
  readonly kind: 'repeat';
  readonly body: Pattern;
  readonly min: number;
  readonly max: number;
  /** `{n}` has none of its own. */
  readonly prefers: Preference | undefined;
}

export type Pattern =
  | { readonly kind: 'set'; readonly set: CharacterSet }
  | { readonly kind: 'anchor'; readonly anchor: Anchor }
  | { readonly kind: 'sequence' | 'choice'; readonly items: readonly Pattern[] }
  | { readonly kind: 'group'; readonly index: number; readonly body: Pattern }
  /** `body` is that of the group referred to. */
  | { readonly kind: 'reference'; readonly index: number; readonly body: Pattern }
  | Lookaround
  | Repeat;

export interface Options {
  readonly ignoreCase?: boolean;
  /** `.` and `[^…]` do not match a newline. */
  readonly stopAtNewline?: boolean;
  /** `^` and `$` match at each line. */
  readonly anchorLines?: boolean;
  /** White space and `#` comments are ignored. */
  readonly expanded?: boolean;
  readonly literal?: boolean;
}

const BY_LINE: Options = { stopAtNewline: true, anchorLines: true };
const FLAGS: Readonly<Record<string, Options>> = {
  c: { ignoreCase: false },
  i: { ignoreCase: true },
  m: BY_LINE,
  n: BY_LINE,
  p: { stopAtNewline: true, anchorLines: false },
  w: { stopAtNewline: false, anchorLines: true },
  s: { stopAtNewline: false, anchorLines: false },
  q: { literal: true },
  t: { expanded: false },
  x: { expanded: true },
};

export function withFlags(options: Options, flags: string, unknown: (flag: string) => FarviewError): Options {
  const result = { ...options };
  for (const flag of flags) {
    if (flag === 'b' || flag === 'e') throw unsupported(`the regular expression option "${flag}"`);
    if (!FLAGS[flag]) throw unknown(flag);
    Object.assign(result, FLAGS[flag]);
  }
  return result;
}

export const invalidPattern = (why: string, hint?: string): FarviewError =>
  new FarviewError(SqlState.invalidRegularExpression, `invalid regular expression: ${why}`, { hint });

export const tooComplex = (): FarviewError =>
  invalidPattern('regular expression is too complex', 'Use fewer groups, back-references or nested repetitions.');
