import { spawnSync } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { callBack } from '../../src/local/callbacks.ts';
import { Engine, inlineRelation } from '../../src/local/engine.ts';
import { spellLiteral } from '../../src/local/literals.ts';
import { batchRows } from '../../src/types/batch.ts';
import { batchesOf } from '../../src/types/batch-builder.ts';
import { FarviewError } from '../../src/types/error.ts';
import * as T from '../../src/types/sql-type.ts';
import { parseValue } from '../../src/types/text-form.ts';
import { SAMPLES } from './samples.ts';

let engine: Engine;
const folder = mkdtempSync(join(tmpdir(), 'farview-test-'));
beforeAll(async () => {
  engine = await Engine.open({});
});
afterAll(async () => {
  await engine.close();
  rmSync(folder, { recursive: true });
});

async function rowsOf(sql, types, signal?, from = engine) {
  const rows = [];
  for await (const batch of from.query(sql, types, signal)) rows.push(...batchRows(batch));
  return rows;
}

const ENDLESS = 'SELECT max(hash(i)) % 7 FROM range(1000000000000) t(i)';
const identity = { strict: false, evaluate: ([value]) => value };
const viaCallback = (text, type) => callBack(identity, [{ text, type }], type);

describe.each(SAMPLES.map(([type, texts]) => [T.typeName(type), type, texts]))('%s', (_, type, texts) => {
  const values = [null, ...texts.map((text) => parseValue(text, type))];

  test('survives landing, a callback and reading, alone and in arrays', async () => {
    const types = [type, T.arrayOf(type)];
    const rows = Array.from({ length: 2100 }, (_, i) => [
      values[i % values.length],
      i % 7 === 3 ? null : values.slice(0, i % 5),
    ]);
    const landed = await engine.land(types, batchesOf(types, rows));
    expect(landed.rows).toBe(rows.length);
    expect(await rowsOf(`SELECT c1, c2 FROM ${landed.from}`, types)).toEqual(rows);
    const called = types.map((each, i) => viaCallback(`c${i + 1}`, each));
    expect(await rowsOf(`SELECT ${called} FROM ${landed.from}`, types)).toEqual(rows);
    await landed.drop();
  });

  test('survives being a literal, and an item of a long one', async () => {
    const many = Array.from({ length: 150 }, (_, i) => values[i % values.length]);
    const items = [...values.map((value) => spellLiteral(value, type)), spellLiteral(many, T.arrayOf(type))];
    expect(await rowsOf(`SELECT ${items}`, [...values.map(() => type), T.arrayOf(type)])).toEqual([[...values, many]]);
  });
});

describe('landing', () => {
  test.each([
    [['1.5', '-200', '0.125', null], 'numeric(6,3)'],
    [['0'], 'numeric(1,0)'],
    [['1', 'NaN'], 'numeric'],
    [['-Infinity'], 'numeric'],
    [['1'.repeat(30), '0.000000001'], 'numeric'],
  ])('presents %j as %s', async (values, name) => {
    const rows = values.map((value) => [value, [value]]);
    const types = [T.NUMERIC, T.arrayOf(T.NUMERIC)];
    const landed = await engine.land(types, batchesOf(types, rows));
    expect(landed.columns('t').map(({ type }) => T.typeName(type))).toEqual([name, `${name}[]`]);
  });

  test('converts numerics that are held as a more specific type', async () => {
    const types = [T.NUMERIC, T.numeric(30, 4)];
    const landed = await engine.land(types, batchesOf([T.numeric(4, 2), T.numeric(4, 2)], [['-1.25', '-1.25']]));
    expect(await rowsOf(`FROM ${landed.from}`, types)).toEqual([['-1.25', '-1.2500']]);
  });

  test('counts rows that have no columns', async () => {
    const landed = await engine.land([], [{ length: 5, columns: [] }]);
    expect(await rowsOf(`SELECT count(*) FROM ${landed.from}`, [T.INT8])).toEqual([[5n]]);
  });

  test('refuses invalid UTF-8, and leaves no table when it fails', async () => {
    const tables = () => rowsOf('SELECT count(*) FROM duckdb_tables()', [T.INT8]);
    const before = await tables();
    for (const bytes of [Buffer.alloc(20, 0xff), Buffer.alloc(1, 0xff)]) {
      await expect(engine.land([T.TEXT], batchesOf([T.TEXT], [[bytes]]))).rejects.toMatchObject({ code: '22021' });
    }
    await expect(engine.land([T.TEXT], [], AbortSignal.abort())).rejects.toMatchObject({ code: '57014' });
    expect(await tables()).toEqual(before);
  });
});

