import duckdb from '@duckdb/node-bindings';
import { columnName } from '../sqlgen/select.ts';
import type { Batch } from '../types/batch.ts';
import { FarviewError, required, SqlState } from '../types/error.ts';
import type { SqlType } from '../types/sql-type.ts';
import { cancellation, translateError } from './engine-error.ts';
import { heldAs, storageType } from './storage-type.ts';
import { onThread } from './thread-pool.ts';
import { readVector } from './vectors.ts';

export interface EngineConnection {
  /** Streams a query's result, converted to `types`. */
  query(sql: string, types: readonly SqlType[], signal?: AbortSignal): AsyncIterable<Batch>;
  /** Runs one or more statements. Returns how many rows the last one changed. */
  execute(sql: string, signal?: AbortSignal): Promise<number>;
}

const INTERRUPT_MS = 5;

const rowsIn = (chunk: duckdb.DataChunk | null): number => (chunk ? duckdb.data_chunk_get_size(chunk) : 0);

/** One DuckDB connection, which runs one statement at a time. */
export class Connection implements EngineConnection {
  readonly handle: duckdb.Connection;
  /** An interrupt would undo the transaction, so a query that is merely abandoned gets none. */
  inTransaction = false;
  #closed = false;
  #stop: ((reason: unknown) => void) | undefined;
  #running: Promise<unknown> | undefined;
  #streaming = false;
  /** The open query's handles. Either keeps the database, and the lock on its file, alive. */
  #prepared: duckdb.PreparedStatement | undefined;
  #result: duckdb.Result | undefined;

  constructor(handle: duckdb.Connection) {
    this.handle = handle;
  }

  async *query(sql: string, types: readonly SqlType[], signal?: AbortSignal): AsyncGenerator<Batch> {
    try {
      let chunk = await this.#call(signal, async (stop) => {
        const prepared = await this.#prepare(sql, types);
        this.#prepared = prepared;
        // A stream does no work until its first chunk is asked for.
        const begin = async (): Promise<duckdb.DataChunk | null> => {
          await this.#dropResult();
          this.#streaming = true;
          this.#result = await duckdb.execute_prepared_streaming(prepared);
          return duckdb.fetch_chunk(this.#result);
        };
        return this.#start(begin, stop, true);
      });
      const result = required(this.#result);
      const held = types.map((type, i) => required(heldAs(duckdb.column_logical_type(result, i), type)));
      for (let length = rowsIn(chunk); chunk && length > 0; length = rowsIn(chunk)) {
        const source = chunk;
        const columns = held.map((type, i) => readVector(duckdb.data_chunk_get_vector(source, i), length, type));
        // The garbage collector does not see a chunk's memory, and would let gigabytes pile up.
        duckdb.data_chunk_reset(chunk);
        yield { length, columns };
        chunk = await this.#call(signal, (stop) => onThread(() => duckdb.fetch_chunk(result), stop));
      }
      // An interrupted stream may simply end.
      if (signal?.aborted) throw cancellation(signal);
      this.#streaming = false;
    } finally {
      await this.#endStream();
    }
  }

