import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { open } from '../../../src/index.ts';
import { trimDecimal } from '../../../src/types/decimal.ts';
import { type Client, connect, type TextRow } from '../../servers/index.ts';
import { missing, useDatabase } from './fixture.ts';

/** The same words are in each column. The oracle holds them all as plain text. */
const WORD_COLUMNS = {
  plain: 'text',
  short: 'varchar(10)',
  c: 'text COLLATE "C"',
  posix: 'text COLLATE "POSIX"',
  icu: 'text COLLATE "en-US-x-icu"',
  turkish: 'text COLLATE "tr-x-icu"',
  blind: 'text COLLATE blind',
  folded: 'citext',
};
const WORDS = "ARRAY['a', 'A', 'b', 'B', 'é', 'É', 'ß', 'I', 'i', 'a ', '_a', 'a\\b', 'o''k', '', NULL]";

function tables(awkward: boolean, extra = '') {
  const columns = Object.entries(WORD_COLUMNS).map(([name, type]) => `${name} ${awkward ? type : 'text'}`);
  return `
    CREATE EXTENSION citext;
    CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level1', deterministic = false);
    CREATE TYPE mood AS ENUM ('sad', 'glad', 'elated'); CREATE DOMAIN feeling AS mood;
    CREATE TYPE twin AS ENUM ('sad', 'glad', 'elated');
    CREATE TABLE words (id int PRIMARY KEY, ${columns}, fixed char(3));
    INSERT INTO words SELECT id, ${columns.map(() => 'w')}, w FROM unnest(${WORDS}${extra}) WITH ORDINALITY u(w, id);
    ${Object.keys(WORD_COLUMNS)
      .map((name) => `CREATE INDEX ON words (${name});`)
      .join('')} CREATE INDEX ON words (fixed);
    CREATE TABLE things (id int, s int2, b int8, n numeric(10,2), u numeric, r float4, d date, m mood,
      f ${awkward ? 'feeling' : 'mood'}, t ${awkward ? 'twin' : 'mood'}, ip ${awkward ? 'inet' : 'text'}, ok bool, key uuid, tags ${awkward ? 'varchar(5)' : 'text'}[]);
    CREATE INDEX ON things (b); CREATE INDEX ON things (d); CREATE INDEX ON things (m);
    INSERT INTO things VALUES
      (1, 7, 3000000000, 1.5, 0.000000000000000001, 0.1, '2020-01-01', 'glad', 'sad', 'glad', '10.0.0.1', true, 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{a,B}'),
      (2, -32768, -5, -0.07, 1e30, 2.5, '2020-03-01', 'sad', 'elated', 'elated', '9.0.0.0/8', false, '00000000-9c0b-4ef8-bb6d-6bb9bd380a11', '{B}'),
      (3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)`;
}

/** `$1` and `$2` are two of the columns. */
const TEXT_QUERIES = [
  'SELECT id FROM words ORDER BY $1, id LIMIT 9',
  "SELECT id, $1 = 'a', $1 <> 'a', $1 > 'C', $1 IN ('a', 'é', 'a\\b', 'o''k', ''), $1 LIKE 'a%', $1 = $2, $1 < $2 FROM words ORDER BY id",
  "SELECT id, upper($1), lower($1), $1 ILIKE 'É', $1 ~ '^[[:alpha:]]$', $1 ~* 'i', strpos($1, $2), replace($1, 'a', $2) FROM words ORDER BY id",
  'SELECT min($1), max($1), count(DISTINCT $1), max(upper($1) || $2), upper(min($1)) || max($2) FROM words',
  'SELECT $1, count(*) FROM words GROUP BY 1 ORDER BY 1',
  'SELECT a.id, b.id FROM words a JOIN words b ON a.$1 = b.$1 AND a.$2 = b.$1 ORDER BY 1, 2',
  "SELECT greatest($1, 'Z'), least($1, $2), nullif($1, 'a'), coalesce($1, $2) > 'C', CASE WHEN id > 4 THEN $1 ELSE $2 END < 'a' FROM words ORDER BY id",
  'SELECT $1 FROM words UNION SELECT $2 FROM words ORDER BY 1',
  'SELECT $1 FROM words EXCEPT SELECT $2 FROM words WHERE id % 2 = 0 ORDER BY 1',
  'SELECT id, $1 IN (SELECT $2 FROM words WHERE id < 4), rank() OVER (ORDER BY $1), count(*) OVER (PARTITION BY $1) FROM words ORDER BY id',
  'WITH RECURSIVE r(id, w) AS (SELECT id, $1 FROM words WHERE id = 1 UNION SELECT x.id, r.w || x.$2 FROM r JOIN words x ON x.id = r.id + 1) SELECT * FROM r ORDER BY w',
];

