import { type CivilDate, civilFromDays, isFiniteTimestamp, JULIAN_1970, splitTimestamp } from '../../types/calendar.ts';
import { formatOffset, two } from '../../types/datetime-text.ts';
import { FarviewError, SqlState } from '../../types/error.ts';
import { DAY_NAMES, MONTH_NAMES } from '../../types/moment-text.ts';
import { toWallClock, zoneOffset } from '../../types/time-zone.ts';
import type { Interval } from '../../types/value.ts';
import { remembered } from '../constant.ts';
import { dayOfYear, isoWeek, isoWeekday, ordinalSpan } from '../datetime/fields.ts';
import { readDatetimePicture } from './datetime-picture.ts';
import { ordinalSuffix, type PictureItem, roman } from './picture.ts';
import { zoneAbbreviation } from './zone-abbreviation.ts';

/** The fields of a timestamp, or those of an interval, which may be negative and have no `days`. */
interface Fields extends CivilDate {
  readonly days?: number;
  readonly hour: number;
  readonly minute: number;
  readonly second: number;
  readonly micros: number;
  readonly zone?: string;
  readonly instant?: bigint;
}

function fieldsOf(
  { year, month, day }: CivilDate,
  time: bigint,
  days?: number,
  zone?: string,
  instant?: bigint,
): Fields {
  const seconds = Number(time / 1_000_000n);
  const [hour, minute] = [Math.trunc(seconds / 3600), Math.trunc(seconds / 60) % 60];
  return {
    year,
    month,
    day,
    days,
    hour,
    minute,
    second: seconds % 60,
    micros: Number(time % 1_000_000n),
    zone,
    instant,
  };
}

/** For a pattern that only a day of the calendar has. */
function calendarDay({ days }: Fields): number {
  if (days !== undefined) return days;
  throw new FarviewError(SqlState.invalidDatetimeFormat, 'invalid format specification for an interval value', {
    hint: 'Intervals are not tied to specific calendar dates.',
  });
}

function dated(f: Fields): Fields {
  calendarDay(f);
  return f;
}

/** Something that the zone says of the instant, if the value has a zone. */
function ofZone<T>(f: Fields, read: (zone: string, instant: bigint) => T): T | undefined {
  const { zone, instant = 0n } = dated(f);
  return zone === undefined ? undefined : read(zone, instant);
}

const offsetOf = (f: Fields): number => ofZone(f, zoneOffset) ?? 0;
const shownYear = (year: number, { days }: Fields): number => (days === undefined || year > 0 ? year : 1 - year);
const calendarYear = (f: Fields): number => shownYear(f.year, f);
const isoYear = (f: Fields): number => shownYear(isoWeek(calendarDay(f)).year, f);
const yearDay = (f: Fields): number =>
  f.days === undefined ? (f.year * 12 + f.month) * 30 + f.day : dayOfYear(f.days);
const hour12 = ({ hour }: Fields): number => hour % 12 || 12;
const weekOf = (day: number): number => Math.trunc((day - 1) / 7) + 1;

/** A number, and the digits that it is padded to. A sign takes the place of a digit only where `tight`. */
type Numeric = readonly [width: number, read: (f: Fields) => number | undefined, tight?: boolean];

const yearPatterns = (names: string, read: (f: Fields) => number): [string, Numeric][] =>
  names.split(' ').map((name) => [name, [name.length, name.length === 4 ? read : (f) => read(f) % 10 ** name.length]]);

const fraction = (digits: number): Numeric => [digits, ({ micros }) => Math.trunc(micros / 10 ** (6 - digits)), true];
const secondOfDay: Numeric = [0, ({ hour, minute, second }) => hour * 3600 + minute * 60 + second];

const NUMBERS: Readonly<Record<string, Numeric>> = {
  HH: [2, hour12],
  HH12: [2, hour12],
  HH24: [2, (f) => f.hour],
  MI: [2, (f) => f.minute],
  SS: [2, (f) => f.second],
  SSSS: secondOfDay,
  SSSSS: secondOfDay,
  MM: [2, (f) => f.month],
  DD: [2, (f) => f.day, true],
  DDD: [3, yearDay, true],
  D: [0, (f) => (isoWeekday(calendarDay(f)) % 7) + 1],
  ID: [0, (f) => isoWeekday(calendarDay(f))],
  IDDD: [3, (f) => (isoWeek(calendarDay(f)).week - 1) * 7 + isoWeekday(calendarDay(f))],
  W: [0, (f) => weekOf(f.day)],
  WW: [2, (f) => weekOf(yearDay(f)), true],
  IW: [2, (f) => isoWeek(calendarDay(f)).week],
  Q: [0, ({ month }) => (month === 0 ? undefined : Math.trunc((month - 1) / 3) + 1)],
  CC: [2, (f) => (f.days === undefined ? Math.trunc(f.year / 100) : ordinalSpan(f, 100))],
  J: [0, (f) => calendarDay(f) + JULIAN_1970],
  ...Object.fromEntries([...yearPatterns('YYYY YYY YY Y', calendarYear), ...yearPatterns('IYYY IYY IY I', isoYear)]),
};

