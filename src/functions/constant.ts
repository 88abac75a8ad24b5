import type { Expr } from '../plan/expr.ts';
import { FarviewError } from '../types/error.ts';
import type { SqlType } from '../types/sql-type.ts';
import type { Value } from '../types/value.ts';
import type { ScalarFunction, ScalarOptions } from './definition.ts';

/** For a function that is NULL only when an argument is. */
export const TOTAL: ScalarOptions = { nulls: 'from arguments' };
/** The same, for one that raises an error on some arguments. */
export const PARTIAL: ScalarOptions = { ...TOTAL, mayFail: true };

export const constantText = (expr: Expr | undefined): string | undefined =>
  expr?.kind === 'literal' && typeof expr.value === 'string' ? expr.value : undefined;

/**
 * Options for a function that can fail only by its arguments at `positions`. A call is safe when those are constants
 * that `check` takes without an error.
 */
export function checkedBy<Args extends readonly Value[]>(
  positions: readonly number[],
  check: (values: Args) => unknown,
): ScalarOptions {
  const mayFail = (args: readonly Expr[]): boolean => {
    const values = positions
      .flatMap((i) => args[i] ?? [])
      .map((arg) => (arg.kind === 'literal' ? arg.value : undefined));
    if (values.includes(undefined)) return true;
    try {
      if (!values.includes(null)) check(values as unknown as Args);
      return false;
    } catch (error) {
      if (error instanceof FarviewError) return true;
      throw error;
    }
  };
  return { ...TOTAL, mayFail };
}

/** A call of exactly this function, for a macro that shares its name and would otherwise be chosen again. */
export function callOf(fn: ScalarFunction, ...args: Expr[]): Expr {
  const type = typeof fn.returns === 'function' ? fn.returns(args.map((arg) => arg.type)) : (fn.returns as SqlType);
  return { kind: 'call', fn, args, type };
}

const REMEMBERED = 128;

/** Keeps the latest results of compiling a pattern or format, which is nearly always the same from row to row. */
export function remembered<Key, T>(compile: (key: Key) => T): (key: Key) => T {
  const results = new Map<Key, T>();
  return (key) => {
    let result = results.get(key);
    if (result === undefined) {
      result = compile(key);
      if (results.size === REMEMBERED) results.clear();
      results.set(key, result);
    }
    return result;
  };
}
