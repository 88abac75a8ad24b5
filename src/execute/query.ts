import { optimize } from '../optimize/optimize.ts';
import type { Planning } from '../optimize/planning.ts';
import type { Relation } from '../plan/plan.ts';
import type { Batch } from '../types/batch.ts';
import type { QueryContext } from './context.ts';
import { planningFor } from './planning.ts';
import { Run } from './run.ts';
import { Streamer } from './stream.ts';

/** Plans a query. No source is contacted until its rows are asked for. */
export async function prepareRun(
  query: Relation,
  context: QueryContext,
  rejected: Planning['rejected'] = () => {},
): Promise<Run> {
  const planning = await planningFor(query.plan, context, rejected);
  return new Run(optimize(query, planning), planning, context);
}

export async function* rowsOf(run: Run): AsyncGenerator<Batch> {
  try {
    await run.start();
    yield* new Streamer(run).rows(run.plan);
  } catch (error) {
    throw run.fail(error);
  } finally {
    await run.end();
  }
}

/** The query's rows, read from the sources no faster than they are taken. Stopping early stops the sources. */
export async function* runQuery(query: Relation, context: QueryContext): AsyncGenerator<Batch> {
  yield* rowsOf(await prepareRun(query, context));
}