/** These keep their zeros under FM. */
const FRACTIONS: Readonly<Record<string, Numeric>> = {
  MS: fraction(3),
  US: fraction(6),
  ...Object.fromEntries([1, 2, 3, 4, 5, 6].map((digits) => [`FF${digits}`, fraction(digits)])),
};

const half =
  (morning: string, evening: string) =>
  (f: Fields): string =>
    f.hour % 24 >= 12 ? evening : morning;
const era =
  (after: string, before: string) =>
  (f: Fields): string =>
    dated(f).year > 0 ? after : before;
const monthName = (f: Fields): string => MONTH_NAMES[dated(f).month - 1] ?? '';
const dayName = (f: Fields): string => DAY_NAMES[isoWeekday(calendarDay(f)) % 7] ?? '';

function romanMonth({ year, month }: Fields): string {
  if (month === 0) return year === 0 ? '' : roman(year > 0 ? 12 : 1);
  return roman(month > 0 ? month : 13 + month);
}

/** Text, and the width that it is padded to. */
const WORDS: Readonly<Record<string, readonly [width: number, read: (f: Fields) => string]>> = {
  AM: [0, half('AM', 'PM')],
  PM: [0, half('AM', 'PM')],
  'A.M.': [0, half('A.M.', 'P.M.')],
  'P.M.': [0, half('A.M.', 'P.M.')],
  AD: [0, era('AD', 'BC')],
  BC: [0, era('AD', 'BC')],
  'A.D.': [0, era('A.D.', 'B.C.')],
  'B.C.': [0, era('A.D.', 'B.C.')],
  MONTH: [9, monthName],
  MON: [0, (f) => monthName(f).slice(0, 3)],
  DAY: [9, dayName],
  DY: [0, (f) => dayName(f).slice(0, 3)],
  RM: [4, romanMonth],
  TZ: [0, (f) => ofZone(f, zoneAbbreviation) ?? ''],
  TZH: [0, (f) => formatOffset(offsetOf(f)).slice(0, 3)],
  TZM: [0, (f) => two(Math.trunc(Math.abs(offsetOf(f)) / 60) % 60)],
  FX: [0, () => ''],
};

function digitsOf([width, read, tight]: Numeric, f: Fields, padded: boolean): string {
  const value = read(f);
  if (value === undefined) return '';
  const sign = value < 0 ? '-' : '';
  return sign + String(Math.abs(value)).padStart(padded ? width - (tight ? sign.length : 0) : 0, '0');
}

function writerOf({ key, text, fill, ordinal }: PictureItem): (f: Fields) => string {
  if (key === undefined) return () => text;
  const name = key.toUpperCase();
  const suffixed = (digits: string): string => (ordinal && digits ? digits + ordinalSuffix(digits, ordinal) : digits);
  const number = NUMBERS[name] ?? FRACTIONS[name];
  if (number) return (f) => suffixed(digitsOf(number, f, !fill || name in FRACTIONS));
  if (name === 'OF')
    return (f) =>
      formatOffset(offsetOf(f))
        .slice(0, 6)
        .replace(fill ? /(?<=^.)0|:00/g : /:00/, '');
  const [width, read] = WORDS[name] ?? [];
  if (!read)
    return (f) =>
      suffixed(`${Math.trunc(calendarYear(f) / 1000)},${digitsOf([3, () => calendarYear(f) % 1000, true], f, true)}`);
  const recase = (word: string): string =>
    key === key.toLowerCase() ? word.toLowerCase() : key === name && name !== 'TZ' ? word.toUpperCase() : word;
  return (f) => {
    const word = recase(read(f));
    return word === '' ? word : word.padEnd(fill ? 0 : (width ?? 0));
  };
}

const writers = remembered((picture: string) => readDatetimePicture(picture).map(writerOf));

function write(picture: string, fields: Fields): string | null {
  let text = '';
  for (const writer of writers(picture)) text += writer(fields);
  return picture === '' ? null : text;
}

/** With a zone, the value is an instant and is shown there. */
export function timestampToChar([micros, picture, zone]: readonly [bigint, string, string?]): string | null {
  if (!isFiniteTimestamp(micros)) return null;
  const [days, time] = splitTimestamp(zone === undefined ? micros : toWallClock(micros, zone));
  return write(picture, fieldsOf(civilFromDays(days), time, days, zone, micros));
}

export const intervalToChar = ([{ months, days, micros }, picture]: readonly [Interval, string]): string | null =>
  write(picture, fieldsOf({ year: Math.trunc(months / 12), month: months % 12, day: days }, micros));
