import { check, peerTolerance, quotientTolerance, type Tolerance } from './check.ts';
import type { Deployment } from './deployment.ts';
import type { Engine, Session } from './engines/engine.ts';
import type { CheckedQuery } from './oracle.ts';
import { planningMs } from './planning.ts';
import { FARVIEW, formatSeconds, type Measurement, type Series } from './results.ts';

export interface RunOptions {
  /** Timed runs of each query, after one that warms up. */
  readonly runs: number;
  readonly timeoutSeconds: number;
}

async function runOnce(
  session: Session,
  query: CheckedQuery,
  tolerance: Tolerance,
  timeoutSeconds: number,
): Promise<Measurement> {
  const signal = AbortSignal.timeout(Math.ceil(timeoutSeconds * 1000));
  const start = performance.now();
  try {
    const { rows, rowsRead } = await session.run(query.sql, signal);
    const seconds = (performance.now() - start) / 1000;
    const problem = check(query.answer, rows, tolerance);
    return { outcome: problem === undefined ? 'right' : 'wrong', seconds, rowsRead, problem };
  } catch (error) {
    if (signal.aborted) return { outcome: 'timeout', seconds: timeoutSeconds, problem: 'ran out of time' };
    return { outcome: 'error', problem: error instanceof Error ? error.message : String(error) };
  }
}

/** The best of several runs. Every answer is checked, and one wrong answer marks the query. */
async function best(runs: number, run: () => Promise<Measurement>): Promise<Measurement> {
  const all: Measurement[] = [];
  while (all.length <= runs) {
    const measurement = await run();
    if (measurement.outcome === 'error') return measurement;
    all.push(measurement);
    if (measurement.outcome === 'timeout') break;
  }
  const fastest = all.reduce((a, b) => (Number(b.seconds) < Number(a.seconds) ? b : a));
  const wrong = all.find(({ outcome }) => outcome === 'wrong');
  return wrong ? { ...fastest, outcome: 'wrong', seconds: Number(fastest.seconds), problem: wrong.problem } : fastest;
}

/** Starts an engine, measures the queries and stops it, so that no two engines ever run at once. */
export async function runQueries(
  deployment: Deployment,
  engine: Engine,
  queries: readonly CheckedQuery[],
  { runs, timeoutSeconds }: RunOptions,
): Promise<Omit<Series, 'setting'>> {
  console.error(`Starting ${engine.name}`);
  const session = await engine.start(deployment, timeoutSeconds);
  const isFarview = engine.name === FARVIEW;
  const tolerance = isFarview ? quotientTolerance : peerTolerance;
  const measurements: Record<string, Measurement> = {};
  try {
    for (const query of queries) {
      let measurement = await best(runs, () => runOnce(session, query, tolerance, timeoutSeconds));
      if (isFarview && measurement.outcome === 'right' && runs > 0) {
        measurement = { ...measurement, planningMs: await planningMs(session, query.sql) };
      }
      measurements[query.number] = measurement;
      const time = measurement.seconds === undefined ? '' : `${formatSeconds(measurement.seconds)} s, `;
      console.error(`${engine.name}, query ${query.number}: ${time}${measurement.problem ?? 'right'}`);
    }
  } finally {
    await session.close();
  }
  return { engine: engine.name, version: session.version, runs, queries: measurements };
}
