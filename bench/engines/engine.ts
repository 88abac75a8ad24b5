import type { TextRow } from '../../test/servers/client.ts';
import type { Deployment } from '../deployment.ts';

export interface Result {
  /** Values in PostgreSQL's text form. */
  readonly rows: readonly TextRow[];
  /** Rows that came from the sources, if the engine tells. */
  readonly rowsRead?: number;
}

export interface Session {
  /** Runs a query in which the workload's tables have their bare names. */
  run(sql: string, signal: AbortSignal): Promise<Result>;
  close(): Promise<void>;
}

/** Farview, or something to compare it with. */
export interface Engine {
  readonly name: string;
  start(deployment: Deployment): Promise<Session>;
}
