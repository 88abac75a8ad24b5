import { call } from '../functions/build.ts';
import { type Column, type ColumnId, columnsOf, mapSame, updated } from '../plan/expr.ts';
import { splitEquality } from '../plan/expr-properties.ts';
import { matchesOnce } from '../plan/keys.ts';
import {
  type Apply,
  filter,
  type Join,
  ONE_ROW,
  type Plan,
  passThrough,
  project,
  type Relation,
  type Scan,
  type With,
} from '../plan/plan.ts';
import { idsOf, outerColumns, outerCtes, outputIds, outputsOf } from '../plan/properties.ts';
import { exprsOf, mapInputs, nodesOf } from '../plan/traverse.ts';
import { required } from '../types/error.ts';

/** Filters a list, and returns the list itself if it keeps all. */
function keep<T>(items: readonly T[], test: (item: T, index: number) => boolean): readonly T[] {
  const kept = items.filter(test);
  return kept.length === items.length ? items : kept;
}

const usesAny = (plan: Plan, needed: ReadonlySet<ColumnId>): boolean =>
  [...outputIds(plan)].some((id) => needed.has(id));

/**
 * An inner join along an enforced foreign key to the whole of the referenced table keeps exactly the rows whose key
 * is not NULL. Returns those rows of `child`, if `parent` is joined for nothing else.
 */
function followForeignKey({ conditions }: Join, child: Plan, parent: Plan): Plan | undefined {
  if (parent.kind !== 'scan') return undefined;
  const pairs = conditions.map((test) => splitEquality(test, outputIds(child), outputIds(parent)) ?? []);
  const nameIn = (scan: Scan, side: number): (string | undefined)[] =>
    pairs.map(
      (pair) =>
        scan.reads.find(({ column }) => pair[side]?.kind === 'column' && column.id === pair[side].id)?.source.name,
    );
  const references = (scan: Plan): boolean => {
    if (scan.kind !== 'scan' || scan.table.site?.id !== parent.table.site?.id) return false;
    const joined = nameIn(scan, 0)
      .map((name, i) => JSON.stringify([name, nameIn(parent, 1)[i]]))
      .sort();
    return (scan.table.foreignKeys ?? []).some(
      (key) =>
        JSON.stringify(key.referencedPath) === JSON.stringify(parent.table.path) &&
        key.columns
          .map((name, i) => JSON.stringify([name, key.referencedColumns[i]]))
          .sort()
          .join() === joined.join(),
    );
  };
  return nodesOf(child).some(references)
    ? filter(
        child,
        pairs.map(([key]) => call('is not null', required(key))),
      )
    : undefined;
}

function withoutNeedlessJoin(node: Join, needed: ReadonlySet<ColumnId>): Plan | undefined {
  const { type, left, right } = node;
  if (type === 'left') return !usesAny(right, needed) && matchesOnce(node, right, left) ? left : undefined;
  if (type !== 'inner' && type !== 'semi') return undefined;
  const toRight = usesAny(right, needed) ? undefined : followForeignKey(node, left, right);
  return toRight ?? (type === 'inner' && !usesAny(left, needed) ? followForeignKey(node, right, left) : undefined);
}

/** Drops the columns that nothing reads, and what only served to compute them. */
export function pruneColumns(relation: Relation, removeJoins = false): Relation {
  /** For each CTE, the positions of the columns that its scans need. */
  const cteNeeds = new Map<number, Set<number>>();

  const inRelation = (part: Relation, wanted: (index: number) => boolean): Relation => {
    const columns = keep(part.columns, (_, i) => wanted(i));
    return updated(part, { columns, plan: prune(part.plan, idsOf(columns)) });
  };

  /** Prunes the inputs of a node whose own columns are settled. */
  const descend = (node: Plan, passed: Iterable<ColumnId>): Plan => {
    const needed = new Set(passed);
    for (const expr of exprsOf(node)) columnsOf(expr, needed);
    if (node.kind !== 'apply') return mapInputs(node, (input) => prune(input, needed));
    const right = prune(node.right, needed);
    return updated<Apply>(node, { right, left: prune(node.left, new Set([...needed, ...outerColumns(right)])) });
  };

  const pruneWith = (node: With, needed: ReadonlySet<ColumnId>): Plan => {
    const body = prune(node.body, needed);
    const wanted = (i: number): boolean => cteNeeds.get(node.cte)?.has(i) ?? false;
    const narrow = (plan: Plan): Plan => {
      if (!outerCtes(plan).has(node.cte)) return plan;
      return plan.kind === 'cteScan'
        ? updated(plan, { columns: keep(plan.columns, (_, i) => wanted(i)) })
        : mapInputs(plan, narrow);
    };
    return outerCtes(body).has(node.cte)
      ? updated(node, { body: narrow(body), definition: inRelation(node.definition, wanted) })
      : body;
  };

  const prune = (node: Plan, needed: ReadonlySet<ColumnId>): Plan => {
    const isNeeded = ({ id }: Column): boolean => needed.has(id);
    const yieldsNeeded = ({ column }: { readonly column: Column }): boolean => isNeeded(column);
    switch (node.kind) {
      case 'scan':
        return updated(node, { reads: keep(node.reads, yieldsNeeded) });
      case 'remote':
        return node.shared ? node : updated(node, { columns: keep(node.columns, isNeeded) });
      case 'values': {
        const rows = mapSame(node.rows, (row) => keep(row, (_, i) => isNeeded(required(node.columns[i]))));
        return updated(node, { rows, columns: keep(node.columns, isNeeded) });
      }
      case 'cteScan':
        cteNeeds.set(
          node.cte,
          new Set([
            ...(cteNeeds.get(node.cte) ?? []),
            ...node.columns.flatMap((column, i) => (isNeeded(column) ? [i] : [])),
          ]),
        );
        return node;
      case 'project':
        return descend(updated(node, { assignments: keep(node.assignments, yieldsNeeded) }), []);
      case 'aggregate': {
        const calls = keep(node.calls, yieldsNeeded);
        if (calls.length === 0 && node.keys.length === 0 && !node.groupingSets) return ONE_ROW;
        return descend(updated(node, { calls }), idsOf(node.keys));
      }
      case 'window': {
        const calls = keep(node.calls, yieldsNeeded);
        return calls.length > 0 ? descend(updated(node, { calls }), needed) : prune(node.input, needed);
      }
      case 'apply':
        return node.result && !isNeeded(node.result) ? prune(node.left, needed) : descend(node, needed);
      case 'filter': {
        // A subquery's result that only the filter reads must not be computed again as a column.
        const pruned = descend(node, needed);
        const kept = keep(outputsOf(pruned), isNeeded);
        return node.input.kind === 'apply' && kept !== outputsOf(pruned)
          ? project(pruned, kept.map(passThrough))
          : pruned;
      }
      case 'join': {
        const simpler = removeJoins ? withoutNeedlessJoin(node, needed) : undefined;
        return simpler ? prune(simpler, needed) : descend(node, needed);
      }
      case 'setOperation': {
        const wanted = (i: number): boolean => node.operator !== 'union' || isNeeded(required(node.columns[i]));
        return updated(node, {
          columns: keep(node.columns, (_, i) => wanted(i)),
          branches: mapSame(node.branches, (branch) => inRelation(branch, wanted)),
        });
      }
      case 'with':
        return pruneWith(node, needed);
      case 'recursive':
        return updated(node, { anchor: inRelation(node.anchor, () => true), step: inRelation(node.step, () => true) });
      default:
        return descend(node, needed);
    }
  };
  return inRelation(relation, () => true);
}
