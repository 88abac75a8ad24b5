import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, renameSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { Source, SourceSession } from '../../../src/adapter/adapter.ts';
import { batchRows } from '../../../src/types/batch.ts';
import { INT8, type SqlType, TEXT } from '../../../src/types/sql-type.ts';
import { NEVER, openSource, scratchFolder, sqliteFile } from './workbench.ts';

const ENDLESS = 'WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT n FROM r';

const request = (statement: string, type: SqlType = INT8) => ({
  statement,
  columns: [{ name: 'c1', type }],
  passThrough: true,
});

async function valuesIn(session: SourceSession, statement: string, type?: SqlType) {
  const values = [];
  for await (const batch of session.read(request(statement, type), NEVER)) values.push(...batchRows(batch).flat());
  return values;
}

async function values(source: Source, statement: string, type?: SqlType) {
  const session = await source.session(1, NEVER);
  return valuesIn(session, statement, type).finally(() => session.close());
}

describe('an address', () => {
  test('may be relative, and have odd characters', async () => {
    const { path } = sqliteFile('CREATE TABLE t AS SELECT 7 AS n', 'a b#c?é%.db');
    const written = relative('.', path).replace('%', '%25').replace('?', '%3F');
    expect(await values(openSource(`sqlite://${written}`), 'SELECT n FROM t')).toEqual([7n]);
  });

  test.each(['sqlite://', 'sqlite:x.db', 'sqlite:///5%.db', 'sqlite:///x.db?mode=rwc'])('%s is refused', (address) => {
    expect(() => openSource(address)).toThrow(/connection "lite": the address/);
  });

  test.each([
    ['missing.db', /no such file/],
    ['notes.txt', /not a SQLite database/],
    ['.', /not a file/],
  ])('of %s is an error, and creates nothing', async (name, message) => {
    const folder = scratchFolder();
    writeFileSync(join(folder, 'notes.txt'), 'Some notes, which are long enough to have a header.');
    await expect(openSource(`sqlite://${join(folder, name)}`).describe({}, undefined, NEVER)).rejects.toMatchObject({
      code: '08001',
      message: expect.stringMatching(message),
      hint: expect.stringContaining('ALTER CONNECTION lite'),
    });
    expect(readdirSync(folder)).toEqual(['notes.txt']);
  });
});

describe('beside a writer', () => {
  test('a session keeps one snapshot, and the next sees the live WAL', async () => {
    const { address, writer } = sqliteFile('PRAGMA journal_mode = wal; CREATE TABLE t AS SELECT 1 AS n');
    const source = openSource(address);
    const session = await source.session(2, NEVER);
    expect(await valuesIn(session, 'SELECT n FROM t')).toEqual([1n]);
    writer.exec('UPDATE t SET n = 2');
    expect(await valuesIn(session, 'SELECT n FROM t')).toEqual([1n]);
    await session.close();
    expect(await values(source, 'SELECT n FROM t')).toEqual([2n]);
  });

  test('a statement that stops early or fails leaves no lock', async () => {
    const { address, writer } = sqliteFile('CREATE TABLE t AS SELECT value AS n FROM generate_series(1, 9000)');
    const source = openSource(address);
    for (const requests of [1, 2]) {
      const session = await source.session(requests, NEVER);
      for await (const _ of session.read(request('SELECT n FROM t'), NEVER)) break;
      await session.close();
      writer.exec('DELETE FROM t WHERE n = 1');
    }
    await expect(values(source, "SELECT iif(n = 5, 'x', n) FROM t")).rejects.toThrow(/holds the value 'x'/);
    writer.exec('DELETE FROM t');
    expect(await values(source, 'SELECT count(*) FROM t')).toEqual([0n]);
  });

  test('a lock that lasts is an error with a remedy', async () => {
    const { address, writer } = sqliteFile('CREATE TABLE t AS SELECT 1 AS n; BEGIN EXCLUSIVE');
    const source = openSource(`${address}?busy_timeout=1`);
    await expect(values(source, 'SELECT n FROM t')).rejects.toMatchObject({ code: '55006' });
    writer.exec('COMMIT');
    expect(await values(source, 'SELECT n FROM t')).toEqual([1n]);
  });

  test('a file that was replaced is read anew', async () => {
    const [old, fresh] = [sqliteFile('CREATE TABLE t AS SELECT 1 AS n'), sqliteFile('CREATE TABLE t AS SELECT 2 AS n')];
    const source = openSource(old.address);
    expect(await values(source, 'SELECT n FROM t')).toEqual([1n]);
    renameSync(fresh.path, old.path);
    expect(await values(source, 'SELECT n FROM t')).toEqual([2n]);
  });
});

