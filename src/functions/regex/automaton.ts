import { FarviewError, required, SqlState } from '../../types/error.ts';
import { type CharacterSet, contains, isWordCharacter, NEWLINE } from './character-set.ts';
import { type Anchor, type Lookaround, type Pattern, tooComplex } from './syntax.ts';

const MAX_STATES = 100_000;
const MAX_CACHED_STEPS = 5_000;
/** The work allowed for one value: this much, and as much again for every 100,000 characters. */
const BUDGET = 20_000_000;

/** A text being searched, and what the search has cost. */
export class Subject {
  readonly text: string;
  #budget: number;
  #lookarounds: Map<Lookaround, ReadonlySet<number>> | undefined;

  constructor(text: string) {
    this.text = text;
    this.#budget = BUDGET * (1 + text.length / 100_000);
  }

  spend(work: number): void {
    this.#budget -= work;
    if (this.#budget < 0) {
      throw new FarviewError(SqlState.programLimitExceeded, 'regular expression takes too long to match', {
        hint: 'Use fewer back-references or nested repetitions, or a shorter text.',
      });
    }
  }

  /** One pass over the text settles a lookaround at every position. */
  satisfies(look: Lookaround, position: number): boolean {
    this.#lookarounds ??= new Map();
    let positions = this.#lookarounds.get(look);
    if (!positions) {
      const scanned = look.behind
        ? automaton(look.body, 'forward', true).scan(this, 0, this.text.length)
        : automaton(look.body, 'backward', true).scan(this, this.text.length, 0);
      positions = new Set(scanned);
      this.#lookarounds.set(look, positions);
    }
    return positions.has(position) !== look.negated;
  }
}

/** What an anchor needs to know of the character on one side of it. */
type Side = 'edge' | 'newline' | 'word' | 'other';

const EDGE = -1;
const sideOf = (code: number): Side =>
  code === EDGE ? 'edge' : code === NEWLINE ? 'newline' : isWordCharacter(code) ? 'word' : 'other';

const HOLDS: Readonly<Record<Anchor, (left: Side, right: Side) => boolean>> = {
  textStart: (left) => left === 'edge',
  textEnd: (_, right) => right === 'edge',
  lineStart: (left) => left === 'edge' || left === 'newline',
  lineEnd: (_, right) => right === 'edge' || right === 'newline',
  wordStart: (left, right) => left !== 'word' && right === 'word',
  wordEnd: (left, right) => left === 'word' && right !== 'word',
  wordEdge: (left, right) => (left === 'word') !== (right === 'word'),
  notWordEdge: (left, right) => (left === 'word') === (right === 'word'),
};

/** A state of the nondeterministic automaton. It consumes a character of `set`, or else passes if its test holds. */
interface State {
  readonly next: number[];
  readonly set?: CharacterSet;
  readonly anchor?: Anchor;
  readonly look?: Lookaround;
}

const ACCEPT = 0;

/** All the states that the automaton can be in at once, and what each next character was found to do to them. */
interface Frontier {
  readonly states: readonly number[];
  readonly passed: Side;
  readonly steps: Map<number, Step>;
}

interface Step {
  /** A match ends before this character. */
  readonly accepts: boolean;
  readonly to: Frontier;
}

const codeAfter = (text: string, index: number): number => text.codePointAt(index) ?? EDGE;
const codeBefore = (text: string, index: number): number =>
  codeAfter(text, index - ((text.charCodeAt(index - 1) & 0xfc00) === 0xdc00 ? 2 : 1));

type Direction = 'forward' | 'backward';

/**
 * Finds where a pattern's matches end, in one pass without backtracking. A back-reference is taken to match whatever
 * its group could, so with one the answer is a superset.
 */
class Automaton {
  readonly #states: State[] = [{ next: [] }];
  readonly #start: number;
  readonly #forward: boolean;
  /** A match may begin anywhere along the scan. */
  readonly #floating: boolean;
  #frontiers = new Map<string, Frontier>();
  #initial = new Map<Side, Frontier>();
  #cachedSteps = 0;
  #size = 0;

  constructor(pattern: Pattern, direction: Direction, floating: boolean) {
    this.#forward = direction === 'forward';
    this.#floating = floating;
    this.#start = this.#build(pattern, ACCEPT, true);
  }

