import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { type Answer, askOracle } from '../test/differential/answer.ts';
import { postgresClient } from '../test/servers/client.ts';
import type { Dataset } from './dataset.ts';
import { deploy, type Servers } from './deployment.ts';
import { oraclePlacement } from './workload.ts';

export interface CheckedQuery {
  readonly number: string;
  readonly sql: string;
  readonly answer: Answer;
}

const ORACLE_TIMEOUT = '10min';

/** A query with the answer of a PostgreSQL that holds every table. The answer is kept for later runs. */
export async function checkedQuery(dataset: Dataset, servers: Servers, number: string): Promise<CheckedQuery> {
  const sql = dataset.queries[number];
  if (sql === undefined) throw new Error(`${dataset.workload.name} has no query "${number}"`);

  const file = join(dataset.folder, 'answers', `${number}.json`);
  if (!existsSync(file)) {
    const { postgresql, database } = await deploy(dataset, servers, oraclePlacement);
    console.error(`Asking the oracle for the answer to query ${number}`);
    const oracle = await postgresClient(postgresql, database);
    await oracle.query(`SET statement_timeout = '${ORACLE_TIMEOUT}'`);
    const answer = await askOracle(oracle, sql).finally(() => oracle.end());
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, JSON.stringify(answer));
  }
  return { number, sql, answer: JSON.parse(await readFile(file, 'utf8')) };
}
