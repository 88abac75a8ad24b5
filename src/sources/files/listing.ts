import type { Entry, FileStore, StoredFile } from './folder.ts';

export type Format = 'csv' | 'parquet';

/** The files that would make one table. */
export interface Dataset {
  readonly name: string;
  /** The file or subfolder at the top of the store. */
  readonly entry: string;
  readonly files: readonly StoredFile[];
  /** Files that belong to it and cannot be listed. */
  readonly faults: readonly string[];
}

const EXTENSION = /\.(?:(parquet|pq)|(?:csv|tsv)(?:\.gz)?)$/i;

export function formatOf(path: string): Format | undefined {
  const match = EXTENSION.exec(path);
  return match ? (match[1] ? 'parquet' : 'csv') : undefined;
}

/** Spark and Hive keep markers and unfinished output under names that start with an underscore. */
const isBookkeeping = ({ key }: StoredFile): boolean => /\/_[^/=]*(\/|$)/.test(key);

/** These formats leave deleted rows in their Parquet files, so the files alone are not the table. */
const isTableLog = ({ key }: StoredFile): boolean => /\/_delta_log\/|\.metadata\.json$/.test(key);

export const dataFiles = ({ files }: Entry): StoredFile[] =>
  files.filter((file) => formatOf(file.key) && !isBookkeeping(file));

export function sample(names: readonly string[]): string {
  const shown = names.slice(0, 5).map((name) => `"${name}"`);
  return shown.join(', ') + (names.length > shown.length ? ` and ${names.length - shown.length} more` : '');
}

/** Groups a store's files into tables and names them. With `only`, what concerns other tables goes unreported. */
export async function listDatasets(
  store: FileStore,
  only: readonly string[] | undefined,
  warn: (message: string) => void,
): Promise<Dataset[]> {
  const wanted = (name: string): boolean => only?.some((each) => each.toLowerCase() === name.toLowerCase()) ?? true;
  const candidates: Dataset[] = [];
  const foreign: string[] = [];
  for (const entry of await Promise.all((await store.names()).map((name) => store.entry(name)))) {
    const name = entry.isFolder ? entry.name : entry.name.replace(EXTENSION, '');
    const files = dataFiles(entry);
    const report = wanted(name) ? warn : () => {};
    if (entry.files.some(isTableLog)) {
      report(`"${entry.name}" was left out: it is a Delta or Iceberg table, whose files may hold deleted rows`);
    } else if (files.length > 0 || (!entry.isFolder && formatOf(entry.name))) {
      candidates.push({ name, entry: entry.name, files, faults: entry.faults });
    } else for (const fault of entry.faults) report(`${fault}, and was left out`);
    if (wanted(name)) {
      foreign.push(...entry.files.filter((file) => !formatOf(file.key) && !isBookkeeping(file)).map(({ key }) => key));
    }
  }
  if (foreign.length > 0) warn(`left out, being neither Parquet, CSV nor TSV by name: ${sample(foreign)}`);

  const uses = new Map<string, number>();
  for (const { name } of candidates) uses.set(name, (uses.get(name) ?? 0) + 1);
  return candidates.flatMap((dataset) => {
    // Entries have distinct names, so the whole name settles every clash.
    const clashes = dataset.name !== dataset.entry && uses.get(dataset.name) !== 1;
    const taken = clashes || (dataset.name !== dataset.entry && candidates.some(({ entry }) => entry === dataset.name));
    const name = taken ? dataset.entry : dataset.name;
    if (!wanted(name) && !wanted(dataset.name)) return [];
    if (taken) warn(`several files would be the table "${dataset.name}", so one is called "${name}"`);
    return [{ ...dataset, name }];
  });
}
