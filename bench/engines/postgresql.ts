import { AS_TEXT, postgresClient, type TextRow } from '../../test/servers/client.ts';
import { deploy } from '../deployment.ts';
import { oraclePlacement } from '../workload.ts';
import type { Engine } from './engine.ts';

/** One PostgreSQL that holds every table, whatever the placement: what the queries cost without federation. */
export const postgresql: Engine = {
  name: 'postgresql',
  async start(deployment, timeoutSeconds) {
    const { database } = await deploy(deployment.dataset, deployment, oraclePlacement);
    const client = await postgresClient(deployment.postgresql, database);
    const text = async (sql: string): Promise<TextRow[]> =>
      (await client.query<TextRow>({ text: sql, ...AS_TEXT })).rows;
    await text(`SET statement_timeout = ${Math.ceil(timeoutSeconds * 1000)}`);
    return {
      version: `${(await text('SHOW server_version'))[0]?.[0]?.split(' ')[0]}`,
      run: async (sql) => ({ rows: await text(sql) }),
      close: () => client.end(),
    };
  },
};
