import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { open } from '../../src/index.ts';
import { createDatabase, server, type TestDatabase } from '../servers/index.ts';

let db: Awaited<ReturnType<typeof open>>;
beforeAll(async () => {
  db = await open();
});
afterAll(() => db.close());

const rowsOf = async (sql: string, params: unknown[] = []) =>
  (await db.query(sql, params, { rowMode: 'array', values: 'text' })).rows;

describe('session functions', () => {
  test('the clock is the same throughout a statement, and follows the time zone', async () => {
    const sql = `SET timezone = 'Pacific/Kiritimati';
      SELECT now() = statement_timestamp(), localtimestamp - (now() AT TIME ZONE 'UTC'),
        current_date = localtimestamp::date, localtime = localtimestamp::time, age(current_date::timestamp)`;
    expect(await rowsOf(sql)).toEqual([['t', '14:00:00', 't', 't', '00:00:00']]);
    await db.query('RESET timezone');
  });

  test('CET observes summer time as a session zone, but not as an abbreviation', async () => {
    const sql = "SET timezone = 'CET'; SELECT x, x AT TIME ZONE 'CET' FROM to_timestamp(1719835200) x";
    expect(await rowsOf(sql)).toEqual([['2024-07-01 14:00:00+02', '2024-07-01 13:00:00']]);
    await db.query('RESET timezone');
  });

  test('settings and names', async () => {
    const sql = `SELECT current_database(), current_schema, current_schemas(true), current_user = session_user,
      current_setting('TimeZone'), current_setting('nope', true), pg_typeof(1.5), pg_typeof('a'::varchar(3)), version() ~ '^PostgreSQL \\d'`;
    expect(await rowsOf(sql)).toEqual([
      ['farview', 'public', '{pg_catalog,public}', 't', 'UTC', null, 'numeric', 'character varying', 't'],
    ]);
    await expect(db.query("SELECT current_setting('nope')")).rejects.toMatchObject({ code: '42704' });
  });

  test('volatile functions differ from row to row', async () => {
    const sql = `SELECT count(DISTINCT r), count(DISTINCT u), bool_and(r >= 0 AND r < 1 AND u::text ~ '^.{14}4')
      FROM (SELECT random() r, gen_random_uuid() u FROM generate_series(1, 50)) t`;
    expect(await rowsOf(sql)).toEqual([['50', '50', 't']]);
  });
});

test.each([
  "repeat('ab', 2000000000)",
  "lpad('a', 2000000000)",
  "format('%2000000000s', 1)",
  "replace(repeat('a', 20000), 'a', repeat('b', 20000))",
])('%s is too large', (expression) =>
  expect(db.query(`SELECT length(${expression})`)).rejects.toMatchObject({ code: '54000' }),
);

test('LIKE does not backtrack', async () => {
  const sql = `SELECT s LIKE '${'%a_'.repeat(40)}%b', s LIKE p FROM (SELECT repeat('a', 50000 + n) s, repeat('%a_', 40 + n) || '%b' p FROM generate_series(0, 0) n) t`;
  expect(await rowsOf(sql)).toEqual([['f', 'f']]);
});

test('a constant argument settles the scale of a result', async () => {
  const { columns } = await db.query(
    "SELECT round(n / 3.0, 2), extract(year from date '2024-01-01' + n) FROM generate_series(1, 2) n",
  );
  expect(columns.map(({ type }) => type)).toMatchObject([{ scale: 2 }, { precision: 7, scale: 0 }]);
});

const COLUMNS = 'id int, s text, c char(6), d date, at timestamptz, price numeric(8,3)';
const ROWS = `(1, 'İstanbul ıI', 'ab', '2024-01-31', '2024-03-09 12:00+00', 1.005), (2, 'Straße é1, b2', 'É c', '2023-12-31', '2024-11-03 05:30+00', -2.5),
  (3, NULL, NULL, NULL, NULL, NULL), (4, '', '', '2024-02-29', '2024-07-01 00:00+00', 0)`;

const QUERIES = [
  'SELECT upper(s), lower(s), initcap(s), upper(c) < lower(s), upper(s) || s FROM @ ORDER BY id',
  "SELECT s ILIKE 'istanbul%', s ~* 'É\\d', regexp_replace(s, '\\w', 'x', 'g'), substring(s from '[[:alpha:]]+') FROM @ ORDER BY id",
  "SELECT c LIKE 'ab', c LIKE 'ab_%', c LIKE 'a%', c ILIKE 'é%', c ~ 'b $', length(c), octet_length(c), concat(c, '|'), c || '|' FROM @ ORDER BY id",
  'SELECT extract(year from d), count(*), sum(round(price, 2)) FROM @ GROUP BY 1 ORDER BY 1',
  "SELECT date_trunc('month', at), at + interval '1 day', to_char(at, 'Dy HH24:MI'), at::date, extract(hour from at) FROM @ ORDER BY id",
  "SELECT id, m FROM @, regexp_matches(s, '(\\w)(\\d)?', 'g') m ORDER BY 1, 2",
  "SELECT id, regexp_split_to_table(s, '[ ,]+') FROM @ ORDER BY 1, 2",
  "SELECT regexp_matches('a1 b2', '(.)(\\d)', 'g') FROM @ WHERE id = 1 ORDER BY 1",
  "SELECT id, g FROM @, generate_series(d::timestamp, d + 70, interval '1 month') g ORDER BY 1, 2",
  "SELECT id, g FROM @, generate_series(at, at + interval '2 days', interval '1 day') g ORDER BY 1, 2",
  "SELECT id, g FROM @, generate_series(at, at - interval '2 hours', interval '-45 min') g ORDER BY 1, 2",
  "SELECT g FROM generate_series(date '2024-01-31', date '2024-05-01', '1 month -1 day') g ORDER BY 1",
];

describe.skipIf(!server('postgresql'))('over tables', () => {
  let source: TestDatabase;
  beforeAll(async () => {
    source = await createDatabase('postgresql');
    const collated = (name: string) => COLUMNS.replace(/text|char\(6\)/g, `$& COLLATE "${name}"`);
    const tables = { plain: COLUMNS, bytewise: collated('C'), turkish: collated('tr-x-icu') };
    for (const [name, columns] of Object.entries(tables))
      await source.query(`CREATE TABLE ${name} (${columns}); INSERT INTO ${name} VALUES ${ROWS}`);
    await db.query(`
      CREATE CONNECTION source TO '${source.url}' USER '${source.user}' IDENTIFIED BY '${source.password}';
      CREATE VIRTUAL SCHEMA remote USING postgresql WITH CONNECTION_NAME='source' SCHEMA_NAME='public';
      CREATE TABLE here (${COLUMNS}); INSERT INTO here VALUES ${ROWS}`);
  });
  afterAll(() => source.drop());

  test.each(QUERIES)('%s', async (query) => {
    for (const zone of ['America/New_York', 'UTC']) {
      await source.query(`SET timezone = '${zone}'`);
      const expected = await source.text(query.replace('@', 'plain'));
      for (const table of ['here', 'remote.plain', 'remote.bytewise', 'remote.turkish']) {
        expect(await rowsOf(`SET timezone = '${zone}'; ${query.replace('@', table)}`), `${table} in ${zone}`).toEqual(
          expected,
        );
      }
    }
  });

  test('arguments may be parameters', async () => {
    const sql = 'SELECT round(price, $1)::float8, date_part($2, d), c LIKE $3, to_char(d, $4) FROM here WHERE id = 1';
    expect(await rowsOf(sql, [2, 'doy', 'ab %', 'Mon'])).toEqual([['1.01', '31', 't', 'Jan']]);
  });
});
