import { and, call } from '../functions/build.ts';
import { type Column, type ColumnId, type Expr, literal } from '../plan/expr.ts';
import { splitEquality } from '../plan/expr-properties.ts';
import type * as P from '../plan/plan.ts';
import { isPassThrough } from '../plan/plan.ts';
import { outerColumns, outputIds, outputsOf, standsAlone } from '../plan/properties.ts';
import { required } from '../types/error.ts';
import { BOOL } from '../types/sql-type.ts';
import { anchored, clauses, need, orderTerms, sameWindow, writeAggregate } from './aggregate.ts';
import { type Dialect, Refusal, refuse, type Sql } from './dialect.ts';
import { computed, ExpressionWriter, type Scope, sharedCollation } from './expression.ts';
import { columnName, conjunction, reference, type Select, SelectPrinter, Stage, selectFrom } from './select.ts';
import { compound, list, respell } from './spelling.ts';

/** Where a fragment's rows lie for the local engine: a FROM item, and each column given that item's alias. */
export interface RemoteRelation {
  readonly from: string;
  columns(alias: string): readonly Sql[];
}

export interface Statement {
  readonly sql: string;
  /** The result columns, in order. */
  readonly columns: readonly Sql[];
  /** It may return rows that its outermost filter rejects. */
  readonly superset: boolean;
}

/** Inlining a projection copies its text into each use. Past this length it is computed once, in a subquery. */
const INLINE_LIMIT = 1000;

/** A table's column stays in reach however long its dialect spells it, or no index could serve a filter. */
const isLong = ({ text, reference }: Sql): boolean => !reference && text.length > INLINE_LIMIT;

const NO_SCOPE: Scope = new Map();
const merge = (a: Scope, b: Scope): Scope => (a.size === 0 ? b : new Map([...a, ...b]));
const scopeOf = (columns: readonly Column[], sqls: readonly Sql[]): Scope =>
  new Map(columns.map((column, i) => [column.id, required(sqls[i])]));
const pick = ({ scope }: Select, columns: readonly Column[]): Sql[] => columns.map(({ id }) => required(scope.get(id)));
const isComputed = ({ scope }: Select): boolean => [...scope.values()].some((sql) => !sql.reference);
const isSuperset = ({ where, having }: Select): boolean => [...where, ...having].some((test) => test.superset);
const asNullable = (scope: Scope): Scope => new Map([...scope].map(([id, sql]) => [id, { ...sql, nullable: true }]));

/**
 * Writes plans as SQL of one dialect, or throws a `Refusal`. Trying to write a plan is also how the optimizer learns
 * whether a source can run it, so the outcome for each subtree is remembered.
 */
export class SqlGenerator {
  readonly #dialect: Dialect;
  readonly #writer: ExpressionWriter;
  readonly #printer: SelectPrinter;
  readonly #remote: ((node: P.Remote) => RemoteRelation) | undefined;
  readonly #written = new WeakMap<P.Plan, Select | Refusal>();
  readonly #ctes = new Map<number, { readonly name: string; readonly columns: readonly Sql[] }>();

  constructor(dialect: Dialect, remote?: (node: P.Remote) => RemoteRelation) {
    this.#dialect = dialect;
    this.#writer = new ExpressionWriter(dialect);
    this.#printer = new SelectPrinter(dialect);
    this.#remote = remote;
  }

  /** With `named`, the result columns are called c1, c2 and so on. */
  statement({ plan, columns }: P.Relation, named = false): Statement {
    const select = this.#select(plan, NO_SCOPE);
    const dialect = this.#dialect;
    const items = pick(select, columns).map((sql) =>
      dialect.output ? respell(sql, dialect.output(sql) ?? refuse('the source cannot return its result exactly')) : sql,
    );
    return { sql: this.#printer.print(select, items, named), columns: items, superset: isSuperset(select) };
  }

  #select(plan: P.Plan, outer: Scope): Select {
    if (!standsAlone(plan)) return { ...this.#build(plan, outer), correlated: outerColumns(plan).size > 0 };
    let written = this.#written.get(plan);
    if (!written) {
      try {
        written = { ...this.#build(plan, NO_SCOPE), correlated: false };
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        written = error;
      }
      this.#written.set(plan, written);
    }
    if (written instanceof Refusal) throw written;
    return written;
  }

  /** An input whose exact rows matter. */
  #input(plan: P.Plan, outer: Scope): Select {
    const select = this.#select(plan, outer);
    return isSuperset(select) ? refuse('a condition below it must be checked again locally') : select;
  }

  /** An input as a FROM and WHERE whose columns may be spelled any number of times. */
  #rows(plan: P.Plan, outer: Scope): Select {
    const select = this.#input(plan, outer);
    return select.costly || !select.from ? this.#printer.wrap(select) : this.#printer.upTo(Stage.from, select);
  }

