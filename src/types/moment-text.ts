import { daysFromCivil, daysInMonth, JULIAN_1970 } from './calendar.ts';
import { roundHalfEven } from './decimal.ts';
import { FarviewError, SqlState } from './error.ts';
import { zoneOffset } from './time-zone.ts';

export const MONTH_NAMES =
  'January February March April May June July August September October November December'.split(' ');
export const DAY_NAMES = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');

const MONTHS: ReadonlyMap<string, number> = new Map([
  ...MONTH_NAMES.flatMap((name, i) => [name, name.slice(0, 3)].map((word) => [word.toLowerCase(), i + 1] as const)),
  ['sept', 9],
]);
const IGNORED = new Set([
  ...DAY_NAMES.flatMap((name) => [name, name.slice(0, 3)]).map((name) => name.toLowerCase()),
  ...'tues weds thur thurs at on'.split(' '),
]);

/** A date and time as written. */
export interface Moment {
  readonly days: number;
  readonly time: bigint;
  /** Seconds east, a zone's name, or nothing. */
  readonly zone: number | string | undefined;
}

/** Seconds east of Greenwich in `+05`, `+0530` or `+05:30:00`. */
export function parseOffset(text: string): number | undefined {
  const [, sign, hours, minutes = 0, seconds = 0] = /^([+-])\s*(\d\d??)(?::?(\d\d)(?::(\d\d))?)?$/.exec(text) ?? [];
  if (!sign) return undefined;
  if (Number(hours) > 15 || Number(minutes) > 59 || Number(seconds) > 59) {
    throw new FarviewError(SqlState.invalidTimeZoneDisplacement, `time zone displacement out of range: "${text}"`);
  }
  return (sign === '-' ? -1 : 1) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
}

/** Years written with one or two digits lie between 1970 and 2069. */
export const nearestYear = (year: number): number => year + (year < 70 ? 2000 : 1900);

/** What has been read so far. */
interface Fields {
  /** The parts of the date, in the order written. */
  date: string[];
  /** The date, where it was not given as year, month and day. */
  days?: number;
  clock?: readonly (string | undefined)[];
  half?: string;
  era?: string;
  zone?: number | string;
}

const hasDate = ({ date, days }: Fields): boolean => days !== undefined || date.length > 0;

const assign = <Key extends keyof Fields>(fields: Fields, key: Key, value: Fields[Key]): boolean => {
  if (fields[key] !== undefined || value === undefined) return false;
  fields[key] = value;
  return true;
};

function readWord(word: string, fields: Fields): boolean {
  const lower = word.toLowerCase();
  if (MONTHS.has(lower)) return fields.date.push(lower) > 0;
  if (lower === 'am' || lower === 'pm') return assign(fields, 'half', lower);
  if (lower === 'ad' || lower === 'bc') return assign(fields, 'era', lower);
  if (lower === 'epoch') return assign(fields, 'days', 0) && assign(fields, 'zone', 0);
  if (lower === 'allballs') return assign(fields, 'clock', []) && assign(fields, 'zone', 0);
  if (IGNORED.has(lower)) return true;
  try {
    zoneOffset(word, 0n);
  } catch (error) {
    if (word.includes('/')) throw error;
    return false;
  }
  return assign(fields, 'zone', word);
}

/** Each takes a token into the fields, or declines it. */
const TOKENS: readonly (readonly [RegExp, (match: string[], fields: Fields, timeOnly: boolean) => boolean])[] = [
  [
    /(\d+|[a-z]{3,9})([-/.])(\d+|[a-z]{3,9})\2(\d+)/iy,
    ([, a = '', , b = '', c = ''], f) => !hasDate(f) && f.date.push(a, b, c) > 0,
  ],
  [/t?(\d+):(\d+):(\d+)(\.\d*)?/iy, (match, f) => assign(f, 'clock', match.slice(1))],
  [/t?(\d+):(\d+)(\.\d*)?/iy, ([, a, b, fraction], f) => assign(f, 'clock', fraction ? ['0', a, b, fraction] : [a, b])],
  [/[+-]\s*\d[\d:]*/y, ([text = ''], f) => assign(f, 'zone', parseOffset(text))],
  [
    /t?(\d\d)(\d\d)(?:(\d\d)(\.\d*)?)?(?!\d)/iy,
    (match, f, timeOnly) => (timeOnly || f.date.length === 3) && assign(f, 'clock', match.slice(1)),
  ],
  [
    /(\d{4})[-. ]?(00[1-9]|0[1-9]\d|[12]\d\d|3[0-5]\d|36[0-6])(?!\d)/y,
    ([, year, day], f) =>
      !hasDate(f) && assign(f, 'days', daysFromCivil({ year: Number(year), month: 1, day: Number(day) })),
  ],
  [/(\d{2,7})(\d\d)(\d\d)(?!\d)/y, (match, f) => !hasDate(f) && f.date.push(...match.slice(1)) > 0],
  [/j(\d{1,10})/iy, ([, day], f) => !hasDate(f) && assign(f, 'days', Number(day) - JULIAN_1970)],
  [/\d+/y, ([digits = ''], f) => f.date.push(digits) > 0],
  [/[a-z]+(?:\/[\w/+-]+|[+-]\d[\d:]*|\d[a-z]dt)?/iy, ([word = ''], f) => readWord(word, f)],
  [/[\s,.]+/y, () => true],
];

