import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { afterAll, afterEach, beforeAll, describe, expect, it, vi } from 'vitest';
import { BOOL, TEXT } from '../../../src/types/sql-type.ts';
import { connect, freePort, type RunningServer, startServer } from '../../servers/index.ts';
import { missing, never, openSource, request, run, useDatabase } from './fixture.ts';

const ENCRYPTED = request('SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()', BOOL);

async function attempt(address: string, user: string, secret?: string, signal = never, asked = ENCRYPTED) {
  const source = openSource(address, user, secret);
  return run(source, asked, signal).finally(() => source.close());
}

const failure = (message: string, hint: string) => ({
  source: 'shop',
  message: expect.stringContaining(message),
  hint: expect.stringContaining(hint),
});

describe.skipIf(missing)('connecting to PostgreSQL', () => {
  const pg = useDatabase();
  afterEach(() => vi.unstubAllEnvs());

  it('names the remedy for a wrong password, and never the password', async () => {
    const error = await attempt(pg.db.url, pg.db.user, 'open-sesame').catch((thrown) => thrown);
    expect(error).toMatchObject({ code: '28P01', ...failure('refused the login', 'ALTER CONNECTION shop') });
    expect(inspect(error, { depth: null, showHidden: true })).not.toContain('open-sesame');
  });

  it("does not send the process's own password", async () => {
    vi.stubEnv('PGPASSWORD', pg.db.password);
    await expect(attempt(pg.db.url, pg.db.user)).rejects.toMatchObject({ code: '28P01' });
  });

  it('names the remedy for a wrong database, port or sslmode', async () => {
    const { url, user, password } = pg.db;
    await expect(attempt(`${url}x`, user, password)).rejects.toMatchObject(failure('does not exist', 'database'));
    await expect(attempt(`${url}?sslmode=require`, user, password)).rejects.toMatchObject(
      failure('SSL', 'Turn TLS on'),
    );
    const place = `127.0.0.1:${await freePort()}`;
    await expect(attempt(`postgresql://${place}/x`, user)).rejects.toMatchObject(failure(`reach ${place}`, 'running'));
  });

  it('gives up on a silent server, when aborted or after the timeout', async () => {
    const abort = new AbortController();
    const silent = createServer((socket) => {
      socket.resume();
      abort.abort(new Error('stop'));
    }).listen(0, '127.0.0.1');
    await once(silent, 'listening');
    const address = `postgresql://127.0.0.1:${(silent.address() as AddressInfo).port}/x`;
    await expect(attempt(address, 'u', 'p', abort.signal)).rejects.toThrow('stop');
    await expect(attempt(`${address}?connect_timeout=1`, 'u', 'p')).rejects.toThrow('timeout');
    silent.close();
  });
});

describe.skipIf(missing)('connecting to PostgreSQL over TLS', () => {
  let folder: string;
  let server: RunningServer;
  const file = (name: string) => join(folder, name);
  const address = (host: string, options: string) => `postgresql://${host}:${server.port}/postgres?${options}`;
  const secure = (host: string, options: string) => attempt(address(host, options), server.user, server.password);

  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), 'farview-tls-'));
    const issue = (name: string, subject: string, rest = '') => {
      const command = `req -x509 -newkey rsa:2048 -nodes -days 2 -keyout ${name}.key -out ${name}.crt -subj /CN=${subject} ${rest}`;
      execFileSync('openssl', command.trim().split(' '), { cwd: folder, stdio: 'pipe' });
    };
    issue('ca', 'authority');
    issue('other', 'stranger');
    issue('server', 'localhost', '-CA ca.crt -CAkey ca.key -addext subjectAltName=DNS:localhost');
    issue('client', 'holder', '-CA ca.crt -CAkey ca.key');
    const files = Object.fromEntries(
      ['ca.crt', 'server.crt', 'server.key'].map((name) => [name, readFileSync(file(name), 'utf8')]),
    );
    const rules = 'hostssl all holder all cert\nhostnossl all strict all reject\nhost all all all scram-sha-256\n';
    server = await startServer('postgresql', {
      settings: { ssl: 'on', ssl_ca_file: 'ca.crt' },
      files: { ...files, 'pg_hba.conf': rules },
    });
    const admin = await connect('postgresql', server);
    await admin.query('CREATE ROLE holder LOGIN').finally(admin.close);
  }, 120_000);
  afterAll(async () => {
    await server?.stop();
    rmSync(folder, { recursive: true });
  });

  it('verifies the certificate, also under require', async () => {
    expect(await secure('localhost', `sslmode=require&sslrootcert=${file('ca.crt')}`)).toEqual([['t']]);
    for (const options of ['sslmode=require', `sslmode=verify-ca&sslrootcert=${file('other.crt')}`]) {
      await expect(secure('localhost', options)).rejects.toMatchObject(failure('certificate', 'Set sslrootcert'));
    }
    expect(await secure('localhost', 'sslmode=no-verify')).toEqual([['t']]);
  });

  it('verifies the name of the host', async () => {
    const root = `sslrootcert=${file('ca.crt')}`;
    await expect(secure('127.0.0.1', root)).rejects.toMatchObject(failure('does not match', 'verify-ca'));
    expect(await secure('127.0.0.1', `sslmode=verify-ca&${root}`)).toEqual([['t']]);
  });

  it('logs in with a client certificate', async () => {
    const root = address('localhost', `sslrootcert=${file('ca.crt')}`);
    const holding = (key: string) => attempt(`${root}&sslcert=${file('client.crt')}&sslkey=${file(key)}`, 'holder');
    expect(await holding('client.key')).toEqual([['t']]);
    await expect(holding('other.key')).rejects.toMatchObject(failure('cannot secure', 'sslkey'));
    await expect(holding('absent.key')).rejects.toMatchObject(failure('ENOENT', 'sslkey'));
    await expect(attempt(root, 'holder')).rejects.toMatchObject(failure('certificate', 'sslcert'));
  });

  it('says so when the server wants TLS', async () => {
    await expect(attempt(address('localhost', ''), 'strict', 'p')).rejects.toMatchObject(
      failure('refused', 'sslmode=require'),
    );
  });

  it('cancels', async () => {
    const admin = await connect('postgresql', server);
    const sleepers = () => admin.text("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'");
    const abort = new AbortController();
    const sleep = request('SELECT pg_sleep(600)::text', TEXT);
    const running = attempt(
      address('localhost', 'sslmode=no-verify'),
      server.user,
      server.password,
      abort.signal,
      sleep,
    );
    await expect.poll(sleepers, { timeout: 20_000 }).toEqual([['1']]);
    abort.abort(new Error('stop'));
    await expect(running).rejects.toThrow('stop');
    expect(await sleepers().finally(admin.close)).toEqual([['0']]);
  });
});
