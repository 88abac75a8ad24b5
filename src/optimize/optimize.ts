import type { Plan, Relation } from '../plan/plan.ts';
import { transformPlan } from '../plan/traverse.ts';
import { type Movement, planMovement } from './data-movement.ts';
import { deriveFilters } from './derive-filters.ts';
import { projectEarly } from './early-projection.ts';
import type { Reducer } from './fragment-cost.ts';
import { groupJoins } from './join-groups.ts';
import { passKeys } from './key-passing.ts';
import { aggregateEarly } from './partial-aggregation.ts';
import { place } from './placement.ts';
import { type Planning, sitesOf } from './planning.ts';
import { pruneColumns } from './prune.ts';
import { type Rule, rewriter } from './rule.ts';
import { APPLY_RULES, decorrelateAggregate } from './rules/apply.ts';
import { EMPTY_RULES } from './rules/empty.ts';
import { FILTER_RULES } from './rules/filter.ts';
import { JOIN_RULES } from './rules/join.ts';
import { LIMIT_RULES } from './rules/limit.ts';
import { PROJECT_RULES } from './rules/project.ts';
import { SCALAR_RULES } from './rules/scalar.ts';
import { inlineWith } from './rules/with.ts';
import type { Switch } from './switches.ts';

/** A local plan whose `remote` leaves are the fragments, and the reducers of each fragment by its number. */
export interface PhysicalPlan extends Relation {
  readonly reducers: ReadonlyMap<number, readonly Reducer[]>;
  /** A cheaper way to the same rows, to be tried first. */
  readonly movement: Movement | undefined;
}

const NORMAL_FORM: readonly Rule[] = [
  ...SCALAR_RULES,
  ...EMPTY_RULES,
  ...JOIN_RULES,
  ...APPLY_RULES,
  ...FILTER_RULES,
  ...PROJECT_RULES,
  ...LIMIT_RULES,
  inlineWith,
];

/** Whether a source can run a subquery as written is asked only once the filters around it have found their place. */
export const RULES: readonly Rule[] = [...NORMAL_FORM, decorrelateAggregate];

/** The rewrites that are better wherever the plan runs. */
export function normalize(query: Relation, planning: Planning, onFire?: (rule: Rule) => void): Relation {
  const { columns } = query;
  const on = (name: Switch): boolean => planning.switch(name) !== 'off';
  const prune = (plan: Plan): Plan => pruneColumns({ plan, columns }, on('enable_join_removal')).plan;
  const rewrite = rewriter(RULES, planning, onFire);
  const plan = rewrite(prune(rewriter(NORMAL_FORM, planning, onFire)(prune(query.plan))));
  return { plan: prune(on('enable_derived_filters') ? deriveFilters(plan, rewrite) : plan), columns };
}

export function optimize(query: Relation, planning: Planning): PhysicalPlan {
  const on = (name: Switch): boolean => planning.pushdown && planning.switch(name) !== 'off';
  const { columns } = query;
  const tidy = rewriter(PROJECT_RULES, planning);
  const prune = (plan: Plan): Plan => tidy(pruneColumns({ plan, columns }).plan);
  let { plan } = normalize(query, planning);
  if (on('enable_join_grouping')) plan = groupJoins(plan, planning);
  const grouped = plan;
  if (on('enable_partial_aggregation')) plan = aggregateEarly(tidy(plan), planning);
  if (on('enable_early_projection')) plan = projectEarly(prune(plan), planning);
  plan = transformPlan(prune(place(prune(plan), planning)), (node) =>
    node.kind === 'remote' ? { ...node, plan: pruneColumns(node).plan } : node,
  );
  const reducers = on('enable_key_passing') ? passKeys(plan, planning) : new Map();
  const spans = on('enable_data_movement') && sitesOf(grouped).size > 1;
  return {
    plan,
    columns,
    reducers,
    movement: spans ? planMovement({ plan: prune(grouped), columns }, plan, reducers, planning) : undefined,
  };
}
