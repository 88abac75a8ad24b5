import { overloadsOf } from '../../functions/catalogue.ts';
import type { ScalarFunction } from '../../functions/definition.ts';
import type { Spelled, Sql } from '../../sqlgen/dialect.ts';
import { required } from '../../types/error.ts';
import type { SqlType } from '../../types/sql-type.ts';
import { callBack } from '../callbacks.ts';
import { isRepeatable } from '../casts.ts';

function definitionOf(name: string, args: readonly Sql[]): ScalarFunction {
  const fits = ({ params }: ScalarFunction): boolean =>
    args.every(({ type }, i) => typeof params[i] === 'object' && params[i].kind === type.kind);
  const scalars = overloadsOf(name).filter((definition) => definition.kind === 'scalar');
  return required(scalars.find(fits), `a definition of ${name}`);
}

/** A call that runs by the function's definition. */
export const slowPath = (name: string, args: readonly Sql[], type: SqlType): string =>
  callBack(definitionOf(name, args), args, type);

/**
 * DuckDB's own `fast` expression, except in the rows where `unusual` holds: those go to the function's definition.
 * `fast` must be NULL where an argument is.
 */
export function fastPath(name: string, args: readonly Sql[], type: SqlType, unusual: string, fast: string): Spelled {
  if (!isRepeatable(args)) return undefined;
  return `CASE WHEN ${unusual} THEN ${slowPath(name, args, type)} ELSE ${fast} END`;
}

export const textConstant = (arg: Sql | undefined): string | undefined =>
  typeof arg?.constant === 'string' ? arg.constant : undefined;

/** NaN for anything but a constant int4, so that every comparison with it is false. */
export const intConstant = (arg: Sql | undefined): number =>
  typeof arg?.constant === 'number' ? arg.constant : Number.NaN;
