import { join } from 'node:path';
import type { Server } from '../../test/servers/client.ts';
import { type Deployment, viewsOf } from '../deployment.ts';
import { quote } from '../load.ts';
import { pythonEngine } from './bridge.ts';
import type { Engine } from './engine.ts';

const PACKAGES = ['duckdb', 'duckdb-extension-postgres-scanner', 'duckdb-extension-mysql-scanner'];
const VERSION = '1.5.5';

function setup(deployment: Deployment): string[] {
  const { postgresql, mariadb, database, parquetFolder } = deployment;
  const login = ({ host, port, user, password }: Server): string =>
    `host=${host} port=${port} user=${user} password=${password}`;
  const views = viewsOf(deployment, (store, table) =>
    store === 'parquet' ? `read_parquet(${quote(join(parquetFolder, `${table}.parquet`))})` : `${store}.${table}`,
  );
  return [
    'SET GLOBAL pg_experimental_filter_pushdown = true',
    'SET GLOBAL mysql_experimental_filter_pushdown = true',
    'SET GLOBAL parquet_metadata_cache = true',
    `ATTACH '${login(postgresql)} dbname=${database}' AS postgresql (TYPE postgres, READ_ONLY)`,
    `ATTACH '${login(mariadb)} database=${database}' AS mariadb (TYPE mysql, READ_ONLY)`,
    ...views.map(({ table, query }) => `CREATE VIEW ${table} AS ${query}`),
  ];
}

/** DuckDB with its PostgreSQL and MySQL scanners. */
export const duckdb: Engine = pythonEngine(
  'duckdb',
  PACKAGES.map((name) => `${name}==${VERSION}`),
  setup,
);
