import type { ColumnStatistics, TableColumn, TableDescription } from '../../plan/table.ts';
import { FarviewError } from '../../types/error.ts';
import { isNumber, type SqlType } from '../../types/sql-type.ts';
import { formatValue, parseValue } from '../../types/text-form.ts';
import { type CatalogReader, type CatalogRow, numberOf, textOf } from './catalog-rows.ts';
import { isOrderedIndex } from './keys.ts';
import { quoteName, quotePath } from './quoting.ts';

const MOST_COMMON_VALUES = 100;
/** Engines that read the least and greatest value off an index. */
const INDEXED_ENGINES = /^(innodb|myisam|aria)$/i;

/** Only for these types does the source's order of values match Farview's. */
const isOrdered = (type: SqlType): boolean => isNumber(type) || /^(date|timestamp)/.test(type.kind);

/** Statistics are estimates, so those that the account may not read, or that a lock holds up, are done without. */
async function optional<T>({ link }: CatalogReader, read: Promise<T>): Promise<T | undefined> {
  try {
    return await read;
  } catch (error) {
    if (link.broken) throw error;
    return undefined;
  }
}

/** Values in Farview's text form, unless one has none, as a zero date has not. */
function textForms(values: readonly unknown[], type: SqlType): string[] | undefined {
  if (values.some((value) => value === null || value === undefined)) return undefined;
  try {
    return values.map((value) => formatValue(parseValue(String(value), type), type));
  } catch (error) {
    if (error instanceof FarviewError) return undefined;
    throw error;
  }
}

/** A row of MariaDB's `mysql.column_stats`. */
function fromColumnStats(row: CatalogRow, { type }: TableColumn, rowCount: number): ColumnStatistics {
  const nullFraction = numberOf(row, 'nulls_ratio');
  const frequency = numberOf(row, 'avg_frequency');
  return {
    nullFraction,
    width: numberOf(row, 'avg_length'),
    distinct: frequency ? Math.max(1, Math.round((rowCount * (1 - (nullFraction ?? 0))) / frequency)) : undefined,
    bounds: isOrdered(type) ? textForms([row.min_value, row.max_value], type) : undefined,
  };
}

interface Histogram {
  readonly 'histogram-type': string;
  readonly 'null-values': number;
  /** Value and cumulative fraction; or least, greatest, cumulative fraction and number of values. */
  readonly buckets: readonly (readonly (string | number)[])[];
}

/** A row of MySQL's `information_schema.COLUMN_STATISTICS`. */
function fromHistogram(row: CatalogRow, { type }: TableColumn): ColumnStatistics {
  const {
    buckets,
    'null-values': nullFraction,
    'histogram-type': kind,
  }: Histogram = JSON.parse(textOf(row, 'HISTOGRAM'));
  const ordered = (values: unknown[]): string[] | undefined => (isOrdered(type) ? textForms(values, type) : undefined);
  if (kind !== 'singleton') {
    const distinct = buckets.reduce((sum, bucket) => sum + Number(bucket[3]), 0);
    return { nullFraction, distinct, bounds: ordered([buckets[0]?.[0], ...buckets.map((bucket) => bucket[1])]) };
  }
  const values = buckets.map(([value]) =>
    String(value).replace(/^base64:type\d+:(.*)$/s, (_, coded: string) => Buffer.from(coded, 'base64').toString()),
  );
  const commonValues = textForms(values, type)
    ?.map((value, i) => ({ value, fraction: Number(buckets[i]?.[1]) - Number(buckets[i - 1]?.[1] ?? 0) }))
    .sort((a, b) => b.fraction - a.fraction)
    .slice(0, MOST_COMMON_VALUES);
  return { nullFraction, distinct: buckets.length, commonValues, bounds: ordered([values[0], values.at(-1)]) };
}

/** The least and greatest value of each column that leads an index, which cost two look-ups each. */
async function extremes(
  reader: CatalogReader,
  table: TableDescription,
  leading: readonly CatalogRow[],
): Promise<Map<string, string[] | undefined>> {
  const isCheap = (part: CatalogRow): boolean => isOrderedIndex(part) && textOf(part, 'COLLATION') === 'A';
  const names = new Set(leading.filter(isCheap).map((part) => textOf(part, 'COLUMN_NAME')));
  const columns = table.columns.filter(({ name, type }) => names.has(name) && isOrdered(type));
  if (columns.length === 0) return new Map();
  const items = columns.map(({ name }) => `MIN(${quoteName(name)}), MAX(${quoteName(name)})`).join(', ');
  const [row = []] = (await optional(reader, reader.link.query(`SELECT ${items} FROM ${quotePath(table.path)}`))) ?? [];
  return new Map(columns.map(({ name, type }, i) => [name, textForms([row[2 * i], row[2 * i + 1]], type)]));
}

/** `indexParts` are the rows of `information_schema.STATISTICS` by table. */
export async function withStatistics(
  reader: CatalogReader,
  tables: readonly TableDescription[],
  indexParts: ReadonlyMap<string, readonly CatalogRow[]>,
): Promise<TableDescription[]> {
  const isMariaDb = reader.server.flavour === 'mariadb';
  await reader.link.query('SET lock_wait_timeout = 1');
  const collected = await optional(
    reader,
    isMariaDb
      ? reader.byTable('mysql.column_stats', 'db_name', 'table_name')
      : reader.byTable('information_schema.COLUMN_STATISTICS', 'SCHEMA_NAME'),
  );
  const described: TableDescription[] = [];
  for (const table of tables) {
    const { rowCount = 0 } = table;
    const leading = (indexParts.get(table.name) ?? []).filter((part) => numberOf(part, 'SEQ_IN_INDEX') === 1);
    const ends = await extremes(reader, table, INDEXED_ENGINES.test(String(table.notes?.engine)) ? leading : []);
    const keys = [table.primaryKey ?? [], ...(table.uniqueKeys ?? [])];

    const statisticsOf = (column: TableColumn): ColumnStatistics | undefined => {
      const field = isMariaDb ? 'column_name' : 'COLUMN_NAME';
      const row = collected?.get(table.name)?.find((each) => textOf(each, field) === column.name);
      const known = row && (isMariaDb ? fromColumnStats(row, column, rowCount) : fromHistogram(row, column));
      const counts = leading.filter((part) => textOf(part, 'COLUMN_NAME') === column.name);
      const cardinality = Math.max(0, ...counts.map((part) => numberOf(part, 'CARDINALITY') ?? 0));
      const isKey = keys.some((key) => key.length === 1 && key[0] === column.name);
      const distinct = (isKey && !column.nullable ? rowCount : (known?.distinct ?? cardinality)) || undefined;
      const bounds = (known?.bounds?.length ?? 0) > 2 ? known?.bounds : (ends.get(column.name) ?? known?.bounds);
      return known || distinct || bounds ? { ...known, distinct, bounds } : undefined;
    };
    const columns = table.columns.map((column) => ({ ...column, statistics: statisticsOf(column) }));
    described.push({ ...table, columns });
  }
  await reader.link.query('SET lock_wait_timeout = DEFAULT');
  return described;
}