const OTHER_QUERIES = [
  "SELECT d < TIMESTAMP '2020-01-01 00:00:01', d = d + INTERVAL '0', d::timestamp >= TIMESTAMPTZ '2020-01-01 01:00+01' FROM things ORDER BY id",
  "SELECT id, fixed, fixed = 'a ', fixed > 'a', fixed = plain, fixed IN ('a', 'B  '), length(fixed), fixed || '.', fixed LIKE 'a', fixed LIKE 'a__' FROM words ORDER BY fixed, id",
  "SELECT id::text, 'B' < 'a' || id FROM words ORDER BY 1",
  "SELECT m, m > 'sad', f = m, f < 'glad', m IN ('glad', 'elated'), m::text AS label, coalesce(m, f), CASE WHEN ok THEN t ELSE m END FROM things ORDER BY 1",
  'SELECT min(m), max(f) FROM things',
  "SELECT ip, ip > '2' FROM things ORDER BY ip",
  'SELECT s + 1::int2, s * 2, b / 2, b % 7, id / 2, 7 / 2.0 * id, -n, n - -1, n * n, u + 1, r = 0.1, r * 2, r::int, n::int, b::numeric FROM things ORDER BY id',
  "SELECT b IN (-5, 3000000000), s IN (7, 100000), n IN (1.5, 1.501), d IN ('2020-01-01', 'infinity'), r IN (2.5, 'NaN') FROM things ORDER BY id",
  "SELECT tags, tags = ARRAY['B'], tags < ARRAY['a'], ARRAY[m, 'sad'], ARRAY[ip] = tags FROM things ORDER BY id",
  'SELECT id, tag, i FROM things, unnest(tags) WITH ORDINALITY u(tag, i) ORDER BY tag, id',
  'SELECT ok, m, grouping(ok, m), sum(b), sum(s), array_agg(id ORDER BY id) FROM things GROUP BY CUBE (ok, m) ORDER BY 3, 1, 2',
  'WITH RECURSIVE r(x) AS (SELECT n FROM things WHERE id = 1 UNION ALL SELECT (x * 2)::numeric(10,2) FROM r WHERE x < 9) SELECT x FROM r ORDER BY x',
];

const trimmed = (rows: TextRow[]) =>
  rows.map((row) => row.map((value) => (value && /^-?\d+\.\d+$/.test(value) ? trimDecimal(value) : value)));

