import { type CharacterSet, contains, type Range } from '../../functions/regex/character-set.ts';
import { compileRegex } from '../../functions/regex/regex.ts';
import type { Anchor, Pattern } from '../../functions/regex/syntax.ts';
import { lowerCase } from '../../functions/text/characters.ts';
import { parseLike } from '../../functions/text/like.ts';
import type { Spelled, Spelling, Sql } from '../../sqlgen/dialect.ts';
import { bare, compound, quoteString } from '../../sqlgen/spelling.ts';
import { FarviewError } from '../../types/error.ts';
import { TEXT } from '../../types/sql-type.ts';
import { fastPath, textConstant } from './fast-path.ts';
import { beyondAscii, changeCase } from './text.ts';

/** Well within what RE2 compiles, and below its limit on nested counts. */
const MAX_RE2_SIZE = 1000;

const re2Character = (code: number): string =>
  code < 0x80 && /\w/.test(String.fromCharCode(code)) ? String.fromCharCode(code) : `\\x{${code.toString(16)}}`;

/** DuckDB searches for plain pieces directly, but backtracks over `_` and escapes, which RE2 does not. */
function like(value: string, pattern: string): Spelled {
  const { segments, dangling } = parseLike(pattern);
  if (dangling || pattern.length > MAX_RE2_SIZE) return undefined;
  if (!/[_\\]|%%/.test(pattern)) return compound(`${value} LIKE ${quoteString(pattern)}`);
  const pieces = segments.map((segment) =>
    segment.map((c) => (c === null ? '.' : re2Character(c.codePointAt(0) ?? 0))).join(''),
  );
  return `regexp_full_match(${value}, '(?s)${pieces.join('.*')}')`;
}

const RE2_ANCHORS: Partial<Record<Anchor, string>> = {
  textStart: '\\A',
  textEnd: '\\z',
  lineStart: '(?m:^)',
  lineEnd: '(?m:$)',
  wordEdge: '\\b',
  notWordEdge: '\\B',
};

const ASCII = Array.from({ length: 0x80 }, (_, code) => code);

/** Writes a pattern for RE2, which agrees with PostgreSQL on whether there is a match, though not on where. */
class Re2Writer {
  /** The result holds only for ASCII text, since RE2 has its own idea of a letter. */
  asciiOnly = false;
  expressible = true;
  #size = 0;

  write(pattern: Pattern, copies = 1): string {
    this.#size += copies;
    if (this.#size > MAX_RE2_SIZE) return this.#decline();
    switch (pattern.kind) {
      case 'set':
        return this.#set(pattern.set);
      case 'anchor':
        this.asciiOnly ||= pattern.anchor.endsWith('Edge');
        return RE2_ANCHORS[pattern.anchor] ?? this.#decline();
      case 'sequence':
      case 'choice':
        return `(?:${pattern.items.map((item) => this.write(item, copies)).join(pattern.kind === 'choice' ? '|' : '')})`;
      case 'group':
        return this.write(pattern.body, copies);
      case 'repeat': {
        const { body, min, max } = pattern;
        const most = Math.max(1, max === Infinity ? min : max);
        return `(?:${this.write(body, copies * most)}){${min},${max === Infinity ? '' : max}}`;
      }
      default:
        return this.#decline();
    }
  }

  #decline(): string {
    this.expressible = false;
    return '';
  }

  #set(set: CharacterSet): string {
    const listed = set.classes.length === 0;
    this.asciiOnly ||= !listed;
    const ranges = listed ? set.ranges : ASCII.filter((code) => contains(set, code)).map((code): Range => [code, code]);
    const negated = listed && set.negated;
    if (ranges.length === 0 && negated) return '(?s:.)';
    if (ranges.length === 0 || ranges.length > MAX_RE2_SIZE || ranges.some(([, last]) => last > 0x10ffff))
      return this.#decline();
    return `[${negated ? '^' : ''}${ranges.map((range) => [...new Set(range)].map(re2Character).join('-')).join('')}]`;
  }
}

function parsed(source: string | undefined, flags: string | undefined): Pattern | undefined {
  try {
    return source === undefined || flags === undefined || flags.includes('g')
      ? undefined
      : compileRegex(source, flags).pattern;
  } catch (error) {
    // The function's own definition raises it, if a row gets that far.
    if (error instanceof FarviewError) return undefined;
    throw error;
  }
}

const search =
  (name: string, ownFlags: string): Spelling =>
  (args, type) => {
    const [value, source, flags] = args;
    const pattern = parsed(textConstant(source), flags ? textConstant(flags) : ownFlags);
    if (!value || !pattern) return undefined;
    const writer = new Re2Writer();
    const fast = `regexp_matches(${bare(value)}, '${writer.write(pattern)}')`;
    if (!writer.expressible) return undefined;
    return writer.asciiOnly ? fastPath(name, args, type, beyondAscii(value), fast) : fast;
  };

const withPattern =
  (spell: (value: Sql, pattern: string) => Spelled): Spelling =>
  ([value, pattern]) => {
    const text = textConstant(pattern);
    return value && text !== undefined ? spell(value, text) : undefined;
  };

export const PATTERN_SPELLINGS: Readonly<Record<string, Spelling>> = {
  like: withPattern((value, pattern) => like(value.text, pattern)),
  ilike: withPattern((value, pattern) => {
    const folded = changeCase('lower')([{ ...value, type: TEXT }], TEXT);
    return typeof folded === 'string' ? like(folded, lowerCase(pattern)) : undefined;
  }),
  '~': search('~', ''),
  '~*': search('~*', 'i'),
  regexp_like: search('regexp_like', ''),
};
