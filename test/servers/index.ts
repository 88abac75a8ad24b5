import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { type Client, connect, databaseUrl, type Server, type ServerKind } from './client.ts';

export { type Client, connect, SERVER_KINDS, type Server, type ServerKind, type TextRow } from './client.ts';
export { freePort, isInstalled, type LaunchOptions, type RunningServer, startServer } from './launch.ts';

/** A database of a test's own. `query` and `text` share one connection. */
export interface TestDatabase extends Server, Omit<Client, 'close'> {
  readonly name: string;
  /** Without credentials, as CREATE CONNECTION takes it. */
  readonly url: string;
  drop(): Promise<void>;
}

/** The shared server of a kind, or undefined if it is not installed. */
export function server(kind: ServerKind): Server | undefined {
  const file = process.env.FARVIEW_TEST_SERVERS;
  if (!file) return undefined;
  const listed: Server | undefined = JSON.parse(readFileSync(file, 'utf8'))[kind];
  return listed && { host: listed.host, port: listed.port, user: listed.user, password: listed.password };
}

/** Makes an empty database, by default on the shared server. */
export async function createDatabase(kind: ServerKind, on: Server | undefined = server(kind)): Promise<TestDatabase> {
  if (on === undefined) throw new Error(`${kind} is not installed; skip the test when server('${kind}') is undefined`);
  const administer = async (sql: string): Promise<void> => {
    const admin = await connect(kind, on);
    await admin.query(sql).finally(admin.close);
  };

  const name = `test_${randomBytes(6).toString('hex')}`;
  await administer(`CREATE DATABASE ${name}`);
  const { query, text, close } = await connect(kind, on, name);
  const { host, port, user, password } = on;
  return {
    name,
    url: databaseUrl(kind, on, name),
    host,
    port,
    user,
    password,
    query,
    text,
    async drop() {
      await close();
      await administer(`DROP DATABASE ${name}${kind === 'postgresql' ? ' WITH (FORCE)' : ''}`);
    },
  };
}
