import type * as P from '../plan/plan.ts';
import { outerColumns } from '../plan/properties.ts';
import { required } from '../types/error.ts';
import { clauses, need } from './aggregate.ts';
import { refuse, type Sql } from './dialect.ts';
import { type Scope, sharedCollation } from './expression.ts';
import type { Select } from './select.ts';
import { respell } from './spelling.ts';
import { align, derivedTable, exactInput, pick, type Writing } from './writing.ts';

/** A SELECT that can be an operand of UNION: no WITH, ORDER BY or LIMIT of its own. */
function operand(to: Writing, plan: P.Plan, outer: Scope): Select {
  const select = exactInput(to, plan, outer);
  return { ...(select.limit || select.ctes.length > 0 ? to.printer.wrap(select) : select), orderBy: [] };
}

export function writeSetOperation(to: Writing, plan: P.SetOperation, outer: Scope): Select {
  const { operator, all, branches, columns } = plan;
  const compares = operator !== 'union';
  if (compares)
    need(to.dialect, all ? 'intersectExceptAll' : 'intersectExcept', `${operator.toUpperCase()}${all ? ' ALL' : ''}`);
  if (outerColumns(plan).size > 0) need(to.dialect, 'correlatedDerivedTable', 'correlated subqueries in FROM');
  const selects = branches.map((branch) => operand(to, branch.plan, outer));
  const items = selects.map((select, i) =>
    pick(select, required(branches[i]).columns).map((item) => (compares ? to.writer.key(item, 'equality') : item)),
  );
  const { rows, merged } = align(to, items, columns);
  const listed = (item: Sql): Sql => (compares ? respell(item, to.dialect.setMember?.(item) ?? item.text) : item);
  const text = selects
    .map((select, i) => to.printer.print(select, required(rows[i]).map(listed), i === 0))
    .join(` ${operator.toUpperCase()}${all ? ' ALL' : ''} `);
  return derivedTable(to, (alias) => `(${text}) ${alias}`, columns, merged);
}

export function writeWith(to: Writing, { cte, definition, body }: P.With, outer: Scope): Select {
  need(to.dialect, 'cte', 'WITH');
  const defining = exactInput(to, definition.plan, outer);
  if (defining.correlated) need(to.dialect, 'correlatedDerivedTable', 'correlated subqueries in WITH');
  const name = to.printer.alias('farview_cte');
  const columns = pick(defining, definition.columns);
  const materialized = to.dialect.features.has('materializedCte') && 'MATERIALIZED';
  const text = clauses(name, 'AS', materialized, `(${to.printer.print(defining, columns, true)})`);
  to.ctes.set(cte, { name, columns });
  const select = exactInput(to, body, outer);
  return { ...select, ctes: [{ text, recursive: false }, ...select.ctes] };
}

export function writeRecursive(to: Writing, plan: P.Recursive, outer: Scope): Select {
  need(to.dialect, 'recursiveCte', 'exact WITH RECURSIVE');
  const types = plan.columns.map(({ type }) => to.dialect.recursiveType?.(type) ?? type);
  const part = ({ plan: input, columns }: P.Relation): { text: string; items: Sql[] } => {
    const select = operand(to, input, outer);
    // Both parts must agree on type and collation, and the second is written without knowing its own.
    const items = pick(select, columns).map((item, i) => {
      const conformed = to.writer.conform(item, required(types[i]));
      return sharedCollation([conformed]) || conformed.type.kind === 'text'
        ? to.writer.key(conformed, 'order')
        : conformed;
    });
    return { text: to.printer.print(select, items, true), items };
  };
  const name = to.printer.alias('farview_cte');
  const anchor = part(plan.anchor);
  to.ctes.set(plan.cte, {
    name,
    columns: anchor.items.map((item, i) => ({ ...item, type: required(types[i]), nullable: true })),
  });
  const text = `${name} AS (${anchor.text} UNION${plan.all ? ' ALL' : ''} ${part(plan.step).text})`;
  return { ...writeCteScan(to, plan), ctes: [{ text, recursive: true }] };
}

export function writeCteScan(to: Writing, { cte, columns }: P.CteScan | P.Recursive): Select {
  const defined = to.ctes.get(cte) ?? refuse('it reads a WITH query that runs locally');
  return derivedTable(to, (alias) => `${defined.name} ${alias}`, columns, defined.columns);
}
