import type { InsertStmt, Node, SelectStmt } from 'libpg-query';
import { tableOf } from '../catalog/catalog-view.ts';
import type { TableEntry } from '../catalog/entries.ts';
import { insertRows, storedNow } from '../catalog/table-storage.ts';
import { ONE_ROW, type Relation } from '../plan/plan.ts';
import type { TableColumn } from '../plan/table.ts';
import type { ImportStatement, Name } from '../syntax/statement.ts';
import { nodeAs, nodesAs } from '../syntax/tree.ts';
import { FarviewError, required, SqlState } from '../types/error.ts';
import type { Execution, Result } from './execution.ts';
import { importRelation } from './import.ts';
import { checkDistinct, findColumn, findLocalTable, refuseClauses } from './lookup.ts';
import { bind, named, queryResult } from './query.ts';
import { asRowsOf, bindDefault, defaultOf, landRows, type Returning, selectOf, writeResult } from './writing.ts';

/** The columns that an INSERT or UPDATE names. */
export const targetNames = (targets: readonly Node[] | undefined): Name[] =>
  nodesAs(targets, 'ResTarget').map(({ name = '', location: offset, indirection }) => {
    refuseClauses({ 'assigning to a part of a column': indirection }, offset);
    return { name, offset };
  });

export function targetColumns({ name, description }: TableEntry, names: readonly Name[]): TableColumn[] {
  const columns = names.map((written) => findColumn(description.columns, name, written));
  checkDistinct(columns.map((column) => column.name));
  return columns;
}

/** Appends the rows of a query, whose columns are `targets`. Other writers wait only while they are stored. */
async function append(
  run: Execution,
  command: string,
  entry: TableEntry,
  targets: readonly TableColumn[],
  query: () => Relation,
  statement: Returning,
): Promise<Result> {
  run.checkWritable();
  const { columns } = entry.description;
  const wholeRows = (): Relation => {
    const given = query();
    const exprs = columns.map((column) => given.columns[targets.indexOf(column)] ?? bindDefault(run, column));
    return asRowsOf(run, columns, given, exprs);
  };
  const rows = await landRows(run, entry.name, columns, wholeRows);
  const result = await writeResult(run, command, entry, rows, statement);
  await run.change((draft) => {
    const current = storedNow(draft, tableOf(draft, entry));
    if (!current) {
      throw new FarviewError(
        SqlState.serializationFailure,
        `table "${entry.name}" was dropped while its rows were read`,
      );
    }
    insertRows(draft, current, rows, run.signal);
  });
  return result;
}

function withDefaults(select: SelectStmt, targets: readonly TableColumn[]): SelectStmt {
  const valuesLists = select.valuesLists?.map((row) => {
    const items = nodeAs(row, 'List')?.items?.map((item, i) => {
      const target = targets[i];
      return 'SetToDefault' in item && target ? defaultOf(target) : item;
    });
    return { List: { items } };
  });
  return valuesLists ? { ...select, valuesLists } : select;
}

function withOuterCtes(select: SelectStmt, withClause: SelectStmt['withClause']): SelectStmt {
  if (!withClause || !select.withClause) return withClause ? { ...select, withClause } : select;
  const fromClause = [{ RangeSubselect: { subquery: { SelectStmt: select } } }];
  return selectOf([{ ColumnRef: { fields: [{ A_Star: {} }] } }], { fromClause, withClause });
}

export function insert(run: Execution, statement: InsertStmt): Promise<Result> {
  refuseClauses({ 'ON CONFLICT': statement.onConflictClause }, statement.onConflictClause?.location);
  const entry = findLocalTable(run, required(statement.relation));
  const targets = statement.cols ? targetColumns(entry, targetNames(statement.cols)) : entry.description.columns;
  const select = nodeAs(statement.selectStmt, 'SelectStmt');
  const query = (): Relation => {
    if (!select) return { plan: ONE_ROW, columns: [] };
    const bound = bind(
      run,
      withOuterCtes(withDefaults(select, targets), statement.withClause),
      targets.map(({ type }) => type),
    );
    const surplus = bound.columns.length - targets.length;
    if (surplus === 0 || (surplus < 0 && !statement.cols)) return bound;
    const problem = surplus > 0 ? 'expressions than target columns' : 'target columns than expressions';
    throw new FarviewError(SqlState.syntaxError, `INSERT has more ${problem}`, {
      offset: statement.relation?.location,
    });
  };
  return append(run, 'INSERT', entry, targets, query, statement);
}

export async function runImport(run: Execution, statement: ImportStatement): Promise<Result> {
  const { target } = statement;
  if (!target) return queryResult(run, 'IMPORT', named(await importRelation(run, statement)));
  const entry = findLocalTable(run, target.table);
  const targets = target.columns ? targetColumns(entry, target.columns) : entry.description.columns;
  const rows = await importRelation(run, statement, targets);
  return append(run, 'IMPORT', entry, targets, () => rows, {});
}
