import { execFile, execFileSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { rm, writeFile } from 'node:fs/promises';
import { delimiter, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { cachePath, isRoot } from './cache.ts';
import type { Server, ServerKind } from './client.ts';

export type Settings = Readonly<Record<string, string>>;

export interface Account {
  readonly uid: number;
  readonly gid: number;
}

/** How one kind of server is found, initialized, started and stopped. */
export interface Program {
  /** The server's executable, if it is installed. */
  find(): string | undefined;
  /** The system account to run as, where it cannot be ours. */
  account(): Account | undefined;
  /** Fills `directory`/data, so that `server`'s user logs in with its password. */
  initialize(executable: string, directory: string, server: Server): Promise<void>;
  arguments(directory: string, server: Server, settings: Settings): string[];
  /** Settings that trade durability and memory for speed. */
  readonly settings: Settings;
  /** Shuts down cleanly without waiting for clients. */
  readonly stopSignal: NodeJS.Signals;
}

const run = promisify(execFile);

function locate(name: string, folders: readonly string[]): string | undefined {
  return [...folders, ...(process.env.PATH ?? '').split(delimiter)].map((each) => join(each, name)).find(existsSync);
}

function flags(settings: Settings): string[] {
  return Object.entries(settings).map(([name, value]) => `--${name}=${value}`);
}

function debianPostgresFolders(): string[] {
  const root = '/usr/lib/postgresql';
  const versions = existsSync(root) ? readdirSync(root) : [];
  return versions.sort((a, b) => Number(b) - Number(a)).map((version) => join(root, version, 'bin'));
}

const postgresql: Program = {
  find: () => locate('postgres', debianPostgresFolders()),
  account() {
    // PostgreSQL refuses to run as root.
    if (!isRoot) return undefined;
    const id = (flag: string): number => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }));
    return { uid: id('-u'), gid: id('-g') };
  },
  async initialize(executable, directory, { user, password }) {
    const pwfile = join(directory, 'initial-password');
    await writeFile(pwfile, password, { mode: 0o644 });
    const options = { pgdata: 'data', username: user, pwfile, auth: 'scram-sha-256', encoding: 'UTF8' };
    await run(join(dirname(executable), 'initdb'), [...flags(options), '--locale=C.UTF-8', '--no-sync'], {
      cwd: directory,
      ...this.account(),
    });
    await rm(pwfile);
  },
  arguments: (directory, { host, port }, settings) => [
    '-D',
    join(directory, 'data'),
    ...flags({ listen_addresses: host, port: `${port}`, unix_socket_directories: '', ...settings }),
  ],
  settings: { timezone: 'UTC', fsync: 'off', full_page_writes: 'off', max_connections: '300', jit: 'off' },
  stopSignal: 'SIGINT',
};

function mysqlBasics(directory: string): string[] {
  return ['--no-defaults', `--datadir=${join(directory, 'data')}`, ...(isRoot ? ['--user=root'] : [])];
}

/** Run at every start. It leaves no account that logs in over TCP without a password. */
function writeAccounts(directory: string, { user, password }: Server): Promise<void> {
  const statements = [
    `CREATE USER IF NOT EXISTS '${user}'@'%' IDENTIFIED BY '${password}';`,
    `GRANT ALL ON *.* TO '${user}'@'%' WITH GRANT OPTION;`,
    "DROP USER IF EXISTS 'root'@'localhost';",
  ];
  return writeFile(join(directory, 'accounts.sql'), statements.join('\n'));
}

function mysqlArguments(directory: string, { host, port }: Server, settings: Settings): string[] {
  return [
    ...mysqlBasics(directory),
    '--skip-name-resolve',
    '--skip-log-bin',
    ...flags({
      'bind-address': host,
      port: `${port}`,
      // Relative to the data folder, because a socket's path may hold only about 100 bytes.
      socket: 'server.sock',
      'init-file': join(directory, 'accounts.sql'),
      ...settings,
    }),
  ];
}

const mysqlSettings: Settings = {
  'character-set-server': 'utf8mb4',
  'innodb-flush-log-at-trx-commit': '0',
  'innodb-doublewrite': 'OFF',
  'max-connections': '300',
};

const mariadb: Program = {
  find: () => locate('mariadbd', ['/usr/sbin']),
  account: () => undefined,
  async initialize(_executable, directory, server) {
    await run('mariadb-install-db', [...mysqlBasics(directory), '--skip-test-db', '--skip-name-resolve']);
    await writeAccounts(directory, server);
  },
  arguments: mysqlArguments,
  settings: mysqlSettings,
  stopSignal: 'SIGTERM',
};

const mysql: Program = {
  // Not from the PATH, where `mysqld` is usually MariaDB.
  find: () => [process.env.FARVIEW_MYSQLD ?? cachePath('mysql', 'bin', 'mysqld')].find(existsSync),
  account: () => undefined,
  async initialize(executable, directory, server) {
    await run(executable, [...mysqlBasics(directory), '--initialize-insecure']);
    await writeAccounts(directory, server);
  },
  arguments: mysqlArguments,
  settings: { ...mysqlSettings, mysqlx: 'OFF' },
  stopSignal: 'SIGTERM',
};

export const programs: Readonly<Record<ServerKind, Program>> = { postgresql, mariadb, mysql };
