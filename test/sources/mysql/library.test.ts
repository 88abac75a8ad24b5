import { afterAll, beforeAll, expect, test } from 'vitest';
import { open } from '../../../src/index.ts';
import { awkwardTable } from './awkward.ts';
import { forEachFlavour, useDatabase } from './fixture.ts';

forEachFlavour((flavour) => {
  const fixture = useDatabase(
    flavour,
    `${awkwardTable(flavour, 'mysql')}; SET sql_mode = '';
     CREATE TABLE odd (d date, j json, g point, b bit(3));
     INSERT INTO odd VALUES ('0000-00-00', '[1, "a"]', POINT(1, 2), 5)`,
  );
  let db: Awaited<ReturnType<typeof open>>;
  const rows = async (sql: string) => (await db.query(sql, [], { rowMode: 'array', values: 'text' })).rows;
  const sorted = async (sql: string) => (await rows(sql)).map((row) => JSON.stringify(row)).sort();

  beforeAll(async () => {
    const { url, user, password } = fixture.db;
    db = await open();
    await db.query(`CREATE CONNECTION crm TO '${url}' USER '${user}' IDENTIFIED BY '${password}';
      CREATE VIRTUAL SCHEMA crm USING mysql WITH CONNECTION_NAME='crm'; SET search_path = crm`);
  });
  afterAll(() => db.close());

  test.each([
    'SELECT * FROM t',
    'SELECT j, g, b FROM odd',
    "SELECT ci, round(avg(price), 3), sum(n), bool_or(flag), max(size), min(d) FROM t WHERE latin <> 'C:\\tmp' GROUP BY ci",
    'SELECT id, (SELECT max(b.price) FROM t b WHERE b.n = a.n) FROM t a',
  ])('%s is one request, whose IMPORT gives the same rows, as does running it locally', async (sql) => {
    const requests = (await db.query(`EXPLAIN VIRTUAL ${sql}`, [], { rowMode: 'array' })).rows;
    expect(requests).toHaveLength(1);
    const pushed = await sorted(sql);
    expect(await sorted(String(requests[0]?.[1]))).toEqual(pushed);
    await db.query('SET pushdown = off');
    expect(await sorted(sql).finally(() => db.query('RESET pushdown'))).toEqual(pushed);
  });

  test('the remedy that a zero date names works', async () => {
    await expect(rows('SELECT d FROM odd')).rejects.toMatchObject({
      message: expect.stringContaining('"odd.d" holds the invalid date 0000-00-00'),
      hint: expect.stringContaining("SET ZERO_DATES='null'"),
    });
    await db.query("ALTER VIRTUAL SCHEMA crm SET ZERO_DATES='null'");
    expect(await rows('SELECT d FROM odd WHERE d IS NULL')).toEqual([[null]]);
  });

  test('a TIMESTAMP is shown in the zone of the session', async () => {
    await db.query("SET timezone = 'Europe/Helsinki'");
    const found = await rows("SELECT DISTINCT ts FROM t WHERE ts = '2020-02-29 02:00'").finally(() =>
      db.query('RESET timezone'),
    );
    expect(found).toEqual([['2020-02-29 02:00:00+02']]);
  });
});
