import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { connect, type Server } from '../test/servers/client.ts';
import { startServer } from '../test/servers/launch.ts';
import type { Dataset } from './dataset.ts';
import { type Load, loadMariadb, loadParquet, loadPostgres } from './load.ts';
import type { Placement, Store } from './workload.ts';

/** The servers that hold a data set. They keep one database for each placement. */
export interface Servers {
  readonly postgresql: Server;
  readonly mariadb: Server;
}

/** A data set as one placement lays it out: all that an engine needs to reach the tables. */
export interface Deployment extends Servers {
  readonly dataset: Dataset;
  readonly placement: Placement;
  /** Its name on both servers. */
  readonly database: string;
  /** Holds `<table>.parquet`. */
  readonly parquetFolder: string;
}

const POSTGRES_SETTINGS = { shared_buffers: '3GB', work_mem: '128MB', random_page_cost: '1.1', max_wal_size: '2GB' };
const MARIADB_SETTINGS = { 'innodb-buffer-pool-size': '1G' };

/** Runs `work` with the data set's servers up. */
export async function withServers<T>(dataset: Dataset, work: (servers: Servers) => Promise<T>): Promise<T> {
  const start = (kind: keyof Servers, settings: Record<string, string>): ReturnType<typeof startServer> =>
    startServer(kind, { directory: join(dataset.folder, kind), settings });

  // PostgreSQL goes first because it refuses at once a folder that another run is using.
  const postgresql = await start('postgresql', POSTGRES_SETTINGS);
  try {
    const mariadb = await start('mariadb', MARIADB_SETTINGS);
    return await work({ postgresql, mariadb }).finally(mariadb.stop);
  } finally {
    await postgresql.stop();
  }
}

/** Loads the placement unless an earlier run has. */
export async function deploy(dataset: Dataset, servers: Servers, placement: Placement): Promise<Deployment> {
  const { postgresql, mariadb } = servers;
  const database = placement.name;
  const parquetFolder = join(dataset.folder, 'parquet', placement.name);
  const loaded = join(dataset.folder, `${placement.name}.loaded`);

  if (!existsSync(loaded)) {
    for (const kind of ['postgresql', 'mariadb'] as const) {
      const admin = await connect(kind, servers[kind]);
      await admin.query(`DROP DATABASE IF EXISTS ${database}`);
      await admin.query(`CREATE DATABASE ${database}`);
      await admin.close();
    }
    const loaders: Record<Store, (load: Load) => Promise<void>> = {
      postgresql: (load) => loadPostgres(postgresql, database, load),
      mariadb: (load) => loadMariadb(mariadb, database, load),
      parquet: (load) => loadParquet(parquetFolder, load),
    };
    for (const table of Object.keys(dataset.tables)) {
      for (const { store, where } of placement.shards(table)) {
        console.error(`Loading ${table} into ${store} for the placement "${placement.name}"`);
        await loaders[store]({ dataset, table, where, secondaryIndexes: placement.secondaryIndexes });
      }
    }
    await writeFile(loaded, '');
  }
  return { dataset, placement, postgresql, mariadb, database, parquetFolder };
}

/** Every shard of every table. */
export function shardsOf({ dataset, placement }: Deployment): { table: string; store: Store }[] {
  return Object.keys(dataset.tables).flatMap((table) => placement.shards(table).map(({ store }) => ({ table, store })));
}

export function storesOf(deployment: Deployment): Store[] {
  return [...new Set(shardsOf(deployment).map(({ store }) => store))];
}

/** The query that gives each table. A shard's condition is repeated, so that an engine can skip the shard. */
export function viewsOf(
  { dataset, placement }: Deployment,
  nameOf: (store: Store, table: string) => string,
): { table: string; query: string }[] {
  return Object.keys(dataset.tables).map((table) => ({
    table,
    query: placement
      .shards(table)
      .map(({ store, where }) => `SELECT * FROM ${nameOf(store, table)}${where ? ` WHERE ${where}` : ''}`)
      .join(' UNION ALL '),
  }));
}
