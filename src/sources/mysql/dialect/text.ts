import { characterCount, isAscii } from '../../../functions/text/characters.ts';
import { parseLike } from '../../../functions/text/like.ts';
import type { Spelled, Spelling, Sql } from '../../../sqlgen/dialect.ts';
import { bare, compound } from '../../../sqlgen/spelling.ts';
import { varchar } from '../../../types/sql-type.ts';
import { quoteText } from '../quoting.ts';
import { collate, collationFor, collationName, isTextual, lengthBound } from './collation.ts';
import { hinted } from './comparison.ts';
import { prefixHint } from './index-hints.ts';
import { signed } from './numbers.ts';
import { constantNumber, constantText } from './operand.ts';

/** A result past `max_allowed_packet` is NULL. This many characters stay below its smallest default. */
const LONGEST_RESULT = 1_000_000;

export function textFunctions(exact: string): Record<string, Spelling> {
  const text = (arg: Sql): string => (isTextual(arg) ? collate(arg, exact).text : signed(arg));
  const call = (name: string, args: readonly Sql[]): string => `${name}(${args.map(text).join(', ')})`;

  /** Text of at most `length` characters, which decides whether the source can sort it. */
  const bounded = (spelled: string, length: number): Spelled => ({
    text: spelled,
    collation: collationFor(exact, length),
    type: varchar(Number.isFinite(length) ? Math.max(1, length) : undefined),
  });
  const grown = (spelled: string, length: number): Spelled =>
    length <= LONGEST_RESULT ? bounded(spelled, length) : undefined;

  function joined(spelled: string, parts: readonly Sql[]): Spelled {
    const length = parts.reduce((sum, part) => sum + lengthBound(part), 0);
    return parts.every(isTextual) ? grown(spelled, length) : undefined;
  }

  function like(value: Sql, pattern: string): Spelled {
    const { segments, dangling } = parseLike(pattern);
    if (dangling) return undefined;
    const [first = []] = segments;
    const prefix = first.slice(0, first.includes(null) ? first.indexOf(null) : undefined).join('');
    // Even a column in the exact collation is converted, to keep the test away from an index that loses rows.
    const collated = collate(value, exact);
    const subject = collated === value ? `(CONVERT(${bare(value)} USING utf8mb4) COLLATE ${exact})` : collated.text;
    return hinted(`${subject} LIKE ${quoteText(pattern)}`, [prefixHint(value, prefix)]);
  }

  const end =
    (name: string): Spelling =>
    ([value, count]) => {
      if (!value || !count) return undefined;
      const [n, bound] = [constantNumber(count), lengthBound(value)];
      if (n !== undefined && n >= 0) return bounded(call(name, [value, count]), Math.min(n, bound));
      const kept = `${signed(count)} + IF(${count.text} < 0, CHAR_LENGTH(${bare(value)}), 0)`;
      return bounded(`${name}(${text(value)}, ${kept})`, bound);
    };

  // TRIM removes a string rather than a set of characters, which is the same for one character.
  const trim =
    (side: string): Spelling =>
    ([value, characters]) => {
      const unwanted = characters ? constantText(characters) : ' ';
      if (!value || unwanted === undefined || characterCount(unwanted) !== 1) return undefined;
      return bounded(`TRIM(${side} ${quoteText(unwanted)} FROM ${text(value)})`, lengthBound(value));
    };

  const pad =
    (name: string): Spelling =>
    ([value, count, filling]) => {
      const [n = 0, fill] = [constantNumber(count), filling ? constantText(filling) : ' '];
      return value && fill && n > 0 ? grown(`${name}(${text(value)}, ${n}, ${quoteText(fill)})`, n) : undefined;
    };

  // The source's case tables are of an older Unicode, and agree with today's on these character sets.
  const fold =
    (name: string): Spelling =>
    ([value]) =>
      value && /^(ascii|latin1)_/.test(collationName(value) ?? '')
        ? bounded(call(name, [value]), lengthBound(value))
        : undefined;

  return {
    like([value, given]) {
      const pattern = constantText(given);
      return value && pattern !== undefined ? like(value, pattern) : undefined;
    },
    // Whatever the Unicode version, the same two characters have an ASCII letter as their lower case.
    ilike([value, given]) {
      const pattern = constantText(given);
      if (!value || pattern === undefined || !isAscii(pattern) || parseLike(pattern).dangling) return undefined;
      return compound(`${call('LOWER', [value])} LIKE ${quoteText(pattern.toLowerCase())}`);
    },
    starts_with([value, start]) {
      if (!value || !start) return undefined;
      const prefix = constantText(start);
      if (prefix !== undefined) return like(value, `${prefix.replace(/[\\%_]/g, '\\$&')}%`);
      return compound(`LEFT(${text(value)}, CHAR_LENGTH(${bare(start)})) = ${text(start)}`);
    },
    '||': (args) => joined(call('CONCAT', args), args),
    // CONCAT is NULL if any argument is. CONCAT_WS skips them.
    concat: (args) => joined(`CONCAT_WS('', ${args.map(text).join(', ')})`, args),
    concat_ws([separator, ...parts]) {
      const withSeparators = separator && parts.flatMap((part) => [part, separator]);
      return withSeparators && joined(call('CONCAT_WS', [separator, ...parts]), withSeparators);
    },
    // Asked for a field past the last, SUBSTRING_INDEX gives the last. An added delimiter makes that one empty.
    split_part([value, given, position]) {
      const [delimiter = '', n = 0] = [constantText(given), constantNumber(position)];
      if (!value || characterCount(delimiter) !== 1 || n < 1 || lengthBound(value) > LONGEST_RESULT) return undefined;
      const mark = quoteText(delimiter);
      const through = `SUBSTRING_INDEX(CONCAT(${text(value)}, ${mark}), ${mark}, ${n})`;
      return bounded(`SUBSTRING_INDEX(${through}, ${mark}, -1)`, lengthBound(value));
    },
    length: ([value]) => (value && isTextual(value) ? `CHAR_LENGTH(${bare(value)})` : undefined),
    octet_length: ([value]) => value && `LENGTH(${isTextual(value) ? text(value) : bare(value)})`,
    strpos: (args) => (args.every(isTextual) ? call('INSTR', args) : undefined),
    // The source counts a start below 1 from the end, where Farview takes it as lying before the text.
    substring([value, start, count]) {
      const n = count ? constantNumber(count) : Infinity;
      if (!value || !isTextual(value) || start?.type.kind !== 'int4' || n === undefined || n < 0) return undefined;
      const first = constantNumber(start);
      const from = first === undefined ? `GREATEST(${signed(start)}, 1)` : Math.max(first, 1);
      const length = first === undefined ? `${n} + LEAST(${signed(start)} - 1, 0)` : n + Math.min(first - 1, 0);
      return bounded(
        `SUBSTRING(${text(value)}, ${from}${count ? `, ${length}` : ''})`,
        Math.min(n, lengthBound(value)),
      );
    },
    left: end('LEFT'),
    right: end('RIGHT'),
    btrim: trim('BOTH'),
    ltrim: trim('LEADING'),
    rtrim: trim('TRAILING'),
    lpad: pad('LPAD'),
    rpad: pad('RPAD'),
    lower: fold('LOWER'),
    upper: fold('UPPER'),
    reverse: ([value]) => value && bounded(call('REVERSE', [value]), lengthBound(value)),
    replace([value, from, to]) {
      // The source returns the text unchanged if it finds nothing to replace with a NULL.
      if (!value || !from || !to || from.nullable || to.nullable) return undefined;
      const spelled = call('REPLACE', [value, from, to]);
      const growth = lengthBound(to);
      return growth <= 1 ? bounded(spelled, lengthBound(value)) : grown(spelled, lengthBound(value) * growth);
    },
    repeat([value, count]) {
      const n = constantNumber(count) ?? 0;
      return value && n > 0 ? grown(`REPEAT(${text(value)}, ${n})`, lengthBound(value) * n) : undefined;
    },
  };
}
