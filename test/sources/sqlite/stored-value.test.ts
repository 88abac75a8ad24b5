import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { workbench } from './workbench.ts';

/** For each declared type, stored values and what they are read as. Those with nothing do not fit. */
// biome-ignore format: a table
const SPELLINGS: Record<string, Record<string, string | undefined>> = {
  INTEGER: { "'12'": '12', '3.0': '3', '1.5': undefined, "'n/a'": undefined, "''": undefined, "x'31'": undefined, '1e19': undefined },
  REAL: { '2': '2', "'2.5'": '2.5', '-9e999': '-Infinity', "'NaN'": 'NaN', "'1,5'": undefined, "x'4e614e'": undefined },
  TEXT: { '10': '10', "'é '": 'é ', "x'61'": undefined, "'a' || char(0) || 'b'": undefined },
  BLOB: { "x'00ff'": '\\x00ff', "'a'": undefined, '1': undefined },
  BOOLEAN: { '1': 't', '0': 'f', "'t'": 't', "'FALSE'": 'f', '2': undefined, '-1': undefined, "'yes'": undefined, "x'31'": undefined },
  'DECIMAL(6,2)': {
    '5': '5.00', "'0.07'": '0.07', '0.1 + 0.2': '0.30', '-9999.99': '-9999.99', '-0.01': '-0.01',
    '1.005': undefined, '10000': undefined, '1e-20': undefined, '9e999': undefined, "'$5'": undefined,
  },
  'DECIMAL(20,2)': {
    '0.1 + 0.2': '0.30', '999999999999999999': '999999999999999999.00', '100000000000000.1': '100000000000000.10',
    '1.005': undefined, '1e18': undefined, "'x'": undefined,
  },
  NUMERIC: { '7': '7', '0.1': '0.1', '1e-7': '0.0000001', '9223372036854775807': '9223372036854775807', "'x'": undefined },
  DATE: {
    "'2024-02-29'": '2024-02-29', "'2024-02-29 00:00:00'": '2024-02-29', "'2024-02-29T00:00:00.000Z'": '2024-02-29',
    "'2023-02-29'": undefined, "'2024-02-29 10:00'": undefined, "'2024-2-9'": undefined, "'0000-01-01'": undefined,
    "'now'": undefined, "''": undefined, '1709164800': undefined, '2460369.5': undefined,
  },
  DATETIME: {
    "'2024-02-29T10:00:00'": '2024-02-29 10:00:00', "'2024-02-29'": '2024-02-29 00:00:00', "'2024-02-29 10:00'": '2024-02-29 10:00:00',
    "'2024-12-31 23:59:59.999900000Z'": '2024-12-31 23:59:59.9999', "'2024-03-01 01:00:00.50+02:00'": '2024-02-29 23:00:00.5',
    "'2024-02-29 10:00-01:30'": '2024-02-29 11:30:00', "'2024-02-29 24:00:01'": undefined,
    "'2024-02-29 10:00:00.0000001'": undefined, "'2024-02-30 10:00:00'": undefined, "'10:00:00'": undefined,
    "'9999-12-31 23:00:00-02:00'": undefined, '1709164800': undefined,
  },
  UUID: { "'FFFFFFFF-0000-4000-8000-00000000000A'": 'ffffffff-0000-4000-8000-00000000000a', "'ff'": undefined, 'zeroblob(16)': undefined },
};

const cases = Object.entries(SPELLINGS)
  .flatMap(([declared, values]) => Object.entries(values).map(([stored, read]) => ({ declared, stored, read })))
  .map((each, i) => ({ ...each, table: `t${i}` }));

describe('a stored value', async () => {
  const { rows, sent } = await workbench(
    cases
      .map(
        ({ table, declared, stored }) =>
          `CREATE TABLE ${table} (v ${declared}); INSERT INTO ${table} VALUES (${stored})`,
      )
      .join(';'),
  );

  test.each(cases)('$stored in $declared is $read, returned or computed with', async ({ table, read }) => {
    const computed = `SELECT v FROM ${table} GROUP BY v`;
    expect((await sent(computed))[0]).toContain('GROUP BY');
    for (const sql of [`SELECT v FROM ${table}`, computed]) {
      if (read !== undefined) expect(await rows(sql)).toEqual([[read]]);
      else {
        await expect(rows(sql)).rejects.toMatchObject({
          code: expect.stringMatching(/^22/),
          message: expect.stringContaining(`column "${table}.v" holds `),
          hint: expect.stringContaining('Correct the value'),
        });
      }
    }
  });
});

