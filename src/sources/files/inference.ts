import type { AdapterHost } from '../../adapter/adapter.ts';
import type { Properties, TableColumn } from '../../plan/table.ts';
import { batchRows } from '../../types/batch.ts';
import { FarviewError, SqlState } from '../../types/error.ts';
import { TEXT } from '../../types/sql-type.ts';
import type { StoredFile } from './folder.ts';
import type { Scan } from './scan.ts';

export type TextRow = readonly (string | null)[];

/** Runs a query of the local engine, whose `width` columns are all VARCHAR. */
export type Ask = (sql: string, width: number) => Promise<TextRow[]>;

export const asker =
  (host: AdapterHost, signal: AbortSignal): Ask =>
  async (sql, width) => {
    const rows: TextRow[] = [];
    for await (const batch of host.queryEngine(sql, Array(width).fill(TEXT), signal)) {
      rows.push(...(batchRows(batch) as TextRow[]));
    }
    return rows;
  };

/** The time that the engine takes to plan a query grows with the square of its aggregates. */
const AGGREGATES_A_PASS = 250;

/** Computes aggregates over a FROM item. The result gives each one's value by its SQL. */
export async function measure(
  ask: Ask,
  from: string,
  aggregates: readonly string[],
): Promise<(aggregate: string) => string | undefined> {
  const distinct = [...new Set(aggregates)];
  const values = new Map<string, string | undefined>();
  for (let start = 0; start < distinct.length; start += AGGREGATES_A_PASS) {
    const chosen = distinct.slice(start, start + AGGREGATES_A_PASS);
    const items = chosen.map((aggregate) => `CAST(${aggregate} AS VARCHAR)`);
    const [row] = await ask(`SELECT ${items.join(', ')} FROM ${from}`, items.length);
    for (const [i, aggregate] of chosen.entries()) values.set(aggregate, row?.[i] ?? undefined);
  }
  return (aggregate) => values.get(aggregate);
}

export interface InferenceContext {
  readonly ask: Ask;
  readonly properties: Properties;
  readonly signal: AbortSignal;
  warn(message: string): void;
}

/** What a format's reader finds out about a table's files. */
export interface Inferred extends Pick<Scan, 'parts'> {
  readonly columns: readonly TableColumn[];
  readonly rowCount: number;
}

/** `blank` is the table's scan, still without parts. */
export type Infer = (files: readonly StoredFile[], blank: Scan, context: InferenceContext) => Promise<Inferred>;

/** The files of a subfolder are readable, but are not parts of one table. */
export class UnlikeFiles extends Error {}

/** The columns of a table whose files have the given ones: those of the widest file, which must have them all. */
export function sharedColumns(
  files: readonly StoredFile[],
  names: readonly (readonly string[])[],
  warn: (message: string) => void,
): readonly string[] {
  const widest = names.reduce((a, b) => (b.length > a.length ? b : a));
  const known = new Set(widest.map((name) => name.toLowerCase()));
  const model = files[names.indexOf(widest)]?.key;
  for (const [i, own] of names.entries()) {
    const extra = own.find((name) => !known.has(name.toLowerCase()));
    if (extra) throw new UnlikeFiles(`"${files[i]?.key}" has a column "${extra}", which "${model}" lacks`);
  }
  const narrow = files[names.findIndex((own) => own.length < widest.length)];
  if (narrow) warn(`"${narrow.key}" lacks columns that "${model}" has; they are NULL in its rows`);
  return widest;
}

/** Runs `work`, and names the file in any error. */
export async function aboutFile<T>(file: StoredFile, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    const known = error instanceof FarviewError ? error : undefined;
    if (!(error instanceof Error) || error.name === 'AbortError' || known?.code === SqlState.queryCanceled) throw error;
    const code = known?.hint ? known.code : SqlState.badFileFormat;
    throw new FarviewError(code, `cannot read "${file.key}": ${error.message.split('\n')[0]}`, { hint: known?.hint });
  }
}

/** A query's columns, with their types as the engine spells them. */
export async function describeQuery(ask: Ask, query: string): Promise<{ name: string; native: string }[]> {
  const rows = await ask(`SELECT column_name, column_type FROM (DESCRIBE ${query})`, 2);
  return rows.map(([name, native]) => ({ name: name ?? '', native: native ?? '' }));
}
