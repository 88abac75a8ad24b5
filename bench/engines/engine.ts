import type { TextRow } from '../../test/servers/client.ts';
import type { Deployment } from '../deployment.ts';

export interface Result {
  /** Values in PostgreSQL's text form. */
  readonly rows: readonly TextRow[];
  /** Rows that came from the sources, if the engine tells. */
  readonly rowsRead?: number;
}

export interface Session {
  readonly version: string;
  /** Runs a query in which the workload's tables have their bare names. */
  run(sql: string, signal: AbortSignal): Promise<Result>;
  close(): Promise<void>;
}

/** Farview, or something to compare it with. */
export interface Engine {
  readonly name: string;
  /** `timeoutSeconds` is when the signal of each run will fire, for an engine that has a limit of its own instead. */
  start(deployment: Deployment, timeoutSeconds: number): Promise<Session>;
}
