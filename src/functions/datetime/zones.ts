import { type Expr, literal } from '../../plan/expr.ts';
import { checkedTimestamp, isFiniteTimestamp } from '../../types/calendar.ts';
import { formatTimestamp, parseTimestamp } from '../../types/datetime-text.ts';
import { FarviewError, SqlState } from '../../types/error.ts';
import { formatInterval } from '../../types/interval-text.ts';
import { arrayOf, INTERVAL, type SqlType, TEXT, TIMESTAMP, TIMESTAMPTZ } from '../../types/sql-type.ts';
import { fromWallClock, isUtc, toWallClock, zoneOffset } from '../../types/time-zone.ts';
import { type Interval, MICROS_PER_SECOND, type Value } from '../../types/value.ts';
import { callOf, checkedBy, PARTIAL } from '../constant.ts';
import {
  type Expansion,
  type FunctionDefinition,
  macro,
  type ScalarFunction,
  type ScalarOptions,
  scalar,
} from '../definition.ts';

export const sessionZone = (b: Expansion): Expr => literal(b.statement.timeZone, TEXT);

/** A timestamptz as the session's clock shows it, or such a reading as a timestamptz. */
export const acrossZone = (value: Expr, b: Expansion): Expr => b.call('timezone', sessionZone(b), value);

/**
 * A function whose meaning depends on the session's time zone. `inUtc` is its meaning in UTC, where every site runs;
 * `elsewhere` spells it out for any other zone.
 */
export const zoned = <Args extends readonly Expr[]>(
  inUtc: ScalarFunction,
  elsewhere: (args: Args, b: Expansion) => Expr,
): FunctionDefinition[] => [
  macro(inUtc.name, inUtc.params, (args: Args, b) =>
    isUtc(b.statement.timeZone) ? callOf(inUtc, ...args) : elsewhere(args, b),
  ),
  inUtc,
];

export const zoneAt = (position: number): ScalarOptions =>
  checkedBy([position], ([zone]: [string]) => zoneOffset(zone, 0n));

function fixedOffset([zone]: [Interval]): bigint {
  if (zone.months !== 0 || zone.days !== 0) {
    throw new FarviewError(
      SqlState.invalidParameterValue,
      `interval time zone "${formatInterval(zone)}" must not include months or days`,
    );
  }
  return zone.micros - (zone.micros % MICROS_PER_SECOND);
}

const ifFinite = (micros: bigint, convert: () => bigint): bigint =>
  isFiniteTimestamp(micros) ? checkedTimestamp(convert()) : micros;

/** For casts of arrays: converts each element in a zone. */
const eachInZone = <From>(
  name: string,
  [from, to]: readonly [SqlType, SqlType],
  convert: (item: From, zone: string) => Value,
  options: ScalarOptions,
): FunctionDefinition =>
  scalar(
    name,
    [arrayOf(from), TEXT],
    arrayOf(to),
    ([items, zone]: [(From & Value)[], string]) => items.map((item) => (item === null ? null : convert(item, zone))),
    options,
  );

const conversions = (from: SqlType, to: SqlType, convert: typeof toWallClock, sign: bigint): FunctionDefinition[] => [
  scalar('timezone', [TEXT, from], to, ([zone, x]: [string, bigint]) => ifFinite(x, () => convert(x, zone)), zoneAt(0)),
  scalar(
    'timezone',
    [INTERVAL, from],
    to,
    ([zone, x]: [Interval, bigint]) => ifFinite(x, () => x + sign * fixedOffset([zone])),
    checkedBy([0], fixedOffset),
  ),
  eachInZone(`each to ${to.kind}`, [from, to], (x: bigint, zone) => ifFinite(x, () => convert(x, zone)), zoneAt(1)),
];

export const ZONES: readonly FunctionDefinition[] = [
  ...conversions(TIMESTAMPTZ, TIMESTAMP, toWallClock, 1n),
  ...conversions(TIMESTAMP, TIMESTAMPTZ, fromWallClock, -1n),
  scalar(
    'timestamptz_to_text',
    [TIMESTAMPTZ, TEXT],
    TEXT,
    (args: [bigint, string]) => formatTimestamp(...args),
    zoneAt(1),
  ),
  scalar(
    'text_to_timestamptz',
    [TEXT, TEXT],
    TIMESTAMPTZ,
    (args: [string, string]) => parseTimestamp(...args),
    PARTIAL,
  ),
  eachInZone<bigint>('each to text', [TIMESTAMPTZ, TEXT], formatTimestamp, zoneAt(1)),
  eachInZone<string>('each from text', [TEXT, TIMESTAMPTZ], parseTimestamp, PARTIAL),
];
