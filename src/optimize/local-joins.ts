import type { Join, Plan } from '../plan/plan.ts';
import { inputsOf, nodesOf, transformPlan } from '../plan/traverse.ts';
import { sourceWork, transferCost } from './cost.ts';
import { isPushable, type Planning, soleSite } from './planning.ts';

/** Planning a second time must be cheap beside the join in question, in microseconds. */
const COSTLY_JOIN = 200_000;
const MOST_TRIED = 2;

/** By how much more a source's join costs than fetching its inputs would. */
function excess(node: Join, planning: Planning): number {
  const site = soleSite(node);
  if (!site || !isPushable(node, planning)) return 0;
  const costs = planning.costs(site);
  const fetching = inputsOf(node).reduce(
    (sum, input) => sum + sourceWork(input, costs) + transferCost(input, costs),
    0,
  );
  return sourceWork(node, costs) - fetching;
}

/**
 * Variants of a plan, in each of which one join that a source could run is kept local. They matter for a source without
 * hash joins, which may take longer to look up every row than to send both tables.
 */
export function withJoinKeptLocal(plan: Plan, planning: Planning): { readonly join: Join; readonly plan: Plan }[] {
  const joins = nodesOf(plan).filter((node) => node.kind === 'join');
  return joins
    .map((join) => ({ join, excess: excess(join, planning) }))
    .filter((each) => each.excess > COSTLY_JOIN)
    .slice(-MOST_TRIED)
    .map(({ join }) => ({
      join,
      plan: transformPlan(plan, (node) => (node === join ? { ...join, local: true } : node)),
    }));
}
