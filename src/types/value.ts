import { compareDecimals } from './decimal.ts';
import { jsonbSortKey } from './sort-key.ts';
import type { SqlType } from './sql-type.ts';
import { compareText, order } from './text-order.ts';

export { compareText };

export interface Interval {
  readonly months: number;
  readonly days: number;
  readonly micros: bigint;
}

/**
 * One SQL value. Its type says how to read it:
 *
 * | type                                | held as                                        |
 * | ----------------------------------- | ---------------------------------------------- |
 * | int2, int4, float4, float8          | number                                         |
 * | int8                                | bigint                                         |
 * | numeric                             | string: plain digits, `NaN` or `[-]Infinity`   |
 * | date                                | number: days since 1970                        |
 * | time, timestamp, timestamptz        | bigint: microseconds since midnight, 1970 (UTC) |
 * | text, char, enum, uuid, json, jsonb | string; char unpadded, uuid and jsonb canonical |
 * | bytea                               | Uint8Array                                     |
 */
export type Value = null | boolean | number | bigint | string | Interval | Uint8Array | readonly Value[];

export const MICROS_PER_SECOND = 1_000_000n;
export const MICROS_PER_DAY = 86_400_000_000n;

/** `infinity`; negate for `-infinity`. */
export const DATE_INFINITY = 2 ** 31 - 1;
export const TIMESTAMP_INFINITY = 2n ** 63n - 1n;

/** An interval's length for comparison, with PostgreSQL's 30-day month. */
export const intervalSpan = ({ months, days, micros }: Interval): bigint =>
  BigInt(months * 30 + days) * MICROS_PER_DAY + micros;

/** PostgreSQL's order for two values of one type: NaN above every number, NULL above all. */
export function compareValues(a: Value, b: Value, type: SqlType): number {
  if (a === null || b === null) return order(a === null, b === null);
  switch (type.kind) {
    case 'numeric':
      return compareDecimals(a as string, b as string);
    case 'float4':
    case 'float8':
      return Number.isNaN(a) || Number.isNaN(b) ? order(Number.isNaN(a), Number.isNaN(b)) : order(a, b);
    case 'interval':
      return order(intervalSpan(a as Interval), intervalSpan(b as Interval));
    case 'enum':
      return order(type.labels.indexOf(a as string), type.labels.indexOf(b as string));
    case 'jsonb':
      return compareText(jsonbSortKey(a as string), jsonbSortKey(b as string));
    case 'bytea':
      return Buffer.compare(a as Uint8Array, b as Uint8Array);
    case 'array': {
      const [left, right] = [a as readonly Value[], b as readonly Value[]];
      for (let i = 0; i < Math.min(left.length, right.length); i++) {
        const result = compareValues(left[i] ?? null, right[i] ?? null, type.element);
        if (result !== 0) return result;
      }
      return order(left.length, right.length);
    }
    default:
      return typeof a === 'string' ? compareText(a, b as string) : order(a, b);
  }
}
