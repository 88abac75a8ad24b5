import type { ColumnDef, Constraint, CreateStmt, CreateTableAsStmt, Node, SelectStmt } from 'libpg-query';
import { bindTypeName } from '../bind/type-name.ts';
import { createStorage, insertRows, type TableShape } from '../catalog/table-storage.ts';
import type { Plan, Relation } from '../plan/plan.ts';
import { outputIds } from '../plan/properties.ts';
import type { TableColumn } from '../plan/table.ts';
import { nodesOf } from '../plan/traverse.ts';
import { findOutsideBrackets, indexOfByte, tokenize } from '../syntax/tokens.ts';
import { nodeAs, nodesAs, stringsOf } from '../syntax/tree.ts';
import { at, FarviewError, required, SqlState, unsupported } from '../types/error.ts';
import { baseType, elementOf, type SqlType } from '../types/sql-type.ts';
import { objectWords } from './drop.ts';
import type { Execution, Result } from './execution.ts';
import { checkDistinct, claimName, findColumn, placeOfNew, refuseClauses, withAliases } from './lookup.ts';
import { bind } from './query.ts';
import { bindDefault, landRows } from './writing.ts';

const SUPPORTED_CONSTRAINTS = ['CONSTR_NULL', 'CONSTR_NOTNULL', 'CONSTR_DEFAULT', 'CONSTR_PRIMARY', 'CONSTR_UNIQUE'];

const CONSTRAINT_WORDS: Readonly<Record<string, string>> = {
  CONSTR_CHECK: 'a CHECK constraint',
  CONSTR_FOREIGN: 'a foreign key',
  CONSTR_IDENTITY: 'an identity column',
  CONSTR_GENERATED: 'a generated column',
  CONSTR_EXCLUSION: 'an exclusion constraint',
};

function checkConstraint({ contype = 'CONSTR_NULL', location, ...constraint }: Constraint): void {
  refuseClauses(
    {
      [CONSTRAINT_WORDS[contype] ?? 'deferring or disabling a constraint']:
        !SUPPORTED_CONSTRAINTS.includes(contype) || constraint.deferrable,
      'NULLS NOT DISTINCT': constraint.nulls_not_distinct,
      'WITHOUT OVERLAPS': constraint.without_overlaps,
      'an index option': constraint.including ?? constraint.options ?? constraint.indexspace,
    },
    location,
  );
}

/** The text of a DEFAULT, which runs to the column's next constraint or to its end. */
function defaultText(statement: string, constraint: Constraint, next: Constraint | undefined): string {
  const start = indexOfByte(statement, required(constraint.location));
  const text = statement.slice(start, next && indexOfByte(statement, required(next.location)));
  const tokens = [...tokenize(text)];
  const first = tokens.findIndex((token) => token.text === 'default') + 1;
  const end = findOutsideBrackets(tokens, first, (token) => token.text === ',');
  return text.slice(required(tokens[first]).start, required(tokens[end - 1]).end);
}

function defineColumn(
  run: Execution,
  { colname: name = '', typeName: written, ...definition }: ColumnDef,
): TableColumn {
  refuseClauses(
    {
      'COLLATE on a column': definition.collClause,
      'STORAGE or COMPRESSION': definition.storage_name ?? definition.compression,
      'a serial column': /^(small|big)?serial[248]?$/.test(stringsOf(written?.names).join('.')),
    },
    definition.location,
  );
  const type = at(written?.location, () => bindTypeName(required(written)));
  const constraints = nodesAs(definition.constraints, 'Constraint');
  const [given, another] = constraints.filter(({ contype }) => contype === 'CONSTR_DEFAULT');
  if (another) {
    throw new FarviewError(SqlState.syntaxError, `multiple default values specified for column "${name}"`, {
      offset: another.location,
    });
  }
  if (!given) return { name, type, nullable: true };
  const defaultValue = defaultText(run.parsed.text, given, constraints[constraints.indexOf(given) + 1]);
  const column = { name, type, nullable: true, notes: { defaultValue } };
  at(given.location, () => bindDefault(run, column));
  return column;
}

