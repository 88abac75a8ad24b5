import { type Expr, literal } from '../plan/expr.ts';
import { INT4, INT8 } from '../types/sql-type.ts';
import { type FunctionDefinition, scalar, setFunction } from './definition.ts';

export const SERIES: readonly FunctionDefinition[] = [
  scalar('array', ['T'], 'T[]', (items) => items, { variadic: true, strict: false, nulls: 'never' }),
  setFunction('unnest', ['T[]'], (args) => ({ name: 'unnest', args })),
  ...[INT4, INT8].map((type) =>
    setFunction(
      'generate_series',
      [type, type, type],
      ([start, stop, step = literal(1, INT4)]: [Expr, Expr, Expr?] & Expr[], b) => ({
        name: 'generate_series',
        args: [start, stop, b.cast(step, type)],
      }),
      { optional: 1 },
    ),
  ),
];
