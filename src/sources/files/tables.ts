import type { SchemaDescription } from '../../adapter/adapter.ts';
import type { TableColumn, TableDescription } from '../../plan/table.ts';
import { FarviewError, required, SqlState } from '../../types/error.ts';
import { TEXT } from '../../types/sql-type.ts';
import { parseValue } from '../../types/text-form.ts';
import { inferCsv } from './csv-inference.ts';
import { csvOptions } from './csv-options.ts';
import { matches, READINGS } from './csv-readings.ts';
import { type FileStore, type StoredFile, versionOf } from './folder.ts';
import { type Infer, type InferenceContext, UnlikeFiles } from './inference.ts';
import { type Dataset, type Format, formatOf, listDatasets } from './listing.ts';
import { inferParquet } from './parquet-inference.ts';
import type { Scan } from './scan.ts';

const INFERENCE: Readonly<Record<Format, Infer>> = { csv: inferCsv, parquet: inferParquet };

const partitionsOf = ({ key }: StoredFile): [string, string][] =>
  Array.from(key.matchAll(/\/([^/=]+)=([^/]*)(?=\/)/g), ([, name = '', value = '']) => [name, value]);

/** The columns that subfolders such as `year=2024` stand for. */
function partitionColumns(files: readonly StoredFile[]): TableColumn[] {
  const partitions = files.map((file) => new Map(partitionsOf(file)));
  const keys = partitions.map((own) => [...own.keys()].join('/'));
  const odd = files[keys.findIndex((own) => own !== keys[0])];
  if (odd) throw new UnlikeFiles(`"${odd.key}" and "${files[0]?.key}" are not partitioned alike`);
  return [...(partitions[0]?.keys() ?? [])].map((name) => {
    const values = partitions.map((own) => own.get(name) ?? '').filter((text) => text !== '__HIVE_DEFAULT_PARTITION__');
    const reading = ['integer', 'date'].find((each) => values.every((value) => isValue(value, each)));
    return { name, type: READINGS[reading ?? '']?.type ?? TEXT, nullable: true, notes: { reading } };
  });
}

function isValue(text: string, name: string): boolean {
  const reading = required(READINGS[name]);
  try {
    return matches(reading, text) && parseValue(text, required(reading.type)) !== null;
  } catch {
    return false;
  }
}

async function describeTable(root: string, dataset: Dataset, context: InferenceContext): Promise<TableDescription> {
  const { name, entry, files, faults } = dataset;
  if (faults[0]) throw new FarviewError(SqlState.ioError, faults[0]);
  const [format, other] = new Set(files.map(({ key }) => required(formatOf(key))));
  if (other) throw new UnlikeFiles('some are Parquet and some are CSV');
  const partitions = partitionColumns(files);
  const blank: Scan = { entry, version: versionOf(files), root, parts: [], partitionKeys: [] };
  const { columns, rowCount, ...reading } = await INFERENCE[required(format)](files, blank, context);
  // Some writers also keep the partition columns in the files.
  const added = partitions.filter((key) => !columns.some((own) => own.name.toLowerCase() === key.name.toLowerCase()));
  const scan: Scan = { ...blank, ...reading, partitionKeys: added.map((column) => column.name) };
  const notes = { scan: JSON.stringify(scan) };
  return { name, path: [entry], kind: 'table', columns: [...columns, ...added], rowCount, notes };
}

/** Describes a store's tables. Every file that cannot be read is named, in one error or in warnings. */
export async function describeStore(
  store: FileStore,
  only: readonly string[] | undefined,
  settings: Omit<InferenceContext, 'warn'>,
): Promise<SchemaDescription> {
  // A bad property is an error even while there is no file that it applies to.
  csvOptions(settings.properties);
  const warnings: string[] = [];
  const tables: TableDescription[] = [];
  const failures: FarviewError[] = [];
  for (const dataset of await listDatasets(store, only, (message) => warnings.push(message))) {
    const own: string[] = [];
    try {
      tables.push(await describeTable(store.location, dataset, { ...settings, warn: (message) => own.push(message) }));
      warnings.push(...own);
    } catch (error) {
      settings.signal.throwIfAborted();
      if (error instanceof FarviewError) failures.push(error);
      else if (error instanceof UnlikeFiles) {
        warnings.push(
          `"${dataset.entry}" was left out, since its files are not one table: ${error.message}; a connection to that subfolder gives a table for each file`,
        );
      } else throw error;
    }
  }
  const [failure, ...others] = failures;
  const inFull = ({ message, hint }: FarviewError): string => (hint ? `${message}. ${hint}` : message);
  if (failure && settings.properties.UNREADABLE_FILES?.toLowerCase() !== 'skip') {
    throw new FarviewError(failure.code, failure.message, {
      detail: others.length > 0 ? others.map(inFull).join('\n') : undefined,
      hint: `${failure.hint ?? 'Correct or remove the file.'} UNREADABLE_FILES='skip' leaves such tables out.`,
    });
  }
  return {
    tables,
    notes: {},
    warnings: [...failures.map((each) => `a table was left out: ${inFull(each)}`), ...warnings],
  };
}