test('converts results to the types asked for', async () => {
  const sql = "SELECT 1::TINYINT, sum(2), 1.5, 'a'::ENUM('a'), NULL, [1], 2.25";
  const types = [T.INT4, T.INT8, T.numeric(20, 3), T.TEXT, T.DATE, T.arrayOf(T.INT8), T.NUMERIC];
  const expected = [[1, 2n, '1.500', 'a', null, [1n], '2.25']];
  expect(await rowsOf(sql, types)).toEqual(expected);
  expect(await rowsOf(`FROM ${inlineRelation(sql, types).from} t`, types)).toEqual(expected);
});

test.each([
  ['SELECT 1 / (i - i) FROM range(3) t(i)', '22012', 'division by zero'],
  ['SELECT 1 / (3000000 - i) FROM range(4000000) t(i)', '22012', 'division by zero'],
  ['SELECT 2147483647 + i::INTEGER FROM range(3) t(i)', '22003', 'integer out of range'],
  ['SELECT (i * 40000)::SMALLINT FROM range(3) t(i)', '22003', 'smallint out of range'],
  ['SELECT 99.9::DECIMAL(2,1)', '22003', 'numeric field overflow'],
  ['SELECT (FROM range(2))', '21000', 'more than one row returned by a subquery used as an expression'],
  ['SELECT secret FROM range(2)', 'XX000', expect.not.stringContaining('SELECT')],
])('%s fails with %s', async (sql, code, message) => {
  const drain = async () => {
    for await (const _ of engine.query(sql, [T.INT8]));
  };
  await expect(drain()).rejects.toMatchObject({ code, message });
});

test("a callback's error keeps its code, message and hint", async () => {
  const error = new FarviewError('22007', 'no "good"\nLINE 1: x', { hint: 'Try again.' });
  const failing = {
    strict: true,
    evaluate() {
      throw error;
    },
  };
  const sql = `SELECT ${callBack(failing, [{ text: 'i', type: T.INT8 }], T.INT8)} FROM range(3) t(i)`;
  await expect(rowsOf(sql, [T.INT8])).rejects.toMatchObject({
    code: '22007',
    message: error.message,
    hint: error.hint,
  });
});

test('a transaction commits or leaves nothing, and constraints have their codes', async () => {
  await engine.execute('CREATE TABLE t (id INTEGER PRIMARY KEY, name VARCHAR NOT NULL)');
  expect(await engine.transaction((c) => c.execute("INSERT INTO t VALUES (1, 'a'), (2, 'b')"))).toBe(2);
  const twice = engine.transaction((c) => c.execute("INSERT INTO t VALUES (3, 'c'); INSERT INTO t VALUES (1, 'd')"));
  await expect(twice).rejects.toMatchObject({ code: '23505' });
  await expect(engine.execute('INSERT INTO t VALUES (4, NULL)')).rejects.toMatchObject({ code: '23502' });
  await engine.transaction(async (c) => {
    await c.execute("INSERT INTO t VALUES (5, 'e')");
    for await (const _ of c.query('FROM range(100000000)', [T.INT8])) break;
  });
  expect(await rowsOf('SELECT id FROM t ORDER BY id', [T.INT4])).toEqual([[1], [2], [5]]);
});

