import { type ColumnId, columnsOf, type Expr } from '../plan/expr.ts';
import type { ColumnStatistics, TableColumn } from '../plan/table.ts';
import { FarviewError } from '../types/error.ts';
import { isInteger, type SqlType } from '../types/sql-type.ts';
import { parseValue } from '../types/text-form.ts';
import { compareValues, type Value } from '../types/value.ts';
import { asColumnTest, type ColumnTest } from './column-tests.ts';

export interface ColumnEstimate {
  /** Distinct values among the rows. */
  readonly distinct: number;
  /** Distinct values before any filter. */
  readonly domain: number;
  readonly width: number;
  readonly statistics?: ColumnStatistics | undefined;
  /** No statistics say how many distinct values it has. */
  readonly guessed?: boolean;
  /** It is the result of an aggregate. */
  readonly aggregated?: boolean;
}

export type ColumnEstimates = ReadonlyMap<ColumnId, ColumnEstimate>;

/**
 * The shares of rows that pass a test about which nothing is known. A bound in HAVING is taken to look for outliers:
 * if it keeps more, its keys are dropped at run time, whereas keys that were not planned for cannot be added.
 */
const GUESS = { equality: 0.02, pattern: 0.05, range: 1 / 3, outliers: 0.02, nulls: 0.05, other: 0.5 };

interface Distribution {
  readonly bounds: readonly Value[];
  readonly common: readonly { readonly value: Value; readonly fraction: number }[];
  /** The share of rows that are neither NULL nor common. */
  readonly rest: number;
}

const distributions = new WeakMap<ColumnStatistics, Distribution>();

function readDistribution(
  { bounds = [], commonValues = [], nullFraction = 0 }: ColumnStatistics,
  type: SqlType,
): Distribution {
  try {
    const common = commonValues.map(({ value, fraction }) => ({ value: parseValue(value, type), fraction }));
    const rest = Math.max(
      0,
      common.reduce((left, { fraction }) => left - fraction, 1 - nullFraction),
    );
    return { bounds: bounds.map((bound) => parseValue(bound, type)), common, rest };
  } catch (error) {
    // Statistics are only advice, and may be stale or cut short by the source.
    if (error instanceof FarviewError) return { bounds: [], common: [], rest: 1 - nullFraction };
    throw error;
  }
}

function distributionOf(statistics: ColumnStatistics = {}, type: SqlType): Distribution {
  const distribution = distributions.get(statistics) ?? readDistribution(statistics, type);
  distributions.set(statistics, distribution);
  return distribution;
}

/** The share of all rows whose value is below `value`, if the statistics tell. */
function shareBelow(value: Value, { bounds, common, rest }: Distribution, type: SqlType): number | undefined {
  const frequent = common.reduce(
    (sum, each) => sum + (compareValues(each.value, value, type) < 0 ? each.fraction : 0),
    0,
  );
  if (bounds.length < 2) return rest < 0.2 ? frequent + rest / 2 : undefined;
  const above = bounds.findIndex((bound) => compareValues(bound, value, type) >= 0);
  if (above <= 0) return frequent + (above < 0 ? rest : 0);
  const within = (Number(value) - Number(bounds[above - 1])) / (Number(bounds[above]) - Number(bounds[above - 1]));
  return frequent + (rest * (above - 1 + (within >= 0 && within <= 1 ? within : 0.5))) / (bounds.length - 1);
}

/** How many whole numbers lie between a column's least and greatest value, if those are known. */
export function spanOf({ statistics, type }: TableColumn): number | undefined {
  const { bounds } = distributionOf(statistics, type);
  return bounds.length > 1 ? Number(bounds.at(-1)) - Number(bounds[0]) + 1 : undefined;
}

