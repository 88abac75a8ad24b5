import { cast } from '../functions/build.ts';
import { type Expr, literal, mapOperands, operands, type Parameter } from '../plan/expr.ts';
import { exprsOf, mapExprs, nodesOf, transformPlan } from '../plan/traverse.ts';
import { FarviewError, SqlState } from '../types/error.ts';
import { baseType, type SqlType, TEXT } from '../types/sql-type.ts';
import { parseValue } from '../types/text-form.ts';
import type { BoundQuery } from './environment.ts';

const parametersIn = (expr: Expr): Parameter[] =>
  expr.kind === 'parameter' ? [expr] : operands(expr).flatMap(parametersIn);

/** The type of `$1`, `$2` and so on, from where each is used. One that is not used is text. */
export function parameterTypesOf({ plan }: BoundQuery): SqlType[] {
  const types: (SqlType | undefined)[] = [];
  for (const { index, type } of nodesOf(plan).flatMap(exprsOf).flatMap(parametersIn)) {
    // A use such as `$1 IS NULL` takes any type, and was given text for want of another.
    if ((types[index] ?? TEXT).kind === 'text') types[index] = type;
  }
  return Array.from(types, (type) => type ?? TEXT);
}

/** Puts values, given in their text form, in the place of the parameters. */
export function withParameters(query: BoundQuery, texts: readonly (string | null)[], timeZone: string): BoundQuery {
  const replace = (expr: Expr): Expr => {
    if (expr.kind !== 'parameter') return mapOperands(expr, replace);
    const text = texts[expr.index];
    if (text === undefined) {
      throw new FarviewError(SqlState.undefinedParameter, `there is no parameter $${expr.index + 1}`, {
        hint: `The statement was given ${texts.length} parameter value${texts.length === 1 ? '' : 's'}.`,
      });
    }
    const type = baseType(expr.type);
    return cast(literal(text === null ? null : parseValue(text, type, timeZone), type), expr.type);
  };
  return { ...query, plan: transformPlan(query.plan, (node) => mapExprs(node, replace)) };
}