test('long queries leave room for files and short queries, and all stop when told', async () => {
  const stop = new AbortController();
  const withCallback = `SELECT max(${viaCallback('i', T.INT8)}) FROM range(1000000000000) t(i)`;
  const long = [...Array(5).fill(ENDLESS), withCallback, withCallback].map((sql) =>
    rowsOf(sql, [T.INT8], stop.signal).catch((error) => error.code),
  );
  for (let i = 0; i < 5; i++) {
    expect(await readFile('package.json', 'utf8')).toContain('farview');
    expect(await rowsOf('SELECT sum(i) FROM range(10) t(i)', [T.INT8])).toEqual([[45n]]);
  }
  expect(await engine.execute('CREATE TABLE busy (i INTEGER); INSERT INTO busy VALUES (1)')).toBe(1);
  await expect(rowsOf('SELECT 1 / i FROM range(3) t(i)', [T.INT8])).rejects.toMatchObject({ code: '22012' });
  for await (const batch of engine.query('FROM range(1000000000000)', [T.INT8])) if (batch.length > 0) break;
  stop.abort();
  expect(await Promise.all(long)).toEqual(Array(7).fill('57014'));
}, 30_000);

test('a query that gives way to others starts again, and gives its whole answer', async () => {
  // Each outlasts its turn in the express lane, however fast the machine.
  const pause = { strict: false, evaluate: () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20) };
  const sql = `SELECT count(${callBack(pause, [{ text: 'i', type: T.INT8 }], T.TEXT)}) FROM range(3) t(i)`;
  const answers = await Promise.all(Array.from({ length: 12 }, () => rowsOf(sql, [T.INT8])));
  expect(answers).toEqual(Array(12).fill([[3n]]));
});

test('a query stops however soon it is cancelled, with the reason given', async () => {
  for (let turns = 0; turns < 20; turns++) {
    const stop = new AbortController();
    const outcome = rowsOf(ENDLESS, [T.INT8], stop.signal).catch((error) => error.message);
    for (let i = 0; i < turns * 5; i++) await new Promise(setImmediate);
    stop.abort(new FarviewError('57014', 'timeout'));
    expect(await outcome).toBe('timeout');
  }
});

test('an endless result with callbacks can be abandoned', async () => {
  for await (const _ of engine.query(`SELECT ${viaCallback('i', T.INT8)} FROM range(1000000000000) t(i)`, [T.INT8]))
    break;
  expect(await rowsOf('SELECT 1', [T.INT4])).toEqual([[1]]);
});

test('closing stops running and paused queries, and frees the file for another process', async () => {
  const file = join(folder, 'data.duckdb');
  const openElsewhere = () => {
    const script = `import('./src/local/engine.ts').then(({ Engine }) => Engine.open({ file: process.argv[1] }))
      .then(() => console.log('opened'), (error) => console.log(error.code))`;
    return spawnSync(process.execPath, ['--import', 'tsx', '-e', script, file], { encoding: 'utf8' }).stdout.trim();
  };
  const own = await Engine.open({ file });
  await own.execute('CREATE TABLE kept AS SELECT 1');
  expect(openElsewhere()).toBe('55006');
  const paused = own.query('FROM range(1000000000000)', [T.INT8]);
  await paused.next();
  const running = rowsOf(ENDLESS, [T.INT8], undefined, own).catch((error) => error.code);
  await own.close();
  expect(await running).toBe('55000');
  expect(openElsewhere()).toBe('opened');
  await expect(paused.next()).rejects.toMatchObject({ code: '55000' });
}, 30_000);

test('closing ends a landing that is waiting for rows', async () => {
  const own = await Engine.open({});
  async function* batches() {
    yield* batchesOf([T.INT4], [[1]]);
    await own.close();
    yield* batchesOf([T.INT4], [[2]]);
  }
  await expect(own.land([T.INT4], batches())).rejects.toMatchObject({ code: '55000' });
});

test('landed rows spill into the folder given', async () => {
  const tempDirectory = join(folder, 'spill');
  const small = await Engine.open({ tempDirectory, memoryLimit: '48MB' });
  const [batch] = batchesOf(
    [T.TEXT],
    Array.from({ length: 2048 }, (_, i) => [`${i}`.padEnd(200, 'x')]),
  );
  const landed = await small.land([T.TEXT], Array(200).fill(batch));
  expect(readdirSync(tempDirectory)).not.toEqual([]);
  expect(await rowsOf(`SELECT count(DISTINCT c1) FROM ${landed.from}`, [T.INT8], undefined, small)).toEqual([[2048n]]);
  await small.close();
}, 30_000);

test('a bad memory limit is named', async () => {
  await expect(Engine.open({ memoryLimit: 'lots' })).rejects.toMatchObject({ code: '22023' });
});
