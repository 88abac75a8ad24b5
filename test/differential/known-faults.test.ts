// Wrong answers that other federated engines have shipped, each with the right answer written out.
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import type { Database } from '../../src/index.ts';
import { createDatabase, server, startServer } from '../servers/index.ts';
import { type Federation, federate } from './federation.ts';
import { availableStores, loadScript, type RemoteStore } from './stores.ts';
import type { Cell, TestTable } from './tables.ts';

const LOCALE = 'varchar(20) COLLATE "en-US-x-icu"';
const PADDED = 'varchar(20) COLLATE utf8mb4_bin';

function column(
  name: string,
  type: string,
  values: Cell[],
  types: Partial<Record<RemoteStore, string>> = {},
): TestTable {
  const variants = Object.fromEntries(Object.entries(types).map(([store, x]) => [store, { x }]));
  return { name, columns: { x: type }, variants, rows: values.map((value) => [value]) };
}

/** Under each store's least binary collation. MySQL's and MariaDB's default is already that. */
const words = (name: string, ...values: string[]) =>
  column(name, 'varchar(20)', values, { postgresql: LOCALE, sqlite: 'varchar(20) COLLATE NOCASE' });

const tables: TestTable[] = [
  words('cases', 'x', 'X'),
  words('letters', 'a', 'B'),
  words('cities', 'Oslo'),
  words('paths', 'C:\\tmp'),
  words('names', 'Ann', 'ANn', 'Bo'),
  column('spaces', 'varchar(20)', ['k', 'k '], { mariadb: PADDED, mysql: PADDED, sqlite: 'text COLLATE RTRIM' }),
  column('near', 'bigint', [47, 48]),
  column('fraction', 'decimal(4,1)', ['2.7']),
  column('floats', 'double precision', [1, 1.2]),
  column('cents', 'decimal(4,2)', ['0.07']),
  column('three', 'integer', [3]),
  column('gaps', 'integer', [2, null, 1]),
  column('vacant', 'integer', []),
  column('high', 'integer', [8, 9]),
  column('low', 'integer', [1, 2]),
  column('sunday', 'date', ['2021-01-03']),
  column('a_b', 'integer', [1]),
  { name: 'axb', columns: { y: 'integer' }, rows: [[2]] },
];

/** The fault, the query (`_` is the source), and its rows, with `|` between values. */
// biome-ignore format: a case to a line
const cases: [string, string, string[]][] = [
  ['<> ignores case', "SELECT x FROM _.cases WHERE x <> 'x'", ['X']],
  ['= ignores case', "SELECT x FROM _.cases WHERE x = 'x'", ['x']],
  ['a range follows the locale', "SELECT x FROM _.letters WHERE x > 'C'", ['a']],
  ['= ignores trailing spaces', "SELECT x FROM _.spaces WHERE x = 'k'", ['k']],
  ['a join ignores trailing spaces', 'SELECT count(*) FROM _.spaces a JOIN _.spaces b USING (x)', ['2']],
  ['top-N follows the locale', 'SELECT x FROM _.letters ORDER BY x LIMIT 1', ['B']],
  ['groups ignore case', 'SELECT x, count(*) FROM _.cases GROUP BY x ORDER BY x', ['X|1', 'x|1']],
  ['min and max follow the locale', 'SELECT min(x), max(x) FROM _.letters', ['B|a']],
  ['LIKE ignores case', "SELECT x FROM _.cities WHERE x LIKE 'os%'", []],
  ['a backslash in a literal is an escape', "SELECT x FROM _.paths WHERE x = 'C:\\tmp'", ['C:\\tmp']],
  ['a pattern loses a layer of escapes', "SELECT x FROM _.paths WHERE x LIKE 'C:\\\\t%'", ['C:\\tmp']],
  ["a join trusts the source's order", 'SELECT a.x FROM _.names a JOIN _.names b USING (x) ORDER BY 1', ['ANn', 'Ann', 'Bo']],
  ['an average passes through a double', "SELECT avg(x) = 47.5, avg(x)::float8 FROM _.near", ['t|47.5']],
  ['an average has four places', 'SELECT round(avg(x / 7.0), 10) FROM _.near', ['6.7857142857']],
  ['a cast truncates', 'SELECT CAST(x AS int) FROM _.fraction', ['3']],
  ['a cast is lost in GROUP BY', 'SELECT x::int FROM _.floats GROUP BY 1', ['1']],
  ['decimals divide as integers', 'SELECT round(CAST(x AS decimal) / CAST(4 AS decimal), 2) FROM _.three', ['0.75']],
  ['integers divide as decimals', 'SELECT x / 4, -x / 2 FROM _.three', ['0|-1']],
  ['decimals add as floats', 'SELECT x FROM _.cents WHERE x BETWEEN 0.05 AND 0.06 + 0.01', ['0.07']],
  ['NULLS FIRST ends a top-N early', 'SELECT x FROM _.gaps ORDER BY x NULLS FIRST LIMIT 2', ['NULL', '1']],
  ['NULLS LAST is dropped', 'SELECT x FROM _.gaps ORDER BY x NULLS LAST LIMIT 1', ['1']],
  ['DESC puts NULLs last', 'SELECT x FROM _.gaps ORDER BY x DESC LIMIT 1', ['NULL']],
  ['a NULL spreads', "SELECT concat(x, 'a'), greatest(x, 0), least(x, 5) FROM _.gaps WHERE x IS NULL", ['a|0|5']],
  ['ON moves to WHERE', 'SELECT a.x, b.x FROM _.three a LEFT JOIN _.vacant b ON a.x = b.x AND b.x > 0', ['3|NULL']],
  ['UNION keeps duplicates', 'SELECT x FROM _.three UNION SELECT x FROM _.three', ['3']],
  ['top-N binds to one operand', 'SELECT x FROM _.high UNION ALL SELECT x FROM _.low ORDER BY x LIMIT 1', ['1']],
  ['variance is of the population', 'SELECT round(variance(x), 4), round(stddev(x), 4) FROM _.near', ['0.5000|0.7071']],
  ['weeks are numbered otherwise', 'SELECT extract(dow FROM x), extract(week FROM x) FROM _.sunday', ['0|53']],
  ['position ignores case', "SELECT position('o' IN x) FROM _.cities", ['4']],
  ['substring counts from the end', 'SELECT substring(x, 0, 3), substring(x, -2) FROM _.cities', ['Os|Oslo']],
  ['a source has no boolean values', 'SELECT false FROM _.three WHERE x = 3 AND 1 = 1', ['f']],
  ['equal columns merge', 'SELECT 1 a, 1 b FROM _.low LIMIT 1', ['1|1']],
  ['a constant becomes a position', 'SELECT DISTINCT 0 FROM _.low', ['0']],
  ['an underscore in a table name is a wildcard', 'SELECT * FROM _.a_b', ['1']],
];

