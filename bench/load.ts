import { createReadStream } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { DuckDBInstance } from '@duckdb/node-api';
import { from as copyFrom } from 'pg-copy-streams';
import { connect, postgresClient, type Server } from '../test/servers/client.ts';
import type { Dataset } from './dataset.ts';

/** One shard, to be loaded. */
export interface Load {
  readonly dataset: Dataset;
  readonly table: string;
  readonly where: string | undefined;
  readonly secondaryIndexes: boolean;
}

export const quote = (text: string): string => `'${text.replaceAll("'", "''")}'`;

function createTable({ dataset, table }: Load): string {
  const columns = (dataset.tables[table] ?? []).map((c) => `${c.name} ${c.type}${c.nullable ? '' : ' NOT NULL'}`);
  return `CREATE TABLE ${table} (${columns.join(', ')})`;
}

function addPrimaryKey({ dataset, table }: Load): string[] {
  const key = dataset.workload.primaryKeys[table];
  return key === undefined ? [] : [`ALTER TABLE ${table} ADD PRIMARY KEY (${key})`];
}

function createIndexes({ dataset, table, secondaryIndexes }: Load): string[] {
  const indexes = secondaryIndexes ? (dataset.workload.indexes[table] ?? []) : [];
  return indexes.map((columns, i) => `CREATE INDEX ${table}_${i + 1} ON ${table} (${columns})`);
}

export async function loadPostgres(server: Server, database: string, load: Load): Promise<void> {
  const { dataset, table, where = 'true' } = load;
  const client = await postgresClient(server, database);
  try {
    // FREEZE spares the first queries from rewriting every page; it needs the table to be new in the transaction.
    await client.query(`SET maintenance_work_mem = '512MB'; BEGIN; ${createTable(load)}`);
    const copy = copyFrom(`COPY ${table} FROM STDIN (FORMAT csv, NULL 'NULL', FREEZE) WHERE ${where}`);
    await pipeline(createReadStream(dataset.file(table, 'csv')), client.query(copy));
    const finish = [...addPrimaryKey(load), ...createIndexes(load), 'COMMIT', `VACUUM ANALYZE ${table}`, 'CHECKPOINT'];
    for (const statement of finish) await client.query(statement);
  } finally {
    await client.end();
  }
}

export async function loadMariadb(server: Server, database: string, load: Load): Promise<void> {
  const { dataset, table, where } = load;
  const statements = [
    createTable(load),
    ...addPrimaryKey(load),
    `LOAD DATA INFILE ${quote(dataset.file(table, 'csv'))} INTO TABLE ${table}
       FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"' ESCAPED BY ''`,
    ...(where === undefined ? [] : [`DELETE FROM ${table} WHERE (${where}) IS NOT TRUE`]),
    ...createIndexes(load),
    `ANALYZE TABLE ${table} PERSISTENT FOR ALL`,
  ];
  const client = await connect('mariadb', server, database);
  await client.query(statements.join(';\n')).finally(client.close);
}

export async function loadParquet(folder: string, { dataset, table, where = 'true' }: Load): Promise<void> {
  await mkdir(folder, { recursive: true });
  const instance = await DuckDBInstance.create();
  const connection = await instance.connect();
  const rows = `FROM read_parquet(${quote(dataset.file(table, 'parquet'))}) WHERE ${where}`;
  await connection.run(`COPY (${rows}) TO ${quote(join(folder, `${table}.parquet`))}`);
  connection.closeSync();
  instance.closeSync();
}
