import { lowerCase } from '../text/characters.ts';
import { automaton, type Subject } from './automaton.ts';
import type { Pattern, Preference, Repeat } from './syntax.ts';

/*
 * As in POSIX, the whole match is settled first, as the longest (or shortest) one. It is then divided among the parts
 * of the pattern from left to right, each taking as much (or as little) as leaves the rest able to match.
 */

export type Span = readonly [start: number, end: number];

export interface Attempt {
  readonly subject: Subject;
  readonly ignoreCase: boolean;
  /** By group number. */
  readonly spans: (Span | undefined)[];
}

/** Records the groups in a stretch of text that the pattern's automaton took. False if a back-reference fails. */
export type Dissector = (attempt: Attempt, start: number, end: number) => boolean;

interface Traits {
  readonly prefers: Preference | undefined;
  /** Some part prefers the longest match and another the shortest. */
  readonly mixed: boolean;
  readonly groups: readonly number[];
  readonly refers: boolean;
}

const NEUTRAL: Traits = { prefers: undefined, mixed: false, groups: [], refers: false };

const followedBy = (a: Traits, b: Traits): Traits => ({
  prefers: a.prefers ?? b.prefers,
  mixed: a.mixed || b.mixed || (!!a.prefers && !!b.prefers && a.prefers !== b.prefers),
  groups: [...a.groups, ...b.groups],
  refers: a.refers || b.refers,
});

function computeTraits(pattern: Pattern): Traits {
  switch (pattern.kind) {
    case 'sequence':
      return pattern.items.map(traitsOf).reduce(followedBy, NEUTRAL);
    case 'choice':
      return pattern.items.map(traitsOf).reduce(followedBy, { ...NEUTRAL, prefers: 'longest' });
    case 'repeat':
      return pattern.max === 0 ? NEUTRAL : followedBy({ ...NEUTRAL, prefers: pattern.prefers }, traitsOf(pattern.body));
    case 'group':
      return followedBy({ ...NEUTRAL, groups: [pattern.index] }, traitsOf(pattern.body));
    case 'reference':
      return { ...NEUTRAL, refers: true };
    default:
      return NEUTRAL;
  }
}

const known = new WeakMap<Pattern, Traits>();

export function traitsOf(pattern: Pattern): Traits {
  const traits = known.get(pattern) ?? computeTraits(pattern);
  known.set(pattern, traits);
  return traits;
}

const hasGroups = ({ groups, refers }: Traits): boolean => groups.length > 0 || refers;

/** Where a match of `pattern` from `start` can end, the preferred end first. */
export function candidateEnds(pattern: Pattern, subject: Subject, start: number, limit: number): number[] {
  const ends = automaton(pattern, 'forward').scan(subject, start, limit);
  return traitsOf(pattern).prefers === 'shortest' ? ends : ends.reverse();
}

/** A dissector that first forgets what an earlier try recorded. */
export function afresh(pattern: Pattern): Dissector {
  const { groups } = traitsOf(pattern);
  const dissect = dissector(pattern);
  return (attempt, start, end) => {
    for (const index of groups) attempt.spans[index] = undefined;
    return dissect(attempt, start, end);
  };
}

function concatenation(left: Pattern, right: Pattern, dissectLeft = afresh(left)): Dissector {
  const dissectRight = afresh(right);
  return (attempt, start, end) => {
    const middles = new Set(automaton(right, 'backward').scan(attempt.subject, end, start));
    return candidateEnds(left, attempt.subject, start, end).some(
      (middle) => middles.has(middle) && dissectLeft(attempt, start, middle) && dissectRight(attempt, middle, end),
    );
  };
}

/** Leading items without groups take their share together, for as long as they agree on a preference. */
function sequence(items: readonly Pattern[]): Dissector {
  const [first] = items;
  if (first && items.length === 1) return dissector(first);
  let traits = NEUTRAL;
  const plain = items.findIndex((item) => {
    traits = followedBy(traits, traitsOf(item));
    return traits.mixed || hasGroups(traits);
  });
  const cut = Math.max(1, plain);
  return concatenation({ kind: 'sequence', items: items.slice(0, cut) }, { kind: 'sequence', items: items.slice(cut) });
}

function choice(items: readonly Pattern[]): Dissector {
  const branches = items.map((item) => [item, dissector(item)] as const);
  const { groups } = items.map(traitsOf).reduce(followedBy);
  return (attempt, start, end) =>
    branches.some(([item, dissect]) => {
      for (const index of groups) attempt.spans[index] = undefined;
      return (
        automaton(item, 'forward').scan(attempt.subject, start, end).at(-1) === end && dissect(attempt, start, end)
      );
    });
}

const reference =
  (index: number, min: number, max: number): Dissector =>
  ({ subject, spans, ignoreCase }, start, end) => {
    const span = spans[index];
    if (!span) return false;
    const [wanted, found] = [subject.text.slice(...span), subject.text.slice(start, end)];
    if (wanted === '') return found === '';
    const times = found.length / wanted.length;
    if (!Number.isInteger(times) || times < min || times > max) return false;
    subject.spend(found.length);
    return ignoreCase ? lowerCase(wanted.repeat(times)) === lowerCase(found) : wanted.repeat(times) === found;
  };

/** Cuts the stretch into rounds by depth-first search. The groups are those of the last round. */
function iteration({ body, min, max }: Repeat): Dissector {
  const dissect = afresh(body);
  const { prefers, refers } = traitsOf(body);
  const least = Math.max(1, min);
  return (attempt, start, end) => {
    const optional = min === 0 && start === end;
    if (optional && prefers === 'shortest') return true;
    const roundAt = (from: number): { from: number; ends: number[] } => ({
      from,
      ends: candidateEnds(body, attempt.subject, from, end).reverse(),
    });
    const rounds = [roundAt(start)];
    const tried = new Set<string>();
    for (let round = rounds.at(-1); round; round = rounds.at(-1)) {
      const count = rounds.length;
      const to = round.ends.pop();
      if (to === undefined) {
        rounds.pop();
        continue;
      }
      // A round is empty only when the minimum cannot be reached otherwise.
      if (to === round.from && to !== end && (count >= least || least - count < end - to)) continue;
      const last = to === end && count >= least;
      if ((last || refers) && !dissect(attempt, round.from, to)) continue;
      if (last) return true;
      const state = `${to} ${max === Infinity ? Math.min(count, least) : count}`;
      attempt.subject.spend(10);
      if (count < max && !tried.has(state)) rounds.push(roundAt(to));
      tried.add(state);
    }
    return optional;
  };
}

function repetition(pattern: Repeat): Dissector {
  const { body, min, max } = pattern;
  if (body.kind === 'reference') return reference(body.index, min, max);
  if (min === 1 && max === 1) return dissector(body);
  if (min === 0 || traitsOf(body).refers) return iteration(pattern);
  const earlier = { ...pattern, min: min - 1, max: max - 1 };
  return concatenation(earlier, body, () => true);
}

function dissector(pattern: Pattern): Dissector {
  if (!hasGroups(traitsOf(pattern))) return () => true;
  switch (pattern.kind) {
    case 'sequence':
      return sequence(pattern.items);
    case 'choice':
      return choice(pattern.items);
    case 'repeat':
      return repetition(pattern);
    case 'reference':
      return reference(pattern.index, 1, 1);
    case 'group': {
      const dissect = dissector(pattern.body);
      return (attempt, start, end) => {
        if (!dissect(attempt, start, end)) return false;
        attempt.spans[pattern.index] = [start, end];
        return true;
      };
    }
    default:
      return () => true;
  }
}
