import type { ColumnStatistics, TableColumn } from '../../plan/table.ts';
import { quoteIdentifier } from '../../sqlgen/spelling.ts';
import { required } from '../../types/error.ts';
import { isNumber, MAX_PRECISION, NUMERIC, type SqlType } from '../../types/sql-type.ts';
import { formatValue, parseValue } from '../../types/text-form.ts';
import { compareValues } from '../../types/value.ts';
import { conversionOf, hasNanoseconds, SPLIT_INT96 } from './engine-types.ts';
import type { StoredFile } from './folder.ts';
import { type Ask, aboutFile, describeQuery, type Infer, measure, sharedColumns, UnlikeFiles } from './inference.ts';
import { type ParquetLayout, pathList, pathLiteral, reader } from './scan.ts';

/** A top-level column of one file. */
interface Field {
  readonly name: string;
  readonly native: string;
  readonly int96: boolean;
  /** It holds decimals of more digits than the engine has, which the engine would turn into doubles. */
  readonly tooWide: boolean;
}

const NULL_TYPE = '"NULL"';

async function fieldsOf(file: StoredFile, ask: Ask): Promise<Field[]> {
  const nodes = await ask(
    `SELECT name, duckdb_type, type, CAST(num_children AS VARCHAR), CAST("precision" AS VARCHAR)
     FROM parquet_schema(${pathLiteral(file.location)}) ORDER BY column_id`,
    5,
  );
  // The schema is a tree, listed depth first.
  let next = 1;
  const take = (): Field => {
    const [name, native, physical, children, precision] = required(nodes[next++]);
    const below = Array.from({ length: Number(children) }, take);
    return {
      name: name ?? '',
      native: native ?? '',
      int96: physical === 'INT96' || below.some((field) => field.int96),
      tooWide: Number(precision) > MAX_PRECISION || below.some((field) => field.tooWide),
    };
  };
  return Array.from({ length: Number(nodes[0]?.[3]) }, take);
}

function requireSameTypes(files: readonly StoredFile[], schemas: readonly (readonly Field[])[]): void {
  const first = new Map<string, { native: string; key: string }>();
  for (const [i, { key }] of files.entries()) {
    for (const { name, native } of schemas[i] ?? []) {
      if (native === NULL_TYPE) continue;
      const seen = first.get(name) ?? { native, key };
      if (seen.native !== native) {
        throw new UnlikeFiles(`column "${name}" is ${seen.native} in "${seen.key}" and ${native} in "${key}"`);
      }
      first.set(name, seen);
    }
  }
}

function boundsOf(texts: readonly (string | null)[], type: SqlType): string[] | undefined {
  if (!isNumber(type) && !['text', 'date', 'timestamp', 'timestamptz'].includes(type.kind)) return undefined;
  try {
    const values = texts.flatMap((text) => (text === null ? [] : [parseValue(text, type)]));
    values.sort((a, b) => compareValues(a, b, type));
    const ends = [values[0], values.at(-1)];
    return values.length > 0 ? ends.map((value) => formatValue(required(value), type).slice(0, 200)) : undefined;
  } catch {
    // Bounds are estimates, and a writer may cut them short.
    return undefined;
  }
}

/** What the footers say of each flat column. */
async function footerStatistics(paths: string, ask: Ask): Promise<(name: string, type: SqlType) => ColumnStatistics> {
  const rows = await ask(
    `SELECT path_in_schema, CAST(sum(stats_null_count) / greatest(1, CAST(sum(num_values) AS DOUBLE)) AS VARCHAR),
       CAST(to_json(list(DISTINCT stats_min_value) || list(DISTINCT stats_max_value)) AS VARCHAR)
     FROM parquet_metadata(${paths}) GROUP BY 1`,
    3,
  );
  const byName = new Map(rows.map((row) => [row[0], row]));
  return (name, type) => {
    const [, nulls, extremes] = byName.get(name) ?? [];
    return { nullFraction: nulls ? Number(nulls) : undefined, bounds: boundsOf(JSON.parse(extremes ?? '[]'), type) };
  };
}

const usesNanoseconds = (name: string, native: string): string =>
  native.startsWith('TIMESTAMP')
    ? `bool_or(epoch_ns(${quoteIdentifier(name)}) % 1000 <> 0)`
    : `bool_or(regexp_matches(CAST(${quoteIdentifier(name)} AS VARCHAR), ':\\d\\d\\.\\d{7}'))`;

/** Describes Parquet files from their footers. Only columns with nanosecond timestamps are read. */
export const inferParquet: Infer = async (files, blank, { ask, warn }) => {
  const schemas: Field[][] = [];
  for (const file of files) schemas.push(await aboutFile(file, () => fieldsOf(file, ask)));
  const names = schemas.map((fields) => fields.map(({ name }) => name));
  const widest = sharedColumns(files, names, warn);
  requireSameTypes(files, schemas);

  const fields = schemas.flat();
  const locations = files.map(({ location }) => location);
  const plain: ParquetLayout = {
    format: 'parquet',
    uneven:
      files.length > 1 &&
      (names.some((own) => own.length < widest.length) || fields.some(({ native }) => native === NULL_TYPE)),
    floats: fields.some(({ native }) => /FLOAT|DOUBLE/.test(native)),
    splitInt96: false,
  };
  const split = { ...plain, splitInt96: fields.some(({ int96 }) => int96) };
  const from = (layout: ParquetLayout): string => reader({ locations, layout });
  const finest = await describeQuery(ask, `SELECT * FROM ${from(split)}`);
  const int96 = finest.filter(({ native }) => split.splitInt96 && native.includes(SPLIT_INT96));
  const probed = [...int96, ...finest.filter(({ native }) => hasNanoseconds(native))];
  const measured = await measure(ask, from(split), [
    'count(*)',
    ...probed.map(({ name, native }) => usesNanoseconds(name, native)),
  ]);
  const isFine = ({ name, native }: (typeof finest)[number]): boolean =>
    measured(usesNanoseconds(name, native)) === 'true';
  const layout = int96.some(isFine) ? split : plain;

  const statistics = await footerStatistics(pathList(locations), ask);
  const described =
    layout.splitInt96 === split.splitInt96 ? finest : await describeQuery(ask, `SELECT * FROM ${from(layout)}`);
  const columns = described.map((column, i): TableColumn => {
    const { name, native } = column;
    const about = `"${blank.entry}": column "${name}"`;
    const written = widest.includes(name) || layout.uneven ? name : widest[i];
    if (written !== name) warn(`"${blank.entry}": column "${written}" is called "${name}", to tell it from the others`);
    const wholeMicros = hasNanoseconds(native) && !isFine(column);
    const { type } = conversionOf(native, wholeMicros);
    if (fields.some((field) => field.tooWide && field.name === written)) {
      const why = `holds decimals of more than ${MAX_PRECISION} digits`;
      warn(`${about} ${why}; a query that reads it will fail`);
      const unreadable = `${about} ${why}, which cannot be read exactly; leave it out of the query, or write it to the file as text`;
      return { name, type: native === 'DOUBLE' ? NUMERIC : type, nullable: true, notes: { unreadable } };
    }
    if ((hasNanoseconds(native) && !wholeMicros) || native === SPLIT_INT96) {
      warn(`${about} is text, to keep nanoseconds; a cast rounds it to microseconds`);
    }
    return {
      name,
      type,
      nullable: true,
      nativeType: native,
      notes: { wholeMicros },
      statistics: statistics(name, type),
    };
  });
  return { parts: [{ locations, layout }], columns, rowCount: Number(measured('count(*)')) };
};
