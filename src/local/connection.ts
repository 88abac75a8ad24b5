import { setTimeout as sleep } from 'node:timers/promises';
import duckdb from '@duckdb/node-bindings';
import { columnName } from '../sqlgen/select.ts';
import type { Batch } from '../types/batch.ts';
import { FarviewError, required, SqlState } from '../types/error.ts';
import type { SqlType } from '../types/sql-type.ts';
import { usesCallbacks } from './callbacks.ts';
import { cancellation, translateError } from './engine-error.ts';
import { heldAs, storageType } from './storage-type.ts';
import { hasSpareThread, onThread } from './thread-pool.ts';
import { readVector } from './vectors.ts';

export interface EngineConnection {
  /** Streams a query's result, converted to `types`. */
  query(sql: string, types: readonly SqlType[], signal?: AbortSignal): AsyncIterable<Batch>;
  /** Runs one or more statements. Returns how many rows the last one changed. */
  execute(sql: string, signal?: AbortSignal): Promise<number>;
}

/** DuckDB forgets an interrupt that comes just as a statement starts, so it is repeated. */
const INTERRUPT_MS = 5;
const LONGEST_POLL_MS = 20;
/** A result is ready once its buffer is full or it is complete, so its first chunks never have to be waited for. */
const BUFFERED_CHUNKS = 2;

/** One DuckDB connection, which runs one statement at a time. */
export class Connection implements EngineConnection {
  readonly handle: duckdb.Connection;
  /** An interrupt would undo the transaction, so a query that is merely abandoned gets none. */
  inTransaction = false;
  #closed = false;
  #stop: ((reason: unknown) => void) | undefined;
  #running: Promise<unknown> | undefined;
  #streaming = false;

  constructor(handle: duckdb.Connection) {
    this.handle = handle;
  }

  async *query(sql: string, types: readonly SqlType[], signal?: AbortSignal): AsyncGenerator<Batch> {
    let prepared: duckdb.PreparedStatement | undefined;
    let result: duckdb.Result | undefined;
    try {
      const started = await this.#call(signal, async (stop) => {
        prepared = await this.#prepare(sql, types);
        result = await this.#start(prepared, sql, stop, true);
        this.#streaming = true;
        return result;
      });
      const held = types.map((type, i) => required(heldAs(duckdb.column_logical_type(started, i), type)));
      const fetch = (): Promise<duckdb.DataChunk | null> => duckdb.fetch_chunk(started);
      for (let fetched = 0; ; fetched++) {
        const chunk = await this.#call(signal, (stop) => (fetched < BUFFERED_CHUNKS ? fetch() : onThread(fetch, stop)));
        const length = chunk ? duckdb.data_chunk_get_size(chunk) : 0;
        if (!chunk || length === 0) break;
        const columns = held.map((type, i) => readVector(duckdb.data_chunk_get_vector(chunk, i), length, type));
        // The garbage collector does not see a chunk's memory, and would let gigabytes pile up.
        duckdb.data_chunk_reset(chunk);
        yield { length, columns };
      }
      // An interrupted stream may simply end.
      if (signal?.aborted) throw cancellation(signal);
      this.#streaming = false;
    } finally {
      await this.#endStream();
      if (result) duckdb.destroy_result_sync(result);
      if (prepared) duckdb.destroy_prepare_sync(prepared);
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
          const result = await this.#start(prepared, sql, stop, false);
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

  /**
   * When threads are scarce, DuckDB's own workers run the statement and a timer watches it. That is not safe for one
   * with callbacks: on an error the check waits for the workers, which may be waiting for this thread.
   */
  async #start(
    prepared: duckdb.PreparedStatement,
    sql: string,
    stop: AbortSignal,
    streaming: boolean,
  ): Promise<duckdb.Result> {
    if (hasSpareThread() || usesCallbacks(sql)) {
      return onThread(() => (streaming ? duckdb.execute_prepared_streaming : duckdb.execute_prepared)(prepared), stop);
    }
    const pending = (streaming ? duckdb.pending_prepared_streaming : duckdb.pending_prepared)(prepared);
    try {
      for (let delay = 1; ; delay = Math.min(delay * 1.5, LONGEST_POLL_MS)) {
        const state = duckdb.pending_execute_check_state(pending);
        const failure = state === duckdb.PendingState.ERROR && duckdb.pending_error(pending);
        if (failure) throw new Error(failure);
        // A statement that has run to its end is also reported as ERROR, without a message.
        if (state === duckdb.PendingState.RESULT_READY || state === duckdb.PendingState.ERROR) break;
        await sleep(delay);
      }
      return await duckdb.execute_pending(pending);
    } finally {
      duckdb.destroy_pending_sync(pending);
    }
  }

  /** Makes calls into DuckDB, interrupts them if `signal` fires or the connection closes, and translates errors. */
  async #call<T>(signal: AbortSignal | undefined, calls: (stop: AbortSignal) => Promise<T>): Promise<T> {
    if (this.#closed) throw closedError();
    if (signal?.aborted) throw cancellation(signal);
    const stop = new AbortController();
    let timer: NodeJS.Timeout | undefined;
    const interrupt = (reason: unknown): void => {
      stop.abort(reason);
      duckdb.interrupt(this.handle);
      timer ??= setInterval(() => duckdb.interrupt(this.handle), INTERRUPT_MS);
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

  /** The next statement ends an unfinished one. It does so off this thread, which the workers may be waiting for. */
  async #endStream(): Promise<void> {
    if (this.#streaming) {
      this.#streaming = false;
      if (!this.inTransaction) duckdb.interrupt(this.handle);
      // It fails in a transaction that has already failed, and has done its work all the same.
      this.#running = duckdb.query(this.handle, 'SELECT 1').then(duckdb.destroy_result_sync, () => undefined);
    }
    await this.#running?.catch(() => undefined);
  }
}

export const closedError = (): FarviewError =>
  new FarviewError(SqlState.objectNotInPrerequisiteState, 'the database is closed');
