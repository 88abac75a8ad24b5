import { describe, expect, test } from 'vitest';
import { declaredType } from '../../../src/sources/sqlite/declared-type.ts';
import { typeName } from '../../../src/types/sql-type.ts';
import { NEVER, openSource, sqliteFile } from './workbench.ts';

test.each([
  ['INTEGER', 'bigint'],
  ['tinyint(1)', 'bigint'],
  ['UNSIGNED BIG INT', 'bigint'],
  ['INT8', 'bigint'],
  ['VARCHAR(3)', 'text'],
  ['NCHAR(3)', 'text'],
  ['DOUBLE PRECISION', 'double precision'],
  ['decimal ( 10 , 2 )', 'numeric(10,2)'],
  ['NUMERIC(5)', 'numeric(5,0)'],
  ['NUMERIC', 'numeric'],
  ['DECIMAL(65,30)', 'numeric'],
  ['BOOLEAN', 'boolean'],
  ['DATE', 'date'],
  ['datetime(6)', 'timestamp without time zone'],
  ['TIMESTAMP WITH TIME ZONE', 'timestamp with time zone'],
  ['TIME', 'time without time zone'],
  ['BLOB', 'bytea'],
  ['POINT', undefined],
  ['INTERVAL', undefined],
  ['', undefined],
])('%s is %s', (declared, expected) => {
  const type = declaredType(declared);
  expect(type && typeName(type)).toBe(expected);
});

describe('a schema', async () => {
  const { address } = sqliteFile(`
    CREATE TABLE untyped (ints, numbers, blobs, mixed, huge, empty);
    INSERT INTO untyped VALUES (1, 1, x'00', 1, 9007199254740993, NULL), (NULL, 2.5, x'01', 'a', 0.5, NULL);
    CREATE TABLE words (a TEXT, b TEXT COLLATE NOCASE, c TEXT COLLATE rtrim, d TEXT AS (a || b));
    CREATE VIEW counted AS SELECT b, count(*) AS n FROM words GROUP BY b UNION ALL SELECT 'x', 1;
    CREATE TABLE gone (x); CREATE VIEW broken AS SELECT x FROM gone; DROP TABLE gone;
    CREATE VIRTUAL TABLE search USING fts5(body);

    CREATE TABLE by_rowid (id INTEGER PRIMARY KEY AUTOINCREMENT, parent INTEGER REFERENCES by_rowid);
    CREATE TABLE by_text (id TEXT PRIMARY KEY);
    CREATE TABLE descending (id INTEGER PRIMARY KEY DESC);
    CREATE TABLE clustered (a INT, b TEXT, PRIMARY KEY (b, a)) WITHOUT ROWID;
    CREATE TABLE by_day (day DATE NOT NULL PRIMARY KEY);
    CREATE TABLE indexed (a INT, b INT, c TEXT);
    CREATE UNIQUE INDEX partial ON indexed (a) WHERE b > 0;
    CREATE UNIQUE INDEX computed ON indexed (b, lower(c));
    INSERT INTO indexed SELECT value, value % 4, 'c' || value FROM generate_series(1, 100);
    ANALYZE;`);
  const source = openSource(address);
  const { tables, warnings } = await source.describe({}, undefined, NEVER);
  const table = (name: string) => tables.find((each) => each.name === name);

  test("has neither SQLite's own tables nor those behind a virtual table", () => {
    expect(tables.map(({ name }) => name).join(' ')).toBe(
      'by_day by_rowid by_text clustered counted descending indexed search untyped words',
    );
    expect(table('search')?.columns.map(({ name }) => name)).toEqual(['body']);
  });

  test('warns of a view that cannot be read', () => {
    expect(warnings).toEqual([expect.stringMatching(/"broken" was left out.*no such table/)]);
  });

  test('takes the type of an undeclared column from its values', () => {
    const kinds = (name: string) => table(name)?.columns.map(({ type }) => type.kind);
    expect(kinds('untyped')).toEqual(['int8', 'float8', 'bytea', 'text', 'text', 'text']);
    expect(kinds('counted')).toEqual(['text', 'int8']);
  });

  test('has collations and generated columns', () => {
    expect(table('words')?.columns.map(({ collation }) => collation)).toEqual(['BINARY', 'NOCASE', 'RTRIM', 'BINARY']);
  });

  test.each([
    ['by_rowid', ['id'], []],
    ['clustered', ['b', 'a'], []],
    // These may hold NULL, several times.
    ['by_text', undefined, [['id']]],
    ['descending', undefined, [['id']]],
    // It may hold both 2024-01-01 and 2024-01-01T00:00.
    ['by_day', undefined, []],
    ['indexed', undefined, []],
  ])('%s has only the keys that hold', (name, primaryKey, uniqueKeys) => {
    expect([table(name)?.primaryKey, table(name)?.uniqueKeys]).toEqual([primaryKey, uniqueKeys]);
    expect(table(name)?.foreignKeys).toBeUndefined();
  });

  test('has indexes and statistics', () => {
    expect(table('indexed')).toMatchObject({ rowCount: 100, indexes: [['b']] });
    expect(table('indexed')?.columns[1]?.statistics).toEqual({ distinct: 4 });
  });

  test('reads the columns of TEXT_COLUMNS as text, and warns of a misspelt one', async () => {
    const described = await source.describe({ TEXT_COLUMNS: 'Indexed.A, by_day.*, indexed.z' }, undefined, NEVER);
    const kinds = (name: string) => described.tables.find((t) => t.name === name)?.columns.map(({ type }) => type.kind);
    expect([kinds('indexed'), kinds('by_day')]).toEqual([['text', 'int8', 'text'], ['text']]);
    expect(described.warnings).toContainEqual(expect.stringContaining('"indexed.z"'));
  });
});

test('a large table is estimated from its rowids', async () => {
  const { address } = sqliteFile('CREATE TABLE t AS SELECT value + 0 AS n FROM generate_series(1, 250000)');
  const { tables } = await openSource(address).describe({}, undefined, NEVER);
  expect(tables[0]?.rowCount).toBe(250_000);
});
