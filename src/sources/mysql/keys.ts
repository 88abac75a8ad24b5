import type { ForeignKey, TableColumn, TableDescription } from '../../plan/table.ts';
import { type CatalogRow, groupBy, numberOf, sortedBy, textOf } from './catalog-rows.ts';
import { isAmbiguous } from './charsets.ts';

type Keys = Pick<TableDescription, 'primaryKey' | 'uniqueKeys' | 'indexes'>;

/** An index that the optimizer there may use, and that keeps its values in order. */
export const isOrderedIndex = (part: CatalogRow | undefined): boolean =>
  textOf(part, 'INDEX_TYPE') === 'BTREE' && textOf(part, 'IS_VISIBLE') !== 'NO' && textOf(part, 'IGNORED') !== 'YES';

const find = (columns: readonly TableColumn[], name: string): TableColumn | undefined =>
  columns.find((column) => column.name === name);

/** Values that the source holds apart stay apart under Farview's finer comparison, unless they arrive as one. */
const staysDistinct = (column: TableColumn | undefined): boolean =>
  column !== undefined && !isAmbiguous(column.collation ?? '');

/** `parts` are a table's rows of `information_schema.STATISTICS`. */
export function keysOf(parts: readonly CatalogRow[], columns: readonly TableColumn[], engine: string): Keys {
  const indexes: string[][] = [];
  const uniqueKeys: string[][] = [];
  let primaryKey: string[] | undefined;
  for (const [index, rows] of groupBy(sortedBy(parts, 'SEQ_IN_INDEX'), 'INDEX_NAME')) {
    const names = rows.map((row) => textOf(row, 'COLUMN_NAME'));
    const found = names.map((name) => find(columns, name));
    // A part that is an expression has no column, and ends what is of use in the index.
    const leading = found.includes(undefined) ? names.slice(0, found.indexOf(undefined)) : names;
    if (leading.length > 0 && isOrderedIndex(rows[0])) indexes.push(leading);
    // A MERGE table checks uniqueness only within each of its parts.
    if (numberOf(rows[0], 'NON_UNIQUE') !== 0 || /^mrg/i.test(engine) || !found.every(staysDistinct)) continue;
    if (index === 'PRIMARY' && !found.some((column) => column?.nullable)) primaryKey = names;
    else uniqueKeys.push(names);
  }
  return { primaryKey, uniqueKeys, indexes };
}

/** Under any other collation, the source lets 'X' or 'x ' refer to 'x'. */
const matchesExactly = (column: TableColumn | undefined): boolean =>
  column !== undefined && (column.collation === undefined || /_(nopad|0900)_bin$/.test(column.collation));

/** `usage` are a table's rows of `information_schema.KEY_COLUMN_USAGE`. */
export function foreignKeysOf(usage: readonly CatalogRow[], columns: readonly TableColumn[]): ForeignKey[] {
  const references = usage.filter((row) => textOf(row, 'REFERENCED_TABLE_NAME') !== '');
  return [...groupBy(sortedBy(references, 'ORDINAL_POSITION'), 'CONSTRAINT_NAME').values()]
    .map((rows) => ({
      columns: rows.map((row) => textOf(row, 'COLUMN_NAME')),
      referencedPath: [textOf(rows[0], 'REFERENCED_TABLE_SCHEMA'), textOf(rows[0], 'REFERENCED_TABLE_NAME')],
      referencedColumns: rows.map((row) => textOf(row, 'REFERENCED_COLUMN_NAME')),
    }))
    .filter((key) => key.columns.every((name) => matchesExactly(find(columns, name))));
}
