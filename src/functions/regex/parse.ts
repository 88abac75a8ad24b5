import { required } from '../../types/error.ts';
import { type CharacterSet, CLASSES, FIXED_CLASSES, inEveryCase, NEWLINE, type Range } from './character-set.ts';
import { type Anchor, invalidPattern, type Options, type Pattern, tooComplex, withFlags } from './syntax.ts';

const MAX_REPEAT = 255;
/** Matching recurses once for each parenthesis and each quantifier that changes preference. */
const MAX_STRUCTURE = 500;
const MAX_LENGTH = 100_000;
const LAST_CHARACTER = 0x10ffff;

const ANCHORS: Readonly<Record<string, Anchor>> = {
  '\\A': 'textStart',
  '\\Z': 'textEnd',
  '\\m': 'wordStart',
  '\\M': 'wordEnd',
  '\\y': 'wordEdge',
  '\\Y': 'notWordEdge',
  '[[:<:]]': 'wordStart',
  '[[:>:]]': 'wordEnd',
};
const CONTROLS: Readonly<Record<string, number>> = { a: 7, b: 8, B: 92, e: 27, f: 12, n: 10, r: 13, t: 9, v: 11 };
const SHORTHANDS: Readonly<Record<string, string>> = { d: 'digit', s: 'space', w: 'word' };

type Members = Pick<CharacterSet, 'ranges' | 'classes'>;

const codeOf = (character: string): number => character.codePointAt(0) ?? 0;

export interface ParsedPattern {
  readonly pattern: Pattern;
  readonly groups: number;
  readonly ignoreCase: boolean;
}

/** Reads PostgreSQL's advanced regular expressions. */
class Parser {
  readonly #text: string;
  #options: Options;
  #position = 0;
  #groups = 0;
  #structure = 0;
  #lookarounds = 0;
  readonly #closed = new Map<number, Pattern>();

  constructor(text: string, options: Options) {
    this.#text = text;
    this.#options = options;
  }

