import { daysFromCivil, isFiniteTimestamp } from './calendar.ts';
import { FarviewError, SqlState } from './error.ts';
import { MICROS_PER_DAY, MICROS_PER_SECOND } from './value.ts';

export const UTC = 'UTC';

export const isUtc = (zone: string): boolean => /^(?:etc\/)?(?:utc|uct|gmt|zulu|universal)$/i.test(zone);

/** Abbreviations stand for one offset all year. These are the common ones, by hours east of Greenwich. */
const ABBREVIATIONS: ReadonlyMap<string, number> = new Map(
  Object.entries({
    '-10': 'HST',
    '-9': 'AKST',
    '-8': 'PST AKDT',
    '-7': 'MST PDT',
    '-6': 'CST MDT',
    '-5': 'EST CDT COT PET',
    '-4': 'AST EDT BOT',
    '-3.5': 'NST',
    '-3': 'ADT BRT UYT',
    '-2.5': 'NDT',
    '-2': 'BRST',
    0: 'UTC UT UCT GMT Z ZULU WET',
    1: 'CET MET MEZ BST WAT WETDST',
    2: 'CEST MEST MESZ CETDST METDST EET IST SAST',
    3: 'EEST EETDST EAT IDT FET',
    4: 'MSD MUT',
    5: 'PKT UZT',
    5.75: 'NPT',
    6: 'BDT',
    6.5: 'MMT',
    7: 'ICT',
    8: 'HKT MYT PHT AWST',
    9: 'JST KST',
    9.5: 'ACST',
    10: 'AEST',
    10.5: 'ACDT',
    11: 'AEDT',
    12: 'NZST NZT FJT',
    13: 'NZDT',
  }).flatMap(([hours, names]) => names.split(' ').map((name) => [name, Number(hours) * 3600] as const)),
);

/** Abbreviations that follow the history of one place. */
const PLACES: ReadonlyMap<string, string> = new Map(
  Object.entries({
    MSK: 'Europe/Moscow',
    SGT: 'Asia/Singapore',
    ART: 'America/Argentina/Buenos_Aires',
    CLT: 'America/Santiago',
    VET: 'America/Caracas',
  }),
);

/** As a session's zone, these names observe summer time. Anywhere else they are abbreviations. */
const SESSION_REGIONS: ReadonlyMap<string, string> = new Map(
  Object.entries({ CET: 'Europe/Brussels', MET: 'Europe/Brussels', EET: 'Europe/Athens', WET: 'Europe/Lisbon' }),
);

/** A name that means everywhere what this one means as the session's time zone. */
export const regionOf = (zone: string): string => SESSION_REGIONS.get(zone.toUpperCase()) ?? zone;

/** Seconds east of Greenwich, if the zone's name says so. A POSIX zone such as UTC+3 counts hours west. */
export function fixedOffsetOf(zone: string): number | undefined {
  const [, sign, hours, minutes = 0] = /^(?:[a-z]+|<[^>]*>)?([+-]?)(\d{1,2})(?::(\d\d))?$/i.exec(zone) ?? [];
  if (!hours) return isUtc(zone) ? 0 : ABBREVIATIONS.get(zone.toUpperCase());
  const seconds = Number(hours) * 3600 + Number(minutes) * 60;
  return sign === '-' ? seconds : 0 - seconds;
}

/** The instants that `Date` can hold, in milliseconds either side of 1970. */
const DATE_RANGE = 8.6e15;
const MILLIS_PER_DAY = 86_400_000;
const MAX_CACHED_DAYS = 50_000;
const MAX_CACHED_ZONES = 1_000;

export const toMillis = (micros: bigint): number =>
  Math.max(-DATE_RANGE, Math.min(DATE_RANGE, Number(micros / 1000n - (micros % 1000n < 0n ? 1n : 0n))));

/** Seconds east of Greenwich at an instant. */
type OffsetRule = (micros: bigint) => number;

function offsetFormat(zone: string): Intl.DateTimeFormat {
  try {
    // Intl also knows Java's three-letter names, which mean other places than they do in PostgreSQL.
    if (!/^[a-z]{2}t$/i.test(zone))
      return new Intl.DateTimeFormat('en-US', { timeZone: zone, timeZoneName: 'longOffset' });
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
  }
  throw new FarviewError(SqlState.invalidParameterValue, `time zone "${zone}" not recognized`, {
    hint: "Use a name from the IANA database, such as 'Europe/Berlin'.",
  });
}

function ruleOf(zone: string): OffsetRule {
  const fixed = fixedOffsetOf(zone);
  if (fixed !== undefined) return () => fixed;
  const format = offsetFormat(PLACES.get(zone.toUpperCase()) ?? zone);
  const lookUp = (millis: number): number => {
    const [, sign, hours = 0, minutes = 0, seconds = 0] =
      /GMT([+-])(\d+):(\d+)(?::(\d+))?/.exec(format.format(millis)) ?? [];
    return (sign === '-' ? -1 : 1) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
  };
  // Intl is slow, and no zone has changed its offset and changed it back within a day.
  const atMidnight = new Map<number, number>();
  const onDay = (day: number): number => {
    let offset = atMidnight.get(day);
    if (offset === undefined) {
      offset = lookUp(day * MILLIS_PER_DAY);
      if (atMidnight.size === MAX_CACHED_DAYS) atMidnight.clear();
      atMidnight.set(day, offset);
    }
    return offset;
  };
  return (micros) => {
    const millis = toMillis(micros);
    const day = Math.floor(millis / MILLIS_PER_DAY);
    const offset = onDay(day);
    return offset === onDay(day + 1) ? offset : lookUp(millis);
  };
}

const rules = new Map<string, OffsetRule>();

/** Seconds east of Greenwich in `zone` at an instant. Throws for an unknown zone. */
export function zoneOffset(zone: string, micros: bigint): number {
  let rule = rules.get(zone);
  if (!rule) {
    rule = ruleOf(zone);
    if (rules.size === MAX_CACHED_ZONES) rules.clear();
    rules.set(zone, rule);
  }
  return rule(micros);
}

const shift = (zone: string, micros: bigint): bigint => BigInt(zoneOffset(zone, micros)) * MICROS_PER_SECOND;

/** What a clock in `zone` shows at an instant. */
export const toWallClock = (instant: bigint, zone: string): bigint =>
  isFiniteTimestamp(instant) ? instant + shift(zone, instant) : instant;

/**
 * The instant at which a clock in `zone` shows `wall`. As in PostgreSQL, a time that is shown twice takes the
 * offset after the change, and one that is skipped takes the offset before it.
 */
export function fromWallClock(wall: bigint, zone: string): bigint {
  if (!isFiniteTimestamp(wall)) return wall;
  const after = shift(zone, wall + MICROS_PER_DAY);
  return shift(zone, wall - after) === after ? wall - after : wall - shift(zone, wall - MICROS_PER_DAY);
}

/** PostgreSQL counts from 2000, Farview from 1970. */
export const POSTGRES_EPOCH_DAYS = daysFromCivil({ year: 2000, month: 1, day: 1 });
