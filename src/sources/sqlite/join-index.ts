import { call, cast } from '../../functions/build.ts';
import { type Expr, literal, newColumn } from '../../plan/expr.ts';
import { splitEquality } from '../../plan/expr-properties.ts';
import { type Apply, type Join, join, ONE_ROW, type Plan, passThrough, project } from '../../plan/plan.ts';
import { derived, outerColumns, outputIds, outputsOf, standsAlone } from '../../plan/properties.ts';
import { mapInputs } from '../../plan/traverse.ts';
import { commonType } from '../../types/cast.ts';
import { decimalShape, INT8 } from '../../types/sql-type.ts';
import { hasKnownCollation, isStoredAsIs } from './stored-value.ts';

// SQLite joins by nested loops. It avoids reading one side for each row of the other only by an index, which it builds
// if there is none, but only on a plain column and never for the first table of a subquery.

/** Subqueries of these kinds are computed before they are joined, so that their outputs are plain columns. */
const STORED: ReadonlySet<Plan['kind']> = new Set(['aggregate', 'limit', 'window', 'cteScan']);

/** Whether `key` will be a plain column. A `padded` side that computes anything is written as a subquery. */
function isIndexable(plan: Plan, key: Expr, padded: boolean): boolean {
  if (key.kind !== 'column') return false;
  switch (plan.kind) {
    case 'scan':
      return plan.reads.some(
        ({ column, source }) => column.id === key.id && isStoredAsIs(source) && hasKnownCollation(source),
      );
    case 'filter':
    case 'sort':
      return isIndexable(plan.input, key, padded);
    case 'project':
      if (padded && plan.assignments.some(({ expr }) => expr.kind !== 'column')) return false;
      return plan.assignments.some(({ column, expr }) => column.id === key.id && isIndexable(plan.input, expr, padded));
    case 'join':
      return isIndexable(outputIds(plan.left).has(key.id) ? plan.left : plan.right, key, padded);
    default:
      return STORED.has(plan.kind);
  }
}

/** Computes the right side's keys in a subquery, whose OFFSET 0 keeps SQLite from merging it into the join. */
function withIndexableKey(plan: Join): Join {
  const { left, right, type, conditions } = plan;
  const pairs = conditions.map((test) => splitEquality(test, outputIds(left), outputIds(right)));
  const served = ([a, b]: readonly [Expr, Expr]): boolean =>
    decimalShape(a.type)?.scale === decimalShape(b.type)?.scale &&
    (isIndexable(right, b, type === 'left') || (type === 'inner' && isIndexable(left, a, false)));
  if (!pairs.some(Boolean) || pairs.some((pair) => pair && served(pair)) || !standsAlone(right)) return plan;
  const assignments = outputsOf(right).map(passThrough);
  const rewritten = conditions.map((test, i) => {
    const [a, b] = pairs[i] ?? [];
    if (!a || !b) return test;
    // The side with fewer places would otherwise be multiplied in the comparison.
    const hasFewerPlaces = (decimalShape(b.type)?.scale ?? Infinity) < (decimalShape(a.type)?.scale ?? 0);
    const expr = hasFewerPlaces ? cast(b, commonType(a.type, b.type) ?? b.type) : b;
    const column = newColumn('key', expr.type);
    assignments.push({ column, expr });
    return call('=', a, column);
  });
  const stored: Plan = {
    kind: 'limit',
    input: project(right, assignments),
    count: undefined,
    offset: literal(0n, INT8),
  };
  return { ...plan, right: stored, conditions: rewritten };
}

/** Puts a table of one row before the first real one. */
function withLeadingRow(plan: Plan): Plan {
  if (plan.kind === 'join' || plan.kind === 'apply') return { ...plan, left: withLeadingRow(plan.left) };
  const isTable = !('input' in plan) || (STORED.has(plan.kind) && standsAlone(plan));
  if (!isTable) return mapInputs(plan, withLeadingRow);
  return plan.kind === 'values' || !standsAlone(plan) ? plan : join('inner', ONE_ROW, plan, []);
}

function isCorrelatedSubquery({ type, right, conditions }: Join | Apply): boolean {
  if (type === 'inner' || type === 'left' || type === 'full') return false;
  return outerColumns(right).size > 0 || (type !== 'any' && conditions.length > 0);
}

/** The same plan, in a shape whose joins and correlated subqueries SQLite can serve by an index. */
export const indexable: (plan: Plan) => Plan = derived((original) => {
  const node = mapInputs(original, indexable);
  if (node.kind !== 'join' && node.kind !== 'apply') return node;
  const keyed = node.kind === 'join' ? withIndexableKey(node) : node;
  return isCorrelatedSubquery(keyed) ? { ...keyed, right: withLeadingRow(keyed.right) } : keyed;
});
