import type { Spelling, Sql } from '../../../sqlgen/dialect.ts';
import { bare, compound } from '../../../sqlgen/spelling.ts';
import { type Interval, intervalSpan } from '../../../types/value.ts';
import { isTimestamp } from './casts.ts';
import { signed } from './numbers.ts';
import { constantText, Mark, unmarked } from './operand.ts';

const microsSince1970 = (text: string): string => `TIMESTAMPDIFF(MICROSECOND, DATE '1970-01-01', ${text})`;

/** A date in days or a timestamp in microseconds. */
export function ordinal(arg: Sql): string {
  if (arg.collation === Mark.ordinal) return arg.text;
  return arg.type.kind === 'date' ? `TO_DAYS(${bare(arg)})` : microsSince1970(bare(arg));
}

function amountOf(moment: Sql, amount: Sql): string | undefined {
  if (moment.type.kind === 'date') return amount.type.kind === 'int4' ? signed(amount) : undefined;
  if (!isTimestamp(moment.type) || amount.type.kind !== 'interval' || !amount.constant) return undefined;
  const interval = amount.constant as Interval;
  const span = intervalSpan(interval);
  return interval.months === 0 && BigInt.asIntN(62, span) === span ? String(span) : undefined;
}

/** DATE_ADD gives NULL for the day after 9999-12-31, which is a common end of a period. */
const shift =
  (operator: string): Spelling =>
  ([a, b]) => {
    if (!a || !b) return undefined;
    if (a.type.kind === 'date' && b.type.kind === 'date') return compound(`${ordinal(a)} - ${ordinal(b)}`);
    const amount = amountOf(a, b);
    return amount && { ...compound(`${ordinal(a)} ${operator} ${amount}`), collation: Mark.ordinal };
  };

/** `$` stands for the date or timestamp. */
type Patterns = ReadonlyMap<string, string>;

const DATE_FIELDS: Patterns = new Map([
  ['year', 'YEAR($)'],
  ['quarter', 'QUARTER($)'],
  ['month', 'MONTH($)'],
  ['week', 'WEEK($, 3)'],
  ['day', 'DAYOFMONTH($)'],
  ['doy', 'DAYOFYEAR($)'],
  ['dow', '(DAYOFWEEK($) - 1)'],
  ['isodow', '(WEEKDAY($) + 1)'],
  ['isoyear', '(YEARWEEK($, 3) DIV 100)'],
  ['decade', '(YEAR($) DIV 10)'],
  ['century', '((YEAR($) + 99) DIV 100)'],
  ['epoch', `(${microsSince1970('$')} DIV 1000000)`],
]);

const TIMESTAMP_FIELDS: Patterns = new Map([
  ...DATE_FIELDS,
  ['hour', 'HOUR($)'],
  ['minute', 'MINUTE($)'],
  ['second', '(SECOND($) + MICROSECOND($) * 0.000001)'],
  ['epoch', `(${microsSince1970('$')} * 0.000001)`],
]);

const TRUNCATIONS: Patterns = new Map([
  ['year', "DATE_FORMAT($, '%Y-01-01')"],
  ['quarter', "CONCAT(DATE_FORMAT($, '%Y-'), QUARTER($) * 3 - 2, '-01')"],
  ['month', "DATE_FORMAT($, '%Y-%m-01')"],
  ['week', 'DATE($) - INTERVAL WEEKDAY($) DAY'],
  ['day', 'DATE($)'],
  ['hour', "DATE_FORMAT($, '%Y-%m-%d %H:00:00')"],
  ['minute', "DATE_FORMAT($, '%Y-%m-%d %H:%i:00')"],
  ['second', "DATE_FORMAT($, '%Y-%m-%d %H:%i:%s')"],
]);

const byField =
  (forDate: Patterns, forTimestamp: Patterns, wrap: (text: string) => string): Spelling =>
  ([field, value, zone]) => {
    if (!value || zone || !(value.type.kind === 'date' || isTimestamp(value.type))) return undefined;
    const pattern = (value.type.kind === 'date' ? forDate : forTimestamp).get(constantText(field) ?? '');
    return pattern && wrap(pattern.replaceAll('$', () => bare(value)));
  };

export const DATETIME: Readonly<Record<string, Spelling>> = {
  '+': shift('+'),
  '-': shift('-'),
  ...unmarked({
    extract: byField(DATE_FIELDS, TIMESTAMP_FIELDS, (text) => text),
    date_part: byField(DATE_FIELDS, TIMESTAMP_FIELDS, (text) => `CAST(${text} AS DOUBLE)`),
    date_trunc: byField(TRUNCATIONS, TRUNCATIONS, (text) => `CAST(${text} AS DATETIME)`),
  }),
};