function defineTable(run: Execution, table: string, { tableElts }: CreateStmt): TableShape {
  const definitions = nodesAs(tableElts, 'ColumnDef');
  const constraints = [
    ...definitions.flatMap(({ colname: sval, constraints }) =>
      nodesAs(constraints, 'Constraint').map((constraint) => ({ ...constraint, keys: [{ String: { sval } }] })),
    ),
    ...nodesAs(tableElts, 'Constraint'),
  ];
  constraints.forEach(checkConstraint);
  const columns = definitions.map((definition) => defineColumn(run, definition));
  checkDistinct(columns.map(({ name }) => name));
  const keysOf = (kind: Constraint['contype']): string[][] =>
    constraints
      .filter(({ contype }) => contype === kind)
      .map(({ keys, location: offset }) => {
        const parts = stringsOf(keys).map((name) => findColumn(columns, table, { name, offset }));
        const incomparable = parts.find(({ type }) => elementOf(type).kind === 'json');
        if (incomparable && kind !== 'CONSTR_NOTNULL')
          throw unsupported('a key of type json', { offset, hint: 'Use jsonb.' });
        const names = parts.map(({ name }) => name);
        checkDistinct(names);
        return names;
      });
  const [primaryKey, another] = keysOf('CONSTR_PRIMARY');
  if (another)
    throw new FarviewError(
      SqlState.invalidTableDefinition,
      `multiple primary keys for table "${table}" are not allowed`,
    );
  const neverNull = [...(primaryKey ?? []), ...keysOf('CONSTR_NOTNULL').flat()];
  return {
    columns: columns.map((column) => ({ ...column, nullable: !neverNull.includes(column.name) })),
    primaryKey,
    uniqueKeys: keysOf('CONSTR_UNIQUE'),
  };
}

export async function createTable(run: Execution, statement: CreateStmt): Promise<Result> {
  const written = required(statement.relation);
  refuseClauses({
    'CREATE TABLE … LIKE': statement.tableElts?.some((element) => 'TableLikeClause' in element),
    'inheritance or partitioning': statement.inhRelations ?? statement.partspec,
    'a typed table': statement.ofTypename,
    'a storage option': statement.options ?? statement.tablespacename ?? statement.accessMethod,
    'ON COMMIT': statement.oncommit !== 'ONCOMMIT_NOOP',
    'a parameter in CREATE TABLE': run.parsed.parameterCount > 0,
  });
  await run.change((draft) => {
    const place = placeOfNew(run, written);
    if (!claimName(run, place, written.location, statement.if_not_exists)) return;
    createStorage(draft, place.schema, place.name, defineTable(run, place.name, statement));
  });
  return { command: 'CREATE TABLE' };
}

/** The select item that gives a query's column, where stars leave no doubt. */
function itemFor({ targetList }: SelectStmt, index: number, count: number): Node | undefined {
  const items = nodesAs(targetList, 'ResTarget').map(({ val }) => val);
  const isStar = (item: Node | undefined): boolean =>
    nodeAs(item, 'ColumnRef')?.fields?.some((field) => 'A_Star' in field) ?? false;
  if (!items.slice(0, index + 1).some(isStar)) return items[index];
  const last = items.slice(index - count);
  return last.some(isStar) ? undefined : last[0];
}

/**
 * The digits that the binder works out for a computed numeric are no limit that the user asked for, and would round
 * what is inserted later. So, as in PostgreSQL, only a cast or a column read as it is hands on its precision.
 */
function storedType(select: SelectStmt, { plan, columns }: Relation, index: number): SqlType {
  const { id, type } = required(columns[index]);
  const cast = nodeAs(itemFor(select, index, columns.length), 'TypeCast')?.typeName;
  if (cast) return bindTypeName(cast);
  const isRead = (node: Plan): boolean => (node.kind === 'scan' || node.kind === 'import') && outputIds(node).has(id);
  return elementOf(type).kind !== 'numeric' || nodesOf(plan).some(isRead) ? type : baseType(type);
}

export async function createTableAs(run: Execution, statement: CreateTableAsStmt): Promise<Result> {
  const { rel, colNames, skipData, ...into } = required(statement.into);
  const written = required(rel);
  const select = nodeAs(statement.query, 'SelectStmt');
  refuseClauses({
    [`CREATE ${objectWords(statement.objtype)}`]: statement.objtype !== 'OBJECT_TABLE',
    'CREATE TABLE … AS EXECUTE': !select,
    'a storage option': into.options ?? into.tableSpaceName ?? into.accessMethod,
    'ON COMMIT': into.onCommit !== 'ONCOMMIT_NOOP',
  });
  run.checkWritable();
  const command = 'CREATE TABLE AS';
  const claim = (): boolean => claimName(run, placeOfNew(run, written), written.location, statement.if_not_exists);
  if (!claim()) return { command };
  const query = bind(run, required(select));
  const columns = withAliases(query.names, stringsOf(colNames)).map((name, i) => ({
    name,
    type: storedType(required(select), query, i),
    nullable: true,
  }));
  // The query runs before this writer takes its turn, so a long copy holds up no other.
  const rows = skipData
    ? undefined
    : await landRows(run, required(written.relname), columns, () => bind(run, required(select)));
  return run.change((draft) => {
    if (!claim()) return { command };
    const { schema, name } = placeOfNew(run, written);
    const entry = createStorage(draft, schema, name, { columns });
    if (rows) insertRows(draft, entry, rows, run.signal);
    return { command, rowCount: rows?.rows };
  });
}
