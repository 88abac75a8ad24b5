import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import Sqlite from 'libsql';
import type { Fixture, KitColumn, KitTable, KitView } from '../../src/adapter/conformance/index.ts';
import { quoteIdentifier, quoteString } from '../../src/sqlgen/spelling.ts';
import { INT8, INTERVAL, type SqlType, typeName } from '../../src/types/sql-type.ts';
import { parseValue } from '../../src/types/text-form.ts';
import { createDatabase, type ServerKind } from '../servers/index.ts';

interface Spelling {
  name(name: string): string;
  type(column: KitColumn): string;
  value(text: string, type: SqlType): string;
  /** Statements that follow the table's creation. */
  after?(table: KitTable): string[];
  readonly keys: boolean;
}

function script(tables: readonly KitTable[], views: readonly KitView[], spelling: Spelling) {
  const { name, keys } = spelling;
  const statements = tables.flatMap((table) => {
    const parts = table.columns.map((c) => `${name(c.name)} ${spelling.type(c)}${c.nullable ? '' : ' NOT NULL'}`);
    if (keys && table.primaryKey) parts.push(`PRIMARY KEY (${table.primaryKey})`);
    if (keys && table.uniqueKey) parts.push(`UNIQUE (${table.uniqueKey})`);
    const rows = table.rows.map(
      (row) => `(${table.columns.map(({ type }, i) => (row[i] == null ? 'NULL' : spelling.value(row[i], type)))})`,
    );
    const indexed = table.columns.filter(({ awkward }) => keys && awkward);
    return [
      `CREATE TABLE ${name(table.name)} (${parts})`,
      ...indexed.map((column) => `CREATE INDEX ${table.name}_${column.name} ON ${table.name} (${column.name})`),
      ...(rows.length > 0 ? [`INSERT INTO ${name(table.name)} VALUES ${rows}`] : []),
      ...(spelling.after?.(table) ?? []),
    ];
  });
  return [...statements, ...views.map((view) => `CREATE VIEW ${view.name} AS SELECT * FROM ${view.table}`)].join(';\n');
}

const SELECT_KEYS = 'SELECT id, label FROM kit_keys ORDER BY id';
const WRITES = [
  'DELETE FROM kit_keys',
  "UPDATE kit_keys SET label = 'x'",
  'DROP TABLE kit_empty',
  'CREATE TABLE made (x int)',
];
const slowQuery = (table: string) => `SELECT count(*) FROM ${table} a, ${table} b, ${table} c WHERE a.id + b.id > c.id`;
const isEndless = (value: string) => /^-?infinity$|^NaN$| BC$/i.test(value);
const hexLiteral = (text: string) => `x'${text.slice(2)}'`;

async function onServer(kind: ServerKind, statements: string, writes: readonly string[]) {
  const database = await createDatabase(kind);
  await database.query(statements);
  const { url, user, password, name, drop } = database;
  const connection = { name: 'kit', address: `${url}?max_connections=1`, user, secret: password };
  return {
    connection,
    properties: kind === 'postgresql' ? { SCHEMA_NAME: 'public' } : ({ CATALOG_NAME: name } as Record<string, string>),
    brokenConnection: { ...connection, secret: 'not-the-password' },
    selectKeys: SELECT_KEYS,
    writes: [...WRITES, ...writes],
    slowQuery: slowQuery('kit_large'),
    drop,
  };
}

export const postgresql: Fixture = {
  features: ['keys', 'comments', 'views', 'notNull'],
  holds: () => true,
  create: (tables, views) =>
    onServer(
      'postgresql',
      script(tables, views, {
        keys: true,
        name: quoteIdentifier,
        type: ({ type, awkward }) => typeName(type) + (awkward && type.kind === 'text' ? ' COLLATE "en-US-x-icu"' : ''),
        value: quoteString,
        after: ({ name, comment, columns }) => [
          ...(comment ? [`COMMENT ON TABLE ${name} IS ${quoteString(comment)}`] : []),
          ...columns.flatMap((c) =>
            c.comment ? `COMMENT ON COLUMN ${name}.${c.name} IS ${quoteString(c.comment)}` : [],
          ),
        ],
      }),
      ['WITH gone AS (DELETE FROM kit_keys RETURNING id) SELECT id FROM gone', 'SELECT 1 AS x INTO made'],
    ),
};

const MYSQL_TYPES: Record<string, string> = {
  float4: 'float',
  bytea: 'blob',
  time: 'time(6)',
  timestamp: 'datetime(6)',
  timestamptz: 'timestamp(6) NULL',
};

