import { daysFromCivil, isFiniteTimestamp } from './calendar.ts';
import { FarviewError, SqlState } from './error.ts';
import { MICROS_PER_DAY, MICROS_PER_SECOND } from './value.ts';

export const UTC = 'UTC';

export const isUtc = (zone: string): boolean => /^(?:etc\/)?(?:utc|uct|gmt|zulu|universal)$/i.test(zone);

/** Seconds east of Greenwich at an instant. */
type OffsetRule = (micros: bigint) => number;

const rules = new Map<string, OffsetRule>([[UTC, () => 0]]);
/** The instants that `Date` can hold, in milliseconds either side of 1970. */
const DATE_RANGE = 8.6e15;

function ruleOf(zone: string): OffsetRule {
  // A POSIX zone such as UTC+3 counts hours west.
  const posix = /^(?:[a-z]{3,}|<[^>]*>)?([+-]?)(\d{1,2})(?::(\d\d))?$/i.exec(zone);
  if (posix) {
    const seconds = Number(posix[2]) * 3600 + Number(posix[3] ?? 0) * 60;
    return () => (posix[1] === '-' ? seconds : 0 - seconds);
  }
  let format: Intl.DateTimeFormat;
  try {
    format = new Intl.DateTimeFormat('en-US', { timeZone: zone, timeZoneName: 'longOffset' });
  } catch {
    throw new FarviewError(SqlState.invalidParameterValue, `time zone "${zone}" not recognized`, {
      hint: "Use a name from the IANA database, such as 'Europe/Berlin'.",
    });
  }
  return (micros) => {
    const millis = Number(micros / 1000n - (micros % 1000n < 0n ? 1n : 0n));
    const text = format.format(Math.max(-DATE_RANGE, Math.min(DATE_RANGE, millis)));
    const [, sign, hours = 0, minutes = 0, seconds = 0] = /GMT([+-])(\d+):(\d+)(?::(\d+))?/.exec(text) ?? [];
    return (sign === '-' ? -1 : 1) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
  };
}

/** Seconds east of Greenwich in `zone` at an instant. Throws for an unknown zone. */
export function zoneOffset(zone: string, micros: bigint): number {
  let rule = rules.get(zone);
  if (!rule) {
    rule = ruleOf(zone);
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