  parse(): ParsedPattern {
    if (this.#text.length > MAX_LENGTH) throw tooComplex();
    if (!this.#options.literal) this.#prefixes();
    const pattern: Pattern = this.#options.literal
      ? { kind: 'sequence', items: Array.from(this.#text.slice(this.#position), (c) => this.#single(codeOf(c))) }
      : this.#choice();
    if (this.#take(/\)/y) && !this.#options.literal) throw invalidPattern('parentheses () not balanced');
    return { pattern, groups: this.#groups, ignoreCase: this.#options.ignoreCase === true };
  }

  #take(token: RegExp): RegExpExecArray | null {
    token.lastIndex = this.#position;
    const match = token.exec(this.#text);
    if (match) this.#position = token.lastIndex;
    return match;
  }

  #prefixes(): void {
    if (this.#take(/\*\*\*[=:]/y)?.[0] === '***=') {
      this.#options = { ...this.#options, literal: true };
      return;
    }
    const [, flags, end] = this.#take(/\(\?([a-zA-Z]+)(\)?)/y) ?? [];
    if (flags === undefined) return;
    const invalid = (): ReturnType<typeof invalidPattern> => invalidPattern('invalid embedded option');
    if (!end) throw invalid();
    this.#options = withFlags(this.#options, flags, invalid);
  }

  #skipComments(): void {
    while (this.#take(/\(\?#[^)]*\)?/y) || (this.#options.expanded && this.#take(/\s+|#[^\n]*/y)));
  }

  #count(): void {
    if (++this.#structure > MAX_STRUCTURE) throw tooComplex();
  }

  #choice(): Pattern {
    const items = [this.#sequence()];
    while (this.#take(/\|/y)) items.push(this.#sequence());
    return items.length > 1 ? { kind: 'choice', items } : required(items[0]);
  }

  #sequence(): Pattern {
    const items: Pattern[] = [];
    for (this.#skipComments(); !this.#take(/(?=[|)]|$)/y); this.#skipComments()) {
      items.push(this.#constraint() ?? this.#quantified(this.#atom()));
    }
    return { kind: 'sequence', items };
  }

  #parenthesized(): Pattern {
    this.#count();
    const body = this.#choice();
    if (!this.#take(/\)/y)) throw invalidPattern('parentheses () not balanced');
    return body;
  }

  #constraint(): Pattern | undefined {
    const [written] = this.#take(/[$^]|\\[AZmMyY]|\[\[:[<>]:\]\]/y) ?? [];
    if (written) {
      const extent = this.#options.anchorLines ? 'line' : 'text';
      return { kind: 'anchor', anchor: ANCHORS[written] ?? `${extent}${written === '^' ? 'Start' : 'End'}` };
    }
    const look = this.#take(/\(\?(<?)([=!])/y);
    if (!look) return undefined;
    this.#lookarounds++;
    const body = this.#parenthesized();
    this.#lookarounds--;
    return { kind: 'lookaround', behind: look[1] === '<', negated: look[2] === '!', body };
  }

  #atom(): Pattern {
    if (this.#take(/[*+?]|\{\d/y)) throw invalidPattern('quantifier operand invalid');
    const open = this.#take(/\((\?:)?/y);
    if (open) {
      if (open[1] || this.#lookarounds > 0) return this.#parenthesized();
      const index = ++this.#groups;
      const body = this.#parenthesized();
      this.#closed.set(index, body);
      return { kind: 'group', index, body };
    }
    if (this.#take(/\./y)) return this.#set([], true);
    if (this.#take(/\[/y)) return this.#bracket();
    const reference = this.#reference();
    if (reference) return reference;
    const item = this.#character();
    return typeof item === 'number' ? this.#single(item) : this.#set([item], false);
  }

  /** One digit always refers to a group. More digits do if there is such a group, and are octal otherwise. */
  #reference(): Pattern | undefined {
    const start = this.#position;
    const index = Number(this.#take(/\\([1-9]\d*)/y)?.[1]);
    if (!(index <= Math.max(9, this.#groups))) {
      this.#position = start;
      return undefined;
    }
    const body = this.#closed.get(index);
    if (!body || this.#lookarounds > 0) throw invalidPattern('invalid backreference number');
    this.#count();
    return { kind: 'reference', index, body };
  }

  #quantified(body: Pattern): Pattern {
    this.#skipComments();
    const [written, low, comma, high, end] = this.#take(/[*+?]|\{(\d+)(,?)(\d*)(\}?)/y) ?? [];
    if (!written) return body;
    const min = Number(low ?? (written === '+' ? 1 : 0));
    const unbounded = low === undefined ? written !== '?' : comma === ',' && !high;
    const max = unbounded ? Infinity : Number(low === undefined ? 1 : high || low);
    if (end === '' && this.#position === this.#text.length) throw invalidPattern('braces {} not balanced');
    if (end === '' || min > Math.min(max, MAX_REPEAT) || (!unbounded && max > MAX_REPEAT)) {
      throw invalidPattern('invalid repetition count(s)');
    }
    const lazy = this.#take(/\?/y);
    if (lazy) this.#count();
    return { kind: 'repeat', body, min, max, prefers: comma === '' ? undefined : lazy ? 'shortest' : 'longest' };
  }

  /** A character, plain or escaped, or the class that an escape stands for. */
  #character(): number | Members {
    const [plain, punctuation] = this.#take(/[^\\]|\\([^a-zA-Z0-9])/uy) ?? [];
    if (plain) return codeOf(punctuation ?? plain);
    const [, name = ''] = this.#take(/\\([abBefnrtvdswDSW])/y) ?? [];
    const shorthand = SHORTHANDS[name.toLowerCase()];
    if (shorthand) return this.#class(shorthand, name < 'a');
    const [, control, hex, octal] =
      this.#take(/\\(?:c(.)|(u[\da-fA-F]{4}|U[\da-fA-F]{8}|x[\da-fA-F]+)|([0-3][0-7]{1,2}|[4-7][0-7]|0))/suy) ?? [];
    const numbered = hex ? Number.parseInt(hex.slice(1), 16) : Number.parseInt(octal ?? '', 8);
    const code = CONTROLS[name] ?? (control ? codeOf(control) & 31 : numbered);
    if (!(code < 2 ** 31 - 1)) throw invalidPattern('invalid escape \\ sequence');
    return code;
  }

  #class(written: string, complement = false): Members {
    const name = this.#options.ignoreCase && /^(?:upper|lower)$/.test(written) ? 'alpha' : written;
    const members = CLASSES.get(name);
    if (members) return { ranges: [], classes: [complement ? new RegExp(`^(?!${members.source})`, 'u') : members] };
    const ranges = FIXED_CLASSES.get(name);
    if (!ranges) throw invalidPattern('invalid character class');
    const outside = ([first, last]: Range): Range[] => [
      [0, first - 1],
      [last + 1, LAST_CHARACTER],
    ];
    // Only \D is complemented, and it has one range.
    return { ranges: complement ? ranges.flatMap(outside) : ranges, classes: [] };
  }

  #bracketItem(): number | Members {
    if (this.#position === this.#text.length) throw invalidPattern('brackets [] not balanced');
    const [, mark, name = '', end] = this.#take(/\[([:.=])(.*?)(\1\]|$)/suy) ?? [];
    if (!mark) return this.#character();
    if (!end) throw invalidPattern('brackets [] not balanced');
    if (mark === ':') return this.#class(name);
    if (Array.from(name).length !== 1) throw invalidPattern('invalid collating element');
    return codeOf(name);
  }

  #bracket(): Pattern {
    const negated = this.#take(/\^/y) !== null;
    const members: Members[] = [];
    do {
      if (members.length > 0 && this.#take(/-(?=[^\]])/y)) throw invalidPattern('invalid character range');
      const first = this.#bracketItem();
      const last = this.#take(/-(?=[^\]])/y) ? this.#bracketItem() : first;
      if (typeof first === 'number' && typeof last === 'number' && first <= last)
        members.push(this.#range(first, last));
      else if (typeof first !== 'number' && first === last) members.push(first);
      else throw invalidPattern('invalid character range');
    } while (!this.#take(/\]/y));
    return this.#set(members, negated);
  }

  #range(first: number, last: number): Members {
    // Finding the other cases of a wide range is slow.
    if (this.#options.ignoreCase && last - first > 0xfff) this.#structure += MAX_STRUCTURE / 20;
    if (this.#structure > MAX_STRUCTURE) throw tooComplex();
    return { ranges: this.#options.ignoreCase ? inEveryCase([first, last]) : [[first, last]], classes: [] };
  }

  #single(code: number): Pattern {
    return this.#set([this.#range(code, code)], false);
  }

  #set(members: readonly Members[], negated: boolean): Pattern {
    const ranges = members.flatMap((member) => member.ranges);
    if (negated && this.#options.stopAtNewline) ranges.push([NEWLINE, NEWLINE]);
    return { kind: 'set', set: { ranges, classes: members.flatMap((member) => member.classes), negated } };
  }
}

export const parsePattern = (text: string, options: Options): ParsedPattern => new Parser(text, options).parse();
