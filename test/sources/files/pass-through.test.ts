import { symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { batchRows } from '../../../src/types/batch.ts';
import { DATE, INT4, numeric, varchar } from '../../../src/types/sql-type.ts';
import { useFolders } from './folder-fixture.ts';

const folder = useFolders();
let files: Awaited<ReturnType<typeof folder>>;
let outside: typeof files;

beforeAll(async () => {
  outside = await folder({ 'secret.csv': 'x\nhidden\n' });
  files = await folder({ 'é.csv': 'x\n1\n2\n', 'p.parquet': 'SELECT 2 AS x', 'secret.key': 'hidden' });
  symlinkSync(outside.path, join(files.path, 'link'));
  await files.engine.execute("CREATE TABLE private AS SELECT 'hidden' AS x");
});

test.each([
  ["SELECT sum(x) FROM read_csv('é.csv', header = true);", '3'],
  ["SELECT x FROM read_csv(['é.csv']) JOIN read_parquet('./p.parquet') USING (x) ORDER BY 1 DESC LIMIT 1 -- c", '2'],
  ['WITH a AS (SELECT 1 AS n), B AS (FROM A) SELECT DISTINCT n FROM b WHERE n IN (FROM a)', '1'],
  ['WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 3) SELECT max(n) FROM r', '3'],
  ["SELECT CAST(sum(n) OVER (ORDER BY n) AS DECIMAL(3,1)) FROM (VALUES (1)) v(n), range(1) WHERE 'a' LIKE 'a'", '1.0'],
])('%s', async (statement, value) => {
  expect(await files.import(statement)).toEqual([[value]]);
});

test.each([
  "FROM read_csv('OUTSIDE/secret.csv')",
  "FROM read_csv(['é.csv', '../SIBLING/secret.csv'])",
  "FROM read_csv('link/secret.csv')",
  "FROM read_csv('../*/secret.csv')",
  "FROM read_csv('OUTSIDE/' || 'secret.csv')",
  "FROM read_csv('secret.key')",
  "FROM read_csv('é.csv', store_rejects = true)",
  "FROM read_text('é.csv')",
  "FROM 'OUTSIDE/secret.csv'",
  "FROM query('FROM private')",
  'FROM duckdb_tables()',
  'FROM private',
  'SELECT 1 ORDER BY (FROM private)',
  'FROM unnest((SELECT list(x) FROM private))',
  'WITH private AS (FROM private) FROM private',
  'WITH a AS (FROM private), private AS (SELECT 1) FROM a',
  'WITH private AS (SELECT 1) FROM main.private',
  "WITH RECURSIVE private AS (FROM private UNION SELECT 'a') FROM private",
  'FROM (WITH private AS (SELECT 1) FROM private), private',
  'WITH d AS (DELETE FROM private RETURNING x) FROM d',
  'DESCRIBE private',
  "SELECT current_setting('temp_directory')",
  "SELECT 'temp_directory'.CURRENT_SETTING()",
  'SELECT pg_catalog.pg_get_viewdef(1)',
  "SELECT json_serialize_plan('FROM private')",
])('refused: %s', async (statement) => {
  const filled = statement.replace('OUTSIDE', outside.path).replace('SIBLING', basename(outside.path));
  await expect(files.import(filled)).rejects.toMatchObject({ code: '42501', source: 'disk' });
});

test.each(['SELECT 1; SELECT 2', 'DROP TABLE private', "COPY (SELECT 1) TO 'x.csv'", 'SET threads = 1', ''])(
  'not one SELECT: %s',
  (statement) => expect(files.import(statement)).rejects.toMatchObject({ code: '25006' }),
);

test('the result is converted as by an assignment', async () => {
  const types = [INT4, numeric(3, 1), varchar(2), DATE];
  expect(await files.import("SELECT '7', 1.25, 'ab  ', '2024-01-31'", types)).toEqual([
    ['7', '1.3', 'ab', '2024-01-31'],
  ]);
  await expect(files.import("SELECT 'abc'", [varchar(2)])).rejects.toMatchObject({ code: '22001' });
  await expect(files.import("SELECT '1.5'", [INT4])).rejects.toMatchObject({ code: '22P02' });
  await expect(files.import('SELECT 1, 2', [INT4])).rejects.toMatchObject({ code: '42804' });
  await expect(files.import('SELEC 1')).rejects.toMatchObject({ code: '42601' });
});

test('every macro that queries the engine is refused', async () => {
  const query = `SELECT DISTINCT function_name FROM duckdb_functions()
    WHERE function_type = 'macro' AND regexp_matches(macro_definition, '(?i)select|current_setting')`;
  const macros = [];
  for await (const batch of files.engine.query(query, [varchar()])) macros.push(...batchRows(batch).flat());
  expect(macros).toContain('pg_get_viewdef');
  for (const name of macros) await expect(files.import(`SELECT ${name}(1)`)).rejects.toMatchObject({ code: '42501' });
});
