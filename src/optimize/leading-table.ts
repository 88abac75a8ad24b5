import { type Expr, readsAny } from '../plan/expr.ts';
import { equatedColumns } from '../plan/keys.ts';
import { type Join, join, type Plan } from '../plan/plan.ts';
import { outputIds } from '../plan/properties.ts';
import { mapInputs } from '../plan/traverse.ts';
import { asColumnTest } from './column-tests.ts';
import { isIndexed } from './cost.ts';
import { estimate } from './estimate.ts';
import { partition } from './rule.ts';

const SELECTIVE = 0.1;

const isInner = (plan: Plan): plan is Join => plan.kind === 'join' && plan.type === 'inner';
const tablesOf = (plan: Plan): Plan[] => (isInner(plan) ? [plan.left, plan.right].flatMap(tablesOf) : [plan]);
const conditionsOf = (plan: Plan): Expr[] =>
  isInner(plan) ? [...conditionsOf(plan.left), ...conditionsOf(plan.right), ...plan.conditions] : [];

/**
 * For a source that cannot estimate a filter such as `LIKE '%x%'`, and takes it to keep every row. It would start from
 * its smallest table and apply the filter last. Where that filter is all that narrows a join, its table is put first.
 */
export function leadWithFilteredTable(plan: Plan): Plan {
  if (!isInner(plan)) return mapInputs(plan, leadWithFilteredTable);
  const [[leader, ...narrowed], waiting] = partition(tablesOf(plan), ({ kind }) => kind !== 'scan');
  if (
    leader?.kind !== 'filter' ||
    leader.input.kind !== 'scan' ||
    narrowed.length > 0 ||
    leader.conditions.some(asColumnTest)
  )
    return plan;
  const { rows } = estimate(leader);
  if (rows > SELECTIVE * estimate(leader.input).rows || estimate(plan).rows < rows / 2) return plan;
  let conditions = conditionsOf(plan);
  let joined: Plan = leader;
  while (waiting.length > 0) {
    const position = waiting.findIndex((table) => isIndexed(table, equatedColumns(conditions, table, joined)));
    const [next] = position < 0 ? [] : waiting.splice(position, 1);
    if (!next) return plan;
    const [later, now] = partition(conditions, (test) => waiting.some((table) => readsAny(test, outputIds(table))));
    joined = { ...join('inner', joined, next, now), ordered: true };
    conditions = later;
  }
  return joined;
}
