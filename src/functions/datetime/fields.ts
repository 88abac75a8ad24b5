import { type CivilDate, civilFromDays, daysFromCivil } from '../../types/calendar.ts';
import { FarviewError, SqlState } from '../../types/error.ts';
import { type SqlType, typeName } from '../../types/sql-type.ts';

const SPELLINGS = {
  microseconds: 'microsecond us usec usecs usecond useconds',
  milliseconds: 'millisecond ms msec msecs msecond mseconds',
  second: 'seconds s sec secs',
  minute: 'minutes m min mins',
  hour: 'hours h hr hrs',
  day: 'days d',
  week: 'weeks w',
  month: 'months mon mons',
  quarter: 'qtr',
  year: 'years y yr yrs',
  decade: 'decades dec decs',
  century: 'centuries c cent',
  millennium: 'millennia millenniums mil mils',
  dow: 'dow',
  isodow: 'isodow',
  doy: 'doy',
  isoyear: 'isoyear',
  julian: 'j jd',
  epoch: 'epoch',
  timezone: 'timezone',
  timezone_hour: 'timezone_h',
  timezone_minute: 'timezone_m',
} as const;

/** A part of a date, time or interval, by its usual name. */
export type Field = keyof typeof SPELLINGS;

const FIELDS = new Map(
  Object.entries(SPELLINGS).flatMap(([field, others]) =>
    [field, ...others.split(' ')].map((name) => [name, field as Field] as const),
  ),
);

export const findField = (name: string): Field | undefined => FIELDS.get(name.toLowerCase());

/** What `table` has for the field of this name, or PostgreSQL's error for a unit that `type` lacks. */
export function forField<T>(table: Partial<Record<Field, T>>, name: string, type: SqlType): T {
  const field = findField(name);
  const entry = field && table[field];
  if (entry !== undefined) return entry;
  throw new FarviewError(
    field ? SqlState.featureNotSupported : SqlState.invalidParameterValue,
    `unit "${name.toLowerCase()}" not ${field ? 'supported' : 'recognized'} for type ${typeName(type)}`,
    { hint: `Use one of ${Object.keys(table).join(', ')}.` },
  );
}

/** Monday is 1 and Sunday 7. */
export const isoWeekday = (days: number): number => ((((days + 3) % 7) + 7) % 7) + 1;

export const startOfYear = (year: number): number => daysFromCivil({ year, month: 1, day: 1 });

export const dayOfYear = (days: number): number => days - startOfYear(civilFromDays(days).year) + 1;

/** A week belongs to the year of its Thursday. */
export function isoWeek(days: number): { readonly year: number; readonly week: number } {
  const thursday = days - isoWeekday(days) + 4;
  return { year: civilFromDays(thursday).year, week: Math.ceil(dayOfYear(thursday) / 7) };
}

/** There is no year 0: the year before 1 is -1. */
export const signedYear = (year: number): number => (year > 0 ? year : year - 1);

/** Which century or millennium a date is in, counted like years. */
export const ordinalSpan = ({ year }: CivilDate, years: number): number => signedYear(Math.ceil(year / years));
