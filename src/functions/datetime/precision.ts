import { daysFromCivil, isFiniteTimestamp } from '../../types/calendar.ts';
import { INT4, INTERVAL, TIME, TIMESTAMP, TIMESTAMPTZ } from '../../types/sql-type.ts';
import { type Interval, MICROS_PER_DAY } from '../../types/value.ts';
import { TOTAL } from '../constant.ts';
import { type FunctionDefinition, scalar } from '../definition.ts';

/** PostgreSQL counts timestamps from here, so an earlier one that lies halfway is rounded down. */
const ORIGIN = BigInt(daysFromCivil({ year: 2000, month: 1, day: 1 })) * MICROS_PER_DAY;

/** Rounds half away from zero. */
function roundMicros([micros, places]: [bigint, number]): bigint {
  const unit = 10n ** BigInt(6 - places);
  return ((micros + (micros < 0n ? -unit : unit) / 2n) / unit) * unit;
}

const roundTimestamp = ([micros, places]: [bigint, number]): bigint =>
  isFiniteTimestamp(micros) ? ORIGIN + roundMicros([micros - ORIGIN, places]) : micros;

const roundInterval = ([value, places]: [Interval, number]): Interval => ({
  ...value,
  micros: roundMicros([value.micros, places]),
});

/** What the binder makes of a cast such as `::timestamp(0)`. */
export const PRECISION: readonly FunctionDefinition[] = [
  scalar('round seconds', [TIMESTAMP, INT4], TIMESTAMP, roundTimestamp, TOTAL),
  scalar('round seconds', [TIMESTAMPTZ, INT4], TIMESTAMPTZ, roundTimestamp, TOTAL),
  scalar('round seconds', [TIME, INT4], TIME, roundMicros, TOTAL),
  scalar('round seconds', [INTERVAL, INT4], INTERVAL, roundInterval, TOTAL),
];