// Each database pairs a column with another at its own distance.
describe.skipIf(missing).each([
  ['C.UTF-8', "LOCALE 'C.UTF-8'", 1],
  ['ICU', "LOCALE_PROVIDER icu ICU_LOCALE 'en-US'", 3],
  ['C', "LOCALE 'C'", 2],
  ['WIN1252', "LOCALE 'C' ENCODING 'WIN1252'", 4],
])('the PostgreSQL dialect in a database under %s', (locale, options, distance) => {
  const unicode = locale !== 'WIN1252';
  // In WIN1252 the euro sign comes before the accented letters, and in Unicode after them.
  const extra = unicode ? " || ARRAY['😀', 'ǆ']" : " || ARRAY['€']";
  const oracle = useDatabase(tables(false, extra));
  let source: Client;
  let farview: Awaited<ReturnType<typeof open>>;
  const ask = async (sql: string) =>
    (await farview.query(sql, [], { rowMode: 'array', values: 'text' })).rows as unknown as TextRow[];

  beforeAll(async () => {
    const { name, url, user, password } = oracle.db;
    await oracle.db.query(`CREATE DATABASE ${name}_source TEMPLATE template0 ${options}`);
    source = await connect('postgresql', oracle.db, `${name}_source`);
    await source.query(
      `${tables(true, extra)}; SET enable_seqscan = off; SET enable_sort = off; SET search_path = pg_catalog`,
    );
    farview = await open();
    await farview.query(`CREATE CONNECTION c TO '${url}_source' USER '${user}' IDENTIFIED BY '${password}';
      CREATE VIRTUAL SCHEMA s USING postgresql WITH CONNECTION_NAME='c'; SET search_path = s`);
  });
  afterAll(async () => {
    await Promise.all([farview.close(), source.close()]);
    await oracle.db.query(`DROP DATABASE ${oracle.db.name}_source WITH (FORCE)`);
  });

  async function agrees(sql: string, pushed = unicode) {
    expect(trimmed(await ask(sql)), sql).toEqual(trimmed(await oracle.db.text(sql)));
    if (pushed) expect((await ask(`EXPLAIN ${sql}`)).join('\n'), sql).not.toContain('Not pushed');
  }

  it.each(TEXT_QUERIES)('%s', async (sql) => {
    const names = Object.keys(WORD_COLUMNS);
    for (const [i, name] of names.entries()) {
      const other = names[(i + distance) % names.length];
      await agrees(sql.replaceAll('$1', name).replaceAll('$2', String(other)));
    }
  });

  it.each(OTHER_QUERIES)('%s', (sql) => agrees(sql));

  it('compares two enums that have the same labels', () =>
    agrees('SELECT t = m, coalesce(t, f) FROM things ORDER BY id', false));

  it("compares with text that the database's encoding may lack", () =>
    agrees("SELECT id FROM words WHERE plain IN ('😀', 'a') OR c = 'ǆ' ORDER BY id"));

  it('rounds a quotient once, to 16 places', async () => {
    const barelyUnderHalf = `id * 0.00000000000000004${'9'.repeat(20)} / 1`;
    expect(
      await ask(`SELECT n / 7, -2.0 / (id + 2), 1e20 / (id + 2), ${barelyUnderHalf} FROM things WHERE id = 1`),
    ).toEqual([['0.2142857142857143', '-0.6666666666666667', '33333333333333333333.3333333333333333', '0']]);
  });

  it('finds the extremes of types for which the server has no min', async () => {
    expect(await ask('SELECT min(ok), max(ok), min(key) FROM things')).toEqual([
      ['f', 't', '00000000-9c0b-4ef8-bb6d-6bb9bd380a11'],
    ]);
  });

  it
    .runIf(unicode)
    .each([
      ...Object.keys(WORD_COLUMNS).flatMap((name) => [
        `words WHERE ${name} = 'a'`,
        `words WHERE ${name} IN ('a', 'b')`,
      ]),
      "words WHERE fixed = 'a'",
      "words WHERE c > 'a'",
      "words WHERE posix LIKE 'a%'",
      ...(locale === 'ICU' ? [] : ["words WHERE plain > 'a'"]),
      'things WHERE b IN (1, 2)',
      "things WHERE m = 'sad'",
      "things WHERE d > now() - INTERVAL '1 day'",
      "things WHERE d < DATE '2020-01-01' + INTERVAL '1 month'",
    ])('lets an index serve %s', async (from) => {
    const [[typed] = []] = await ask(`SELECT pushdown_sql FROM (EXPLAIN VIRTUAL SELECT id FROM ${from}) e`);
    const statement = /STATEMENT '(.*)'/s.exec(String(typed))?.[1]?.replaceAll("''", "'");
    expect((await source.text(`EXPLAIN ${statement}`)).join('\n')).toContain('Index Cond');
  });
});
