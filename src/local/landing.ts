import { setImmediate as nextTurn } from 'node:timers/promises';
import duckdb from '@duckdb/node-bindings';
import { columnName } from '../sqlgen/select.ts';
import type { RemoteRelation } from '../sqlgen/writing.ts';
import type { Batch, Vector } from '../types/batch.ts';
import { required } from '../types/error.ts';
import { BOOL, elementOf, type SqlType } from '../types/sql-type.ts';
import { translateError } from './engine-error.ts';
import { NumericDigits } from './numeric-digits.ts';
import { relationColumns } from './relation.ts';
import { isTextNumeric, logicalType, storageType, withElement } from './storage-type.ts';
import { conformVector, vectorOf, writeVector } from './vectors.ts';

export const SCRATCH = 'farview_scratch';

/** Rows in a table of the scratch database, whose physical columns are c1, c2 and so on. */
export interface Landed extends RemoteRelation {
  readonly rows: number;
  /** For each unconstrained numeric column, the digits that its values need. */
  readonly digits: readonly (NumericDigits | undefined)[];
  drop(): Promise<void>;
}

/** A flush blocks the event loop, and DuckDB's own come after about a hundred chunks. */
const FLUSH_ROWS = 16384;

/** A table needs a column, even when only its rows are counted. */
const physical = (types: readonly SqlType[]): readonly SqlType[] => (types.length > 0 ? types : [BOOL]);

export const createLandingTable = (table: string, types: readonly SqlType[]): string =>
  `CREATE TABLE ${SCRATCH}.${table} (${physical(types)
    .map((type, i) => `${columnName(i)} ${storageType(type)}`)
    .join(', ')})`;

function translated<T>(call: () => T): T {
  try {
    return call();
  } catch (error) {
    throw translateError(error);
  }
}

/** Appends batches to a table made by `createLandingTable`. `check` throws if it should stop. */
export async function fillLandingTable(
  connection: duckdb.Connection,
  table: string,
  types: readonly SqlType[],
  batches: AsyncIterable<Batch> | Iterable<Batch>,
  check: () => void,
): Promise<Omit<Landed, 'drop'>> {
  const digits = types.map((type) => (isTextNumeric(elementOf(type)) ? new NumericDigits() : undefined));
  const appender = translated(() => duckdb.appender_create_ext(connection, SCRATCH, 'main', table));
  const chunk = duckdb.create_data_chunk(physical(types).map(logicalType));
  const append = ({ length, columns }: Batch): void => {
    const vectors: readonly Vector[] = types.length > 0 ? columns : [vectorOf(BOOL, length, () => null)];
    for (const [i, type] of physical(types).entries()) {
      const vector = conformVector(required(vectors[i]), length, type);
      digits[i]?.add(vector, length);
      writeVector(duckdb.data_chunk_get_vector(chunk, i), vector, length, type);
    }
    duckdb.data_chunk_set_size(chunk, length);
    duckdb.append_data_chunk(appender, chunk);
    duckdb.data_chunk_reset(chunk);
  };
  let [rows, flushed] = [0, 0];
  try {
    for await (const batch of batches) {
      check();
      translated(() => append(batch));
      rows += batch.length;
      if (rows - flushed < FLUSH_ROWS) continue;
      translated(() => duckdb.appender_flush_sync(appender));
      flushed = rows;
      await nextTurn();
    }
    check();
    translated(() => duckdb.appender_flush_sync(appender));
  } finally {
    duckdb.appender_clear(appender);
    duckdb.appender_close_sync(appender);
  }
  const narrowed = types.map((type, i) => {
    const element = digits[i]?.type;
    return element && !isTextNumeric(element) ? withElement(type, element) : type;
  });
  return { from: `${SCRATCH}.${table}`, columns: relationColumns(narrowed, types), rows, digits };
}
