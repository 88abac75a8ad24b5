import { difference } from '../test/differential/answer.ts';
import type { Deployment } from './deployment.ts';
import type { Engine, Session } from './engines/engine.ts';
import type { CheckedQuery } from './oracle.ts';
import { startTable } from './table.ts';

export interface RunOptions {
  /** Timed runs of each query, after one that warms up. */
  readonly runs: number;
  readonly timeoutSeconds: number;
}

type Measurement = { readonly seconds: number; readonly rowsRead: number | undefined } | { readonly failure: string };

/** The best time of a query. Every run's answer is checked, and a wrong one earns no time. */
async function measure(session: Session, query: CheckedQuery, options: RunOptions): Promise<Measurement> {
  let best: Measurement = { failure: 'not run' };
  for (let run = 0; run <= options.runs; run++) {
    try {
      const start = performance.now();
      const { rows, rowsRead } = await session.run(query.sql, AbortSignal.timeout(options.timeoutSeconds * 1000));
      const seconds = (performance.now() - start) / 1000;
      const wrong = difference(query.answer, rows);
      if (wrong !== undefined) return { failure: `wrong answer: ${wrong}` };
      if (run === 1 || 'failure' in best || seconds < best.seconds) best = { seconds, rowsRead };
    } catch (error) {
      return { failure: String(error) };
    }
  }
  return best;
}

function cells(measurement: Measurement): string[] {
  if ('failure' in measurement) return ['failed', ''];
  return [measurement.seconds.toFixed(3), measurement.rowsRead?.toLocaleString('en') ?? ''];
}

/** The sum and the geometric mean, which mean nothing once a query has failed. */
function totals(measurements: readonly Measurement[]): { sum: Measurement; mean: Measurement } {
  const timed = measurements.flatMap((each) => ('failure' in each ? [] : [each]));
  if (timed.length < measurements.length) return { sum: { failure: 'incomplete' }, mean: { failure: 'incomplete' } };
  const add = (values: number[]): number => values.reduce((a, b) => a + b, 0);
  const counts = timed.flatMap((each) => each.rowsRead ?? []);
  return {
    sum: { seconds: add(timed.map((each) => each.seconds)), rowsRead: counts.length > 0 ? add(counts) : undefined },
    mean: { seconds: Math.exp(add(timed.map((each) => Math.log(each.seconds))) / timed.length), rowsRead: undefined },
  };
}

/** Prints a Markdown table, a row at a time. Says whether every answer was right. */
export async function runQueries(
  deployment: Deployment,
  engines: readonly Engine[],
  queries: readonly CheckedQuery[],
  options: RunOptions,
): Promise<boolean> {
  const { dataset, placement } = deployment;
  const runs = options.runs === 0 ? 'one cold run' : `best of ${options.runs} warm`;
  const title = `${dataset.workload.name} at scale ${dataset.scale}, placement "${placement.name}", ${runs}`;
  const printRow = startTable(title, ['query', ...engines.flatMap((engine) => [`${engine.name}, s`, 'rows read'])], 14);

  const columns: { name: string; session: Session; measurements: Measurement[] }[] = [];
  const failures: string[] = [];
  try {
    for (const engine of engines) {
      columns.push({ name: engine.name, session: await engine.start(deployment), measurements: [] });
    }
    for (const query of queries) {
      const row = [query.number];
      for (const { name, session, measurements } of columns) {
        const measurement = await measure(session, query, options);
        if ('failure' in measurement) failures.push(`${name}, query ${query.number}: ${measurement.failure}`);
        measurements.push(measurement);
        row.push(...cells(measurement));
      }
      printRow(row);
    }
  } finally {
    await Promise.all(columns.map(({ session }) => session.close()));
  }

  printRow(['sum', ...columns.flatMap(({ measurements }) => cells(totals(measurements).sum))]);
  printRow(['geometric mean', ...columns.flatMap(({ measurements }) => cells(totals(measurements).mean))]);
  for (const failure of failures) console.error(`\n${failure}`);
  return failures.length === 0;
}
