import { expect, test, vi } from 'vitest';
import {
  BOOL,
  DATE,
  FLOAT4,
  INT2,
  INT4,
  INT8,
  INTERVAL,
  numeric,
  TEXT,
  typeName,
  varchar,
} from '../../../src/types/sql-type.ts';
import { freePort } from '../../servers/index.ts';
import { forEachFlavour, never, openSource, passThrough, request, run, textRows, useDatabase } from './fixture.ts';

const ENDLESS = 'SELECT a.i FROM n a, n b, n c, n d';

forEachFlavour((flavour) => {
  const fixture = useDatabase(
    flavour,
    `CREATE TABLE n (i int PRIMARY KEY);
     INSERT INTO n WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < 900) SELECT i FROM s;
     CREATE TABLE counter (v int); INSERT INTO counter VALUES (0);
     CREATE TABLE kinds (f float, b bit(9), t time(2), z int(4) zerofill, ts timestamp NULL);
     INSERT INTO kinds VALUES (16777215, 257, '-30:00:00.05', 7, '2020-01-01 09:00');
     CREATE FUNCTION bump() RETURNS int BEGIN UPDATE counter SET v = v + 1; RETURN 1; END;
     CREATE FUNCTION meddle() RETURNS int BEGIN SET time_zone = '+05:00'; RETURN 1; END`,
  );

  async function running(marker: string) {
    const rows = await fixture.db.query(
      `SELECT id FROM information_schema.processlist WHERE db = DATABASE() AND id <> CONNECTION_ID() AND info LIKE '%${marker}%'`,
    );
    return rows.map((row) => Number(Object.values(row)[0]));
  }
  const untilRunning = (marker: string, count: number) =>
    vi.waitFor(async () => expect(await running(marker)).toHaveLength(count), { timeout: 20_000 });

  test('a large result arrives whole, and no faster than it is read', async () => {
    const session = await fixture.source.session(1, never);
    let rows = 0;
    for await (const batch of session.read(
      request("SELECT REPEAT('x', 200) AS wide FROM n a, n b WHERE b.i <= 300", TEXT),
      never,
    )) {
      if (rows === 0) {
        await fixture.db.query('DO SLEEP(0.5)');
        expect(await running('AS wide')).toHaveLength(1);
      }
      rows += batch.length;
    }
    await session.close();
    expect(rows).toBe(270_000);
  });

  test('rows arrive before their batch is full or the statement has ended', async () => {
    const session = await fixture.source.session(1, never);
    const slow = request("SELECT REPEAT('x', 20000), SLEEP(IF(i > 3, 600, 0)) AS dozing FROM n ORDER BY i", TEXT, INT8);
    for await (const batch of session.read(slow, never)) {
      expect(batch.length).toBeLessThanOrEqual(3);
      break;
    }
    await untilRunning('AS dozing', 0);
    await session.close();
  });

  test('cancelling stops the statement at the source, even with a pool of one', async () => {
    const source = fixture.open('?max_connections=1');
    const stop = new AbortController();
    const outcome = run(
      source,
      request(`SELECT SUM(i) AS forever FROM (${ENDLESS}) t`, numeric(38)),
      stop.signal,
    ).catch((error) => error);
    await untilRunning('AS forever', 1);
    stop.abort(new Error('enough'));
    expect(await outcome).toBe(stop.signal.reason);
    await untilRunning('AS forever', 0);
    expect(await run(source, request('SELECT 1', INT4))).toEqual([['1']]);
  });

  test('closing the source stops what runs on it', async () => {
    const source = fixture.open();
    const outcome = run(source, request(`SELECT SUM(i) AS doomed FROM (${ENDLESS}) t`, numeric(38))).catch(
      (error) => error,
    );
    await untilRunning('AS doomed', 1);
    await source.close();
    expect(await outcome).toMatchObject({ source: 'crm' });
    await untilRunning('AS doomed', 0);
  });

  test('the requests of a session see one snapshot, through an abandoned request and an IMPORT', async () => {
    const session = await fixture.source.session(4, never);
    const read = () => textRows(session.read(request('SELECT v FROM counter', INT4), never));
    const before = await read();
    await fixture.db.query('UPDATE counter SET v = v + 1');
    for await (const _ of session.read(request("SELECT REPEAT('x', 9999) FROM n a, n b", TEXT), never)) break;
    await textRows(session.read(passThrough('SELECT meddle()', INT4), never));
    expect(await Promise.all([read(), read()])).toEqual([before, before]);
    expect(await textRows(session.read(request('SELECT @@time_zone', TEXT), never))).toEqual([['+00:00']]);
    await session.close();
    expect(await run(fixture.source, request('SELECT v FROM counter', INT4))).not.toEqual(before);
  });

  test('a connection that died while idle is replaced, and one that dies in use is an error', async () => {
    const source = fixture.open('?max_connections=1');
    const [[id] = []] = await run(source, request('SELECT CONNECTION_ID()', INT8));
    await fixture.db.query(`KILL ${id}`);
    const outcome = run(source, request('SELECT SLEEP(600) AS severed', INT8)).catch((error) => error);
    await untilRunning('AS severed', 1);
    await fixture.db.query(`KILL ${await running('AS severed')}`);
    expect(await outcome).toMatchObject({ code: '08006', source: 'crm' });
  });

  test("a user's statement is described and converted", async () => {
    const statement = "/* why */ (SELECT kinds.*, 1.005 AS d, '2020-02-29' AS s, 1 = 1 AS yes, NULL AS n FROM kinds);";
    const columns = await fixture.source.describeStatement(statement, never);
    expect(columns.slice(0, 7).map(({ name, type }) => `${name} ${typeName(type)}`)).toEqual([
      'f real',
      'b bigint',
      't interval',
      'z bigint',
      'ts timestamp with time zone',
      'd numeric(4,3)',
      's text',
    ]);
    expect(
      await run(
        fixture.source,
        passThrough(statement, FLOAT4, INT2, INTERVAL, TEXT, DATE, numeric(9, 2), DATE, BOOL, INT4),
      ),
    ).toEqual([['1.6777215e+07', '257', '-30:00:00.05', '7', '2020-01-01', '1.01', '2020-02-29', 't', null]]);
  });

  test.each([
    ["SELECT 'abc'", varchar(2), '22001'],
    ['SELECT 40000', INT2, '22003'],
    ["SELECT 'abc'", INT4, '22P02'],
    ['SELECT CURRENT_DATE', INT4, '42804'],
    ['SELECT POINT(1, 2)', TEXT, '42804'],
    ['SELECT 1, 2', INT4, '42804'],
    ['SELECT ?', INT4, '42P02'],
    ['SELECT * FROM nowhere', INT4, '42P01'],
    ['SELECT 1; SELECT 2', INT4, '42601'],
  ])('importing %s as %o is an error', async (statement, type, code) => {
    await expect(run(fixture.source, passThrough(statement, type))).rejects.toMatchObject({ code, source: 'crm' });
  });

  test.each([
    'UPDATE counter SET v = 99',
    'DROP TABLE counter',
    'DELETE FROM counter RETURNING v',
    '/*!DELETE FROM counter WHERE v IN */ (SELECT v FROM counter)',
    'SET SESSION TRANSACTION READ WRITE',
    'SELECT 1 INTO @x',
    'SELECT bump()',
  ])('importing %s changes nothing', async (statement) => {
    const before = await fixture.db.text('SELECT v FROM counter');
    await expect(run(fixture.source, passThrough(statement, INT4))).rejects.toMatchObject({ code: '25006' });
    expect(await fixture.db.text('SELECT v FROM counter')).toEqual(before);
  });

  test("a user's statement leaves no variable, lock or setting behind", async () => {
    const source = fixture.open('?max_connections=1');
    const meddling = `SELECT (@left := 1) + GET_LOCK('${fixture.db.name}', 0) + meddle()`;
    expect(await run(source, passThrough(meddling, INT4))).toEqual([['3']]);
    const probe = `SELECT @left IS NULL, IS_FREE_LOCK('${fixture.db.name}'), 'é' = 'É', @@time_zone`;
    expect(await run(source, request(probe, BOOL, BOOL, BOOL, TEXT))).toEqual([['t', 't', 'f', '+00:00']]);
  });

  test('a failure to connect names the cause and never the password', async () => {
    const { url, user, password } = fixture.db;
    const failure = async (address: string, secret: string) => {
      const source = openSource(address, user, secret);
      const error = await source.describe({}, undefined, never).catch((caught) => caught);
      await source.close();
      expect(JSON.stringify([error, error.message, error.stack, error.cause])).not.toContain(secret);
      return error;
    };
    expect(await failure(url, 'not-the-password')).toMatchObject({ code: '28P01', source: 'crm' });
    expect(await failure(`${url}x`, password)).toMatchObject({
      code: '08001',
      hint: expect.stringContaining('database'),
    });
    const nobody = await failure(`mysql://127.0.0.1:${await freePort()}/x`, password);
    expect(nobody).toMatchObject({ code: '08001', message: expect.stringContaining('cannot reach') });
  });
});
