import { beforeEach, describe, expect, it } from 'vitest';
import type { SourceRequest } from '../../../src/adapter/adapter.ts';
import {
  BOOL,
  DATE,
  INT2,
  INT4,
  INT8,
  numeric,
  type SqlType,
  TEXT,
  typeName,
  varchar,
} from '../../../src/types/sql-type.ts';
import { missing, never, request, run, textRows, useDatabase } from './fixture.ts';

const imported = (statement: string, ...types: SqlType[]): SourceRequest => ({
  ...request(statement, ...types),
  passThrough: true,
});
const SLEEP = request('SELECT pg_sleep(600)::text', TEXT);
const ENDLESS = request('SELECT generate_series(1, 2000000000)', INT4);
const COUNT = request('SELECT count(*) FROM public.t', INT8);
const PID = request('SELECT pg_backend_pid()', INT4);

describe.skipIf(missing)('a connection to PostgreSQL', () => {
  const pg = useDatabase(`
    CREATE TABLE t (n int); CREATE SEQUENCE s; CREATE TYPE mood AS ENUM ('sad');
    CREATE FUNCTION rows_in_t() RETURNS bigint LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT count(*) FROM t); END'`);
  const backends = (test: string) =>
    `FROM pg_stat_activity WHERE datname = current_database() AND application_name LIKE 'farview%' AND ${test}`;
  const countOf = async (test: string) => Number((await pg.db.text(`SELECT count(*) ${backends(test)}`))[0]?.[0]);
  const until = (test: string, count: number) => expect.poll(() => countOf(test), { timeout: 20_000 }).toBe(count);

  it("pins its settings, whatever the database's are", async () => {
    await pg.db.query(`ALTER DATABASE ${pg.db.name} SET timezone = 'Asia/Tokyo';
      ALTER DATABASE ${pg.db.name} SET datestyle = 'German';
      ALTER DATABASE ${pg.db.name} SET standard_conforming_strings = off`);
    const sql = "SELECT TIMESTAMPTZ '2020-01-02 00:00Z'::text, 'a\\tb'::text, current_setting('transaction_read_only')";
    expect(await run(pg.open(), request(sql, TEXT, TEXT, TEXT))).toEqual([['2020-01-02 00:00:00+00', 'a\\tb', 'on']]);
  });

  it('searches no schema of the source unless the address says so', async () => {
    const call = request('SELECT public.rows_in_t() >= 0', BOOL);
    await expect(run(pg.source, call)).rejects.toMatchObject({ hint: expect.stringContaining('search_path=') });
    expect(await run(pg.open('?search_path=public'), call)).toEqual([['t']]);
  });

  it("keeps the server's SQLSTATE, and the connection, after an error", async () => {
    const source = pg.open();
    const before = await run(source, PID);
    await expect(run(source, request('SELECT 1 / (5000 - generate_series(1, 6000))', INT4))).rejects.toMatchObject({
      code: '22012',
      message: 'connection "shop": division by zero',
    });
    expect(await run(source, PID)).toEqual(before);
  });

  it('stops a statement at the server when it is aborted', async () => {
    const source = pg.open('?max_connections=1');
    const before = await run(source, PID);
    const abort = new AbortController();
    const reason = new Error('stop');
    const outcome = expect(run(source, SLEEP, abort.signal)).rejects.toBe(reason);
    await until("wait_event = 'PgSleep'", 1);
    abort.abort(reason);
    await outcome;
    expect(await countOf("state <> 'idle'")).toBe(0);
    expect(await run(source, PID)).toEqual(before);
  });

  it('holds the server back for a slow reader, and stops it when the reader does', async () => {
    const session = await pg.source.session(1, never);
    for await (const _ of session.read(ENDLESS, never)) {
      await until("wait_event = 'ClientWrite'", 1);
      break;
    }
    expect(await countOf("state <> 'idle'")).toBe(0);
    await session.close();
  });

  it('stops what is running when the source is closed', async () => {
    const source = pg.open('?application_name=farview_closed');
    const outcome = expect(run(source, SLEEP)).rejects.toMatchObject({ source: 'shop' });
    await until("wait_event = 'PgSleep'", 1);
    await source.close();
    await outcome;
    await until("application_name = 'farview_closed'", 0);
  });

  it('replaces a connection that died while idle', async () => {
    const source = pg.open();
    for (let i = 0; i < 5; i++) {
      const [[pid] = []] = await run(source, PID);
      await pg.db.query(`SELECT pg_terminate_backend(${pid})`);
      await until(`pid = ${pid}`, 0);
      expect(await run(source, PID)).not.toEqual([[pid]]);
    }
  });

  it('does not run again a statement that an administrator ended', async () => {
    await run(pg.source, PID);
    const outcome = expect(run(pg.source, SLEEP)).rejects.toThrow(/lost: terminating connection/);
    await until("wait_event = 'PgSleep'", 1);
    await pg.db.query(`SELECT pg_terminate_backend(pid) ${backends("wait_event = 'PgSleep'")}`);
    await outcome;
  });

  it.each([1, 3])('shows one snapshot to all the requests of a session, with a pool of %i', async (size) => {
    const session = await pg.open(`?max_connections=${size}`).session(9, never);
    const before = await textRows(session.read(COUNT, never));
    await pg.db.query('INSERT INTO t VALUES (1)');
    await expect(textRows(session.read(request('SELECT 1 / 0', INT4), never))).rejects.toThrow('division by zero');
    for await (const _ of session.read(ENDLESS, never)) break;
    const both = request('SELECT count(*), pg_backend_pid() FROM public.t', INT8, INT4);
    const rows = (await Promise.all([1, 2, 3, 4].map(() => textRows(session.read(both, never))))).flat();
    expect(await textRows(session.read(imported('SELECT count(*) FROM t', INT8), never))).toEqual(before);
    await session.close();
    expect(rows.map(([count]) => [count])).toEqual(Array(4).fill(before[0]));
    expect(new Set(rows.map(([, pid]) => pid)).size).toBe(size);
    expect(await countOf("state <> 'idle'")).toBe(0);
  });

  describe('with a table that is reloaded', () => {
    const reloaded = request('SELECT count(*) FROM public.r', INT8);
    beforeEach(async () => {
      await pg.db.query('DROP TABLE IF EXISTS r; CREATE TABLE r AS SELECT 1 AS n');
    });

    async function readInOlderSnapshot(change: string) {
      const session = await pg.source.session(2, never);
      await textRows(session.read(PID, never));
      await pg.db.query(change);
      return textRows(session.read(reloaded, never)).finally(() => session.close());
    }

    it('sees the new rows after waiting for them', async () => {
      await pg.db.query('BEGIN; TRUNCATE r; INSERT INTO r VALUES (1), (2)');
      const rows = run(pg.source, reloaded);
      const waiters = () => pg.db.text("SELECT count(*) FROM pg_locks WHERE relation = 'r'::regclass AND NOT granted");
      await expect.poll(waiters, { timeout: 20_000 }).toEqual([['1']]);
      await pg.db.query('COMMIT');
      expect(await rows).toEqual([['2']]);
    });

    it.each([
      'TRUNCATE r; INSERT INTO r VALUES (1)',
      'ALTER TABLE r ALTER n TYPE int8',
      'CREATE TABLE next AS TABLE r; DROP TABLE r; ALTER TABLE next RENAME TO r',
    ])('does not take it for empty after %s', async (change) => {
      await expect(readInOlderSnapshot(change)).rejects.toMatchObject({
        code: '40001',
        message: expect.stringContaining('public.r'),
      });
    });

    it('does not mind a new index or a new partition', async () => {
      expect(await readInOlderSnapshot('CREATE INDEX ON r (n)')).toEqual([['1']]);
      await pg.db.query('DROP TABLE r; CREATE TABLE r (n int) PARTITION BY LIST (n)');
      expect(await readInOlderSnapshot('CREATE TABLE r1 PARTITION OF r DEFAULT')).toEqual([['0']]);
    });
  });

  describe("with a user's statement", () => {
    it('describes it without running it', async () => {
      const sql = "SELECT nextval('s') AS a, 1.5::numeric(4,1), 'sad'::mood, point(1, 2), ARRAY['x'::varchar(2)];";
      const columns = await pg.source.describeStatement(sql, never);
      expect(columns.map(({ name, type }) => `${name} ${typeName(type)}`)).toEqual([
        'a bigint',
        'numeric numeric(4,1)',
        'mood mood',
        'point text',
        'array character varying(2)[]',
      ]);
    });

    it('converts the result as an assignment would', async () => {
      const sql = "SELECT 2.5, 7, true, '2020-01-02'::text, 'a'::char(3), NULL -- comment";
      expect(await run(pg.source, imported(sql, INT4, numeric(3, 1), TEXT, DATE, TEXT, INT8))).toEqual([
        ['3', '7.0', 'true', '2020-01-02', 'a', null],
      ]);
      expect(await run(pg.source, imported('SELECT 1.25', numeric(3, 1)))).toEqual([['1.3']]);
      await expect(run(pg.source, imported("SELECT 'abc'", varchar(2)))).rejects.toMatchObject({ code: '22001' });
      await expect(run(pg.source, imported('SELECT 70000', INT2))).rejects.toThrow(/column "c1"/);
      await expect(run(pg.source, imported('SELECT 1, 2', INT4))).rejects.toThrow('returns 2 columns, not 1');
    });

    it.each([
      'DELETE FROM t',
      'INSERT INTO t VALUES (99) RETURNING n',
      'WITH w AS (INSERT INTO t VALUES (99) RETURNING n) TABLE w',
      'SELECT 1; COMMIT; INSERT INTO t VALUES (99)',
      'SELECT 1) TO STDOUT; COMMIT; INSERT INTO t VALUES (99); COPY (SELECT 1',
      'COMMIT',
      'COPY t FROM STDIN',
      "SELECT nextval('s')",
      "SELECT set_config('transaction_read_only', 'off', true)",
      'SELECT 1\0',
      'SELECT $1::int',
      '',
    ])('refuses %j', async (sql) => {
      const state = 'SELECT (SELECT array_agg(n) FROM t), is_called FROM s';
      const before = await pg.db.text(state);
      await expect(run(pg.source, imported(sql, TEXT))).rejects.toMatchObject({ name: 'FarviewError', source: 'shop' });
      expect(await pg.db.text(state)).toEqual(before);
      expect(await run(pg.source, request('SELECT 1', INT4))).toEqual([['1']]);
    });

    it.each([1, 2])('leaves nothing behind in a session of %i requests', async (requests) => {
      const source = pg.open('?max_connections=1');
      const session = await source.session(requests, never);
      const setting = request("SELECT current_setting('lock_timeout')", TEXT);
      await textRows(
        session.read(
          imported("SELECT set_config('lock_timeout', '7s', false), pg_advisory_lock(7)", TEXT, TEXT),
          never,
        ),
      );
      expect(await textRows(session.read(setting, never))).toEqual([['0']]);
      await session.close();
      expect(await run(source, setting)).toEqual([['0']]);
      expect(await pg.db.text('SELECT pg_try_advisory_xact_lock(7)')).toEqual([['t']]);
    });
  });
});
