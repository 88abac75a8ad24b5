import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { chown, mkdir, mkdtemp, open, readFile, rm, writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, type Server, type ServerKind } from './client.ts';
import { programs, type Settings } from './programs.ts';

export interface LaunchOptions {
  /** Keeps the data here, to be started again later. By default it is in a temporary folder that `stop` removes. */
  readonly directory?: string;
  readonly port?: number;
  /** The server's own settings, each passed as `--name=value`. */
  readonly settings?: Settings;
  /** Contents by name, such as TLS keys. They go into the data folder, so a setting can give the bare name. */
  readonly files?: Readonly<Record<string, string>>;
}

export interface RunningServer extends Server {
  readonly pid: number;
  /** Holds `data` and `server.log`. */
  readonly directory: string;
  stop(): Promise<void>;
}

const HOST = '127.0.0.1';
const START_LIMIT_MS = 180_000;

export function isInstalled(kind: ServerKind): boolean {
  return programs[kind].find() !== undefined;
}

export async function freePort(): Promise<number> {
  const listener = createServer().listen(0, HOST);
  await once(listener, 'listening');
  const { port } = listener.address() as AddressInfo;
  await once(listener.close(), 'close');
  return port;
}

/** Starts a private server on loopback, and resolves once it accepts a login. */
export async function startServer(kind: ServerKind, options: LaunchOptions = {}): Promise<RunningServer> {
  const program = programs[kind];
  const executable = program.find();
  if (executable === undefined) throw new Error(`${kind} is not installed`);

  const directory = options.directory ?? (await mkdtemp(join(tmpdir(), `farview-${kind}-`)));
  const account = program.account();
  const handOver = async (path: string): Promise<void> => account && chown(path, account.uid, account.gid);
  await mkdir(join(directory, '..'), { recursive: true });
  await mkdir(directory, { recursive: true, mode: 0o700 });
  await handOver(directory);

  // The password file is written last, so it also marks a complete data folder.
  const passwordFile = join(directory, 'password');
  const isNew = !existsSync(passwordFile);
  const password = isNew ? randomBytes(12).toString('hex') : await readFile(passwordFile, 'utf8');
  const server: Server = { host: HOST, port: options.port ?? (await freePort()), user: 'tester', password };
  if (isNew) {
    await rm(join(directory, 'data'), { recursive: true, force: true });
    await program.initialize(executable, directory, server);
    await writeFile(passwordFile, password, { mode: 0o600 });
  }
  for (const [name, content] of Object.entries(options.files ?? {})) {
    await writeFile(join(directory, 'data', name), content, { mode: 0o600 });
    await handOver(join(directory, 'data', name));
  }

  const logFile = join(directory, 'server.log');
  const log = await open(logFile, 'w');
  const child = spawn(executable, program.arguments(directory, server, { ...program.settings, ...options.settings }), {
    cwd: directory,
    stdio: ['ignore', log.fd, log.fd],
    ...account,
  });
  const exited = once(child, 'exit');
  await log.close();

  const signal = (): boolean => child.kill(program.stopSignal);
  process.once('exit', signal);
  const stop = async (): Promise<void> => {
    process.off('exit', signal);
    signal();
    await exited;
    if (options.directory === undefined) await rm(directory, { recursive: true, force: true });
  };

  try {
    await awaitLogin(kind, server, () => child.exitCode === null && child.signalCode === null);
  } catch (cause) {
    const output = await readFile(logFile, 'utf8');
    await stop();
    throw new Error(`${kind} did not start:\n${output.slice(-2000)}`, { cause });
  }
  return { ...server, pid: Number(child.pid), directory, stop };
}

async function awaitLogin(kind: ServerKind, server: Server, isAlive: () => boolean): Promise<void> {
  const deadline = Date.now() + START_LIMIT_MS;
  for (;;) {
    try {
      return await (await connect(kind, server)).close();
    } catch (error) {
      if (!isAlive() || Date.now() > deadline) throw error;
      await sleep(100);
    }
  }
}
