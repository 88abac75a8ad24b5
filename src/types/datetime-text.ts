import {
  checkedDate,
  checkedTimestamp,
  civilFromDays,
  daysFromCivil,
  daysInMonth,
  isFiniteDate,
  isFiniteTimestamp,
  splitTimestamp,
} from './calendar.ts';
import { FarviewError, SqlState } from './error.ts';
import { fromWallClock, zoneOffset } from './time-zone.ts';
import { DATE_INFINITY, MICROS_PER_DAY, MICROS_PER_SECOND, TIMESTAMP_INFINITY } from './value.ts';

const two = (n: number): string => (n < 10 ? `0${n}` : `${n}`);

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

function formatOffset(seconds: number): string {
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

const MONTHS = 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ');
const DATE_FORMS = [
  /^(?<y>\d{4,7})[-/.](?<m>\d\d?|[a-z]{3,9})[-/.](?<d>\d\d?)/i,
  /^(?<y>\d{4})(?<m>\d\d)(?<d>\d\d)(?!\d)/,
  /^(?<m>\d\d?)[-/.](?<d>\d\d?)[-/.](?<y>\d{4})/,
  /^(?<m>[a-z]{3,9})[ -](?<d>\d\d?),?[ -](?<y>\d{4})/i,
  /^(?<d>\d\d?)[ -](?<m>[a-z]{3,9}),?[ -](?<y>\d{4})/i,
];
const CLOCK = /^(\d\d?):(\d\d?)(?::(\d\d?)(\.\d*)?)?(?:\s*([ap])m\b)?/i;
const OFFSET = /^([+-])(\d\d?)(?::?(\d\d)(?::?(\d\d))?)?$/;

const invalid = (text: string, type: string): FarviewError =>
  new FarviewError(SqlState.invalidDatetimeFormat, `invalid input syntax for type ${type}: "${text}"`);
const outOfRange = (text: string): FarviewError =>
  new FarviewError(SqlState.datetimeFieldOverflow, `date/time field value out of range: "${text}"`);

function readClock(rest: string, text: string): [micros: bigint, rest: string] | undefined {
  const match = CLOCK.exec(rest);
  if (!match) return undefined;
  const [all, h, m, s = '0', fraction = '', half] = match;
  const hour = half ? (Number(h) % 12) + (half.toLowerCase() === 'p' ? 12 : 0) : Number(h);
  const micros = (hour * 3600 + Number(m) * 60 + Number(s)) * 1e6 + Math.round(Number(`0${fraction}`) * 1e6);
  if (Number(m) > 59 || Number(s) > 60 || micros > 86400e6 || (half && Number(h) > 12)) throw outOfRange(text);
  return [BigInt(micros), rest.slice(all.length).trim()];
}

interface Moment {
  readonly days: number;
  readonly time: bigint;
  /** Seconds east, a zone's name, or nothing. */
  readonly zone: number | string | undefined;
}

function readZone(rest: string, text: string, type: string): Moment['zone'] {
  if (rest === '') return undefined;
  if (/^z$/i.test(rest)) return 0;
  const [, sign, hours, minutes = 0, seconds = 0] = OFFSET.exec(rest) ?? [];
  if (sign) return (sign === '-' ? -1 : 1) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
  try {
    if (/^[a-z]/i.test(rest) && Number.isFinite(zoneOffset(rest, 0n))) return rest;
  } catch (error) {
    if (rest.includes('/')) throw error;
  }
  throw invalid(text, type);
}

function readMoment(text: string, type: string): Moment {
  const era = /\s+(bc|ad)$/i.exec(text.trim());
  const body = text.trim().slice(0, era?.index);
  if (body.toLowerCase() === 'epoch') return { days: 0, time: 0n, zone: 0 };
  for (const form of DATE_FORMS) {
    const match = form.exec(body);
    if (!match?.groups) continue;
    const { y, m = '', d } = match.groups;
    const month = /^\d/.test(m) ? Number(m) : MONTHS.indexOf(m.slice(0, 3).toLowerCase()) + 1;
    const year = era?.[1]?.toLowerCase() === 'bc' ? 1 - Number(y) : Number(y);
    const day = Number(d);
    if (Number(y) === 0 || month < 1 || month > 12 || day < 1 || day > daysInMonth(year, month)) throw outOfRange(text);
    const afterDate = body.slice(match[0].length).replace(/^(?:t(?=\d)|,?\s+)/i, '');
    const [time, rest] = readClock(afterDate, text) ?? [0n, afterDate];
    return { days: daysFromCivil({ year, month, day }), time, zone: readZone(rest, text, type) };
  }
  throw invalid(text, type);
}

const infinitySign = (text: string): number =>
  /^\s*[+-]?infinity\s*$/i.test(text) ? (text.includes('-') ? -1 : 1) : 0;

export function parseDate(text: string): number {
  return infinitySign(text) * DATE_INFINITY || checkedDate(readMoment(text, 'date').days);
}

export function parseTime(text: string): bigint {
  const clock = readClock(text.trim(), text);
  if (!clock) return readMoment(text, 'time').time;
  readZone(clock[1], text, 'time');
  return clock[0];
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