export const mysql = (kind: 'mariadb' | 'mysql'): Fixture => ({
  features: ['keys', 'comments', 'views', 'notNull'],
  holds(type, value) {
    if (type.kind === 'timestamptz') return value.startsWith('2024');
    if (type.kind === 'numeric' && type.precision === undefined) return false;
    return (
      !['interval', 'uuid', 'jsonb', 'array'].includes(type.kind) && !isEndless(value) && value !== '3.4028235e+38'
    );
  },
  // A TIME may be negative, or longer than a day.
  describedAs: (type) => (type.kind === 'time' ? INTERVAL : type),
  create: (tables, views) =>
    onServer(
      kind,
      `SET sql_mode = 'STRICT_ALL_TABLES,NO_BACKSLASH_ESCAPES', time_zone = '+00:00';${script(tables, views, {
        keys: true,
        name: (name) => `\`${name.replaceAll('`', '``')}\``,
        type: ({ type, comment, awkward }) =>
          (MYSQL_TYPES[type.kind] ?? typeName(type)) +
          (type.kind === 'text' ? ` COLLATE utf8mb4_${awkward ? 'general_ci' : 'bin'}` : '') +
          (comment ? ` COMMENT ${quoteString(comment)}` : ''),
        value(text, { kind }) {
          if (kind === 'bool') return text === 't' ? '1' : '0';
          return kind === 'bytea' ? hexLiteral(text) : quoteString(text.replace(/(:\d\d[.\d]*)\+00$/, '$1'));
        },
        after: ({ name, comment }) => (comment ? [`ALTER TABLE ${name} COMMENT ${quoteString(comment)}`] : []),
      })}`,
      ['TRUNCATE kit_keys'],
    ),
});

function inFolder(scheme: string, file: string) {
  const folder = mkdtempSync(join(tmpdir(), 'farview-kit-'));
  const connection = { name: 'kit', address: `${scheme}://${join(folder, file)}`, user: undefined, secret: undefined };
  return {
    folder,
    connection,
    properties: {},
    brokenConnection: { ...connection, address: `${scheme}://${join(folder, 'missing')}` },
    drop: async () => rmSync(folder, { recursive: true }),
  };
}

export const sqlite: Fixture = {
  features: ['keys', 'views', 'notNull'],
  holds({ kind }, value) {
    // Decimals are stored as floats.
    if (kind === 'numeric') return value.length < 20 && value !== 'NaN';
    if (kind === 'float8') return true;
    return !['float4', 'char', 'interval', 'jsonb', 'array'].includes(kind) && !isEndless(value);
  },
  describedAs: (type) => (type.kind === 'int2' || type.kind === 'int4' ? INT8 : type),
  async create(tables, views) {
    const { folder, ...place } = inFolder('sqlite', 'kit.db');
    const database = new Sqlite(join(folder, 'kit.db'));
    const statements = script(tables, views, {
      keys: true,
      name: quoteIdentifier,
      type: ({ type, awkward }) =>
        typeName(type).replace(/ without.*/, '') + (awkward && type.kind === 'text' ? ' COLLATE NOCASE' : ''),
      value(text, { kind }) {
        if (kind === 'bool') return text === 't' ? '1' : '0';
        if (kind === 'timestamptz') return quoteString(`${text}:00`);
        return kind === 'bytea' ? hexLiteral(text) : quoteString(text.replace('Infinity', '9e999'));
      },
    });
    database.exec(`BEGIN; ${statements}; COMMIT`);
    database.close();
    return {
      ...place,
      connection: { ...place.connection, address: `${place.connection.address}?max_connections=1` },
      selectKeys: SELECT_KEYS,
      writes: [
        ...WRITES,
        'WITH w AS (SELECT 1) DELETE FROM kit_keys RETURNING id',
        `VACUUM INTO '${folder}/copy.db'`,
        `ATTACH '${folder}/other.db' AS other`,
        'PRAGMA query_only = off',
      ],
      slowQuery: slowQuery('kit_large'),
    };
  },
};

export const files: Fixture = {
  features: [],
  holds: (type) =>
    !['char', 'interval', 'jsonb'].includes(type.kind) && !(type.kind === 'numeric' && type.precision === undefined),
  async create(tables) {
    const { folder, ...place } = inFolder('file', '');
    const path = (table: string) => quoteString(join(folder, `${table}.parquet`));
    const instance = await DuckDBInstance.create();
    const connection = await instance.connect();
    const item = (value: unknown) => (value === null ? 'NULL' : quoteString(`${value}`));
    await connection.run(
      script(tables, [], {
        keys: false,
        name: quoteIdentifier,
        type: ({ type }) => typeName(type),
        value(text, type) {
          if (type.kind === 'array') return `[${(parseValue(text, type) as unknown[]).map(item)}]`;
          return type.kind === 'bytea' ? `unhex('${text.slice(2)}')` : quoteString(text.replace(/ BC$/, ' (BC)'));
        },
        after: ({ name }) => [`COPY ${quoteIdentifier(name)} TO ${path(name)}`],
      }),
    );
    connection.closeSync();
    instance.closeSync();
    return {
      ...place,
      selectKeys: SELECT_KEYS.replace('kit_keys', `read_parquet(${path('kit_keys')})`),
      writes: [...WRITES, `COPY (SELECT 1 AS id) TO ${path('kit_keys')}`],
      slowQuery: slowQuery(`read_parquet(${path('kit_large')})`),
    };
  },
};
