import { type Expr, FALSE, isCall, literal, TRUE } from '../plan/expr.ts';
import { castValue, holds } from '../types/cast.ts';
import { FarviewError, SqlState } from '../types/error.ts';
import { decimalShape, isInteger, numeric, type SqlType } from '../types/sql-type.ts';
import type { AggregateFunction, ScalarFunction } from './definition.ts';
import { COMPARISONS } from './logic.ts';
import { resolveFunction, resultType } from './resolve.ts';

export const typesOf = (exprs: readonly Expr[]): SqlType[] => exprs.map(({ type }) => type);

/** Converts an expression to a type, with a timestamptz taken in UTC. A cast that changes no value is left out. */
export function cast(expr: Expr, type: SqlType): Expr {
  if (holds(type, expr.type)) return expr;
  if (expr.kind === 'literal') {
    try {
      return literal(castValue(expr.value, expr.type, type), type);
    } catch (error) {
      // A quoted literal is wrong wherever it stands. Any other cast may be in a branch that is never taken.
      if (expr.type.kind === 'unknown') throw error;
    }
  }
  if (expr.kind === 'parameter' && expr.type.kind === 'unknown') return { ...expr, type };
  const digits = type.kind === 'numeric' && type.precision === undefined ? decimalShape(expr.type) : undefined;
  return { kind: 'cast', arg: expr, type: digits ? numeric(digits.precision) : type };
}

/** Integers of different widths compare as they are, which keeps a column bare for its index and for key passing. */
export const comparesAsIs = (name: string, args: readonly Expr[]): boolean =>
  COMPARISONS.has(name) && args.every(({ type }) => isInteger(type)) && args.every(({ kind }) => kind !== 'literal');

export const apply = (fn: ScalarFunction, args: readonly Expr[]): Expr => ({
  kind: 'call',
  fn,
  args,
  type: resultType(fn, typesOf(args)),
});

/** A call of a function that does not depend on the session. */
export function call(name: string, ...args: Expr[]): Expr {
  const { definition, params } = resolveFunction(name, typesOf(args));
  if (definition.kind !== 'scalar') throw new FarviewError(SqlState.internalError, `${name} needs a session`);
  return apply(definition, comparesAsIs(name, args) ? args : args.map((arg, i) => cast(arg, params[i] ?? arg.type)));
}

/** The aggregate of this name that takes exactly these arguments, and its type. */
export function findAggregate(name: string, args: readonly Expr[]): { fn: AggregateFunction; type: SqlType } {
  const { definition } = resolveFunction(name, typesOf(args));
  if (definition.kind !== 'aggregate') throw new FarviewError(SqlState.internalError, `${name} is not an aggregate`);
  return { fn: definition, type: resultType(definition, typesOf(args)) };
}

const flattened = (name: string, expr: Expr): readonly Expr[] =>
  isCall(expr, name) ? expr.args.flatMap((arg) => flattened(name, arg)) : [expr];

export const conjuncts = (expr: Expr): readonly Expr[] => flattened('and', expr);
export const disjuncts = (expr: Expr): readonly Expr[] => flattened('or', expr);

function connect(name: string, parts: readonly Expr[], empty: Expr): Expr {
  if (parts.length < 2) return parts[0] ?? empty;
  const { definition } = resolveFunction(name, [empty.type]);
  return apply(
    definition as ScalarFunction,
    parts.flatMap((part) => flattened(name, part)),
  );
}

export const and = (parts: readonly Expr[]): Expr => connect('and', parts, TRUE);
export const or = (parts: readonly Expr[]): Expr => connect('or', parts, FALSE);
export const not = (expr: Expr): Expr => call('not', expr);
