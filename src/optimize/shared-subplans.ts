import { type ColumnId, type Expr, substitute } from '../plan/expr.ts';
import { fingerprint } from '../plan/expr-properties.ts';
import type { Plan } from '../plan/plan.ts';
import { outputsOf } from '../plan/properties.ts';
import { exprsOf, inputsOf, nodesOf } from '../plan/traverse.ts';
import { required } from '../types/error.ts';
import { sourceWork, transferCost } from './cost.ts';
import { isRepeatable } from './key-flow.ts';
import { isPushable, type Planning, soleSite } from './planning.ts';

/** What a node is beside its inputs and expressions, or nothing if it is of a kind that is not compared. */
function particulars(node: Plan, name: (expr: Expr) => string): unknown {
  switch (node.kind) {
    case 'scan':
      return [node.table.site?.id, node.table.path, node.reads.map(({ source }) => source.name)];
    case 'filter':
    case 'project':
      return [];
    case 'join':
      return node.type;
    case 'aggregate':
      return node.groupingSets || node.calls.some(({ orderBy }) => orderBy.length > 0)
        ? undefined
        : [
            node.keys.map(name),
            node.calls.map(({ fn, args, distinct, filter }) => [fn.name, args.length, distinct, !filter]),
          ];
    default:
      return undefined;
  }
}

/** A text that two plans share only if they give the same rows, in the same columns, whatever those are called. */
function signature(plan: Plan): string | undefined {
  const numbers = new Map<ColumnId, Expr>();
  const name = (expr: Expr): string => fingerprint(substitute(expr, numbers));
  const describe = (node: Plan): unknown => {
    const inputs = inputsOf(node).map(describe);
    const own = particulars(node, name);
    const description = [node.kind, own, exprsOf(node).map(name), inputs];
    for (const column of outputsOf(node))
      if (!numbers.has(column.id)) numbers.set(column.id, { ...column, id: -numbers.size });
    return own === undefined || inputs.includes(undefined) ? undefined : description;
  };
  const description = describe(plan);
  return description === undefined ? undefined : JSON.stringify(description);
}

/**
 * The aggregates that a query writes out more than once, and that cost their source more to compute again than to send.
 * Each occurrence maps to the first.
 */
export function sharedSubplans(root: Plan, planning: Planning): ReadonlyMap<Plan, Plan> {
  // With HAVING, the source would send far fewer rows than sharing needs.
  const filtered = new Set(nodesOf(root).flatMap((node) => (node.kind === 'filter' ? [node.input] : [])));
  const aggregates = nodesOf(root).filter(
    (node) => node.kind === 'aggregate' && !filtered.has(node) && isRepeatable(node),
  );
  const groups = new Map<string | undefined, Plan[]>();
  for (const node of aggregates.length > 1 ? aggregates : []) {
    const key = isPushable(node, planning) ? signature(node) : undefined;
    groups.set(key, [...(groups.get(key) ?? []), node]);
  }
  groups.delete(undefined);
  return new Map(
    [...groups.values()].flatMap(([first, ...others]) => {
      const original = required(first);
      const costs = planning.costs(required(soleSite(original)));
      const pays = others.length > 0 && sourceWork(original, costs) > transferCost(original, costs);
      return pays ? [original, ...others].map((node) => [node, original] as const) : [];
    }),
  );
}
