import { checkedDate, checkedTimestamp, daysFromCivil, daysInMonth, JULIAN_1970 } from '../../types/calendar.ts';
import { FarviewError, SqlState, unsupported } from '../../types/error.ts';
import { DAY_NAMES, MONTH_NAMES, nearestYear } from '../../types/moment-text.ts';
import { fromWallClock } from '../../types/time-zone.ts';
import { MICROS_PER_DAY, MICROS_PER_SECOND } from '../../types/value.ts';
import { isoWeekday, startOfYear } from '../datetime/fields.ts';
import { readDatetimePicture } from './datetime-picture.ts';
import { type PictureItem, roman } from './picture.ts';

/** The numeric patterns, by the field that they set, with their digits. */
const NUMBERS = {
  year: 'YYYY:4 YYY:3 YY:2 Y:1 IYYY:4 IYY:3 IY:2 I:1',
  century: 'CC:2',
  quarter: 'Q:1',
  month: 'MM:2',
  week: 'WW:2 IW:2',
  weekOfMonth: 'W:1',
  day: 'DD:2',
  dayOfYear: 'DDD:3 IDDD:3',
  weekday: 'D:1 ID:1',
  julian: 'J:1',
  hour: 'HH:2 HH12:2 HH24:2',
  minute: 'MI:2',
  second: 'SS:2',
  secondOfDay: 'SSSS:4 SSSSS:5',
  millis: 'MS:3',
  micros: 'US:6 FF1:1 FF2:2 FF3:3 FF4:4 FF5:5 FF6:6',
  zoneHour: 'TZH:2',
  zoneMinute: 'TZM:2',
} as const;

type Field = keyof typeof NUMBERS | 'pm' | 'bc';

const NUMERIC_PATTERNS: ReadonlyMap<string, readonly [Field, number]> = new Map(
  Object.entries(NUMBERS).flatMap(([field, patterns]) =>
    patterns.split(' ').map((each) => [each.slice(0, -2), [field as Field, Number(each.at(-1))]] as const),
  ),
);

const short = (names: readonly string[]): string[] => names.map((name) => name.slice(0, 3));

/** The patterns that are words, with the field that they set, the words, and the value of the first. */
const WORDS: ReadonlyMap<string, readonly [Field, readonly string[], number]> = new Map(
  (
    [
      ['AM PM', 'pm', ['am', 'pm'], 0],
      ['A.M. P.M.', 'pm', ['a.m.', 'p.m.'], 0],
      ['AD BC', 'bc', ['ad', 'bc'], 0],
      ['A.D. B.C.', 'bc', ['a.d.', 'b.c.'], 0],
      ['MONTH', 'month', MONTH_NAMES, 1],
      ['MON', 'month', short(MONTH_NAMES), 1],
      ['RM', 'month', MONTH_NAMES.map((_, i) => roman(i + 1)), 1],
      ['DAY', 'weekday', DAY_NAMES, 1],
      ['DY', 'weekday', short(DAY_NAMES), 1],
    ] as const
  ).flatMap(([keys, ...meaning]) => keys.split(' ').map((key) => [key, meaning] as const)),
);

