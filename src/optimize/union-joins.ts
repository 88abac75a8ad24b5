import { substitute } from '../plan/expr.ts';
import { join, type Plan, type Relation, type SetOperation } from '../plan/plan.ts';
import { outputsOf } from '../plan/properties.ts';
import { copyRelation } from '../plan/traverse.ts';
import { required } from '../types/error.ts';
import { estimate } from './estimate.ts';
import { isRepeatable } from './key-flow.ts';
import { isPushable, type Planning } from './planning.ts';

/**
 * `(a UNION ALL b) JOIN t` is `(a JOIN t) UNION ALL (b JOIN t)`. It pays when a large branch lies beside `t`: that
 * source then does the join, and can do what follows it.
 */
function distribute(
  union: SetOperation,
  other: Plan,
  node: Extract<Plan, { kind: 'join' }>,
  planning: Planning,
): Plan | undefined {
  const carried = node.type === 'inner' || node.type === 'left' ? outputsOf(other) : [];
  const branches = union.branches.map((branch): Relation => {
    const copy = copyRelation({ plan: other, columns: outputsOf(other) });
    const mapping = new Map([
      ...union.columns.map(({ id }, i) => [id, required(branch.columns[i])] as const),
      ...outputsOf(other).map(({ id }, i) => [id, required(copy.columns[i])] as const),
    ]);
    const plan = join(
      node.type,
      branch.plan,
      copy.plan,
      node.conditions.map((test) => substitute(test, mapping)),
    );
    return { plan, columns: [...branch.columns, ...copy.columns.slice(0, carried.length)] };
  });
  const pushed = union.branches.filter((_, i) => isPushable(required(branches[i]).plan, planning));
  const spared = pushed.reduce((rows, { plan }) => rows + estimate(plan).rows, 0);
  const forced = planning.switch('enable_join_through_union') === 'force';
  const worthwhile = forced || (spared > estimate(other).rows && estimate(node).rows <= estimate(union).rows);
  return pushed.length > 0 && worthwhile ? { ...union, branches, columns: [...union.columns, ...carried] } : undefined;
}

const isUnion = (plan: Plan): plan is SetOperation => plan.kind === 'setOperation' && plan.operator === 'union';

/** The join of a union that spans sources with a table that lies beside one of its branches, as a union of joins. */
export function joinThroughUnion(node: Plan, planning: Planning): Plan | undefined {
  if (node.kind !== 'join' || node.type === 'full' || node.conditions.length === 0) return undefined;
  if (planning.switch('enable_join_through_union') === 'off') return undefined;
  const attempt = (union: Plan, other: Plan): Plan | undefined =>
    isUnion(union) && !isPushable(union, planning) && isPushable(other, planning) && isRepeatable(other)
      ? distribute(union, other, node, planning)
      : undefined;
  return attempt(node.left, node.right) ?? (node.type === 'inner' ? attempt(node.right, node.left) : undefined);
}
