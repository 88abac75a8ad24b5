import { and, call, conjuncts, disjuncts, or } from '../functions/build.ts';
import { type Column, type Expr, isCall, literal, readsAny, readsOnly, substitute } from '../plan/expr.ts';
import { distinctExprs, fingerprint, isVolatile, mayFail, splitEquality } from '../plan/expr-properties.ts';
import { filter, type Join, type Plan } from '../plan/plan.ts';
import { derived, outputIds } from '../plan/properties.ts';
import { mapInputs, somePlan } from '../plan/traverse.ts';
import { baseType } from '../types/sql-type.ts';
import { asColumnTest, SHORT_LIST } from './column-tests.ts';
import { narrowed } from './simplify.ts';

/** The same test of `to`, which equals the column that it tests. */
function transferred(test: Expr, from: Column, to: Column): Expr[] {
  const known = asColumnTest(test);
  if (known?.column.id !== from.id) return [];
  if (from.type.kind === to.type.kind) return [substitute(test, new Map([[from.id, to]]))];
  const values = known.values.map((value) => narrowed(value, from.type, baseType(to.type)));
  if (!values.every((value) => value !== undefined)) return [];
  return [
    test.kind === 'in'
      ? { ...test, arg: to, values }
      : call(known.operator, to, literal(values[0] ?? null, baseType(to.type))),
  ];
}

/** What the tests that hold in `from` say about the columns of `to` that the join equates with theirs. */
function acrossJoin({ conditions }: Join, tests: readonly Expr[], from: Plan, to: Plan): Expr[] {
  return conditions.flatMap((condition) => {
    const [a, b] = splitEquality(condition, outputIds(from), outputIds(to)) ?? [];
    return a?.kind === 'column' && b?.kind === 'column' ? tests.flatMap((test) => transferred(test, a, b)) : [];
  });
}

/** The comparisons of a column with constants that hold for every row of a plan. */
const knownTests: (plan: Plan) => readonly Expr[] = derived((plan) => {
  switch (plan.kind) {
    case 'filter':
      return [...knownTests(plan.input), ...plan.conditions.filter(asColumnTest)];
    case 'project':
      return plan.assignments.flatMap(({ column, expr }) =>
        expr.kind === 'column' ? knownTests(plan.input).flatMap((test) => transferred(test, expr, column)) : [],
      );
    case 'aggregate':
      return plan.groupingSets ? [] : knownTests(plan.input).filter((test) => readsOnly(test, outputIds(plan)));
    case 'sort':
    case 'limit':
    case 'window':
      return knownTests(plan.input);
    case 'join':
    case 'apply':
      return plan.type === 'full'
        ? []
        : [...knownTests(plan.left), ...(plan.type === 'inner' ? knownTests(plan.right) : [])];
    default:
      return [];
  }
});

const joinedInputs = (plan: Plan): Plan[] =>
  plan.kind === 'join' && plan.type === 'inner' ? [plan.left, plan.right].flatMap(joinedInputs) : [plan];

/** `(a.x = 1 AND b.y = 2) OR (a.x = 3 AND b.y = 4)` implies `a.x = 1 OR a.x = 3`, which `a`'s source can apply. */
function fromDisjunctions({ conditions }: Join, side: Plan): Expr[] {
  return conditions
    .filter((condition) => isCall(condition, 'or'))
    .flatMap((condition) =>
      joinedInputs(side).flatMap((input) => {
        const ids = outputIds(input);
        const usable = (test: Expr): boolean =>
          readsOnly(test, ids) && readsAny(test, ids) && !isVolatile(test) && !mayFail(test);
        const branches = disjuncts(condition).map((branch) => conjuncts(branch).filter(usable));
        return branches.every((tests) => tests.length > 0) ? [or(branches.map(and))] : [];
      }),
    );
}

/** A long chain of equalities takes a round for each link. */
const MAX_ROUNDS = 8;

/** A source's own join narrows a table by a long list on its partner, but does not reach through an aggregate. */
const isWorthCopying = (test: Expr, to: Plan): boolean =>
  test.kind !== 'in' ||
  test.values.length <= SHORT_LIST ||
  somePlan(to, (node) => node.kind === 'aggregate' && outputIds(node.input).has(asColumnTest(test)?.column.id ?? 0));

/** Adds the filters that a plan's join conditions imply. `normalize` pushes them down between rounds. */
export function deriveFilters(plan: Plan, normalize: (plan: Plan) => Plan): Plan {
  const added = new Set<string>();
  const derive = (original: Plan): Plan => {
    const node = mapInputs(original, derive);
    if (node.kind !== 'join' || node.type === 'full') return node;
    const narrow = (side: Plan, other: Plan): Plan => {
      const all = [...acrossJoin(node, knownTests(other), other, side), ...fromDisjunctions(node, side)];
      const implied = distinctExprs(all.filter((test) => isWorthCopying(test, side)));
      const present = new Set(implied.length > 0 ? knownTests(side).map(fingerprint) : []);
      const tests = implied.filter((test) => !present.has(fingerprint(test)) && !added.has(fingerprint(test)));
      for (const test of tests) added.add(fingerprint(test));
      return filter(side, tests);
    };
    const left = node.type === 'inner' || node.type === 'semi' ? narrow(node.left, node.right) : node.left;
    const right = narrow(node.right, node.left);
    return left === node.left && right === node.right ? node : { ...node, left, right };
  };
  let current = plan;
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const next = derive(current);
    if (next === current) break;
    current = normalize(next);
  }
  return current;
}
