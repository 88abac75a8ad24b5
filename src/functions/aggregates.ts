import { type Expr, literal } from '../plan/expr.ts';
import {
  BOOL,
  computedNumeric,
  decimalShape,
  FLOAT4,
  FLOAT8,
  INT2,
  INT4,
  INT8,
  INTERVAL,
  isRounded,
  NUMERIC,
  type SqlType,
} from '../types/sql-type.ts';
import { aggregate, aggregateMacro, type FunctionDefinition } from './definition.ts';
import { isComparable } from './logic.ts';

/** A sum is given room for 10^19 rows. */
function numericSum([type = NUMERIC]: readonly SqlType[]): SqlType {
  const shape = decimalShape(type);
  return shape ? computedNumeric(shape.precision - shape.scale + 19, shape.scale, isRounded(type)) : NUMERIC;
}

const SUMS: readonly (readonly [SqlType, SqlType | typeof numericSum])[] = [
  [INT2, INT8],
  [INT4, INT8],
  [INT8, numericSum],
  [NUMERIC, numericSum],
  [FLOAT4, FLOAT4],
  [FLOAT8, FLOAT8],
  [INTERVAL, INTERVAL],
];

/** An average is a sum over a count. Every site then rounds it alike, and it can be computed in parts. */
const average = (type: SqlType, summedAs: SqlType, divisor: SqlType): FunctionDefinition =>
  aggregateMacro('avg', [type], ([x]: [Expr], b) => {
    const sum = b.aggregate('sum', [b.cast(x, summedAs)]);
    return b.call('/', sum, b.cast(b.call('nullif', b.aggregate('count', [x]), literal(0n, INT8)), divisor));
  });

const RANKING = { windowOnly: true, neverNull: true };
const COUNTING = { neverNull: true, combinedBy: 'sum' };

export const AGGREGATES: readonly FunctionDefinition[] = [
  aggregate('count', [], INT8, COUNTING),
  aggregate('count', ['any'], INT8, COUNTING),
  ...SUMS.map(([type, returns]) => aggregate('sum', [type], returns, { combinedBy: 'sum' })),
  ...[INT2, INT4, INT8, NUMERIC].map((type) => average(type, type, NUMERIC)),
  average(FLOAT4, FLOAT8, FLOAT8),
  average(FLOAT8, FLOAT8, FLOAT8),
  average(INTERVAL, INTERVAL, FLOAT8),
  ...['min', 'max'].map((name) =>
    aggregate(name, ['T'], 'T', { ignoresDuplicates: true, combinedBy: name, accepts: isComparable }),
  ),
  ...['bool_and', 'bool_or'].map((name) =>
    aggregate(name, [BOOL], BOOL, { ignoresDuplicates: true, combinedBy: name }),
  ),
  aggregateMacro('every', [BOOL], (args, b) => b.aggregate('bool_and', args)),
  aggregate('any_value', ['T'], 'T', { ignoresDuplicates: true, combinedBy: 'any_value' }),
  aggregate('array_agg', ['T'], 'T[]', { ordered: true }),
  // Its arguments are group keys. A bit is set for each that the row's grouping set lacks.
  aggregate('grouping', ['any'], INT4, { variadic: true, neverNull: true }),

  ...['row_number', 'rank', 'dense_rank'].map((name) => aggregate(name, [], INT8, RANKING)),
  ...['percent_rank', 'cume_dist'].map((name) => aggregate(name, [], FLOAT8, RANKING)),
  aggregate('ntile', [INT4], INT4, { windowOnly: true }),
  ...['lag', 'lead'].map((name) => aggregate(name, ['T', INT4, 'T'], 'T', { windowOnly: true, optional: 2 })),
  ...['first_value', 'last_value'].map((name) => aggregate(name, ['T'], 'T', { windowOnly: true })),
  aggregate('nth_value', ['T', INT4], 'T', { windowOnly: true }),
];
