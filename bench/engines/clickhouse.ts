import { join } from 'node:path';
import { type Deployment, shardsOf, viewsOf } from '../deployment.ts';
import { quote } from '../load.ts';
import type { Store } from '../workload.ts';
import { pythonEngine } from './bridge.ts';
import type { Engine } from './engine.ts';

/** These give standard SQL's answers where ClickHouse's defaults do not. */
const SETTINGS = [
  'join_use_nulls = 1',
  'group_by_use_nulls = 1',
  'cast_keep_nullable = 1',
  'aggregate_functions_null_for_empty = 1',
  "union_default_mode = 'DISTINCT'",
  "intersect_default_mode = 'DISTINCT'",
  "except_default_mode = 'DISTINCT'",
  'joined_subquery_requires_alias = 0',
];

function setup(deployment: Deployment): string[] {
  const { placement, database, parquetFolder } = deployment;
  const remote = (kind: 'postgresql' | 'mariadb', table: string): string => {
    const { host, port, user, password } = deployment[kind];
    return [`${host}:${port}`, database, table, user, password].map(quote).join(', ');
  };
  const tableEngines: Record<Store, (table: string) => string> = {
    postgresql: (table) => `PostgreSQL(${remote('postgresql', table)})`,
    mariadb: (table) => `MySQL(${remote('mariadb', table)})`,
    parquet: (table) => `File(Parquet, ${quote(join(parquetFolder, `${table}.parquet`))})`,
  };
  // A whole table gets no view, which could only hinder pushdown.
  const isWhole = (table: string): boolean => placement.shards(table).length === 1;
  const nameOf = (store: Store, table: string): string => (isWhole(table) ? table : `${table}_${store}`);
  return [
    `SET ${SETTINGS.join(', ')}`,
    ...shardsOf(deployment).map(
      ({ store, table }) => `CREATE TABLE ${nameOf(store, table)} ENGINE = ${tableEngines[store](table)}`,
    ),
    ...viewsOf(deployment, nameOf)
      .filter(({ table }) => !isWhole(table))
      .map(({ table, query }) => `CREATE VIEW ${table} AS ${query}`),
  ];
}

/** ClickHouse, embedded as chdb, with its PostgreSQL, MySQL and File table engines. */
export const clickhouse: Engine = pythonEngine('clickhouse', ['chdb==4.6.0'], setup);
