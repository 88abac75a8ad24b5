import type { AdapterHost, SchemaDescription, Source, SourceRequest, SourceSession } from '../../adapter/adapter.ts';
import { sourceChanged, sourceFailed } from '../../adapter/source-error.ts';
import type { Properties, TableColumn } from '../../plan/table.ts';
import { columnName } from '../../sqlgen/select.ts';
import type { Batch } from '../../types/batch.ts';
import { FarviewError, required, SqlState } from '../../types/error.ts';
import { assigned, conversionOf } from './engine-types.ts';
import { type FileStore, versionOf } from './folder.ts';
import { asker, describeQuery } from './inference.ts';
import { dataFiles } from './listing.ts';
import { confine } from './pass-through.ts';
import { versionsIn } from './scan.ts';
import { describeStore } from './tables.ts';

/** The files of a store as a source. The local engine does all the reading. */
export class FileSource implements Source {
  readonly #connection: string;
  readonly #store: FileStore;
  readonly #host: AdapterHost;

  constructor(connection: string, store: FileStore, host: AdapterHost) {
    this.#connection = connection;
    this.#store = store;
    this.#host = host;
  }

  describe(
    properties: Properties,
    only: readonly string[] | undefined,
    signal: AbortSignal,
  ): Promise<SchemaDescription> {
    return this.#named(() => describeStore(this.#store, only, { ask: asker(this.#host, signal), properties, signal }));
  }

  async describeStatement(statement: string, signal: AbortSignal): Promise<readonly TableColumn[]> {
    const { columns } = await this.#passThrough(statement, signal);
    return columns.map(({ name, native }) => ({
      name,
      type: conversionOf(native).type,
      nullable: true,
      nativeType: native,
    }));
  }

  async session(): Promise<SourceSession> {
    return {
      read: (request, signal) => this.#read(request, signal),
      inline: (request, signal) => this.#query(request, signal),
      close: async () => {},
    };
  }

  async close(): Promise<void> {}

  async *#read(request: SourceRequest, signal: AbortSignal): AsyncGenerator<Batch> {
    const types = request.columns.map(({ type }) => type);
    const query = await this.#query(request, signal);
    try {
      yield* this.#host.queryEngine(query, types, signal);
    } finally {
      if (!signal.aborted) await this.#requireUnchanged(request.statement);
    }
  }

  async #query({ statement, columns, passThrough }: SourceRequest, signal: AbortSignal): Promise<string> {
    if (!passThrough) {
      await this.#requireUnchanged(statement);
      return statement;
    }
    const { query, columns: actual } = await this.#passThrough(statement, signal);
    if (columns.length === 0) return query;
    if (columns.length !== actual.length) {
      const message = `the statement returns ${actual.length} columns, but ${columns.length} are declared`;
      throw sourceFailed(this.#connection, message, { code: SqlState.datatypeMismatch });
    }
    const items = columns.map(({ type }, i) => assigned(columnName(i), required(actual[i]).native, type));
    return `SELECT ${items.join(', ')} FROM (${query}) imported(${columns.map((_, i) => columnName(i)).join(', ')})`;
  }

  async #passThrough(statement: string, signal: AbortSignal) {
    await this.#requireUnchanged(statement);
    const ask = asker(this.#host, signal);
    return this.#named(async () => {
      const query = await confine(statement, this.#store, ask);
      return { query, columns: await describeQuery(ask, query) };
    });
  }

  /** Types and layouts were inferred from the content, so they say nothing of any other content. */
  async #requireUnchanged(statement: string): Promise<void> {
    for (const [name, version] of versionsIn(statement)) {
      const files = dataFiles(await this.#store.entry(name));
      if (versionOf(files) === version) continue;
      throw sourceChanged(this.#connection, `"${name}" ${files.length > 0 ? 'has been modified' : 'no longer exists'}`);
    }
  }

  /** Runs `work`, and names the connection in its errors. */
  async #named<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof FarviewError) || error.code === SqlState.queryCanceled) throw error;
      const { code, hint, detail } = error;
      const message = error.message.replace(/^the local engine failed: (\w+ Error: )?/, '');
      throw sourceFailed(this.#connection, message, {
        code: code === SqlState.internalError ? undefined : code,
        hint,
        detail,
      });
    }
  }
}
