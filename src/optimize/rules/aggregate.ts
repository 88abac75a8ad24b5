import { findAggregate } from '../../functions/build.ts';
import type { Column } from '../../plan/expr.ts';
import { type AggregateCall, passThrough, project } from '../../plan/plan.ts';
import { notNullColumns } from '../../plan/properties.ts';
import type { Rule } from '../rule.ts';

/**
 * A count of a column that is never NULL counts rows, so the counts behind several averages are one. After an outer
 * join the column may be NULL whatever its table says, and `count(DISTINCT x)` is another matter.
 */
export const mergeRowCounts: Rule = {
  name: 'MergeRowCounts',
  rewrite(node) {
    if (node.kind !== 'aggregate') return undefined;
    const countsRows = ({ fn, args, distinct, filter }: AggregateCall): boolean =>
      fn.name === 'count' &&
      !distinct &&
      !filter &&
      args.every((arg) => arg.kind === 'column' && notNullColumns(node.input).has(arg.id));
    const [first, ...repeats] = node.calls.filter(countsRows);
    if (!first || repeats.length === 0) return undefined;
    const calls = node.calls
      .filter((call) => !repeats.includes(call))
      .map((call) => (call === first ? { ...call, fn: findAggregate('count', []).fn, args: [] } : call));
    const kept: Column[] = [...node.keys, ...calls.map(({ column }) => column)];
    return project({ ...node, calls }, [
      ...kept.map(passThrough),
      ...repeats.map(({ column }) => ({ column, expr: first.column })),
    ]);
  },
};
