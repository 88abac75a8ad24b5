import type { Expr } from '../../plan/expr.ts';
import { checkedDate, checkedTimestamp, daysFromCivil, daysInMonth } from '../../types/calendar.ts';
import { roundHalfEven } from '../../types/decimal.ts';
import { FarviewError, SqlState } from '../../types/error.ts';
import { checkedInterval } from '../../types/interval-text.ts';
import { parseOffset } from '../../types/moment-text.ts';
import { DATE, FLOAT8, INT4, INTERVAL, TEXT, TIME, TIMESTAMP, TIMESTAMPTZ } from '../../types/sql-type.ts';
import { fromWallClock, POSTGRES_EPOCH_DAYS } from '../../types/time-zone.ts';
import { type Interval, MICROS_PER_DAY, MICROS_PER_SECOND, TIMESTAMP_INFINITY } from '../../types/value.ts';
import { PARTIAL, TOTAL } from '../constant.ts';
import { type FunctionDefinition, macro, scalar } from '../definition.ts';
import { acrossZone } from './zones.ts';

const outOfRange = (message: string): FarviewError => new FarviewError(SqlState.datetimeFieldOverflow, message);

type Three = [number, number, number];

function makeDate([written, month, day]: Three): number {
  const year = written < 0 ? written + 1 : written;
  if (written === 0 || month < 1 || month > 12 || day < 1 || day > daysInMonth(year, month)) {
    throw outOfRange(`date field value out of range: ${written}-${month}-${day}`);
  }
  return checkedDate(daysFromCivil({ year, month, day }));
}

function makeTime([hour, minute, second]: Three): bigint {
  const micros = (hour * 60 + minute) * 60e6 + roundHalfEven(second * 1e6);
  if (!(hour >= 0 && minute >= 0 && minute < 60 && second >= 0 && second <= 60 && micros <= 86400e6)) {
    throw outOfRange(`time field value out of range: ${hour}:${minute}:${second}`);
  }
  return BigInt(micros);
}

const makeTimestamp = ([year, month, day, hour, minute, second]: [...Three, ...Three, ...string[]]): bigint =>
  checkedTimestamp(BigInt(makeDate([year, month, day])) * MICROS_PER_DAY + makeTime([hour, minute, second]));

function makeTimestamptz(args: [...Three, ...Three, string]): bigint {
  const offset = parseOffset(args[6]);
  const wall = makeTimestamp(args);
  return offset === undefined ? fromWallClock(wall, args[6]) : wall - BigInt(offset) * MICROS_PER_SECOND;
}

function makeInterval([years = 0, months = 0, weeks = 0, days = 0, hours = 0, mins = 0, secs = 0]: number[]): Interval {
  if (!Number.isFinite(secs * 1e6)) throw outOfRange('interval out of range');
  const micros = BigInt(hours * 60 + mins) * 60n * MICROS_PER_SECOND + BigInt(roundHalfEven(secs * 1e6));
  return checkedInterval({ months: years * 12 + months, days: weeks * 7 + days, micros });
}

function fromEpoch([seconds]: [number]): bigint {
  if (Number.isNaN(seconds)) throw outOfRange('timestamp cannot be NaN');
  if (!Number.isFinite(seconds)) return seconds > 0 ? TIMESTAMP_INFINITY : -TIMESTAMP_INFINITY;
  // PostgreSQL rounds the distance from its own epoch, which can differ in the last microsecond.
  const micros = roundHalfEven((seconds - POSTGRES_EPOCH_DAYS * 86400) * 1e6);
  if (!Number.isFinite(micros)) throw outOfRange('timestamp out of range');
  return checkedTimestamp(BigInt(micros) + BigInt(POSTGRES_EPOCH_DAYS) * MICROS_PER_DAY);
}

const TIMESTAMP_FIELDS = [INT4, INT4, INT4, INT4, INT4, FLOAT8];
const named = (names: string): { name: string }[] => names.split(' ').map((name) => ({ name }));

export const CONSTRUCTORS: readonly FunctionDefinition[] = [
  scalar('make_date', [INT4, INT4, INT4], DATE, makeDate, { ...PARTIAL, named: named('year month day') }),
  scalar('make_time', [INT4, INT4, FLOAT8], TIME, makeTime, { ...PARTIAL, named: named('hour min sec') }),
  scalar('make_timestamp', TIMESTAMP_FIELDS, TIMESTAMP, makeTimestamp, {
    ...PARTIAL,
    named: named('year month mday hour min sec'),
  }),
  macro('make_timestamptz', TIMESTAMP_FIELDS, (args: Expr[], b) => acrossZone(b.call('make_timestamp', ...args), b)),
  scalar('make_timestamptz', [...TIMESTAMP_FIELDS, TEXT], TIMESTAMPTZ, makeTimestamptz, PARTIAL),
  scalar('make_interval', [INT4, ...TIMESTAMP_FIELDS], INTERVAL, makeInterval, {
    ...TOTAL,
    optional: 7,
    named: named('years months weeks days hours mins secs').map((param) => ({ ...param, fallback: 0 })),
  }),
  scalar('to_timestamp', [FLOAT8], TIMESTAMPTZ, fromEpoch, TOTAL),
  ...[TEXT, DATE, TIMESTAMP, TIMESTAMPTZ].map((type) =>
    macro('date', [type], ([value]: [Expr], b) => b.cast(value, DATE)),
  ),
];
