import {
  checkedDate,
  checkedTimestamp,
  civilFromDays,
  isFiniteDate,
  isFiniteTimestamp,
  splitTimestamp,
} from './calendar.ts';
import { readMoment } from './moment-text.ts';
import { fromWallClock, zoneOffset } from './time-zone.ts';
import { DATE_INFINITY, MICROS_PER_DAY, MICROS_PER_SECOND, TIMESTAMP_INFINITY } from './value.ts';

export const two = (n: number): string => (n < 10 ? `0${n}` : `${n}`);

/** `HH:MM:SS` with as many decimals as it takes. Hours may pass 24. */
export function formatTime(micros: bigint): string {
  const seconds = Number(micros / MICROS_PER_SECOND);
  const fraction = Number(micros % MICROS_PER_SECOND);
  const clock = `${two(Math.floor(seconds / 3600))}:${two(Math.floor(seconds / 60) % 60)}:${two(seconds % 60)}`;
  return fraction === 0 ? clock : `${clock}.${String(fraction).padStart(6, '0').replace(/0+$/, '')}`;
}

function formatDay(days: number, rest: string): string {
  const { year, month, day } = civilFromDays(days);
  return `${String(year > 0 ? year : 1 - year).padStart(4, '0')}-${two(month)}-${two(day)}${rest}${year > 0 ? '' : ' BC'}`;
}

export const formatDate = (days: number): string =>
  isFiniteDate(days) ? formatDay(days, '') : days > 0 ? 'infinity' : '-infinity';

export function formatOffset(seconds: number): string {
  const clock = formatTime(BigInt(Math.abs(seconds)) * MICROS_PER_SECOND).replace(/(:00)+$/, '');
  return `${seconds < 0 ? '-' : '+'}${clock}`;
}

/** With a zone, the value is an instant and is shown there with its offset. */
export function formatTimestamp(micros: bigint, zone?: string): string {
  if (!isFiniteTimestamp(micros)) return micros > 0n ? 'infinity' : '-infinity';
  const offset = zone === undefined ? 0 : zoneOffset(zone, micros);
  const [days, time] = splitTimestamp(micros + BigInt(offset) * MICROS_PER_SECOND);
  return formatDay(days, ` ${formatTime(time)}${zone === undefined ? '' : formatOffset(offset)}`);
}

const infinitySign = (text: string): number =>
  /^\s*[+-]?infinity\s*$/i.test(text) ? (text.includes('-') ? -1 : 1) : 0;

export function parseDate(text: string): number {
  return infinitySign(text) * DATE_INFINITY || checkedDate(readMoment(text, 'date').days);
}

export function parseTime(text: string): bigint {
  return readMoment(text, 'time').time;
}

/** With a zone, the result is an instant, and text that names no zone is read there. Without, any zone is ignored. */
export function parseTimestamp(text: string, zone?: string): bigint {
  if (infinitySign(text)) return BigInt(infinitySign(text)) * TIMESTAMP_INFINITY;
  const moment = readMoment(text, zone === undefined ? 'timestamp' : 'timestamp with time zone');
  const wall = checkedTimestamp(BigInt(moment.days) * MICROS_PER_DAY + moment.time);
  if (zone === undefined) return wall;
  return typeof moment.zone === 'number'
    ? wall - BigInt(moment.zone) * MICROS_PER_SECOND
    : fromWallClock(wall, moment.zone ?? zone);
}