  execute(sql: string, signal?: AbortSignal): Promise<number> {
    return this.#call(signal, async (stop) => {
      const { extracted_statements: statements, statement_count: count } = await duckdb.extract_statements(
        this.handle,
        sql,
      );
      if (count === 0) throw new Error(duckdb.extract_statements_error(statements));
      let changed = 0;
      for (let i = 0; i < count; i++) {
        const prepared = await duckdb.prepare_extracted_statement(this.handle, statements, i);
        try {
          const result = await this.#start(() => duckdb.execute_prepared(prepared), stop, false);
          changed = duckdb.rows_changed(result);
          duckdb.destroy_result_sync(result);
        } finally {
          duckdb.destroy_prepare_sync(prepared);
        }
      }
      return changed;
    });
  }

  /** Runs a statement that reads no rows, by the shortest way. */
  command(sql: string): Promise<void> {
    return this.#call(undefined, async () => duckdb.destroy_result_sync(await duckdb.query(this.handle, sql)));
  }

  /** Stops whatever runs, and disconnects. */
  async close(): Promise<void> {
    this.#closed = true;
    this.#stop?.(closedError());
    await this.#running?.catch(() => undefined);
    await this.#endStream();
    duckdb.disconnect_sync(this.handle);
  }

  /** Prepares a query whose columns can be read as `types`, with casts around it if it needs them. */
  async #prepare(sql: string, types: readonly SqlType[]): Promise<duckdb.PreparedStatement> {
    const prepared = await duckdb.prepare(this.handle, sql);
    const fits = types.map(
      (type, i) =>
        i < duckdb.prepared_statement_column_count(prepared) &&
        heldAs(duckdb.prepared_statement_column_logical_type(prepared, i), type),
    );
    if (fits.every(Boolean)) return prepared;
    duckdb.destroy_prepare_sync(prepared);
    const names = types.map((_, i) => columnName(i));
    const items = types.map((type, i) => (fits[i] ? names[i] : `CAST(${names[i]} AS ${storageType(type)})`));
    return duckdb.prepare(this.handle, `SELECT ${items.join(', ')} FROM (${sql}) result(${names.join(', ')})`);
  }

  /** Outside a transaction, an interrupted statement has changed nothing, so it can give way and start again. */
  async #start<T>(run: () => Promise<T>, stop: AbortSignal, streaming: boolean): Promise<T> {
    if (this.inTransaction) return onThread(run, stop);
    let preempted: NodeJS.Timeout | undefined;
    const preempt = (): void => {
      preempted = this.#interrupt();
    };
    try {
      const result = await onThread(run, stop, { preempt });
      // An interrupt that came too late for a stream's start would still end the stream.
      if (!preempted || !streaming) return result;
    } catch (error) {
      if (!preempted) throw error;
    } finally {
      clearInterval(preempted);
    }
    return onThread(run, stop, { long: true });
  }

  /** DuckDB forgets an interrupt that comes just as a statement starts, so it is repeated until the timer is cleared. */
  #interrupt(): NodeJS.Timeout {
    duckdb.interrupt(this.handle);
    return setInterval(() => duckdb.interrupt(this.handle), INTERRUPT_MS);
  }

  /** Makes calls into DuckDB, interrupts them if `signal` fires or the connection closes, and translates errors. */
  async #call<T>(signal: AbortSignal | undefined, calls: (stop: AbortSignal) => Promise<T>): Promise<T> {
    if (this.#closed) throw closedError();
    if (signal?.aborted) throw cancellation(signal);
    const stop = new AbortController();
    let timer: NodeJS.Timeout | undefined;
    const interrupt = (reason: unknown): void => {
      stop.abort(reason);
      timer ??= this.#interrupt();
    };
    const onAbort = (): void => interrupt(cancellation(signal));
    signal?.addEventListener('abort', onAbort);
    this.#stop = interrupt;
    try {
      const running = calls(stop.signal);
      this.#running = running;
      return await running;
    } catch (error) {
      throw stop.signal.aborted ? cancellation(stop.signal) : translateError(error);
    } finally {
      clearInterval(timer);
      signal?.removeEventListener('abort', onAbort);
      this.#stop = undefined;
    }
  }

  /**
   * A connection takes no statement while a result is open. An unfinished one is ended by a fetch that meets an
   * interrupt, off this thread, which the workers may be waiting for.
   */
  async #dropResult(): Promise<void> {
    const [result, unfinished] = [this.#result, this.#streaming];
    this.#result = undefined;
    this.#streaming = false;
    if (!result) return;
    if (unfinished && !this.inTransaction) {
      const timer = this.#interrupt();
      while (rowsIn(await duckdb.fetch_chunk(result).catch(() => null)) > 0);
      clearInterval(timer);
    }
    duckdb.destroy_result_sync(result);
  }

  async #endStream(): Promise<void> {
    if (this.#result) this.#running = this.#dropResult();
    await this.#running?.catch(() => undefined);
    if (this.#prepared) duckdb.destroy_prepare_sync(this.#prepared);
    this.#prepared = undefined;
  }
}

export const closedError = (): FarviewError =>
  new FarviewError(SqlState.objectNotInPrerequisiteState, 'the database is closed');