/** PostgreSQL's buffer for a date is no longer. */
const MAX_LENGTH = 256;

function readFields(text: string, timeOnly: boolean): Fields | undefined {
  const fields: Fields = { date: [] };
  for (let position = 0; position < text.length; ) {
    const taken = TOKENS.find(([token, take]) => {
      token.lastIndex = position;
      const match = token.exec(text);
      return match && take(match, fields, timeOnly);
    });
    if (!taken) return undefined;
    position = taken[0].lastIndex;
  }
  return fields;
}

/** Year, month and day. A year comes first if it has three digits or more, and a month in digits precedes its day. */
function inOrder(parts: readonly string[], compact: boolean): readonly string[] | undefined {
  const [name, ...others] = parts.filter((part) => !/^\d/.test(part));
  const [a = '', b = '', c = ''] = parts.filter((part) => part !== name);
  if (parts.length !== 3 || others.length > 0) return undefined;
  if (name === undefined) return a.length > 2 || compact ? [a, b, c] : [c, a, b];
  const month = MONTHS.get(name.toLowerCase());
  return month === undefined ? undefined : a.length > 2 ? [a, `${month}`, b] : [b, `${month}`, a];
}

const outOfRange = (text: string): FarviewError =>
  new FarviewError(SqlState.datetimeFieldOverflow, `date/time field value out of range: "${text}"`);

function daysOf({ date, days, era }: Fields, text: string): number | undefined {
  if (days !== undefined) return date.length === 0 ? days : undefined;
  const [written, m, d] = inOrder(date, text.trimStart().startsWith(date.join(''))) ?? [];
  if (written === undefined) return undefined;
  const count = written.length <= 2 && era !== 'bc' ? nearestYear(Number(written)) : Number(written);
  const [year, month, day] = [era === 'bc' ? 1 - count : count, Number(m), Number(d)];
  if (count === 0 || month < 1 || month > 12 || day < 1 || day > daysInMonth(year, month)) throw outOfRange(text);
  return daysFromCivil({ year, month, day });
}

function timeOf({ clock = [], half }: Fields, text: string): bigint {
  const [h = 0, m = 0, s = 0, fraction = ''] = clock;
  const hour = half ? (Number(h) % 12) + (half === 'pm' ? 12 : 0) : Number(h);
  const micros = (hour * 3600 + Number(m) * 60 + Number(s)) * 1e6 + roundHalfEven(Number(`0${fraction}`) * 1e6);
  if (Number(m) > 59 || Number(s) > 60 || micros > 86400e6 || (half && Number(h) > 12)) throw outOfRange(text);
  return BigInt(micros);
}

/** Reads the forms that PostgreSQL takes with DateStyle MDY. `type` is for errors; `time` needs no date. */
export function readMoment(text: string, type: string): Moment {
  const timeOnly = type === 'time';
  const trimmed = text.trim();
  const fields = trimmed.length <= MAX_LENGTH ? readFields(trimmed, timeOnly) : undefined;
  const days = fields && (timeOnly && !hasDate(fields) ? 0 : daysOf(fields, text));
  if (!fields || days === undefined || (timeOnly && !fields.clock)) {
    throw new FarviewError(SqlState.invalidDatetimeFormat, `invalid input syntax for type ${type}: "${text}"`);
  }
  return { days, time: timeOf(fields, text), zone: fields.zone };
}