  /** The first `most` positions between `from` and `to` at which a match ends, in the order of the scan. */
  scan(subject: Subject, from: number, to: number, most = Infinity): number[] {
    const { text } = subject;
    const [ahead, behind, sign] = this.#forward ? [codeAfter, codeBefore, 1] : [codeBefore, codeAfter, -1];
    const ends: number[] = [];
    let frontier = this.#enter(sideOf(behind(text, from)));
    let position = from;
    while (frontier.states.length > 0) {
      const code = ahead(text, position);
      const step = frontier.steps.get(code) ?? this.#step(frontier, code, subject, position);
      if (step.accepts) ends.push(position);
      if (position === to || ends.length === most) break;
      position += code > 0xffff ? 2 * sign : sign;
      frontier = step.to;
    }
    subject.spend(Math.abs(position - from) + ends.length + 10);
    return ends;
  }

  #add(state: State): number {
    return this.#states.push(state) - 1;
  }

  /** Adds states that match `pattern` and go on to `next`, and gives the first. */
  #build(pattern: Pattern, next: number, constrained: boolean): number {
    if (++this.#size > MAX_STATES) throw tooComplex();
    switch (pattern.kind) {
      case 'set':
        return this.#add({ set: pattern.set, next: [next] });
      case 'anchor':
        return constrained ? this.#add({ anchor: pattern.anchor, next: [next] }) : next;
      case 'lookaround':
        return constrained ? this.#add({ look: pattern, next: [next] }) : next;
      case 'group':
      case 'reference':
        return this.#build(pattern.body, next, constrained && pattern.kind === 'group');
      case 'choice':
        return this.#add({ next: pattern.items.map((item) => this.#build(item, next, constrained)) });
      case 'sequence': {
        const lastFirst = this.#forward ? pattern.items.toReversed() : pattern.items;
        return lastFirst.reduce((after, item) => this.#build(item, after, constrained), next);
      }
      case 'repeat': {
        const { body, min, max } = pattern;
        let first = next;
        if (max === Infinity) {
          const exits = [next];
          first = this.#add({ next: exits });
          exits.push(this.#build(body, first, constrained));
        } else {
          for (let n = min; n < max; n++) first = this.#add({ next: [next, this.#build(body, first, constrained)] });
        }
        for (let n = 0; n < min; n++) first = this.#build(body, first, constrained);
        return first;
      }
    }
  }

  #frontier(states: readonly number[], passed: Side): Frontier {
    const key = `${passed}${states}`;
    const frontier = this.#frontiers.get(key) ?? { states, passed, steps: new Map() };
    this.#frontiers.set(key, frontier);
    return frontier;
  }

  #enter(passed: Side): Frontier {
    const frontier = this.#initial.get(passed) ?? this.#frontier([this.#start], passed);
    this.#initial.set(passed, frontier);
    return frontier;
  }

  #step(from: Frontier, code: number, subject: Subject, position: number): Step {
    const coming = sideOf(code);
    const [left, right] = this.#forward ? [from.passed, coming] : [coming, from.passed];
    const reached = new Set(from.states);
    const consumed = new Set(this.#floating ? [this.#start] : []);
    let dependsOnPosition = false;
    for (const id of reached) {
      const { next, set, anchor, look } = required(this.#states[id]);
      if (look) dependsOnPosition = true;
      const passes = set
        ? code !== EDGE && contains(set, code)
        : (!anchor || HOLDS[anchor](left, right)) && (!look || subject.satisfies(look, position));
      if (passes) for (const target of next) (set ? consumed : reached).add(target);
    }
    subject.spend(20 + 5 * reached.size);
    this.#cachedSteps += 1 + consumed.size / 16;
    if (this.#cachedSteps > MAX_CACHED_STEPS)
      [this.#frontiers, this.#initial, this.#cachedSteps] = [new Map(), new Map(), 0];
    const step = { accepts: reached.has(ACCEPT), to: this.#frontier([...consumed].sort(), coming) };
    if (!dependsOnPosition) from.steps.set(code, step);
    return step;
  }
}

const automata = new WeakMap<Pattern, Automaton[]>();

export function automaton(pattern: Pattern, direction: Direction, floating = false): Automaton {
  const variants = automata.get(pattern) ?? [];
  const variant = (direction === 'forward' ? 0 : 2) + Number(floating);
  if (!variants[variant]) {
    variants[variant] = new Automaton(pattern, direction, floating);
    automata.set(pattern, variants);
  }
  return variants[variant];
}