  #build(plan: P.Plan, outer: Scope): Select {
    switch (plan.kind) {
      case 'scan':
        return this.#scan(plan);
      case 'remote': {
        const relation = this.#remote?.(plan) ?? refuse('it reads another source');
        const alias = this.#printer.alias();
        return selectFrom(`${relation.from} ${alias}`, scopeOf(plan.columns, relation.columns(alias)));
      }
      case 'import':
        return refuse('nothing is pushed into an IMPORT statement');
      case 'values':
        return this.#values(plan, outer);
      case 'tableFunction':
        return this.#tableFunction(plan, outer);
      case 'filter':
        return this.#filter(this.#select(plan.input, outer), plan.conditions, outer, true);
      case 'project':
        return this.#project(plan, outer);
      case 'join':
      case 'apply':
        if (plan.type === 'inner' || plan.type === 'left' || plan.type === 'full') return this.#join(plan, outer);
        return this.#subquery(plan, outer);
      case 'aggregate':
        return this.#aggregate(anchored(plan), outer);
      case 'window':
        return this.#window(plan, outer);
      case 'sort': {
        const input = this.#extensible(
          this.#printer.upTo(Stage.windowed, this.#input(plan.input, outer)),
          plan.keys.map((key) => key.expr),
        );
        const select = input.costly ? this.#printer.wrap(input) : input;
        return { ...select, orderBy: orderTerms(this.#writer, plan.keys, merge(outer, select.scope)) };
      }
      case 'limit':
        return this.#limit(plan, outer);
      case 'setOperation':
        return this.#setOperation(plan, outer);
      case 'with':
        return this.#with(plan, outer);
      case 'recursive':
        return this.#recursive(plan, outer);
      case 'cteScan':
        return this.#cteScan(plan);
    }
  }

