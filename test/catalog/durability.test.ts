import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test, vi } from 'vitest';
import { DATABASE_FILE, KEY_FILE } from '../../src/catalog/catalog.ts';
import { FORMAT_VERSION } from '../../src/catalog/store.ts';
import { open } from '../../src/index.ts';
import { Engine } from '../../src/local/engine.ts';
import { createDatabase, server } from '../servers/index.ts';
import { connectionTo, database, directory, failure, lines } from '../session/fixtures.ts';

test('everything is there after reopening', async () => {
  const data = join(directory(), 'new', 'data');
  const first = await database(
    `CREATE SCHEMA s; CREATE TABLE s.t (id int PRIMARY KEY, n numeric DEFAULT 1.25, "it's" text);
     INSERT INTO s.t (id) VALUES (1); CREATE VIEW v AS SELECT sum(n) FROM s.t; COMMENT ON VIEW v IS 'é''s';
     CREATE TABLE gone (); DROP TABLE gone`,
    { data },
  );
  await first.close();
  const db = await database('INSERT INTO s.t (id) VALUES (2); DELETE FROM s.t WHERE id = 1', { data });
  expect(await lines(db, 'SELECT *, view_comment FROM v, (SELECT view_comment FROM exa_all_views) c')).toEqual([
    "1.25|é's|é's",
  ]);
  expect(await lines(db, 'SELECT table_name, table_row_count FROM exa_all_tables')).toEqual(['t|1']);
  expect((await failure(db.query('INSERT INTO s.t (id) VALUES (2)'))).code).toBe('23505');
});

test('kill -9 loses no committed statement and leaves none half done', async () => {
  const data = directory();
  for (const delay of [0, 23, 61]) {
    const script = fileURLToPath(new URL('writer.ts', import.meta.url));
    const child = spawn(process.execPath, ['--import', 'tsx', script, data], { stdio: ['ignore', 'pipe', 'inherit'] });
    onTestFinished(() => void child.kill('SIGKILL'));
    const closed = once(child, 'close');
    let committed = 0;
    const output = createInterface(child.stdout).on('line', (line) => {
      committed = Number(line);
    });
    await Promise.race([once(output, 'line'), closed]);
    expect((await failure(open({ data }))).code).toBe('55006');
    await sleep(delay);
    child.kill('SIGKILL');
    await closed;

    const db = await database('', { data });
    const [log] = (await db.query('SELECT count(*) AS rows, max(round) AS last FROM log')).rows;
    expect(log?.rows).toBe(log?.last);
    expect(log?.last).toBeGreaterThanOrEqual(committed);
    const tables = await lines(db, 'SELECT table_name, table_row_count FROM exa_all_tables ORDER BY 1');
    expect([[`log|${log?.rows}`], ['copy|5000', `log|${log?.rows}`]]).toContainEqual(tables);
    if (tables.length === 2) expect(await lines(db, 'SELECT count(n) FROM copy')).toEqual(['5000']);
    expect(await lines(db, 'SELECT view_name FROM exa_all_views WHERE NOT view_is_valid')).toEqual([]);
    expect(
      await lines(db, "SELECT round FROM log WHERE amount <> ('0.' || repeat('1', 1 + round % 30))::numeric"),
    ).toEqual([]);
    await db.close();
  }
});

test('no secret is on disk in the clear, and the files are private', async () => {
  const data = directory();
  const db = await database(
    `CREATE CONNECTION a TO 'postgresql://db.invalid/d' USER 'u' IDENTIFIED BY 'hunter2-a';
     CREATE CONNECTION b TO 'mysql://u:hunter2-b@db.invalid/d';
     CREATE CONNECTION c TO 'mysql://db.invalid/d?password=hunter2-c'`,
    { data },
  );
  const files = () =>
    readdirSync(data, { recursive: true, encoding: 'utf8' })
      .map((name) => join(data, name))
      .filter((path) => statSync(path).isFile());
  const contents = () => Buffer.concat(files().map((path) => readFileSync(path)));
  expect((await lines(db, 'TABLE exa_dba_connections')).join()).not.toContain('hunter2');
  expect([contents().includes('db.invalid'), contents().includes('hunter2')]).toEqual([true, false]);
  await db.close();
  expect(contents().includes('hunter2')).toBe(false);
  expect([data, ...files()].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600, 0o600]);
});

