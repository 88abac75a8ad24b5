import { FarviewError, SqlState } from '../../types/error.ts';
import { remembered } from '../constant.ts';
import { automaton, Subject } from './automaton.ts';
import { afresh, candidateEnds, type Dissector, type Span, traitsOf } from './dissect.ts';
import { parsePattern } from './parse.ts';
import { type Options, type Pattern, withFlags } from './syntax.ts';

/** The whole match, then each group. */
export type Match = readonly [whole: Span, ...groups: (Span | undefined)[]];

/**
 * A regular expression with PostgreSQL's meaning. JavaScript's own would not do: it takes the first alternative that
 * matches rather than the longest, and can backtrack for ever.
 */
export class Regex {
  readonly pattern: Pattern;
  readonly groups: number;
  readonly #ignoreCase: boolean;
  readonly #refers: boolean;
  readonly #dissect: Dissector;

  constructor(source: string, options: Options) {
    const { pattern, groups, ignoreCase } = parsePattern(source, options);
    this.pattern = pattern;
    this.groups = groups;
    this.#ignoreCase = ignoreCase;
    this.#refers = traitsOf(pattern).refers;
    // Built now, so that a pattern that is too complex fails whatever the text.
    automaton(pattern, 'forward', true);
    this.#dissect = afresh(pattern);
  }

  test(text: string): boolean {
    if (this.#refers) return !this.matches(text).next().done;
    return automaton(this.pattern, 'forward', true).scan(new Subject(text), 0, text.length, 1).length > 0;
  }

  /** The matches at or after `from` that do not overlap, from left to right. */
  *matches(text: string, from = 0): Generator<Match, undefined> {
    const subject = new Subject(text);
    const starts = automaton(this.pattern, 'backward', true).scan(subject, text.length, from).reverse();
    let next = from;
    for (const start of starts) {
      const match = start >= next && this.#matchAt(subject, start);
      if (!match) continue;
      next = match[0][1];
      yield match;
    }
  }

  #matchAt(subject: Subject, start: number): Match | undefined {
    const { length } = subject.text;
    const ends =
      !this.#refers && traitsOf(this.pattern).prefers === 'shortest'
        ? automaton(this.pattern, 'forward').scan(subject, start, length, 1)
        : candidateEnds(this.pattern, subject, start, length);
    const spans = new Array<Span | undefined>(this.groups + 1).fill(undefined);
    const attempt = { subject, spans, ignoreCase: this.#ignoreCase };
    const end = ends.find((candidate) => this.#dissect(attempt, start, candidate));
    return end === undefined ? undefined : [[start, end], ...spans.slice(1)];
  }
}

const compilers = remembered((flags: string) => {
  const options = withFlags(
    {},
    flags.replaceAll('g', ''),
    (flag) => new FarviewError(SqlState.invalidParameterValue, `invalid regular expression option: "${flag}"`),
  );
  return remembered((source: string) => new Regex(source, options));
});

export const compileRegex = (source: string, flags = ''): Regex => compilers(flags)(source);