/** Ascending values that cut an integer column into about equal parts. There are none without statistics. */
export function integerQuantiles({ statistics, type }: TableColumn, parts: number): Value[] {
  const bounds = distributionOf(statistics, type).bounds.map(Number);
  const cuts = Array.from({ length: bounds.length > 1 ? parts - 1 : 0 }, (_, i) => {
    const position = ((i + 1) / parts) * (bounds.length - 1);
    const [low = 0, high = low] = bounds.slice(Math.floor(position));
    return Math.round(low + (high - low) * (position % 1));
  });
  return [...new Set(cuts.filter(Number.isSafeInteger))]
    .sort((a, b) => a - b)
    .map((cut) => (type.kind === 'int8' ? BigInt(cut) : cut));
}

function equalShare({ column, values }: ColumnTest, estimate: ColumnEstimate): number {
  const { common, rest } = distributionOf(estimate.statistics, column.type);
  if (estimate.guessed)
    return values.length / Math.min(estimate.distinct, isInteger(column.type) ? Infinity : 1 / GUESS.equality);
  if (values.length > common.length) return Math.min(1, values.length / estimate.distinct);
  const other = rest / Math.max(1, estimate.domain - common.length);
  return values.reduce<number>(
    (sum, value) =>
      sum + (common.find((each) => compareValues(each.value, value, column.type) === 0)?.fraction ?? other),
    0,
  );
}

/** Bounds on one column are taken together: a narrow range is not the product of two wide ones. */
function rangeShare(tests: readonly ColumnTest[], estimate: ColumnEstimate): number {
  let [low, high] = [0, 1];
  for (const { column, operator, values } of tests) {
    const below = shareBelow(values[0] ?? null, distributionOf(estimate.statistics, column.type), column.type);
    if (below === undefined) return estimate.aggregated ? GUESS.outliers : GUESS.range ** Math.min(2, tests.length);
    const share = below + (operator === '<=' || operator === '>' ? 1 / estimate.domain : 0);
    if (operator.startsWith('<')) high = Math.min(high, share);
    else low = Math.max(low, share);
  }
  return Math.max(high - low, 1 / estimate.domain, 1e-4);
}

function testShare(test: Expr, columns: ColumnEstimates): number {
  const estimates = [...columnsOf(test)].flatMap((id) => columns.get(id) ?? []);
  if (test.kind === 'literal') return test.value === true ? 1 : 0;
  if (test.kind === 'in') return Math.min(GUESS.other, test.values.length * GUESS.equality * 2);
  if (test.kind !== 'call') return GUESS.other;
  const nulls = estimates[0]?.statistics?.nullFraction ?? GUESS.nulls;
  switch (test.fn.name) {
    case 'and':
      return selectivity(test.args, columns);
    case 'or':
      return 1 - test.args.reduce((none, arg) => none * (1 - selectivity([arg], columns)), 1);
    case 'not':
      return Math.max(GUESS.equality, 1 - selectivity(test.args, columns));
    case '=':
      return test.args.every(({ kind }) => kind === 'column')
        ? 1 / Math.max(1, ...estimates.map(({ distinct }) => distinct))
        : GUESS.equality;
    case '<>':
      return 1 - GUESS.equality;
    case 'is null':
      return nulls;
    case 'is not null':
      return 1 - nulls;
    case 'like':
    case 'ilike':
    case '~':
      return GUESS.pattern;
    default:
      return /^[<>]/.test(test.fn.name) ? GUESS.range : GUESS.other;
  }
}

/** The estimated share of rows that meet all the conditions. */
export function selectivity(conditions: readonly Expr[], columns: ColumnEstimates): number {
  const ranges = new Map<ColumnEstimate, ColumnTest[]>();
  let share = 1;
  for (const condition of conditions) {
    const test = asColumnTest(condition);
    const estimate = test && columns.get(test.column.id);
    if (!test || !estimate) share *= testShare(condition, columns);
    else if (test.operator === '=') share *= Math.min(1, equalShare(test, estimate));
    else if (test.operator === '<>') share *= Math.max(GUESS.equality, 1 - equalShare(test, estimate));
    else ranges.set(estimate, [...(ranges.get(estimate) ?? []), test]);
  }
  for (const [estimate, tests] of ranges) share *= rangeShare(tests, estimate);
  return share;
}