async function rowsOf(db: Database, sql: string): Promise<string[]> {
  const { rows } = await db.query(sql, [], { rowMode: 'array', values: 'text' });
  return rows.map((row) =>
    Object.values(row)
      .map((value) => value ?? 'NULL')
      .join('|'),
  );
}

async function expectRows(db: Database, sql: string, expected: string[]): Promise<void> {
  for (const pushdown of ['off', 'on']) {
    expect(await rowsOf(db, `SET pushdown = ${pushdown}; ${sql}`), `pushdown ${pushdown}`).toEqual(expected);
  }
}

async function inSource(
  source: Parameters<typeof federate>[0][number],
  work: (federation: Federation) => Promise<void>,
) {
  const federation = await federate([source]);
  await work(federation).finally(federation.close);
}

describe.each(availableStores.filter((store) => store !== 'local'))('in %s, it never happens that', (store) => {
  let federation: Federation;
  beforeAll(async () => {
    federation = await federate([[store, tables.map((table) => loadScript(table, table.name, store)).join(';\n')]]);
  });
  afterAll(() => federation?.close());

  it.each(cases)('%s', (_, sql, expected) => expectRows(federation.db, sql.replace(/\b_\./g, `${store}.`), expected));
});

describe.skipIf(!server('postgresql'))('in PostgreSQL', () => {
  it('an enum sorts as declared, and takes no collation', () => {
    const script = "CREATE TYPE size AS ENUM ('s', 'M', 'l'); CREATE TABLE t AS SELECT unnest('{l,s,M}'::size[]) AS x";
    return inSource(['postgresql', script], async ({ db }) => {
      await expectRows(db, 'SELECT x FROM postgresql.t ORDER BY x LIMIT 2', ['s', 'M']);
      await expectRows(db, "SELECT min(x), max(x) FROM postgresql.t WHERE x > 's'", ['M|l']);
    });
  });

  it('a numeric NaN is NaN or an error, never a number', () =>
    inSource(['postgresql', "CREATE TABLE t (x numeric(6,1)); INSERT INTO t VALUES ('NaN'), (4)"], async ({ db }) => {
      for (const pushdown of ['on', 'off']) {
        for (const value of ['max(x)', 'sum(x)', 'avg(x)']) {
          const sql = `SET pushdown = ${pushdown}; SELECT ${value} FROM postgresql.t`;
          expect(await rowsOf(db, sql).then(String, (error) => error.message)).toMatch(/NaN/);
        }
      }
    }));

  it("the database's own time zone and escapes change nothing", () => {
    const script = `CREATE TABLE t AS SELECT TIMESTAMPTZ '2024-01-01 23:00+00' AS x, 'C:\\tmp' AS s;
      DO $$ BEGIN
        EXECUTE format('ALTER DATABASE %I SET timezone = ''Europe/Athens''', current_database());
        EXECUTE format('ALTER DATABASE %I SET standard_conforming_strings = off', current_database());
      END $$`;
    return inSource(['postgresql', script], ({ db }) =>
      expectRows(db, "SELECT x FROM postgresql.t WHERE x::date = '2024-01-01' AND s = 'C:\\tmp'", [
        '2024-01-01 23:00:00+00',
      ]),
    );
  });

  it('the catalog changes only as far as a statement says', async () => {
    const source = await createDatabase('postgresql');
    await source.query(`CREATE TABLE t1 AS SELECT 1 AS a; CREATE TABLE t2 AS SELECT 2 AS a;
      CREATE SCHEMA other; CREATE TABLE other.t3 AS SELECT 3 AS a`);
    const { db, close } = await federate([]);
    try {
      await db.query(`CREATE CONNECTION c TO '${source.url}' USER '${source.user}' IDENTIFIED BY '${source.password}';
        CREATE VIRTUAL SCHEMA v USING postgresql WITH CONNECTION_NAME='c' SCHEMA_NAME='public'`);
      await source.query('ALTER TABLE t1 ADD b int DEFAULT 10; ALTER TABLE t2 ADD b int DEFAULT 20');
      await expectRows(db, 'SELECT * FROM v.t1, v.t2', ['1|2']);

      await db.query('ALTER VIRTUAL SCHEMA v REFRESH TABLES t2');
      await expectRows(db, 'SELECT * FROM v.t1, v.t2', ['1|2|20']);

      await db.query("ALTER VIRTUAL SCHEMA v SET SCHEMA_NAME='other'");
      await expectRows(db, 'SELECT * FROM v.t3', ['3']);
      await expect(db.query('SELECT * FROM v.t1')).rejects.toMatchObject({ code: '42P01' });
    } finally {
      await close().then(source.drop);
    }
  });
});

