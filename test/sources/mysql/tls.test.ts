import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { INT4, TEXT } from '../../../src/types/sql-type.ts';
import { type RunningServer, server, startServer } from '../../servers/index.ts';
import { openSource, passThrough, request, run, useDatabase } from './fixture.ts';

const CIPHER = passThrough("SHOW SESSION STATUS LIKE 'Ssl_cipher'", TEXT, TEXT);

function attempt(address: string, user: string, secret: string, asked = CIPHER) {
  const source = openSource(address, user, secret);
  return run(source, asked).finally(() => source.close());
}

const advising = (hint: string) => ({ code: '08001', source: 'crm', hint: expect.stringContaining(hint) });

describe.skipIf(!server('mariadb'))('a server with a certificate for localhost', () => {
  let folder: string;
  let own: RunningServer;
  const certificate = () => join(folder, 'server.crt');
  const cipher = async (host: string, options: string) =>
    (await attempt(`mysql://${host}:${own.port}?${options}`, own.user, own.password))[0]?.[1];

  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), 'farview-tls-'));
    const subject = '-subj /CN=localhost -addext subjectAltName=DNS:localhost';
    const command = `req -x509 -newkey rsa:2048 -nodes -keyout server.key -out server.crt ${subject}`;
    execFileSync('openssl', command.split(' '), { cwd: folder, stdio: 'pipe' });
    own = await startServer('mariadb', {
      settings: {
        'ssl-cert': certificate(),
        'ssl-key': join(folder, 'server.key'),
        // None of these may reach a session.
        'default-time-zone': '+02:00',
        'sql-mode': 'ANSI,NO_BACKSLASH_ESCAPES,EMPTY_STRING_IS_NULL',
        'character-set-server': 'latin1',
        'skip-character-set-client-handshake': '1',
      },
    });
  });
  afterAll(async () => {
    await own?.stop();
    rmSync(folder, { recursive: true });
  });

  test('is trusted only through its authority', async () => {
    expect(await cipher('localhost', `sslrootcert=${certificate()}`)).toMatch(/\w/);
    await expect(cipher('localhost', 'sslmode=require')).rejects.toMatchObject(advising('sslrootcert'));
    expect(await cipher('localhost', 'sslmode=no-verify')).toMatch(/\w/);
    expect(await cipher('localhost', '')).toBe('');
  });

  test('is not trusted under another name', async () => {
    await expect(cipher('127.0.0.1', `sslrootcert=${certificate()}`)).rejects.toMatchObject(advising('verify-ca'));
    expect(await cipher('127.0.0.1', `sslmode=verify-ca&sslrootcert=${certificate()}`)).toMatch(/\w/);
  });

  test('is reached through its socket, and its own zone, mode and character set change nothing', async () => {
    const socket = encodeURIComponent(join(own.directory, 'data', 'server.sock'));
    const probe = request(
      "SELECT CAST(FROM_UNIXTIME(0) AS CHAR), '\\\\😀', '', CHAR_LENGTH('😀')",
      TEXT,
      TEXT,
      TEXT,
      INT4,
    );
    expect(await attempt(`mysql://${socket}`, own.user, own.password, probe)).toEqual([
      ['1970-01-01 00:00:00', '\\😀', '', '1'],
    ]);
  });
});

describe.skipIf(!server('mysql'))("MySQL's default login method", () => {
  const fixture = useDatabase('mysql');

  test("needs TLS or leave to fetch the server's key", async () => {
    const { name, url, query } = fixture.db;
    await query(`CREATE USER ${name} IDENTIFIED BY 'pw'; GRANT SELECT ON ${name}.* TO ${name}`);
    try {
      await expect(attempt(`${url}?allow_public_key_retrieval=false`, name, 'pw')).rejects.toMatchObject(
        advising('sslmode'),
      );
      expect(await attempt(url, name, 'pw')).toEqual([['Ssl_cipher', '']]);
    } finally {
      await query(`DROP USER ${name}`);
    }
  });
});
