import { matching } from '../bind/names.ts';
import type { Catalog } from '../catalog/catalog.ts';
import { SYSTEM_SCHEMA } from '../catalog/entries.ts';
import type { Outcome, Progress } from '../execute/outcome.ts';
import type { StatementContext } from '../functions/definition.ts';
import { type PostgresHandlers, runStatement } from '../statements/dispatch.ts';
import { Execution, type Parameters, type Result } from '../statements/execution.ts';
import { diagnose } from '../syntax/diagnosis.ts';
import { parseStatement } from '../syntax/grammar.ts';
import { type ScriptStatement, splitScript } from '../syntax/script.ts';
import type { ParsedStatement } from '../syntax/statement.ts';
import type { Batch } from '../types/batch.ts';
import { at, FarviewError, required, SqlState } from '../types/error.ts';
import { regionOf } from '../types/time-zone.ts';
import { asFarviewError, withoutSecrets } from './errors.ts';
import { Lifetime } from './lifetime.ts';
import { preparedHandlers } from './prepared-statements.ts';
import { settingHandlers } from './set-statements.ts';
import { millisecondsOf, type Settings, searchPathNames } from './settings.ts';
import { SessionState } from './state.ts';
import { checkNotFailed, transactionHandlers } from './transaction-statements.ts';

const USER = 'admin';

export interface RunOptions {
  /** Aborting it stops the statement, at its sources too, with SQLSTATE 57014. */
  readonly signal?: AbortSignal | undefined;
  readonly onProgress?: ((progress: Progress) => void) | undefined;
}

/** A statement of a script, ready to run. */
export interface Command {
  readonly script: string;
  readonly place: ScriptStatement;
  readonly parsed: ParsedStatement;
}

export interface SessionOutcome extends Outcome {
  /** The zone in which the statement's timestamptz values are to be shown. */
  readonly timeZone: string;
}

export async function* streamOf(batches: AsyncIterable<Batch> | Iterable<Batch> = []): AsyncGenerator<Batch> {
  yield* batches;
}

function checkParameterCount({ statement, parameterCount }: ParsedStatement, { count }: Parameters): void {
  const needed = statement.kind === 'postgres' && 'PrepareStmt' in statement.node ? 0 : parameterCount;
  if (count <= needed) return;
  throw new FarviewError(
    SqlState.protocolViolation,
    `${count} parameter values were given, but the statement takes ${needed}`,
    {
      hint: 'Parameters are written $1, $2 and so on.',
    },
  );
}

/** One client's settings, transaction block and prepared statements. Its statements may run at the same time. */
export class Session {
  readonly #catalog: Catalog;
  readonly #state = new SessionState();
  readonly #handlers: PostgresHandlers;
  readonly #running = new Set<Lifetime>();
  #closed = false;

  constructor(catalog: Catalog) {
    this.#catalog = catalog;
    this.#handlers = {
      ...settingHandlers(this.#state),
      ...transactionHandlers(this.#state),
      ...preparedHandlers(this.#state),
    };
  }

  /** Parses all of a script, so that none of it runs if any is mistyped. */
  parse(script: string): Command[] {
    this.#checkOpen();
    return splitScript(script).statements.map((place) => {
      try {
        return { script, place, parsed: parseStatement(place.text) };
      } catch (error) {
        throw this.#failure(error, { script, place }, []);
      }
    });
  }

  async start(command: Command, parameters: Parameters, options: RunOptions = {}): Promise<SessionOutcome> {
    this.#checkOpen();
    let hidden: readonly string[] = [];
    const explain = (error: unknown): FarviewError => this.#failure(error, command, hidden);
    try {
      const { run, lifetime } = this.#begin(command.parsed, parameters, options);
      hidden = run.hidden;
      const result: Result = await lifetime.step(() => runStatement(run, this.#handlers));
      // What has been done stands, so only rows that are yet to be computed can still be cancelled.
      const pending = result.batches && Symbol.asyncIterator in result.batches ? result.batches : undefined;
      const batches = pending ? lifetime.stream(pending, explain) : streamOf(result.batches);
      if (!pending) await lifetime.end();
      const { command: tag, columns, rowCount } = result;
      return {
        command: tag,
        columns,
        batches,
        rowCount: () => rowCount,
        warnings: run.warnings,
        timeZone: run.statement.timeZone,
      };
    } catch (error) {
      throw explain(error);
    }
  }

  /** Stops the statements that are running, and waits until they have let go of their sources. */
  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#running].map((lifetime) => lifetime.stop('because the database is being closed')));
  }

  #checkOpen(): void {
    if (this.#closed) throw new FarviewError(SqlState.objectNotInPrerequisiteState, 'the database is closed');
  }

  #begin(
    parsed: ParsedStatement,
    parameters: Parameters,
    { signal, onProgress }: RunOptions,
  ): { run: Execution; lifetime: Lifetime } {
    checkNotFailed(this.#state, parsed.statement);
    checkParameterCount(parsed, parameters);
    const settings = parsed.context.reduce(
      (others, { name, value, offset }) => at(offset, () => others.with(name, value)),
      this.#state.settings.current,
    );
    const statement = this.#statementContext(settings);
    const lifetime = new Lifetime(signal, millisecondsOf(required(settings.get('statement_timeout'))));
    const run = new Execution(parsed, parameters, {
      catalog: this.#catalog,
      statement,
      signal: lifetime.signal,
      onProgress,
      checkWritable: () => this.#state.checkWritable(settings),
    });
    this.#running.add(lifetime);
    lifetime.onEnd(() => this.#running.delete(lifetime));
    lifetime.onEnd(() => run.release());
    return { run, lifetime };
  }

  #statementContext(settings: Settings): StatementContext {
    const schemas = [...this.#catalog.snapshot.schemas.keys(), SYSTEM_SCHEMA];
    const written = required(searchPathNames(required(settings.get('search_path'))));
    const path = written.flatMap((name) => matching(name === '$user' ? USER : name, schemas, (schema) => schema));
    return {
      timeZone: regionOf(required(settings.get('timezone'))),
      now: this.#state.block?.began ?? BigInt(Date.now()) * 1000n,
      user: USER,
      searchPath: [...new Set(path)],
      setting: (name) => settings.get(name),
    };
  }

  #failure(error: unknown, { script, place }: Omit<Command, 'parsed'>, hidden: readonly string[]): FarviewError {
    if (this.#state.block) this.#state.block.failed = true;
    return diagnose(withoutSecrets(asFarviewError(error), hidden), script, place);
  }
}
