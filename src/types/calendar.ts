import { FarviewError, SqlState } from './error.ts';
import { DATE_INFINITY, type Interval, MICROS_PER_DAY, TIMESTAMP_INFINITY } from './value.ts';

/** A day of the proleptic Gregorian calendar. Year 0 is 1 BC. */
export interface CivilDate {
  readonly year: number;
  readonly month: number;
  readonly day: number;
}

const DAYS_PER_ERA = 146097;
/** Days from 0000-03-01, where a 400-year era starts, to 1970-01-01. */
const EPOCH_SHIFT = 719468;

export function daysFromCivil({ year, month, day }: CivilDate): number {
  const marchYear = month <= 2 ? year - 1 : year;
  const era = Math.floor(marchYear / 400);
  const y = marchYear - era * 400;
  const dayOfYear = Math.floor((153 * ((month + 9) % 12) + 2) / 5) + day - 1;
  return era * DAYS_PER_ERA + y * 365 + Math.floor(y / 4) - Math.floor(y / 100) + dayOfYear - EPOCH_SHIFT;
}

export function civilFromDays(days: number): CivilDate {
  const era = Math.floor((days + EPOCH_SHIFT) / DAYS_PER_ERA);
  const d = days + EPOCH_SHIFT - era * DAYS_PER_ERA;
  const y = Math.floor((d - Math.floor(d / 1460) + Math.floor(d / 36524) - Math.floor(d / 146096)) / 365);
  const dayOfYear = d - (365 * y + Math.floor(y / 4) - Math.floor(y / 100));
  const marchMonth = Math.floor((5 * dayOfYear + 2) / 153);
  const month = ((marchMonth + 2) % 12) + 1;
  const day = dayOfYear - Math.floor((153 * marchMonth + 2) / 5) + 1;
  return { year: y + era * 400 + (month <= 2 ? 1 : 0), month, day };
}

export function daysInMonth(year: number, month: number): number {
  if (month === 2) return year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0) ? 29 : 28;
  return month === 4 || month === 6 || month === 9 || month === 11 ? 30 : 31;
}

export const isFiniteDate = (days: number): boolean => Math.abs(days) !== DATE_INFINITY;
export const isFiniteTimestamp = (micros: bigint): boolean =>
  micros !== TIMESTAMP_INFINITY && micros !== -TIMESTAMP_INFINITY;

/** A finite timestamp's date, and its microseconds since midnight. */
export function splitTimestamp(micros: bigint): [days: number, time: bigint] {
  const time = ((micros % MICROS_PER_DAY) + MICROS_PER_DAY) % MICROS_PER_DAY;
  return [Number((micros - time) / MICROS_PER_DAY), time];
}

/** The Julian day number of 1970-01-01. */
export const JULIAN_1970 = 2440588;

const FIRST_DAY = -JULIAN_1970;

export function checkedDate(days: number): number {
  if (!(days >= FIRST_DAY && days < DATE_INFINITY)) {
    throw new FarviewError(SqlState.datetimeFieldOverflow, 'date out of range');
  }
  return days;
}

export function checkedTimestamp(micros: bigint): bigint {
  if (micros < BigInt(FIRST_DAY) * MICROS_PER_DAY || micros >= TIMESTAMP_INFINITY) {
    throw new FarviewError(SqlState.datetimeFieldOverflow, 'timestamp out of range');
  }
  return micros;
}

export function dateToTimestamp(days: number): bigint {
  if (!isFiniteDate(days)) return days > 0 ? TIMESTAMP_INFINITY : -TIMESTAMP_INFINITY;
  return checkedTimestamp(BigInt(days) * MICROS_PER_DAY);
}

export function timestampToDate(micros: bigint): number {
  if (!isFiniteTimestamp(micros)) return micros > 0n ? DATE_INFINITY : -DATE_INFINITY;
  return splitTimestamp(micros)[0];
}

/** Adds months first, keeping the day within the new month, then days, then time. */
export function addInterval(micros: bigint, interval: Interval): bigint {
  if (!isFiniteTimestamp(micros)) return micros;
  const [days, time] = splitTimestamp(micros);
  const start = civilFromDays(days);
  const months = start.year * 12 + start.month - 1 + interval.months;
  const year = Math.floor(months / 12);
  const month = months - year * 12 + 1;
  const date = daysFromCivil({ year, month, day: Math.min(start.day, daysInMonth(year, month)) });
  return checkedTimestamp(BigInt(date + interval.days) * MICROS_PER_DAY + time + interval.micros);
}
