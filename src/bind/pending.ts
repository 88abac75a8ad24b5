import { findAggregate } from '../functions/build.ts';
import { type Column, type ColumnId, columnsOf, type Expr, newColumn } from '../plan/expr.ts';
import { type Apply, aggregateCall, ONE_ROW, type Plan, type Relation, type TableFunction } from '../plan/plan.ts';
import { outerColumns, outputIds } from '../plan/properties.ts';
import { mapExprs } from '../plan/traverse.ts';
import { required } from '../types/error.ts';

/** A subquery, or a set-returning function, that waits for the plan whose rows it extends. */
type Pending = Apply | TableFunction;

/** A subquery whose value is the array of a relation's first column. It is NULL if there are no rows. */
export function arraySubquery({ plan, columns }: Relation): Apply & { readonly result: Column } {
  const { fn, type } = findAggregate('array_agg', columns);
  const gathered = aggregateCall(newColumn('array', type), fn, columns);
  const right: Plan = { kind: 'aggregate', input: plan, keys: [], calls: [gathered] };
  return {
    kind: 'apply',
    type: 'scalar',
    left: ONE_ROW,
    right,
    conditions: [],
    value: gathered.column,
    result: newColumn('array', type),
  };
}

/** Joins set-returning functions to `input` so that they advance side by side, which only arrays can. */
export function zipSets(input: Plan, sets: readonly TableFunction[], ordinality?: Column): Plan {
  let left = input;
  const arrays = (set: TableFunction): readonly Expr[] => {
    if (set.name === 'unnest') return set.args;
    const columns = set.columns.map(({ name, type }) => newColumn(name, type));
    const subquery = arraySubquery({ plan: { ...set, columns }, columns });
    left = { ...subquery, left };
    return [subquery.result];
  };
  const right: TableFunction =
    sets.length === 1
      ? { ...required(sets[0]), ordinality }
      : {
          kind: 'tableFunction',
          name: 'unnest',
          args: sets.flatMap(arrays),
          columns: sets.flatMap((set) => set.columns),
          ordinality,
        };
  return left === ONE_ROW ? right : { kind: 'apply', type: 'inner', left, right, conditions: [] };
}

/**
 * The subqueries and set-returning functions of one SELECT. In an expression each is just its result column. Whether
 * it runs before or after grouping depends on where it is used, so it joins the plan only when it is needed.
 */
export class PendingInputs {
  readonly #byKey = new Map<string, Column>();
  readonly #byResult = new Map<ColumnId, Pending>();

  /** The result column of the input written as `key`, which is bound by `bind` the first time. */
  add(key: string, bind: () => Pending): Column {
    let result = this.#byKey.get(key);
    if (!result) {
      const pending = bind();
      result = required(pending.kind === 'apply' ? pending.result : pending.columns[0]);
      this.#byKey.set(key, result);
      this.#byResult.set(result.id, pending);
    }
    return result;
  }

  has(id: ColumnId): boolean {
    return this.#byResult.has(id);
  }

  /** Extends `input` with what `exprs` need and it lacks. `rewrite` adapts the operands to a grouped input. */
  attach(input: Plan, exprs: readonly Expr[], rewrite: (expr: Expr) => Expr = (expr) => expr): Plan {
    const ids = new Set<ColumnId>();
    for (const expr of exprs) columnsOf(expr, ids);
    return this.#attach(input, ids, rewrite);
  }

  #attach(input: Plan, ids: Iterable<ColumnId>, rewrite: (expr: Expr) => Expr): Plan {
    let plan = input;
    const sets: TableFunction[] = [];
    for (const id of ids) {
      const pending = this.#byResult.get(id);
      if (!pending || outputIds(plan).has(id)) continue;
      const node = mapExprs(pending, rewrite) as Pending;
      plan = this.#attach(plan, outerColumns(node), rewrite);
      if (node.kind === 'apply') plan = { ...node, left: plan };
      else sets.push(node);
    }
    const missing = sets.filter(({ columns }) => !outputIds(plan).has(required(columns[0]).id));
    return missing.length > 0 ? zipSets(plan, missing) : plan;
  }
}
