import fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { createDatabase, server } from '../../servers/index.ts';
import { workbench } from './workbench.ts';

const TABLES = `
  CREATE TABLE sale (id INTEGER PRIMARY KEY, shop BIGINT, big BIGINT, price DECIMAL(10,2), worth DECIMAL(20,4),
    free NUMERIC, ratio DOUBLE PRECISION, name TEXT COLLATE NOCASE, code TEXT, padded TEXT COLLATE RTRIM, day DATE, at TIMESTAMP);
  INSERT INTO sale VALUES
    (1, 1, 9223372036854775807, 0.07, 1.5, 0.1, 0.5, 'Oslo', 'a*', 'k', '2024-02-29', '2024-02-29T10:00:00'),
    (2, 1, 9223372036854775807, 0.06, 0.0001, 7, 9e999, 'oslo', 'A', 'k ', '2024-02-29T00:00:00', '2024-02-29 11:00:00'),
    (3, 2, -9223372036854775808, -2.5, 1.5, 7.0, -9e999, 'OSLO ', 'ab', 'K', '2024-03-01', '2024-02-29 10:00:00.000'),
    (4, 2, -9223372036854775807, NULL, NULL, NULL, 'NaN', '\u212aiel', 'b', NULL, NULL, '2024-02-29 09:59:59.999999'),
    (5, 3, 5, 99999999.99, -7, -0.25, 1.25, NULL, NULL, '', '1999-12-31', NULL);
  CREATE TABLE shop (id BIGINT, city TEXT);
  INSERT INTO shop VALUES (1, 'oslo'), (2, 'Bergen'), (4, NULL);`;
const INDEXED = ['shop', 'price', 'name', 'code', 'padded', 'day', 'at'];

const bench = await workbench(TABLES + INDEXED.map((c) => `CREATE INDEX by_${c} ON sale (${c});`).join(''));

/** Each must reach SQLite as one statement that has the given text. */
const PUSHED: readonly (readonly [sql: string, sent: string])[] = [
  ["SELECT id FROM sale WHERE name = 'oslo'", 'WHERE'],
  ["SELECT id FROM sale WHERE name <> 'oslo'", 'WHERE'],
  ["SELECT id FROM sale WHERE padded IN ('k', '')", ' IN '],
  ["SELECT id FROM sale WHERE name LIKE 'os%'", 'GLOB'],
  ["SELECT id FROM sale WHERE name ILIKE 'ki_L'", 'GLOB'],
  ["SELECT id FROM sale WHERE code LIKE 'a*'", 'GLOB'],
  ['SELECT id FROM sale WHERE price BETWEEN 0.05 AND 0.06 + 0.01', 'WHERE'],
  ['SELECT id FROM sale WHERE worth = 1.5 OR free < 0.1 OR free IN (7, 0.10)', 'WHERE'],
  ["SELECT id FROM sale WHERE at > '2024-02-29 10:00'", 'WHERE'],
  ["SELECT id FROM sale WHERE day = '2024-02-29'", 'WHERE'],
  ["SELECT id FROM sale WHERE ratio > 'Infinity'", 'WHERE'],
  ['SELECT name, count(*) FROM sale GROUP BY name', 'GROUP BY'],
  ['SELECT at, count(*) FROM sale GROUP BY at', 'GROUP BY'],
  [
    'SELECT count(DISTINCT day), count(DISTINCT padded), count(DISTINCT free), min(name), max(worth) FROM sale',
    'DISTINCT',
  ],
  ['SELECT shop, sum(big), sum(price), sum(ratio) FROM sale GROUP BY shop', 'sum('],
  ['SELECT sum(ratio) FROM sale WHERE id < 4', 'total('],
  ['SELECT shop FROM sale GROUP BY shop HAVING sum(price) > 0.125', 'HAVING'],
  ['SELECT shop, sum(big) FROM sale GROUP BY shop ORDER BY 2 LIMIT 2', 'LIMIT 2'],
  ['SELECT id FROM sale ORDER BY name DESC, id LIMIT 3', 'LIMIT 3'],
  ['SELECT id, price * 1.5 - 0.001 FROM sale WHERE price * 1.5 - 0.001 > 0.1', '* 15'],
  ['SELECT id FROM sale WHERE id / 2 = shop % 2', ' / 2'],
  ['SELECT s.id, city FROM sale s JOIN shop ON name = city', 'JOIN'],
  ['SELECT city, count(s.id) FROM shop LEFT JOIN sale s ON shop.id = s.shop GROUP BY city', 'LEFT JOIN'],
  ['SELECT id FROM (SELECT id, rank() OVER (PARTITION BY shop ORDER BY at) r FROM sale) t WHERE r = 1', 'OVER'],
];

/** Whatever is pushed of these, they must agree. */
const OTHERS = [
  'SELECT sum(big + 1) FROM sale',
  'SELECT count(*) FROM sale WHERE big * 2 - big > 0',
  'SELECT count(*) FROM sale WHERE big / -1 > 0',
  'SELECT count(*) FROM sale WHERE id / (shop - 1) > 0',
  'SELECT count(*) FROM sale WHERE shop <> 1 AND id / (shop - 1) > 0',
  'SELECT sum(price * price * price), sum(worth), sum(free) FROM sale',
  'SELECT count(*) FROM sale WHERE CAST(3 AS DECIMAL) / CAST(id AS DECIMAL) = 0.75',
  'SELECT (SELECT city FROM shop WHERE shop.id >= sale.shop) FROM sale',
  `SELECT count(*) FROM sale WHERE ${"btrim('x' || ".repeat(30)}code${')'.repeat(30)} LIKE '%a'`,
  `SELECT count(*) FROM sale WHERE ${Array.from({ length: 1100 }, (_, i) => `id + ${i} = shop`).join(' OR ')}`,
];

