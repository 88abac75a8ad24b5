import { COMPARISONS, holdsFor } from '../functions/logic.ts';
import type { Column, Expr } from '../plan/expr.ts';
import { compareValues, type Value } from '../types/value.ts';
import { asMembership } from './simplify.ts';

/** A comparison of a column with constants: `=` and any of several values, or another operator and one. */
export interface ColumnTest {
  readonly column: Column;
  readonly operator: string;
  readonly values: readonly Value[];
}

export function asColumnTest(test: Expr): ColumnTest | undefined {
  const member = asMembership(test);
  if (member)
    return member.arg.kind === 'column' ? { column: member.arg, operator: '=', values: member.values } : undefined;
  const [column, constant] = test.kind === 'call' && COMPARISONS.has(test.fn.name) ? test.args : [];
  if (test.kind !== 'call' || column?.kind !== 'column' || constant?.kind !== 'literal' || constant.value === null)
    return undefined;
  return { column, operator: test.fn.name, values: [constant.value] };
}

/** Longer lists are not worth comparing with each other or copying to another column. */
export const SHORT_LIST = 100;

function exclude(a: ColumnTest, b: ColumnTest): boolean {
  const order = (x: Value, y: Value): number => compareValues(x, y, a.column.type);
  const passes = (value: Value): boolean => b.values.some((bound) => holdsFor(b.operator, order(value, bound)));
  if (a.operator === '=') return !a.values.some(passes);
  if (!/^>/.test(a.operator) || !/^<=?$/.test(b.operator)) return false;
  const gap = order(a.values[0] ?? null, b.values[0] ?? null);
  return gap > 0 || (gap === 0 && (a.operator === '>' || b.operator === '<'));
}

/** Whether two of the conditions can never hold together. */
export function contradict(conditions: readonly Expr[]): boolean {
  const tests = conditions
    .slice(0, SHORT_LIST)
    .flatMap((test) => asColumnTest(test) ?? [])
    .filter(({ values }) => values.length <= SHORT_LIST);
  return tests.some((a) => tests.some((b) => a !== b && a.column.id === b.column.id && exclude(a, b)));
}