  #scan({ table, reads }: P.Scan): Select {
    const dialect = this.#dialect;
    const alias = this.#printer.alias();
    const columns = reads.map(({ column, source }): [ColumnId, Sql] => {
      const plain = { ...reference(`${alias}.${dialect.identifier(source.name)}`, { text: '', ...source }), source };
      const spelled = dialect.column?.(plain, source);
      return [column.id, spelled === undefined ? plain : { ...respell(plain, spelled), reference: true }];
    });
    return selectFrom(`${dialect.table(table)} ${alias}`, new Map(columns));
  }

  /** Brings each column of several rows or branches to one type, and describes the combined columns. */
  #align(rows: readonly (readonly Sql[])[], columns: readonly Column[]): { rows: Sql[][]; merged: Sql[] } {
    const unified = columns.map(({ type }, i) =>
      this.#writer.unify(
        rows.map((row) => required(row[i])),
        type,
      ),
    );
    return {
      rows: rows.map((_, r) => unified.map(({ parts }) => required(parts[r]))),
      merged: unified.map(({ parts, type }) => ({
        text: '',
        type,
        nullable: parts.some((part) => part.nullable),
        collation: sharedCollation(parts),
      })),
    };
  }

  /** A FROM item whose columns are called c1, c2 and so on. */
  #derived(item: (alias: string) => string, columns: readonly Column[], like: readonly Sql[]): Select {
    const alias = this.#printer.alias();
    return selectFrom(
      item(alias),
      scopeOf(
        columns,
        like.map((sql, i) => reference(`${alias}.${columnName(i)}`, sql)),
      ),
    );
  }

  #values(plan: P.Values, outer: Scope): Select {
    const { columns } = plan;
    const written = plan.rows.length > 0 ? plan.rows : [columns.map(({ type }) => literal(null, type))];
    const cells = written.map((row) => row.map((expr) => this.#writer.exact(expr, outer)));
    if (cells.length === 1) {
      const row = required(cells[0]);
      const where = plan.rows.length > 0 ? [] : [computed(compound('1 = 0'), BOOL, [], false)];
      return { ...selectFrom(undefined, scopeOf(columns, row)), where, costly: row.some((cell) => cell.volatile) };
    }
    if (outerColumns(plan).size > 0) need(this.#dialect, 'correlatedDerivedTable', 'correlated subqueries in FROM');
    const { rows, merged } = this.#align(cells, columns);
    if (this.#dialect.features.has('valuesTable') && columns.length > 0) {
      const table = `(VALUES ${rows.map((row) => `(${list(row)})`).join(', ')})`;
      return this.#derived(
        (alias) => `${table} ${alias}(${columns.map((_, i) => columnName(i)).join(', ')})`,
        columns,
        merged,
      );
    }
    const selects = rows.map((row) => this.#printer.print(selectFrom(undefined, NO_SCOPE), row, true));
    return this.#derived((alias) => `(${selects.join(' UNION ALL ')}) ${alias}`, columns, merged);
  }

  #tableFunction(plan: P.TableFunction, outer: Scope): Select {
    const args = plan.args.map((arg) => this.#writer.exact(arg, outer));
    const columns = outputsOf(plan);
    const names = columns.map((_, i) => columnName(i));
    const like = columns.map(({ type }, i): Sql => {
      const array = args[i]?.type;
      const unnested = plan.name === 'unnest' && array?.kind === 'array';
      return { text: '', type: unnested ? array.element : type, nullable: unnested, collation: args[i]?.collation };
    });
    const item = (alias: string): string =>
      this.#dialect.tableFunction?.(plan, args, alias, names) ?? refuse(`the source has no ${plan.name}`);
    return this.#derived(item, columns, like);
  }

  /** A SELECT in which `exprs` can be computed from its outputs. */
  #extensible(select: Select, exprs: readonly Expr[]): Select {
    if (exprs.every(({ kind }) => kind === 'column')) return select;
    const closed = select.groupBy && !this.#dialect.features.has('expressionsOverGroups');
    const bulky = [...select.scope.values()].some((sql) => sql.volatile || isLong(sql));
    return closed || bulky ? this.#printer.wrap(select) : select;
  }

  #filter(input: Select, conditions: readonly Expr[], outer: Scope, allowSuperset = false): Select {
    if (conditions.length === 0) return input;
    const having = this.#dialect.features.has('expressionsOverGroups');
    const open = this.#printer.upTo(having ? Stage.grouped : Stage.from, input);
    const select = this.#extensible(open, [and(conditions), literal(true, BOOL)]);
    if (select !== input && isSuperset(input)) refuse('a condition below it must be checked again locally');
    const scope = merge(outer, select.scope);
    const tests = conditions.map((test) =>
      allowSuperset ? this.#writer.predicate(test, scope) : this.#writer.exact(test, scope),
    );
    if (select.stage === Stage.grouped) return { ...select, having: [...select.having, ...tests] };
    return { ...select, where: [...select.where, ...tests] };
  }

  #project({ input, assignments }: P.Project, outer: Scope): Select {
    const inner = assignments.every(isPassThrough) ? this.#select(input, outer) : this.#input(input, outer);
    const select = this.#extensible(
      inner,
      assignments.map(({ expr }) => expr),
    );
    const visible = merge(outer, select.scope);
    const items = assignments.map(({ expr }) => {
      const sql = this.#writer.exact(expr, visible);
      // A column of an enclosing query is not one of this FROM clause: an outer join would not make it NULL.
      return expr.kind === 'column' && !select.scope.has(expr.id) ? { ...sql, reference: false } : sql;
    });
    const scope = scopeOf(
      assignments.map(({ column }) => column),
      items,
    );
    return {
      ...select,
      scope,
      costly: items.some((item) => item.volatile || (select.costly && item.text.includes('SELECT '))),
    };
  }

  #join(plan: P.Join | P.Apply, outer: Scope): Select {
    const { type, conditions } = plan;
    /** The side's rows, in a form whose columns turn NULL and whose WHERE can move when the join pads it. */
    const side = (input: P.Plan, padded: boolean): Select => {
      const select = this.#rows(input, outer);
      const sealed = padded && (isComputed(select) || (type === 'full' && select.where.length > 0));
      return sealed ? this.#printer.wrap(select) : select;
    };
    if (type === 'full') this.#checkFullJoin(plan);
    const left = side(plan.left, type === 'full');
    let right: Select;
    if (plan.kind === 'apply' && readsLeft(plan)) {
      need(this.#dialect, 'lateral', 'LATERAL joins');
      right = this.#printer.wrap(this.#input(plan.right, merge(outer, left.scope)), 'LATERAL ');
    } else right = side(plan.right, type !== 'inner');

    const scope = merge(outer, merge(left.scope, right.scope));
    const on = [...(type === 'inner' ? [] : right.where), ...conditions.map((test) => this.#writer.exact(test, scope))];
    const inner = (plan.kind === 'join' && plan.ordered && this.#dialect.orderedJoin) || 'JOIN';
    const keyword = type === 'inner' ? (on.length > 0 ? inner : 'CROSS JOIN') : `${type.toUpperCase()} JOIN`;
    const from = clauses(
      left.from,
      keyword,
      right.joined ? `(${right.from})` : right.from,
      keyword !== 'CROSS JOIN' && `ON ${conjunction(on) || '1 = 1'}`,
    );
    const outputs = merge(
      type === 'full' ? asNullable(left.scope) : left.scope,
      type === 'inner' ? right.scope : asNullable(right.scope),
    );
    return {
      ...selectFrom(from, outputs),
      ctes: [...left.ctes, ...right.ctes],
      joined: true,
      where: type === 'inner' ? [...left.where, ...right.where] : left.where,
    };
  }

  #checkFullJoin({ left, right, conditions }: P.Join | P.Apply): void {
    need(this.#dialect, 'fullJoin', 'FULL JOIN');
    if (conditions.some((test) => splitEquality(test, outputIds(left), outputIds(right)))) return;
    need(this.#dialect, 'fullJoinOnAnything', 'FULL JOIN without an equality');
  }

  /** Joins that keep left rows only, and subqueries that add a column to them. */
  #subquery(plan: P.Join | P.Apply, outer: Scope): Select {
    const left = this.#printer.upTo(Stage.from, this.#input(plan.left, outer));
    const select = [...left.scope.values()].some((sql) => sql.volatile) ? this.#printer.wrap(left) : left;
    const visible = merge(outer, select.scope);
    const input = this.#input(plan.right, visible);
    // Conditions placed in HAVING would have the source group once for each row. Over a derived table it can join.
    // MySQL also drops the GROUP BY of an EXISTS, although an OFFSET counts its groups.
    const sealed =
      plan.kind === 'join' ? input.stage > Stage.from : plan.type !== 'scalar' && input.limit && input.groupBy;
    const closed = sealed ? this.#printer.wrap(input) : input;
    const right = closed.limit ? closed : { ...closed, orderBy: [] };
    const exists = (conditions: readonly Expr[]): string =>
      `EXISTS (${this.#printer.print(this.#filter(right, conditions, visible), [])})`;

    if (plan.type === 'semi' || plan.type === 'anti') {
      const test = compound(`${plan.type === 'anti' ? 'NOT ' : ''}${exists(plan.conditions)}`);
      return { ...select, where: [...select.where, computed(test, BOOL, [], false)] };
    }
    const { result, value } = plan as P.Apply;
    let sql: Sql;
    if (plan.type === 'exists') sql = computed(`(${exists(plan.conditions)})`, BOOL, [], false);
    else if (plan.type === 'any') sql = this.#any(plan, right, visible, exists);
    else {
      const single = right.groupBy === '' || (plan.right.kind === 'limit' && isAtMostOne(plan.right));
      if (!single) need(this.#dialect, 'checkedScalarSubquery', 'error for a subquery with several rows');
      const rows = this.#extensible(this.#filter(right, plan.conditions, visible), [required(value)]);
      const item = this.#writer.exact(required(value), merge(visible, rows.scope));
      sql = { ...computed(`(${this.#printer.print(rows, [item])})`, item.type, [item], true), aggregated: false };
    }
    return { ...select, scope: new Map([...select.scope, [required(result).id, sql]]), costly: true };
  }

  #any(plan: P.Apply, right: Select, visible: Scope, exists: (conditions: readonly Expr[]) => string): Sql {
    const [only, ...others] = plan.conditions;
    const sides = only && others.length === 0 && splitEquality(only, new Set(visible.keys()), outputIds(plan.right));
    if (sides) {
      const rows = this.#extensible(right.limit ? this.#printer.wrap(right) : right, [sides[1]]);
      const operands = [this.#writer.exact(sides[0], visible), this.#writer.exact(sides[1], rows.scope)];
      const [probe, item] = this.#writer
        .unify(operands, sides[1].type)
        .parts.map((part) => this.#writer.key(part, 'equality'))
        .map((part) => respell(part, this.#dialect.member?.(part) ?? part.text));
      const members = this.#printer.print({ ...rows, orderBy: [] }, [required(item)]);
      return computed(compound(`${required(probe).text} IN (${members})`), BOOL, [], true);
    }
    const [yes, unknown, no] = [true, null, false].map((value) => this.#writer.literal(value, BOOL).text);
    const undecided = exists([call('is null', and(plan.conditions))]);
    return computed(
      `CASE WHEN ${exists(plan.conditions)} THEN ${yes} WHEN ${undecided} THEN ${unknown} ELSE ${no} END`,
      BOOL,
      [],
      true,
    );
  }

  #aggregate({ input, keys, calls, groupingSets }: P.Aggregate, outer: Scope): Select {
    const rows = this.#rows(input, outer);
    const spelled = (select: Select): Sql[] => pick(select, keys).map((key) => this.#writer.key(key, 'equality'));
    let select = rows;
    if (groupingSets) {
      // A key that a set lacks must turn NULL on its own, so each becomes a separate column first.
      need(this.#dialect, 'groupingSets', 'grouping sets');
      const texts = pick(rows, keys).map(({ text }) => text);
      const plain = spelled(rows).every(
        (key, i) => key.reference && !isRecollated(key) && texts.indexOf(key.text) === i,
      );
      const apart = spelled(rows).map((key) => ({ ...key, volatile: true }));
      if (!plain) select = this.#printer.wrap({ ...rows, scope: merge(rows.scope, scopeOf(keys, apart)) });
    } else if (
      pick(rows, keys).some((key) => key.constant !== undefined || isRecollated(key)) ||
      (rows.correlated && isComputed(rows))
    ) {
      select = this.#printer.wrap(rows);
    }
    const grouped = scopeOf(keys, groupingSets ? pick(select, keys) : spelled(select));
    const keyList = (set: readonly Column[]): string => list(pick({ ...select, scope: grouped }, set));
    const groupBy = groupingSets
      ? `GROUPING SETS (${groupingSets.map((set) => `(${keyList(set)})`).join(', ')})`
      : keyList(keys);
    const visible = merge(outer, select.scope);
    const results = calls.map((each) => writeAggregate(this.#writer, each, visible, select.orderBy));
    const scope = merge(
      groupingSets ? asNullable(grouped) : grouped,
      scopeOf(
        calls.map(({ column }) => column),
        results,
      ),
    );
    return { ...select, groupBy, scope, orderBy: [], stage: Stage.grouped };
  }

  #window({ input, calls }: P.Window, outer: Scope): Select {
    need(this.#dialect, 'window', 'window functions');
    const others = this.#dialect.separateWindows ? calls.filter((each) => !sameWindow(each, calls[0] ?? each)) : [];
    if (others.length > 0) {
      const first: P.Window = { kind: 'window', input, calls: calls.filter((each) => !others.includes(each)) };
      return this.#window({ kind: 'window', input: first, calls: others }, outer);
    }
    const select = this.#rows(input, outer);
    const visible = merge(outer, select.scope);
    // A window with no order of its own follows that of a sorted input, as it does in PostgreSQL.
    const sorted = select.orderBy.length > 0 && calls.some(({ orderBy }) => orderBy.length === 0);
    const rows = sorted ? this.#printer.wrap({ ...select, limit: this.#dialect.limit(undefined, '0') }) : select;
    const results = calls.map((each) =>
      writeAggregate(this.#writer, each, sorted ? merge(outer, rows.scope) : visible, []),
    );
    return {
      ...rows,
      scope: merge(
        rows.scope,
        scopeOf(
          calls.map(({ column }) => column),
          results,
        ),
      ),
      stage: Stage.windowed,
    };
  }

  #limit({ input, count, offset }: P.Limit, outer: Scope): Select {
    const select = this.#printer.upTo(Stage.windowed, this.#input(input, outer));
    const [rows, skipped] = [count, offset].map((amount) => {
      if (!amount) return undefined;
      if (amount.kind === 'literal') return amount.value === null ? undefined : String(amount.value);
      need(this.#dialect, 'limitExpression', 'computed LIMIT');
      return this.#writer.exact(amount, outer).text;
    });
    return rows || skipped ? { ...select, limit: this.#dialect.limit(rows, skipped), stage: Stage.limited } : select;
  }

  /** A SELECT that can be an operand of UNION: no WITH, ORDER BY or LIMIT of its own. */
  #operand(plan: P.Plan, outer: Scope): Select {
    const select = this.#input(plan, outer);
    return { ...(select.limit || select.ctes.length > 0 ? this.#printer.wrap(select) : select), orderBy: [] };
  }

  #setOperation(plan: P.SetOperation, outer: Scope): Select {
    const { operator, all, branches, columns } = plan;
    const compares = operator !== 'union';
    if (compares)
      need(
        this.#dialect,
        all ? 'intersectExceptAll' : 'intersectExcept',
        `${operator.toUpperCase()}${all ? ' ALL' : ''}`,
      );
    if (outerColumns(plan).size > 0) need(this.#dialect, 'correlatedDerivedTable', 'correlated subqueries in FROM');
    const selects = branches.map((branch) => this.#operand(branch.plan, outer));
    const items = selects.map((select, i) =>
      pick(select, required(branches[i]).columns).map((item) => (compares ? this.#writer.key(item, 'equality') : item)),
    );
    const { rows, merged } = this.#align(items, columns);
    const text = selects
      .map((select, i) => this.#printer.print(select, required(rows[i]), i === 0))
      .join(` ${operator.toUpperCase()}${all ? ' ALL' : ''} `);
    return this.#derived((alias) => `(${text}) ${alias}`, columns, merged);
  }

  #with({ cte, definition, body }: P.With, outer: Scope): Select {
    need(this.#dialect, 'cte', 'WITH');
    const defining = this.#input(definition.plan, outer);
    if (defining.correlated) need(this.#dialect, 'correlatedDerivedTable', 'correlated subqueries in WITH');
    const name = this.#printer.alias('farview_cte');
    const columns = pick(defining, definition.columns);
    const materialized = this.#dialect.features.has('materializedCte') && 'MATERIALIZED';
    const text = clauses(name, 'AS', materialized, `(${this.#printer.print(defining, columns, true)})`);
    this.#ctes.set(cte, { name, columns });
    const select = this.#input(body, outer);
    return { ...select, ctes: [{ text, recursive: false }, ...select.ctes] };
  }

  #recursive(plan: P.Recursive, outer: Scope): Select {
    need(this.#dialect, 'recursiveCte', 'exact WITH RECURSIVE');
    const types = plan.columns.map(({ type }) => this.#dialect.recursiveType?.(type) ?? type);
    const part = ({ plan: input, columns }: P.Relation): { text: string; items: Sql[] } => {
      const select = this.#operand(input, outer);
      // Both parts must agree on type and collation, and the second is written without knowing its own.
      const items = pick(select, columns).map((item, i) => {
        const conformed = this.#writer.conform(item, required(types[i]));
        return sharedCollation([conformed]) || conformed.type.kind === 'text'
          ? this.#writer.key(conformed, 'order')
          : conformed;
      });
      return { text: this.#printer.print(select, items, true), items };
    };
    const name = this.#printer.alias('farview_cte');
    const anchor = part(plan.anchor);
    this.#ctes.set(plan.cte, {
      name,
      columns: anchor.items.map((item, i) => ({ ...item, type: required(types[i]), nullable: true })),
    });
    const text = `${name} AS (${anchor.text} UNION${plan.all ? ' ALL' : ''} ${part(plan.step).text})`;
    return { ...this.#cteScan(plan), ctes: [{ text, recursive: true }] };
  }

  #cteScan({ cte, columns }: P.CteScan | P.Recursive): Select {
    const defined = this.#ctes.get(cte) ?? refuse('it reads a WITH query that runs locally');
    return this.#derived((alias) => `${defined.name} ${alias}`, columns, defined.columns);
  }
}

/** PostgreSQL moves a cast beneath COLLATE, and then no longer sees that the operand is a grouping key. */
const isRecollated = ({ text }: Sql): boolean => / COLLATE "[^"]+"\)$/.test(text);

const readsLeft = ({ left, right }: P.Apply): boolean => [...outerColumns(right)].some((id) => outputIds(left).has(id));

const isAtMostOne = ({ count }: P.Limit): boolean =>
  count?.kind === 'literal' && count.value !== null && Number(count.value) <= 1;
