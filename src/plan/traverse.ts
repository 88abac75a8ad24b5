import { type Column, type ColumnId, type Expr, mapSame, newColumn, newId, substitute, updated } from './expr.ts';
import type { AggregateCall, Frame, FrameBound, Plan, Relation, SortKey } from './plan.ts';

export function inputsOf(plan: Plan): readonly Plan[] {
  switch (plan.kind) {
    case 'join':
    case 'apply':
      return [plan.left, plan.right];
    case 'setOperation':
      return plan.branches.map((branch) => branch.plan);
    case 'with':
      return [plan.definition.plan, plan.body];
    case 'recursive':
      return [plan.anchor.plan, plan.step.plan];
    default:
      return 'input' in plan ? [plan.input] : [];
  }
}

export function mapInputs(plan: Plan, change: (input: Plan) => Plan): Plan {
  const inRelation = (relation: Relation): Relation => updated(relation, { plan: change(relation.plan) });
  switch (plan.kind) {
    case 'join':
    case 'apply':
      return updated(plan, { left: change(plan.left), right: change(plan.right) });
    case 'setOperation':
      return updated(plan, { branches: mapSame(plan.branches, inRelation) });
    case 'with':
      return updated(plan, { definition: inRelation(plan.definition), body: change(plan.body) });
    case 'recursive':
      return updated(plan, { anchor: inRelation(plan.anchor), step: inRelation(plan.step) });
    default:
      return 'input' in plan ? updated(plan, { input: change(plan.input) }) : plan;
  }
}

/** Maps the expressions that this node itself evaluates. Group keys and branch columns are not among them. */
export function mapExprs(plan: Plan, change: (expr: Expr) => Expr): Plan {
  const each = (exprs: readonly Expr[]): readonly Expr[] => mapSame(exprs, (expr) => change(expr));
  const maybe = (expr: Expr | undefined): Expr | undefined => expr && change(expr);
  const inKeys = (keys: readonly SortKey[]): readonly SortKey[] =>
    mapSame(keys, (key) => updated(key, { expr: change(key.expr) }));
  const callParts = (call: AggregateCall): Partial<AggregateCall> => ({
    args: each(call.args),
    filter: maybe(call.filter),
    orderBy: inKeys(call.orderBy),
  });
  const inBound = (bound: FrameBound): FrameBound => updated(bound, { offset: maybe(bound.offset) });
  const inFrame = (frame: Frame | undefined): Frame | undefined =>
    frame && updated(frame, { start: inBound(frame.start), end: inBound(frame.end) });
  switch (plan.kind) {
    case 'values':
      return updated(plan, { rows: mapSame(plan.rows, each) });
    case 'tableFunction':
      return updated(plan, { args: each(plan.args) });
    case 'filter':
    case 'join':
      return updated(plan, { conditions: each(plan.conditions) });
    case 'apply':
      return updated(plan, { conditions: each(plan.conditions), value: maybe(plan.value) });
    case 'project':
      return updated(plan, { assignments: mapSame(plan.assignments, (a) => updated(a, { expr: change(a.expr) })) });
    case 'aggregate':
      return updated(plan, { calls: mapSame(plan.calls, (call) => updated(call, callParts(call))) });
    case 'window':
      return updated(plan, {
        calls: mapSame(plan.calls, (call) =>
          updated(call, { ...callParts(call), partitionBy: each(call.partitionBy), frame: inFrame(call.frame) }),
        ),
      });
    case 'sort':
      return updated(plan, { keys: inKeys(plan.keys) });
    case 'limit':
      return updated(plan, { count: maybe(plan.count), offset: maybe(plan.offset) });
    default:
      return plan;
  }
}

export function exprsOf(plan: Plan): Expr[] {
  const exprs: Expr[] = [];
  mapExprs(plan, (expr) => {
    exprs.push(expr);
    return expr;
  });
  return exprs;
}

/** Rewrites every node, inputs first. */
export const transformPlan = (plan: Plan, change: (node: Plan) => Plan): Plan =>
  change(mapInputs(plan, (input) => transformPlan(input, change)));

export const somePlan = (plan: Plan, test: (node: Plan) => boolean): boolean =>
  test(plan) || inputsOf(plan).some((input) => somePlan(input, test));

export function nodesOf(plan: Plan, into: Plan[] = []): Plan[] {
  into.push(plan);
  for (const input of inputsOf(plan)) nodesOf(input, into);
  return into;
}

/** A copy with new ids for the columns and CTEs that it defines, so that it can stand beside the original. */
export function copyRelation(relation: Relation): Relation {
  const columns = new Map<ColumnId, Column>();
  const ctes = new Map<number, number>();
  const define = (column: Column): Column => {
    const copy = newColumn(column.name, column.type);
    columns.set(column.id, copy);
    return copy;
  };
  const renamed = (column: Column): Column => columns.get(column.id) ?? column;
  const defining = <T extends { readonly column: Column }>(item: T): T => ({ ...item, column: define(item.column) });
  const inRelation = (part: Relation): Relation => ({ ...part, columns: part.columns.map(renamed) });

  const copy = (original: Plan): Plan => {
    if (original.kind === 'with' || original.kind === 'recursive') ctes.set(original.cte, newId());
    const node = mapExprs(mapInputs(original, copy), (expr) => substitute(expr, columns));
    const cte = 'cte' in node ? (ctes.get(node.cte) ?? node.cte) : 0;
    switch (node.kind) {
      case 'scan':
        return { ...node, reads: node.reads.map(defining) };
      case 'values':
      case 'import':
      case 'remote':
        return { ...node, columns: node.columns.map(define) };
      case 'cteScan':
        return { ...node, cte, columns: node.columns.map(define) };
      case 'tableFunction':
        return { ...node, columns: node.columns.map(define), ordinality: node.ordinality && define(node.ordinality) };
      case 'project':
        return {
          ...node,
          assignments: node.assignments.map((a) =>
            columns.has(a.column.id) ? { ...a, column: renamed(a.column) } : defining(a),
          ),
        };
      case 'apply':
        return { ...node, result: node.result && define(node.result) };
      case 'aggregate':
        return {
          ...node,
          keys: node.keys.map(renamed),
          groupingSets: node.groupingSets?.map((set) => set.map(renamed)),
          calls: node.calls.map(defining),
        };
      case 'window':
        return { ...node, calls: node.calls.map(defining) };
      case 'setOperation':
        return { ...node, branches: node.branches.map(inRelation), columns: node.columns.map(define) };
      case 'with':
        return { ...node, cte, definition: inRelation(node.definition) };
      case 'recursive':
        return {
          ...node,
          cte,
          anchor: inRelation(node.anchor),
          step: inRelation(node.step),
          columns: node.columns.map(define),
        };
      default:
        return node;
    }
  };
  return inRelation({ plan: copy(relation.plan), columns: relation.columns });
}
