import type { Join, Plan } from '../plan/plan.ts';
import { inputsOf, nodesOf, transformPlan } from '../plan/traverse.ts';
import { required } from '../types/error.ts';
import { sourceWork, transferCost } from './cost.ts';
import { isPushable, type Planning, soleSite } from './planning.ts';

/** Planning a second time must be cheap beside the join in question, in microseconds. */
const COSTLY_JOIN = 200_000;
const MOST_TRIED = 2;

/** By how much more a source's join costs than fetching its inputs would. */
function excess(node: Join, planning: Planning): number {
  const costs = planning.costs(required(soleSite(node)));
  const fetching = inputsOf(node).reduce(
    (sum, input) => sum + sourceWork(input, costs) + transferCost(input, costs),
    0,
  );
  return sourceWork(node, costs) - fetching;
}

/** Whether the plan is a costly aggregate with HAVING. Its source cannot tell how many groups that keeps. */
function isSurprise(plan: Plan, planning: Planning): boolean {
  if (plan.kind === 'project') return isSurprise(plan.input, planning);
  const site = soleSite(plan);
  return (
    plan.kind === 'filter' &&
    plan.input.kind === 'aggregate' &&
    !!site &&
    sourceWork(plan, planning.costs(site)) > COSTLY_JOIN
  );
}

export interface Variant {
  readonly join: Join;
  readonly plan: Plan;
  /** It is taken if its cost is below this share of that of pushing everything. */
  readonly share: number;
}

/**
 * Variants of a plan, in each of which one join that a source could run is kept local. A source without hash joins
 * may take longer to look up every row than to send both tables; that must be a clear gain, since pushing has the surer
 * outcome. After HAVING, it is the other way round: the true groups, sent back as keys, give the source a surer plan.
 */
export function withJoinKeptLocal(plan: Plan, planning: Planning): Variant[] {
  const variants = nodesOf(plan).flatMap((join) => {
    if (join.kind !== 'join' || !isPushable(join, planning)) return [];
    const surprise = join.type === 'semi' && isSurprise(join.right, planning);
    return surprise || excess(join, planning) > COSTLY_JOIN ? [{ join, share: surprise ? 1.2 : 0.7 }] : [];
  });
  return variants.slice(-MOST_TRIED).map(({ join, share }) => ({
    join,
    share,
    plan: transformPlan(plan, (node) => (node === join ? { ...join, local: true } : node)),
  }));
}
