import { expect, test } from 'vitest';
import { forEachFlavour, run, useDatabase, wholeRequest } from './fixture.ts';

const COLLATIONS = {
  general: 'utf8mb4_general_ci',
  unicode: 'utf8mb4_unicode_ci',
  bin: 'utf8mb4_bin',
  latin: 'latin1_swedish_ci',
  mb3: 'utf8mb3_general_ci',
  wide: 'utf16_general_ci',
  sjis: 'sjis_japanese_ci',
};

forEachFlavour((flavour) => {
  const own =
    flavour === 'mysql' ? ['utf8mb4_0900_ai_ci', 'utf8mb4_0900_bin'] : ['utf8mb4_unicode_520_ci', 'utf8mb4_nopad_bin'];
  const collations = { ...COLLATIONS, modern: own[0], nopad: own[1] };
  const names = Object.keys(collations);
  const fixture = useDatabase(
    flavour,
    `CREATE TABLE t (id int PRIMARY KEY, filler int, u int unsigned, d date, at timestamp NULL, KEY (u), KEY (d), KEY (at),
       ${Object.entries(collations).map(([name, collation]) => `${name} varchar(20) COLLATE ${collation}, KEY (${name})`)});
     INSERT INTO t WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 999)
       SELECT i, i, i, DATE '2020-01-01' + INTERVAL i DAY, FROM_UNIXTIME(i * 86400), ${names.map(() => "CONCAT('k', i)")} FROM n;
     CREATE TABLE wanted (s varchar(20) COLLATE utf8mb4_general_ci);
     INSERT INTO wanted VALUES ('k7'), ('K8'), ('k9 ');
     ANALYZE TABLE t, wanted`,
  );

  /** How the source reads each table, as `access type:index`, and the number of rows that the query gives. */
  async function access(sql: string) {
    const request = await wholeRequest(fixture.schema, sql);
    const plan = await fixture.db.query(`EXPLAIN FORMAT=TRADITIONAL ${request.statement}`);
    return { paths: plan.map(({ type, key }) => `${type}:${key}`), rows: (await run(fixture.source, request)).length };
  }

  test.each(names)('text predicates on the %s column are exact and use its index', async (name) => {
    const expectations = [
      [`${name} = 'k7'`, 'ref', 1],
      [`${name} = 'K7'`, 'ref', 0],
      [`${name} IN ('k7', 'K8', 'k9 ', 'k10')`, 'range', 2],
      [`${name} LIKE 'k71%'`, 'range', 11],
      [`${name} LIKE 'K71%'`, 'range', 0],
      [`${name} = 'k7' OR (${name} = 'k8' AND filler > 0)`, 'range', 2],
    ] as const;
    for (const [predicate, type, rows] of expectations) {
      expect(await access(`SELECT filler FROM t WHERE ${predicate}`), predicate).toEqual({
        paths: [`${type}:${name}`],
        rows,
      });
    }
  });

  test.each(names.filter((name) => name !== 'sjis'))(
    'a join looks text up in the index of the %s column',
    async (name) => {
      const { paths, rows } = await access(`SELECT t.filler FROM wanted JOIN t ON t.${name} = wanted.s`);
      expect(paths).toContain(`ref:${name}`);
      expect(rows).toBe(1);
    },
  );

  test('nested subqueries that no index serves are not run once for each row', async () => {
    const { statement } = await wholeRequest(
      fixture.schema,
      'SELECT id FROM t WHERE filler IN (SELECT filler FROM t WHERE u IN (SELECT filler FROM t WHERE id < 5))',
    );
    const plan = await fixture.db.query(`EXPLAIN FORMAT=TRADITIONAL ${statement}`);
    expect(plan.map((step) => step.select_type)).not.toContain('DEPENDENT SUBQUERY');
  });

  test.each([
    ["latin IN ('k7', '😀')", 'range:latin', 1],
    ["bin BETWEEN 'k710' AND 'k712'", 'range:bin', 3],
    ["nopad > 'k997'", 'range:nopad', 2],
    ['u = 7', 'ref:u', 1],
    ["d >= '2020-01-02' AND d < '2020-01-05'", 'range:d', 3],
    ["d < date '2020-01-01' + interval '3 days'", 'range:d', 2],
    ['d IS NULL', 'ref:d', 0],
    ["at IN ('1970-01-03', '1970-01-04')", 'range:at', 2],
    ["at > '1900-01-01' AND at < '1970-01-04'", 'range:at', 2],
    ['id < 2.5', 'range:PRIMARY', 2],
  ])('%s uses an index', async (predicate, path, rows) => {
    expect(await access(`SELECT filler FROM t WHERE ${predicate}`)).toEqual({ paths: [path], rows });
  });

  test('the latest date is read off its index', async () => {
    expect(await access('SELECT max(d) FROM t')).toEqual({ paths: ['null:null'], rows: 1 });
  });

  test('a hundred thousand keys are sent in one list', async () => {
    const keys = Array.from({ length: 100_000 }, (_, i) => i * 2);
    expect(await fixture.pushed(`SELECT count(*) FROM t WHERE id IN (${keys})`)).toEqual([['499']]);
    const words = keys.map((key) => `'${key % 4 ? 'K' : 'k'}${key}'`);
    expect(await fixture.pushed(`SELECT count(*) FROM t WHERE general IN (${words})`)).toEqual([['249']]);
  });
});