for (const kind of ['mariadb', 'mysql'] as const) {
  describe.skipIf(!server(kind))(`in ${kind}`, () => {
    it('unsigned integers keep their values', () => {
      const script = `CREATE TABLE t (a tinyint unsigned, b int unsigned, c bigint unsigned);
        INSERT INTO t VALUES (255, 4000000000, 18446744073709551615)`;
      return inSource([kind, script], async ({ db }) => {
        await expectRows(db, `SELECT * FROM ${kind}.t`, ['255|4000000000|18446744073709551615']);
        await expectRows(db, `SELECT a - 256, b - 4000000001, -c FROM ${kind}.t`, ['-1|-1|-18446744073709551615']);
      });
    });

    it('a zero date is an error, or NULL to every operation if the schema says so', () => {
      const script = `SET sql_mode = ''; CREATE TABLE t (born date NOT NULL);
        INSERT INTO t VALUES ('0000-00-00'), ('2020-00-15'), ('2021-01-03')`;
      return inSource([kind, script], async ({ db, attach }) => {
        await expect(db.query(`SELECT * FROM ${kind}.t`)).rejects.toThrow(/born/);
        await attach(kind, 'lenient', "ZERO_DATES='null'");
        await expectRows(db, 'SELECT born FROM lenient.t ORDER BY born', ['2021-01-03', 'NULL', 'NULL']);
        await expectRows(db, 'SELECT count(born), min(born) FROM lenient.t', ['1|2021-01-03']);
        await expectRows(db, 'SELECT count(*) FROM lenient.t WHERE born IS NULL', ['2']);
        await expectRows(db, "SELECT count(*) FROM lenient.t WHERE born < '2022-01-01'", ['1']);
      });
    });

    it("the server's own time zone and SQL mode change nothing", async () => {
      const settings = { 'default-time-zone': '+02:00', 'sql-mode': 'NO_BACKSLASH_ESCAPES,ANSI' };
      const eastern = await startServer(kind, { settings });
      const script = "CREATE TABLE t (x timestamp, s text); INSERT INTO t VALUES ('2024-01-01 09:00', 'C:\\tmp')";
      await inSource([kind, script, eastern], async ({ db }) => {
        await db.query("SET timezone = 'Europe/Athens'");
        await expectRows(db, `SELECT x FROM ${kind}.t WHERE x = '2024-01-01 09:00' AND s = 'C:\\tmp'`, [
          '2024-01-01 09:00:00+02',
        ]);
      }).finally(eastern.stop);
    });
  });
}

it('a CSV row of equal values keeps them all', async () => {
  const folder = await mkdtemp(join(tmpdir(), 'farview-csv-'));
  await writeFile(join(folder, 't.csv'), 'a,b\nx,x\n');
  const { db, close } = await federate([]);
  try {
    await db.query(`CREATE CONNECTION c TO '${pathToFileURL(folder)}';
      CREATE VIRTUAL SCHEMA v USING files WITH CONNECTION_NAME='c'`);
    await expectRows(db, 'SELECT a, b FROM v.t', ['x|x']);
  } finally {
    await close().then(() => rm(folder, { recursive: true }));
  }
});