const ISO_PATTERN = /^I/;
const GREGORIAN_PATTERN = /^(?:DD?D?|MM|MON|MONTH|RM|WW?|Y.*)$/;
const SEPARATOR = /[ -/:-@[-`{-~\s]/y;

const invalid = (message: string, detail?: string): FarviewError =>
  new FarviewError(SqlState.invalidDatetimeFormat, message, { detail });

/** Takes the fields that a picture names out of a text. */
class FieldReader {
  readonly fields: Partial<Record<Field, number>> = {};
  /** The patterns that the text reached. */
  readonly seen: string[] = [];
  zoneSign = 0;
  readonly #text: string;
  #position = 0;
  /** Separators taken from the text, less those that the picture asked for. */
  #skipped = 0;

  constructor(text: string, items: readonly PictureItem[]) {
    this.#text = text;
    let exact = false;
    for (const [i, item] of items.entries()) {
      if (this.#position >= text.length) break;
      const key = item.key?.toUpperCase();
      exact ||= key === 'FX';
      if (!exact && (key || i === 0)) this.#skipped += this.#take(/\s*/y).length;
      if (key === undefined) this.#literal(item, exact);
      else if (key !== 'FX') this.#field(key, item, items[i + 1]);
      if (key && !exact) this.#skipped = this.#take(/\s*/y).length;
    }
  }

  #take(token: RegExp): string {
    token.lastIndex = this.#position;
    const taken = token.exec(this.#text)?.[0] ?? '';
    this.#position += taken.length;
    return taken;
  }

  #literal({ text, quoted }: PictureItem, exact: boolean): void {
    SEPARATOR.lastIndex = 0;
    if (!exact && !quoted && SEPARATOR.test(text)) this.#skipped += this.#take(SEPARATOR).length - 1;
    else if (!exact && this.#skipped > 0) this.#skipped--;
    else this.#take(/./suy);
  }

  #set(field: Field, value: number, key: string): void {
    if ((this.fields[field] || value) !== value) {
      throw invalid(`conflicting values for "${key}" field in formatting string`);
    }
    this.fields[field] = value;
  }

  #field(key: string, item: PictureItem, next: PictureItem | undefined): void {
    this.seen.push(key);
    const [field, words, first = 0] = WORDS.get(key) ?? [];
    if (key === 'TZ' || key === 'OF') throw unsupported(`the formatting field "${key}" outside to_char`);
    if (!field || !words) this.#number(key, item, next);
    else {
      const ahead = this.#text.slice(this.#position, this.#position + 9);
      const index = words.findLastIndex((word) => ahead.toLowerCase().startsWith(word.toLowerCase()));
      if (index < 0) throw invalid(`invalid value "${ahead.split(/\s/)[0]}" for "${item.key}"`);
      this.#position += words[index]?.length ?? 0;
      this.#set(field, index + first, key);
    }
  }

  /** A number is held to its pattern's width only when another follows without a break. */
  #digits(key: string, width: number, { fill, ordinal }: PictureItem, next: PictureItem | undefined): string {
    const nextKey = next?.key?.toUpperCase();
    const runsOn = nextKey ? NUMERIC_PATTERNS.has(nextKey) && nextKey !== 'TZH' : /\d/.test(next?.text ?? '');
    const fixed = runsOn && !fill && !ordinal;
    const space = this.#take(/\s*/y);
    const ahead = this.#text.slice(this.#position, fixed ? this.#position + width : undefined);
    const digits = /^[+-]?\d+/.exec(ahead)?.[0] ?? '';
    if (fixed && ahead.length < width) throw invalid(`source string too short for "${key}" formatting field`);
    if (digits === '' || (fixed && digits.length < width)) {
      throw invalid(
        `invalid value "${ahead.slice(0, width)}" for "${key}"`,
        `The field takes an integer of ${width} digits.`,
      );
    }
    if (Math.abs(Number(digits)) >= 2 ** 31) {
      throw new FarviewError(SqlState.datetimeFieldOverflow, `value for "${key}" in source string is out of range`);
    }
    this.#position += digits.length;
    return space + digits;
  }

  #number(key: string, item: PictureItem, next: PictureItem | undefined): void {
    const [field, width] = NUMERIC_PATTERNS.get(key) ?? ['year', 4];
    if (field === 'zoneHour') {
      // A minus may already have been taken for a separator.
      const sign = this.#take(/[+ -]/y) || (this.#skipped > 0 && this.#text[this.#position - 1]);
      this.zoneSign = sign === '-' ? -1 : 1;
    } else if (field === 'zoneMinute') this.zoneSign ||= 1;
    const digits =
      key === 'Y,YYY' ? this.#take(/\d{1,6},\d{3}/y).replace(',', '') : this.#digits(key, width, item, next);
    if (digits === '') throw invalid('invalid input string for "Y,YYY"');
    let value = Number(digits);
    if (field === 'millis' || field === 'micros') value *= 10 ** Math.max(0, (key === 'MS' ? 3 : 6) - digits.length);
    else if (field === 'year' && width < 4 && digits.length < 4) value = partialYear(value);
    else if (key === 'ID') value = value >= 7 ? 1 : value + 1;
    this.#set(field, value, key);
    if (item.ordinal) this.#take(/.{0,2}/suy);
  }
}

const partialYear = (year: number): number => (year < 100 ? nearestYear(year) : year + (year < 520 ? 2000 : 1000));

/** Counted with a year 0, which is also what a picture without a year gives. */
function yearOf({ fields: { year = 0, century = 0, bc }, seen }: FieldReader): number {
  const signed = bc ? -century : century;
  if (year && !(century && seen.some((key) => /^(?:YY?|IY?)$/.test(key)))) {
    const written = bc ? -year : year;
    return written < 0 ? written + 1 : written;
  }
  if (!century) return 0;
  const within = year % 100;
  if (year && !within) return signed * 100 + (signed < 0 ? 1 : 0);
  if (signed > 0) return (signed - 1) * 100 + (within || 1);
  return year ? (signed + 1) * 100 - within + 1 : signed * 100 + 1;
}

/** NaN where a field is out of range. */
function daysOf(reader: FieldReader): number {
  const { julian, month, day, week, weekOfMonth, dayOfYear, weekday = 2 } = reader.fields;
  const iso = reader.seen.some((key) => ISO_PATTERN.test(key));
  if (iso && reader.seen.some((key) => GREGORIAN_PATTERN.test(key)))
    throw invalid('invalid combination of date conventions');
  if (julian) return julian - JULIAN_1970;
  const year = yearOf(reader);
  const nth = week ? (week - 1) * 7 + 1 + (iso ? (weekday + 5) % 7 : 0) : dayOfYear;
  if (nth && !(month && month > 1 && day && day > 1)) {
    if (!year && !reader.fields.bc && !(iso && week))
      throw invalid('cannot calculate day of year without year information');
    const start = iso ? startOfYear(year) + 4 - isoWeekday(startOfYear(year) + 3) : startOfYear(year);
    return iso || (nth > 0 && start + nth <= startOfYear(year + 1)) ? start + nth - 1 : Number.NaN;
  }
  const date = { year, month: month || 1, day: day || (weekOfMonth ? (weekOfMonth - 1) * 7 + 1 : 1) };
  const valid = date.month >= 1 && date.month <= 12 && date.day >= 1 && date.day <= daysInMonth(year, date.month);
  return valid ? daysFromCivil(date) : Number.NaN;
}

function timeOf({ fields, seen }: FieldReader): number {
  const { secondOfDay = 0, millis = 0, pm } = fields;
  let hour = fields.hour || Math.trunc(secondOfDay / 3600);
  if (seen.some((key) => /^(?:HH|HH12|[AP]\.?M\.?)$/.test(key))) {
    if (hour < 1 || hour > 12) throw invalid(`hour "${hour}" is invalid for the 12-hour clock`);
    hour = (hour % 12) + (pm ? 12 : 0);
  }
  const parts: [value: number, limit: number][] = [
    [hour, 24],
    [fields.minute || Math.trunc(secondOfDay / 60) % 60, 60],
    [fields.second || secondOfDay % 60, 60],
    [millis * 1000 + (fields.micros ?? 0), 1e6],
  ];
  return parts.reduce((sum, [value, limit]) => (value >= 0 && value < limit ? sum * limit + value : Number.NaN), 0);
}

function read(text: string, picture: string): { reader: FieldReader; days: number; time: number } {
  const reader = new FieldReader(text, readDatetimePicture(picture));
  const [time, days] = [timeOf(reader), daysOf(reader)];
  if (Number.isNaN(days + time)) {
    throw new FarviewError(SqlState.datetimeFieldOverflow, `date/time field value out of range: "${text}"`);
  }
  return { reader, days, time };
}

export const toDate = ([text, picture]: readonly [string, string]): number => checkedDate(read(text, picture).days);

export function toTimestamp([text, picture, zone = 'UTC']: readonly [string, string, string?]): bigint {
  const { reader, days, time } = read(text, picture);
  const { zoneHour = 0, zoneMinute = 0 } = reader.fields;
  if (zoneHour < 0 || zoneHour > 15 || zoneMinute < 0 || zoneMinute > 59) {
    throw new FarviewError(SqlState.invalidTimeZoneDisplacement, `time zone displacement out of range: "${text}"`);
  }
  const unit = 10 ** (6 - Number(reader.seen.findLast((key) => key.startsWith('FF'))?.[2] ?? 6));
  const wall = BigInt(days) * MICROS_PER_DAY + BigInt(Math.round(time / unit) * unit);
  const offset = BigInt(reader.zoneSign * (zoneHour * 60 + zoneMinute) * 60) * MICROS_PER_SECOND;
  return checkedTimestamp(reader.zoneSign === 0 ? fromWallClock(checkedTimestamp(wall), zone) : wall - offset);
}
