import { appendFileSync, rmSync, statSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { open } from '../../../src/index.ts';
import { useFolders } from './folder-fixture.ts';

const folder = useFolders();
const names = ({ tables }) => tables.map(({ name }) => name);

describe('listing', () => {
  test('clashes and files that are no tables are reported', async () => {
    const files = await folder({
      'a.csv': 'x\n1\n',
      'a.parquet': 'SELECT 2 AS x',
      'b.TSV': 'x\ty\n1\t2\n',
      'notes.txt': '',
      '.hidden.csv': '',
      'mixed/p.csv': 'p\n1\n',
      'mixed/q.csv': 'q\n1\n',
      'retyped/p.parquet': 'SELECT 1 AS x',
      'retyped/q.parquet': 'SELECT 1.5 AS x',
      'delta/_delta_log/0.json': '',
      'delta/0.parquet': 'SELECT 1',
    });
    const described = await files.describe();
    expect(names(described)).toEqual(['a.csv', 'a.parquet', 'b']);
    for (const part of ['"a.csv"', '"a.parquet"', '"notes.txt"', '"mixed/q.csv"', '"retyped/q.parquet"', '"delta"']) {
      expect(described.warnings).toContainEqual(expect.stringContaining(part));
    }
    expect(await files.describe({}, ['B'])).toMatchObject({ tables: [{ name: 'b' }], warnings: [] });
  });

  test('every unreadable file is named', async () => {
    const files = await folder({ 'a.parquet': Buffer.from('not parquet at all'), 'b.csv.gz': 'x', 'c.csv': 'x\n1\n' });
    const error = await files.describe().catch((thrown) => thrown);
    expect([error.code, error.message, error.detail]).toEqual([
      '22P04',
      expect.stringContaining('"a.parquet"'),
      expect.stringContaining('"b.csv.gz"'),
    ]);
    const described = await files.describe({ UNREADABLE_FILES: 'skip' });
    expect([names(described), described.warnings.length]).toEqual([['c'], 2]);
  });

  test('names with quotes and pattern characters stay names', async () => {
    const odd = ['g1x', 'g[1]*', 'g???', `it's "q"`, 'a{b,c}', 'back\\slash', '100% é', 'x") AS "y'];
    const files = await folder(Object.fromEntries(odd.map((name, i) => [`${name}.csv`, `n\n${i}\n`])));
    const { tables } = await files.describe();
    expect(tables).toHaveLength(odd.length);
    for (const table of tables) {
      const expected = [[String(odd.indexOf(table.name))]];
      expect(await files.rowsOf(table)).toEqual(expected);
      expect(await files.import(files.scanOf(table).statement)).toEqual(expected);
      await files.write(`${table.name}.csv`, 'n\nchanged\n');
      await expect(files.rowsOf(table)).rejects.toMatchObject({ code: 'HV021' });
    }
  });

  test('a link that leads out of the folder is not followed', async () => {
    const [outside, files] = [await folder({ 's.csv': 'x\n1\n' }), await folder({ 'a.csv': 'x\n1\n' })];
    symlinkSync(join(outside.path, 's.csv'), join(files.path, 'out.csv'));
    symlinkSync('a.csv', join(files.path, 'in.csv'));
    await expect(files.describe()).rejects.toThrow('"out.csv" is a link that leads out');
    expect(names(await files.describe({ UNREADABLE_FILES: 'skip' }))).toEqual(['a', 'in']);
  });

  test('a missing folder is named', async () => {
    const files = await folder({});
    rmSync(files.path, { recursive: true });
    await expect(files.describe()).rejects.toMatchObject({ code: '58P01', source: 'disk' });
  });
});

describe('a subfolder is one table', () => {
  test('of CSV files, whatever the layout of each', async () => {
    const files = await folder({ 't/1.csv': 'a,b\n1,x\n', 't/2.csv': 'B;A\ny;2.5\n', 't/3.csv': 'a\n3\n' });
    expect(await files.read()).toMatchObject({
      columns: ['a numeric(18,1)', 'b text'],
      rows: [
        ['1.0', 'x'],
        ['2.5', 'y'],
        ['3.0', null],
      ],
      warnings: [expect.stringContaining('"t/3.csv" lacks columns')],
    });
  });

  test('of Parquet files, with a column for each partition key', async () => {
    const files = await folder({
      't/_SUCCESS': '',
      't/_temporary/0.parquet': 'SELECT 9 AS a',
      't/year=2023/city=New%20York/0.parquet': 'SELECT 1 AS a',
      't/year=2024/city=__HIVE_DEFAULT_PARTITION__/0.parquet': "SELECT 'x' AS b, 2 AS a",
    });
    expect(await files.read()).toMatchObject({
      columns: ['a integer', 'b text', 'year bigint', 'city text'],
      rows: [
        ['1', null, '2023', 'New York'],
        ['2', 'x', '2024', null],
      ],
    });
  });
});

describe('files that differ from the last REFRESH are never read', () => {
  const changed = { code: 'HV021', hint: expect.stringContaining('REFRESH') };

  test.each([
    ['appended to', (files) => appendFileSync(join(files.path, 't/1.csv'), '1.5\n')],
    ['added', (files) => files.write('t/2.csv', 'x\n2\n')],
    ['removed', (files) => rmSync(join(files.path, 't'), { recursive: true })],
    [
      'replaced, with size and time kept',
      async (files) => {
        const path = join(files.path, 't/1.csv');
        const { atime, mtime } = statSync(path);
        await files.write('t/1.csv', 'y\n1\n');
        utimesSync(path, atime, mtime);
      },
    ],
  ])('%s', async (_, change) => {
    const files = await folder({ 't/1.csv': 'x\n1\n' });
    const { tables } = await files.describe();
    await change(files);
    await expect(files.rowsOf(tables[0])).rejects.toMatchObject(changed);
    await expect(files.import(files.scanOf(tables[0]).statement)).rejects.toMatchObject(changed);
  });

  test.each(['SELECT x FROM d.t', 'SELECT x FROM d.t JOIN own USING (x)'])('while %s runs', async (query) => {
    const files = await folder({ 't.csv': `x\n${'1\n'.repeat(10_000)}` });
    const db = await open();
    onTestFinished(() => db.close());
    await db.query(`CREATE CONNECTION c TO 'file://${files.path}'; CREATE TABLE own AS SELECT 1 AS x;
      CREATE VIRTUAL SCHEMA d USING files WITH CONNECTION_NAME='c'`);
    const read = async () => {
      for await (const _ of db.stream(query)) appendFileSync(join(files.path, 't.csv'), '1.5\n');
    };
    await expect(read()).rejects.toMatchObject(changed);
  });
});