describe("a user's statement", () => {
  const { address, path } = sqliteFile("CREATE TABLE t (n INTEGER, s TEXT); INSERT INTO t VALUES (1, ';')");
  const source = openSource(address);
  const folder = join(path, '..');

  test('is read only as far as it is taken', async () => {
    const session = await source.session(1, NEVER);
    for await (const batch of session.read(request(ENDLESS), NEVER)) {
      expect(batchRows(batch)[0]).toEqual([1n]);
      break;
    }
    await session.close();
  });

  test.each([
    "SELECT n FROM t WHERE s = ';' -- ;",
    '/* first */ VALUES (1) ; ; /* unclosed',
    'WITH a("?") AS (SELECT n FROM t) SELECT [?] FROM a',
    "SELECT count(*) FROM pragma_table_info('t') WHERE name = 'n'",
  ])('may be %s', async (statement) => {
    expect(await values(source, statement)).toEqual([1n]);
  });

  test.each([
    [`VACUUM INTO '${folder}/copy.db'`, '25006'],
    [`ATTACH '${folder}/other.db' AS other`, '25006'],
    ['PRAGMA journal_mode = wal', '25006'],
    ['WITH a AS (SELECT 2) INSERT INTO t (n) SELECT * FROM a RETURNING n', '25006'],
    ['SELECT 1; SELECT 2', '42601'],
    ['SELECT 1) SELECT (2', '42601'],
    ['SELECT ?', '42P02'],
    ['SELECT "nope" FROM t', '42703'],
    [`SELECT writefile('${folder}/made', 'x')`, '42501'],
    [`SELECT "ReadFile" /**/ ('${path}')`, '42501'],
    [`SELECT count(*) FROM 'fsdir'('${folder}')`, '42501'],
  ])('may not be %s', async (statement, code) => {
    await expect(values(source, statement)).rejects.toMatchObject({ code, source: 'lite' });
    await expect(source.describeStatement(statement, NEVER)).rejects.toMatchObject({ code });
    expect(readdirSync(folder)).toEqual(['test.db']);
  });

  test('has the declared types, or those of its first values', async () => {
    const columns = await source.describeStatement('SELECT s, count(*) AS c, avg(n) AS a, NULL AS z FROM t', NEVER);
    expect(columns.map(({ name, type }) => `${name} ${type.kind}`)).toEqual(['s text', 'c int8', 'a float8', 'z text']);
  });

  test('computes each value once', async () => {
    const mixed = await values(source, "SELECT iif(random() > 0, 'a', 1) FROM generate_series(1, 200)", TEXT);
    expect(new Set(mixed)).toEqual(new Set(['a', '1']));
  });
});

describe.skipIf(process.platform === 'win32')('the reader process', () => {
  const commandOf = (pid: number) =>
    execFileSync('sh', ['-c', `ps -o stat=,args= -p ${pid} || true`], { encoding: 'utf8' }).replace(/^\s*Z.*/s, '');

  /** A program that starts `statement`, prints its reader's id, and then does `afterwards`. */
  async function parent(statement: string, afterwards: string) {
    const { address } = sqliteFile('CREATE TABLE t (n)');
    const program = `
      import { subscribe } from 'node:diagnostics_channel';
      import { adapter } from '${new URL('../../../src/sources/sqlite/adapter.ts', import.meta.url)}';
      let reader;
      subscribe('child_process', ({ process }) => (reader = process));
      const stop = new AbortController();
      const source = adapter.open({ name: 'lite', address: '${address}' });
      await source.describe({}, undefined, stop.signal);
      const session = await source.session(1, stop.signal);
      const read = session.read({ statement: '${statement}', columns: [], passThrough: true }, stop.signal);
      const first = read.next().catch(() => {});
      setTimeout(async () => { console.log(String(reader.pid)); ${afterwards} }, 200);`;
    const child = spawn(process.execPath, ['--import', 'tsx', '--input-type=module', '--eval', program], {
      stdio: ['pipe', 'pipe', 'inherit'],
    });
    const exited = once(child, 'exit');
    return { child, exited, reader: Number(await once(child.stdout, 'data')) };
  }

  test('dies with its parent in the middle of a query, and has none of its flags', async () => {
    const { child, reader } = await parent(`SELECT count(*) FROM (${ENDLESS})`, '');
    expect(commandOf(reader)).toMatch(/reader\.ts/);
    expect(commandOf(reader)).not.toMatch(/--eval/);
    child.kill('SIGKILL');
    await expect.poll(() => commandOf(reader), { timeout: 20_000 }).toBe('');
  });

  test('is killed by a cancel', async () => {
    const { child, reader } = await parent(
      `SELECT count(*) FROM (${ENDLESS})`,
      'stop.abort(); process.stdin.resume();',
    );
    await expect.poll(() => commandOf(reader), { timeout: 20_000 }).toBe('');
    expect(child.exitCode).toBeNull();
    child.stdin.end();
  });

  test('does not keep its parent alive when idle', async () => {
    const { exited, reader } = await parent('SELECT 1', 'await first; await session.close();');
    expect(await exited).toEqual([0, null]);
    await expect.poll(() => commandOf(reader), { timeout: 20_000 }).toBe('');
  });
});