test('any spelling of a moment is read alike by SQLite and by the decoder, or by neither', async () => {
  const { rows, writer } = await workbench('CREATE TABLE t (ts DATETIME, day DATE)');
  const parts = fc.tuple(
    fc.constantFrom('2024-02-29', '0001-01-01', '9999-12-31', '2023-02-29'),
    fc.constantFrom(' ', 'T', ' ', 'T', '', '  ', 't'),
    fc.constantFrom('', '00:00', '00:00:00', '00:00:00', '23:59:59', '24:00:00', '24:00:01', '23:59:60', '1:00'),
    fc.constantFrom('', '', '.', '.0', '.9996', '.000001', '.1234560', '.1234567'),
    fc.constantFrom('', '', 'Z', 'z', ' Z', '+00:00', '-14:59', ' +02:00', '+15:00', '+02', ' ', ' UTC'),
  );
  const outcome = (sql: string) => rows(sql).catch(({ code }) => code);
  for (const text of fc.sample(parts, { seed: 1, numRuns: 150 }).map((each) => each.join(''))) {
    writer.exec(`DELETE FROM t; INSERT INTO t VALUES ('${text}', '${text}')`);
    for (const column of ['ts', 'day']) {
      expect
        .soft(await outcome(`SELECT min(${column}) FROM t`), text)
        .toEqual(await outcome(`SELECT ${column} FROM t`));
    }
  }
});

describe('a misfit', async () => {
  const { rows, db } = await workbench(`
    CREATE TABLE plain (n INTEGER, s TEXT); INSERT INTO plain VALUES (1, 'a'), (7.5, x'62');
    CREATE TABLE indexed (n INTEGER, s TEXT, day DATE);
    CREATE INDEX n ON indexed (n); CREATE INDEX s ON indexed (s); CREATE INDEX day ON indexed (day);
    INSERT INTO indexed VALUES (1, 'a', '2024-01-01'), ('1,000', x'62', 1709164800);
    CREATE TABLE keys (id INTEGER PRIMARY KEY, s TEXT); INSERT INTO keys VALUES (1, 'b');
    CREATE TABLE late (n INTEGER); INSERT INTO late SELECT iif(value = 5000, 'x', value) FROM generate_series(1, 5000);
    CREATE TABLE bytes (s TEXT, n INTEGER); INSERT INTO bytes VALUES (CAST(x'61ff' AS TEXT), CAST(x'ff' AS TEXT));`);

  test.each([
    ['plain.n', 'SELECT sum(n) FROM plain'],
    ['plain.n', 'SELECT count(*) FROM plain WHERE n < 5'],
    ['plain.n', 'SELECT count(*) FROM plain WHERE n IS NULL'],
    ['plain.s', "SELECT count(*) FROM plain WHERE s = 'b'"],
    ['plain.s', 'SELECT count(*) FROM keys JOIN plain USING (s)'],
    ['plain.s', 'SELECT count(n) FROM keys LEFT JOIN (SELECT s, 1 AS n FROM plain) p USING (s)'],
    ['plain.s', 'SELECT count(p.s) FROM keys k LEFT JOIN plain p ON p.s = k.s'],
    ['plain.s', 'SELECT id FROM keys k WHERE NOT EXISTS (SELECT FROM plain p WHERE p.s = k.s)'],
    ['late.n', 'SELECT n + 1 FROM late WHERE n > 0'],
    ['indexed.n', 'SELECT count(*) FROM indexed WHERE n = 1000'],
    ['indexed.n', 'SELECT count(*) FROM keys JOIN indexed ON n = id'],
    ['indexed.s', "SELECT count(*) FROM indexed WHERE s IN ('b', 'c')"],
    ['indexed.day', "SELECT count(*) FROM indexed WHERE day > '2024-02-01'"],
    ['bytes.n', 'SELECT max(n) FROM bytes'],
  ])('in %s fails %s', async (column, sql) => {
    await expect(rows(sql)).rejects.toThrow(`connection "lite": column "${column}" holds`);
  });

  test('of invalid UTF-8 is an error, which the reader survives', async () => {
    await expect(rows('SELECT s FROM bytes')).rejects.toMatchObject({
      code: '22021',
      message: expect.stringMatching(/"bytes.s" holds text that is not valid UTF-8/),
    });
    expect(await rows("IMPORT FROM JDBC AT lite STATEMENT 'SELECT CAST(s AS BLOB) FROM bytes'")).toEqual([['\\x61ff']]);
  });

  test('is read after the remedy that its error gives', async () => {
    const { hint } = await rows('SELECT n FROM indexed').catch((error) => error);
    await db.query(`ALTER VIRTUAL SCHEMA s ${/SET TEXT_COLUMNS='.*'/.exec(hint)}`);
    expect(await rows('SELECT n FROM indexed ORDER BY n')).toEqual([['1'], ['1,000']]);
    expect(await rows("SELECT count(*) FROM indexed WHERE n = '1'")).toEqual([['1']]);
  });
});

