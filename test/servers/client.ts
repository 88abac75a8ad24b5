import mysql from 'mysql2/promise';
import pg from 'pg';

export const SERVER_KINDS = ['postgresql', 'mariadb', 'mysql'] as const;
export type ServerKind = (typeof SERVER_KINDS)[number];

/** Where a server listens, and an account that may do anything there. */
export interface Server {
  readonly host: string;
  readonly port: number;
  readonly user: string;
  readonly password: string;
}

export type TextRow = (string | null)[];

/** A direct connection that involves no code of Farview's. */
export interface Client {
  /** Runs one or more statements and gives the last one's rows, as the driver decodes them. */
  query(sql: string): Promise<Record<string, unknown>[]>;
  /** Runs one statement and gives each value in the server's text form. */
  text(sql: string): Promise<TextRow[]>;
  close(): Promise<void>;
}

export function connect(kind: ServerKind, server: Server, database?: string): Promise<Client> {
  return kind === 'postgresql' ? connectPostgres(server, database) : connectMysql(kind, server, database);
}

/** The address of a database, as CREATE CONNECTION takes it. */
export function databaseUrl(kind: ServerKind, { host, port }: Server, database: string): string {
  return `${kind === 'postgresql' ? 'postgresql' : 'mysql'}://${host}:${port}/${database}`;
}

/** The driver's own client, for COPY and for the types of a result's columns. */
export async function postgresClient(
  { host, port, user, password }: Server,
  database = 'postgres',
): Promise<pg.Client> {
  const client = new pg.Client({ host, port, user, password, database });
  // A lost connection fails the next query; without a listener it would end the process.
  client.on('error', () => {});
  await client.connect();
  return client;
}

/** Makes the PostgreSQL driver leave every value as the server wrote it. */
export const AS_TEXT = { rowMode: 'array', types: { getTypeParser: () => String } } as const;

async function connectPostgres(server: Server, database: string | undefined): Promise<Client> {
  const client = await postgresClient(server, database);
  return {
    query: async (sql) => [await client.query(sql)].flat().at(-1)?.rows ?? [],
    text: async (sql) => (await client.query<TextRow>({ text: sql, ...AS_TEXT })).rows,
    close: () => client.end(),
  };
}

async function connectMysql(kind: ServerKind, server: Server, database: string | undefined): Promise<Client> {
  const { host, port, user, password } = server;
  const connection = await mysql.createConnection({
    host,
    port,
    user,
    password,
    database,
    charset: 'utf8mb4',
    multipleStatements: true,
    dateStrings: true,
    supportBigNumbers: true,
    // MySQL takes an account's first login only over TLS, and its certificate is self-made.
    ssl: kind === 'mysql' ? { rejectUnauthorized: false } : undefined,
  });
  connection.on('error', () => {});
  return {
    async query(sql) {
      const [result, fields] = await connection.query(sql);
      // Several statements give one entry each, in both lists.
      const several = fields?.some((entry) => entry === undefined || Array.isArray(entry));
      const last: unknown = several && Array.isArray(result) ? result.at(-1) : result;
      return Array.isArray(last) ? last : [];
    },
    async text(sql) {
      const [rows] = await connection.query({ sql, rowsAsArray: true, typeCast: (field) => field.string('utf8') });
      return Array.isArray(rows) ? (rows as unknown as TextRow[]) : [];
    },
    close: () => connection.end(),
  };
}
