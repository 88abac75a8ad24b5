import { type Expr, literal } from '../../plan/expr.ts';
import { civilFromDays, daysInMonth, isFiniteDate, isFiniteTimestamp, splitTimestamp } from '../../types/calendar.ts';
import { FarviewError, SqlState } from '../../types/error.ts';
import { checkedInterval } from '../../types/interval-text.ts';
import {
  arrayOf,
  BOOL,
  DATE,
  INTERVAL,
  type SqlType,
  TEXT,
  TIME,
  TIMESTAMP,
  TIMESTAMPTZ,
} from '../../types/sql-type.ts';
import { isUtc, UTC } from '../../types/time-zone.ts';
import { type Interval, intervalSpan, MICROS_PER_DAY } from '../../types/value.ts';
import { PARTIAL, TOTAL } from '../constant.ts';
import { type FunctionDefinition, macro, scalar, setFunction } from '../definition.ts';
import { addInZone, negated } from './operators.ts';
import { acrossZone, zoned } from './zones.ts';

/** Subtracts field by field. A borrowed month has the length of the earlier date's month. */
function age([later, earlier]: [bigint, bigint]): Interval {
  if (!isFiniteTimestamp(later) || !isFiniteTimestamp(earlier)) {
    throw new FarviewError(SqlState.datetimeFieldOverflow, 'timestamp out of range');
  }
  if (later < earlier) return negated(age([earlier, later]));
  const [[endDay, endTime], [startDay, startTime]] = [splitTimestamp(later), splitTimestamp(earlier)];
  const [end, start] = [civilFromDays(endDay), civilFromDays(startDay)];
  const [borrowedDays, micros] = splitTimestamp(endTime - startTime);
  const days = end.day - start.day + borrowedDays;
  const months = (end.year - start.year) * 12 + end.month - start.month;
  return days < 0
    ? { months: months - 1, days: days + daysInMonth(start.year, start.month), micros }
    : { months, days, micros };
}

function justifyDays({ months, days, micros }: Interval): Interval {
  const total = months * 30 + days;
  return checkedInterval({ months: Math.trunc(total / 30), days: total % 30, micros });
}

function justifyHours({ months, days, micros }: Interval): Interval {
  const total = BigInt(days) * MICROS_PER_DAY + micros;
  return checkedInterval({ months, days: Number(total / MICROS_PER_DAY), micros: total % MICROS_PER_DAY });
}

function justifyInterval(interval: Interval): Interval {
  const total = intervalSpan(interval);
  return justifyDays({ months: 0, days: Number(total / MICROS_PER_DAY), micros: total % MICROS_PER_DAY });
}

type Bound = bigint | null;

/** A period with its known or earlier bound first. */
const ordered = (a: Bound, b: Bound): [Bound, Bound] => (a === null || (b !== null && b < a) ? [b, a] : [a, b]);

function overlaps([a, b, c, d]: [Bound, Bound, Bound, Bound]): boolean | null {
  const [[start1, end1], [start2, end2]] = [ordered(a, b), ordered(c, d)];
  if (start1 === null || start2 === null) return null;
  const known = end1 !== null && end2 !== null;
  if (start1 === start2) return known || null;
  const [firstEnd, secondStart] = start1 < start2 ? [end1, start2] : [end2, start1];
  if (firstEnd !== null && secondStart < firstEnd) return true;
  return known ? false : null;
}

const overlapForms = (type: SqlType): FunctionDefinition[] => [
  scalar('overlaps', [type, type, type, type], BOOL, overlaps, { ...TOTAL, strict: false }),
  ...[
    [type, INTERVAL, type, INTERVAL],
    [type, INTERVAL, type, type],
    [type, type, type, INTERVAL],
  ].map((params) =>
    macro('overlaps', params, ([start1, end1, start2, end2]: [Expr, Expr, Expr, Expr], b) => {
      const end = (start: Expr, given: Expr): Expr =>
        given.type.kind === 'interval' ? b.call('+', start, given) : given;
      return b.call('overlaps', start1, end(start1, end1), start2, end(start2, end2));
    }),
  ),
];

const MAX_ZONED_SERIES = 1_000_000;

function seriesInZone([start, stop, step, zone]: [bigint, bigint, Interval, string]): bigint[] {
  const span = intervalSpan(step);
  if (span === 0n) throw new FarviewError(SqlState.invalidParameterValue, 'step size cannot equal zero');
  const series: bigint[] = [];
  for (let at = start; span > 0n ? at <= stop : at >= stop; at = addInZone([at, step, zone])) {
    if (series.push(at) > MAX_ZONED_SERIES) {
      throw new FarviewError(
        SqlState.programLimitExceeded,
        `a series in a time zone, or with a step of mixed signs, is limited to ${MAX_ZONED_SERIES} rows`,
        {
          hint: 'Generate timestamps without time zone, and convert them with AT TIME ZONE.',
        },
      );
    }
  }
  return series;
}

/** Sites step in UTC, which makes no difference to a step without days or months. */
function sitesCanStep(step: Expr, zone: string): boolean {
  if (step.kind !== 'literal' || step.value === null) return isUtc(zone);
  const { months, days } = step.value as Interval;
  return isUtc(zone) || (months === 0 && days === 0);
}

const seriesForms = (type: SqlType): FunctionDefinition[] => [
  setFunction('generate_series', [type, type, INTERVAL], (args: [Expr, Expr, Expr], b) => {
    const zone = type === TIMESTAMP ? UTC : b.statement.timeZone;
    return sitesCanStep(args[2], zone)
      ? { name: 'generate_series', args }
      : { name: 'unnest', args: [b.call('series_in_zone', ...args, literal(zone, TEXT))] };
  }),
  scalar('series_in_zone', [type, type, INTERVAL, TEXT], arrayOf(type), seriesInZone, PARTIAL),
];

export const PERIODS: readonly FunctionDefinition[] = [
  ...zoned(scalar('age', [TIMESTAMPTZ, TIMESTAMPTZ], INTERVAL, age, TOTAL), (args: Expr[], b) =>
    b.call('age', ...args.map((arg) => acrossZone(arg, b))),
  ),
  scalar('age', [TIMESTAMP, TIMESTAMP], INTERVAL, age, TOTAL),
  ...[TIMESTAMPTZ, TIMESTAMP].flatMap((type) => [
    macro('age', [type], ([since]: [Expr], b) => b.call('age', b.cast(b.call('current_date'), type), since)),
    scalar('isfinite', [type], BOOL, ([micros]: [bigint]) => isFiniteTimestamp(micros), TOTAL),
    ...seriesForms(type),
  ]),
  scalar('isfinite', [DATE], BOOL, ([days]: [number]) => isFiniteDate(days), TOTAL),
  scalar('isfinite', [INTERVAL], BOOL, () => true, TOTAL),
  ...Object.entries({ justify_days: justifyDays, justify_hours: justifyHours, justify_interval: justifyInterval }).map(
    ([name, justify]) => scalar(name, [INTERVAL], INTERVAL, ([interval]: [Interval]) => justify(interval), TOTAL),
  ),
  ...[TIMESTAMPTZ, TIMESTAMP, TIME].flatMap(overlapForms),
];