const outcome = (rows: Promise<(string | null)[][]>) =>
  rows.then(
    (all) => all.map((row) => row.map((v) => v?.replace(/(\.\d*?)0+$/, '$1').replace(/\.$/, '')).join('|')).sort(),
    ({ code }) => code,
  );

const planOf = (statement?: string) => bench.writer.prepare(`EXPLAIN QUERY PLAN ${statement}`).raw().all().join('\n');

test.each(PUSHED)('%s is pushed, and its IMPORT gives the same rows', async (sql, text) => {
  expect(await bench.sent(sql)).toEqual([expect.stringContaining(text)]);
  const rows = await outcome(bench.rows(sql));
  expect(rows).not.toHaveLength(0);
  expect(await outcome(bench.unpushed(sql))).toEqual(rows);
  expect(await outcome(bench.rows(`${await bench.imports(sql)}`))).toEqual(rows);
});

describe.skipIf(!server('postgresql'))('PostgreSQL', async () => {
  const oracle = server('postgresql') && (await createDatabase('postgresql'));
  await oracle?.query(TABLES.replace(/ COLLATE \w+/g, '').replace(/(-?)9e999/g, "'$1Infinity'"));
  afterAll(() => oracle?.drop());

  test.each([...PUSHED.map(([sql]) => sql), ...OTHERS].map((sql) => [sql.slice(0, 120), sql]))(
    'agrees on %s',
    async (_, sql) => {
      expect(await outcome(bench.rows(sql))).toEqual(await outcome(oracle?.text(sql) as Promise<string[][]>));
    },
  );
});

test.each([
  ['id = 3', 'INTEGER PRIMARY KEY'],
  ['shop IN (1, 2)', 'by_shop'],
  ['shop > 1 AND shop < 3', 'by_shop'],
  ["name = 'oslo'", 'by_name'],
  ["name IN ('oslo', 'x')", 'by_name'],
  ["name LIKE 'os%'", 'by_name'],
  ["name ILIKE 'os%'", 'by_name'],
  ["name = 'x' OR shop = 2", 'by_name'],
  ["code >= 'a' AND code < 'b'", 'by_code'],
  ["code LIKE 'a%'", 'by_code'],
  ["padded = 'k'", 'by_padded'],
  ['price = 0.07', 'by_price'],
  ["day = '2024-02-29'", 'by_day'],
  ["at BETWEEN '2024-02-01' AND '2024-03-01'", 'by_at'],
])('%s is served by an index', async (condition, index) => {
  const [statement] = await bench.sent(`SELECT * FROM sale WHERE ${condition}`);
  expect(planOf(statement)).toMatch(new RegExp(`SEARCH t[1-9] USING .*(${index})`));
});

test.each([
  'SELECT count(*) FROM shop a JOIN shop b ON a.city = b.city',
  'SELECT count(*) FROM sale a JOIN sale b ON a.day = b.day',
  'SELECT count(*) FROM sale a JOIN sale b ON a.id = b.price',
  'SELECT count(*) FROM shop a JOIN shop b ON a.id + 1 = b.id - 1',
  'SELECT count(one) FROM shop a LEFT JOIN (SELECT id, 1 AS one FROM shop) b ON a.id = b.id',
  'SELECT id FROM sale WHERE name IN (SELECT city FROM shop WHERE id > 0)',
  'SELECT id FROM sale a WHERE NOT EXISTS (SELECT FROM sale b WHERE a.at = b.at AND a.id < b.id)',
  'SELECT id, (SELECT count(*) FROM shop WHERE shop.id = sale.shop) FROM sale',
])('%s does not read one side for each row of the other', async (sql) => {
  const [statement, ...others] = await bench.sent(sql);
  expect(others).toEqual([]);
  expect(planOf(statement)).toMatch(/SEARCH t[1-9]\d* USING /);
  expect(await outcome(bench.rows(sql))).toEqual(await outcome(bench.unpushed(sql)));
});

test('a join from one row scans no table', async () => {
  const [statement] = await bench.sent('SELECT b.name FROM sale a JOIN sale b ON b.id = a.big WHERE a.id = 5');
  expect(planOf(statement)).not.toMatch(/SCAN t|SEARCH t\d+$/m);
});

test('a float in a filter is the very float', async () => {
  const floats = [...new Set(fc.sample(fc.double({ noNaN: true }), { seed: 1, numRuns: 60 })), 0.1, 0.07, 1e22, 1e23];
  const { rows, writer } = await workbench('CREATE TABLE t (x REAL)');
  for (const float of floats) writer.prepare('INSERT INTO t VALUES (?)').run([float]);
  for (const float of floats) {
    expect(await rows(`SELECT count(*) > 0 FROM t WHERE x = '${float}'`), `${float}`).toEqual([['t']]);
  }
});
