import type { Expr } from '../plan/expr.ts';
import { filter, type Plan } from '../plan/plan.ts';
import { deriveFilters } from './derive-filters.ts';
import type { Planning } from './planning.ts';
import { rewriter } from './rule.ts';
import { FILTER_RULES } from './rules/filter.ts';
import { JOIN_RULES } from './rules/join.ts';
import { SCALAR_RULES } from './rules/scalar.ts';

const NARROWING_RULES = [...SCALAR_RULES, ...JOIN_RULES, ...FILTER_RULES];

/** A fragment with further conditions on its result, moved as close to its tables as they go. */
export function narrowFragment(plan: Plan, tests: readonly Expr[], planning: Planning): Plan {
  const rewrite = rewriter(NARROWING_RULES, planning);
  return deriveFilters(rewrite(filter(plan, tests)), rewrite);
}