test('a column of mixed values is text, and compares as text', async () => {
  const { rows, unpushed } = await workbench(`
    CREATE TABLE t (v UNIQUE);
    INSERT INTO t VALUES (10), ('10'), (9), (0.1 + 0.2), (2.0), ('a'), (x'ff')`);
  const grouped = 'SELECT v, count(*) FROM t GROUP BY v ORDER BY v';
  expect((await rows(grouped)).join(' ')).toBe('0.30000000000000004,1 10,2 2.0,1 9,1 \\xff,1 a,1');
  expect(await unpushed(grouped)).toEqual(await rows(grouped));
  expect(await rows("SELECT count(*) FROM t WHERE v = '10' OR v = 'a' OR v = '\\xff'")).toEqual([['4']]);
});

test('a NOT NULL column that is compared with NULL holds no misfit', async () => {
  const { rows } = await workbench('CREATE TABLE t (n INT NOT NULL, s TEXT); INSERT INTO t VALUES (1, 1)');
  const sql = 'SELECT a.s FROM t a LEFT JOIN LATERAL (SELECT -1 AS m, s FROM t) b ON nullif(m, m) = n WHERE a.s = b.s';
  expect(await rows(sql)).toEqual([]);
});

test('a UTF-16 file is read, and sorted by code point', async () => {
  const { rows } = await workbench(`
    PRAGMA encoding = 'UTF-16le'; CREATE TABLE "é" (s TEXT PRIMARY KEY); INSERT INTO "é" VALUES ('😀'), ('ｚ'), ('Ā'), ('b')`);
  expect((await rows('SELECT s FROM "é" WHERE s > \'a\' ORDER BY s')).flat()).toEqual(['b', 'Ā', 'ｚ', '😀']);
  expect(await rows('SELECT length(s) FROM "é" WHERE s = \'😀\'')).toEqual([['1']]);
});

test("a column with its application's own collation is read and compared", async () => {
  const { rows } = await workbench(`
    CREATE TABLE t (s TEXT COLLATE NOCASE, n INT); INSERT INTO t VALUES ('a', 1), ('A', 2);
    PRAGMA writable_schema = on; UPDATE sqlite_schema SET sql = replace(sql, 'NOCASE', 'LOCALIZED')`);
  expect(await rows('SELECT s FROM t ORDER BY s')).toEqual([['A'], ['a']]);
  expect(await rows("SELECT a.n FROM t a JOIN t b USING (s) WHERE b.s = 'a'")).toEqual([['1']]);
});

describe('a change since the last REFRESH', async () => {
  const { rows, writer } = await workbench(`
    CREATE TABLE t (kept INT, dropped TEXT); INSERT INTO t VALUES (1, 'a');
    CREATE TABLE retyped (id INTEGER PRIMARY KEY, n INT); CREATE TABLE gone (n INT)`);
  writer.exec(`
    ALTER TABLE t DROP COLUMN dropped; ALTER TABLE t ADD COLUMN added INT; DROP TABLE gone;
    DROP TABLE retyped; CREATE TABLE retyped (id TEXT, n REAL); INSERT INTO retyped VALUES ('10', 1.5)`);

  test.each([
    ['SELECT dropped FROM t', /column "dropped" no longer exists/],
    ["SELECT count(*) FROM t WHERE dropped = 'dropped'", /column "dropped" no longer exists/],
    ['SELECT n FROM gone', /table "gone" no longer exists/],
    ['SELECT n FROM retyped', /"retyped.n" is now REAL, not INT/],
    ['SELECT sum(n) FROM retyped', /"retyped.n" holds/],
    ['SELECT count(*) FROM retyped WHERE id > 9', /"retyped.id" is no longer an INTEGER PRIMARY KEY/],
  ])('fails %s', async (sql, message) => {
    await expect(rows(sql)).rejects.toMatchObject({
      message: expect.stringMatching(message),
      hint: expect.stringContaining('REFRESH'),
    });
  });

  test('does no harm to the other columns', async () => {
    expect(await rows('SELECT kept FROM t')).toEqual([['1']]);
  });
});
