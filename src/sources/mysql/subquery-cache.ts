import { type ColumnId, columnsOf } from '../../plan/expr.ts';
import type { Plan } from '../../plan/plan.ts';
import { emitsRight, outerColumns, outputIds } from '../../plan/properties.ts';
import { exprsOf, nodesOf } from '../../plan/traverse.ts';
import { isInteger } from '../../types/sql-type.ts';

/** MariaDB's cache of subquery results is off in a session, because it takes 'x' and 'X' for one key. */
export const WITH_SUBQUERY_CACHE = "SET STATEMENT optimizer_switch = 'subquery_cache=on' FOR ";

/** The outer columns that a subquery reads, or `undefined` for a node that is none. */
function parametersOf(node: Plan): ColumnId[] | undefined {
  if (node.kind !== 'apply' && (node.kind !== 'join' || emitsRight(node))) return undefined;
  const read = new Set(outerColumns(node.right));
  for (const expr of exprsOf(node)) columnsOf(expr, read);
  return [...read].filter((id) => !outputIds(node.right).has(id));
}

/** Whether a plan has a correlated scalar subquery, and the cache's keys would all be integer columns of tables. */
export function gainsFromSubqueryCache(plan: Plan): boolean {
  const nodes = nodesOf(plan);
  const reads = nodes.flatMap((node) => (node.kind === 'scan' ? node.reads : []));
  // A view may compute an integer from text, and that text would then be the key.
  const hasView = nodes.some((node) => node.kind === 'scan' && node.table.kind === 'view');
  const integers = new Set(reads.filter(({ column }) => isInteger(column.type)).map(({ column }) => column.id));
  return (
    !hasView &&
    nodes.some((node) => node.kind === 'apply' && node.type === 'scalar' && parametersOf(node)?.length) &&
    nodes.every((node) => parametersOf(node)?.every((id) => integers.has(id)) ?? true)
  );
}