test('in a directory that others may read, all that Farview writes is private', async () => {
  const data = directory();
  writeFileSync(join(data, 'notes.txt'), '');
  chmodSync(data, 0o755);
  await database("CREATE CONNECTION a TO 'mysql://u:secret@db.invalid/d'; CREATE TABLE t AS SELECT 1", { data });
  expect(statSync(join(data, `${DATABASE_FILE}.wal`)).size).toBeGreaterThan(0);
  const ours = readdirSync(data).filter((name) => name !== 'notes.txt');
  expect(ours.map((name) => statSync(join(data, name)).mode & 0o077)).toEqual([0, 0]);
  expect(statSync(data).mode & 0o777).toBe(0o755);
});

test.skipIf(!server('postgresql'))(
  'a secret comes back from the key file or the environment, or says why not',
  async () => {
    const source = await createDatabase('postgresql');
    onTestFinished(() => source.drop());
    const data = directory();
    const ask = (name: string) => `IMPORT FROM JDBC AT ${name} STATEMENT 'SELECT 7'`;
    const first = await database(
      `${connectionTo('stored', source)}
     CREATE CONNECTION outside TO '${source.url}' USER '${source.user}' IDENTIFIED BY ENV 'FARVIEW_TEST_SECRET'`,
      { data },
    );
    expect((await failure(first.query(ask('outside')))).message).toMatch(/FARVIEW_TEST_SECRET, which is not set/);
    vi.stubEnv('FARVIEW_TEST_SECRET', source.password);
    onTestFinished(() => void vi.unstubAllEnvs());
    expect(await lines(first, ask('outside'))).toEqual(['7']);
    await first.close();

    const second = await database('', { data });
    expect(await lines(second, ask('stored'))).toEqual(['7']);
    await second.close();

    rmSync(join(data, KEY_FILE));
    const third = await database('', { data });
    expect(await failure(third.query(ask('stored')))).toMatchObject({
      code: '28P01',
      source: 'stored',
      hint: expect.stringContaining('ALTER CONNECTION'),
    });
    await third.query(connectionTo('stored', source).replace('CREATE', 'ALTER'));
    expect(await lines(third, ask('stored'))).toEqual(['7']);
  },
);

test('a relative path keeps its meaning in another working directory', async () => {
  const [data, home] = [directory(), directory()];
  writeFileSync(join(home, 'pets.csv'), 'name\nRex\n');
  const cwd = vi.spyOn(process, 'cwd').mockReturnValue(home);
  onTestFinished(() => cwd.mockRestore());
  const db = await database("CREATE CONNECTION here TO 'file://.'", { data });
  cwd.mockRestore();
  await db.query("CREATE VIRTUAL SCHEMA f USING files WITH CONNECTION_NAME='here'");
  expect(await lines(db, 'TABLE f.pets')).toEqual(['Rex']);
});

test('a directory from a newer version is refused and left alone', async () => {
  const data = directory();
  await (await open({ data })).close();
  const engine = await Engine.open({ file: join(data, DATABASE_FILE) });
  await engine.execute(`UPDATE catalog_format SET version = ${FORMAT_VERSION + 1}`);
  await engine.close();
  for (const _ of [1, 2]) expect((await failure(open({ data }))).message).toMatch(/newer Farview/);
});

test('one process cannot open a directory twice', async () => {
  const data = directory();
  const db = await database('', { data });
  expect((await failure(open({ data: join(data, '.') }))).code).toBe('55006');
  await db.close();
  expect(await lines(await database('', { data }), 'SELECT 1')).toEqual(['1']);
});

test('a bad directory or option is named', async () => {
  const file = join(directory(), 'file');
  writeFileSync(file, '');
  expect((await failure(open({ data: file }))).message).toContain(file);
  expect((await failure(open({ dir: file } as object))).code).toBe('22023');
});
