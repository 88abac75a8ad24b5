import { connect } from '../../test/servers/client.ts';
import { deploy } from '../deployment.ts';
import { oraclePlacement } from '../workload.ts';
import type { Engine } from './engine.ts';

/** One PostgreSQL that holds every table, whatever the placement: what the queries cost without federation. */
export const postgresql: Engine = {
  name: 'postgresql',
  async start(deployment) {
    const { database } = await deploy(deployment.dataset, deployment, oraclePlacement);
    const client = await connect('postgresql', deployment.postgresql, database);
    return { run: async (sql) => ({ rows: await client.text(sql) }), close: client.close };
  },
};
