import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { formatDecimal } from '../../../src/types/decimal.ts';
import { arrayOf, BYTEA, INT4, NUMERIC, numeric, QUOTIENT, TEXT, TIMESTAMP } from '../../../src/types/sql-type.ts';
import { missing, never, request, run, scanRequest, useDatabase } from './fixture.ts';

const VALUES: Record<string, string[]> = {
  bool: ['t', 'f'],
  int2: ['-32768', '32767'],
  int4: ['-2147483648', '2147483647'],
  int8: ['-9223372036854775808', '9223372036854775807', '4294967296'],
  float4: ['1.1', '-0', 'NaN', 'Infinity', '1e-45'],
  float8: ['0.1', '-Infinity', '1.7976931348623157e308'],
  numeric: ['0', '0.000', '-0.00001', '10000', '1e50', '1.10', 'NaN', '-Infinity', '123456789.000000000000000000001'],
  'numeric(6,1)': ['0', '-99999.9', '0.1', '10000'],
  'numeric(50,5)': ['1e44', '-0.00001'],
  text: ['', 'é😀', ' a ', 'x'.repeat(200)],
  'varchar(3)': ['ab '],
  'char(4)': ['', 'é', ' a b'],
  bytea: ['\\x', '\\x00ff80'],
  date: ['1970-01-01', '4713-01-01 BC', '5874897-12-31', 'infinity', '-infinity'],
  time: ['00:00', '24:00', '12:34:56.789012'],
  timestamp: ['1969-12-31 23:59:59.999999', '0001-01-01 BC', '2038-06-01 01:02:03', 'infinity', '-infinity'],
  timestamptz: ['2024-03-31 02:30+02', '-infinity'],
  interval: ['1 year -2 days 03:04:05.000006', '-1 microsecond'],
  uuid: ['a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'],
  json: ['{ "a" : 1.0 }'],
  jsonb: ['{"b": [1.50, null], "a": "é"}'],
  mood: ['sad', 'très bien'],
  'mood[]': ['{sad,NULL}', '{}'],
  'int4[]': ['{}', '{1,NULL,3}'],
  'varchar(5)[]': ['{"a b",NULL,"NULL",""}'],
  'char(2)[]': ['{a,bb}'],
  'numeric(5,2)[]': ['{1.5,-2}'],
  'timestamptz[]': ['{"2020-01-01 00:00+01"}'],
  'int4[][]': ['{{1,2},{3,4}}'],
  price: ['1.5'],
  'price[]': ['{1.5}'],
  feeling: ['sad'],
  inet: ['10.0.0.1', '10.0.0.0/8'],
  'inet[]': ['{10.0.0.1}'],
  point: ['(1,2)'],
  int4range: ['[1,5)'],
  timetz: ['01:02:03+04'],
  pair: ['(1,)', '(,)'],
  name: ['abc'],
  'bit(3)': ['101'],
};

describe.skipIf(missing)('decoding PostgreSQL rows', () => {
  const pg = useDatabase(`
    CREATE TYPE mood AS ENUM ('sad', 'très bien'); CREATE TYPE pair AS (a int, b text);
    CREATE DOMAIN price AS numeric(7,2); CREATE DOMAIN feeling AS mood`);

  it.each(Object.entries(VALUES))('reads %s as the server prints it', async (type, values) => {
    const rows = values.map((value) => `('${value}')`).join(', ');
    await pg.db.query(`DROP TABLE IF EXISTS t; CREATE TABLE t (v ${type}); INSERT INTO t VALUES (NULL), ${rows}`);
    const expected = await pg.db.text('SELECT v FROM t');
    const scan = await scanRequest(pg.source, 't');
    expect(await run(pg.source, scan)).toEqual(expected);
    expect(await run(pg.source, { ...scan, statement: 'TABLE t', passThrough: true })).toEqual(expected);
  });

  it('reads numerics of every shape exactly', async () => {
    const shapes = fc.integer({ min: 1, max: 38 }).chain((precision) => {
      const most = 10n ** BigInt(precision) - 1n;
      const units = fc.tuple(fc.bigInt(-most, most), fc.nat(precision), fc.boolean()).map(([n, digits, zeros]) => {
        const power = 10n ** BigInt(digits);
        return zeros ? (n / power) * power : n / power;
      });
      return fc.tuple(fc.constant(precision), fc.nat(precision), fc.array(units, { minLength: 20, maxLength: 40 }));
    });
    await fc.assert(
      fc.asyncProperty(shapes, async ([precision, scale, units]) => {
        const texts = units.map((each) => formatDecimal({ units: each, scale }));
        const asked = request(`SELECT unnest('{${texts}}'::numeric[])`, numeric(precision, scale));
        expect((await run(pg.source, asked)).flat()).toEqual(texts);
      }),
      { seed: 1, numRuns: 200 },
    );
  });

  it('rounds only a quotient', async () => {
    expect(await run(pg.source, request('SELECT 2.00000000000000000000 / 3', QUOTIENT))).toEqual([
      ['0.6666666666666667'],
    ]);
    expect(await run(pg.source, request('SELECT 1.500000000', numeric(2, 1)))).toEqual([['1.5']]);
  });

  it.each([
    ["'NaN'::numeric", numeric(6, 1), 'the value NaN'],
    ['1.25', numeric(6, 1), 'the value 1.25'],
    ['0.00001', numeric(6, 0), 'the value 0.00001'],
    ['100000.0', numeric(6, 1), 'the value 100000.0'],
    ['ARRAY[[1],[2]]', arrayOf(INT4), 'an array of 2 dimensions'],
    ["'[0:1]={1,2}'::int[]", arrayOf(INT4), 'an array that starts at 0'],
    ["TIMESTAMP '294276-01-01'", TIMESTAMP, 'a time after'],
  ])('names the column that holds %s', async (value, type, what) => {
    await expect(run(pg.source, request(`SELECT ${value}`, type))).rejects.toMatchObject({
      message: expect.stringContaining(`column "c1" holds ${what}`),
      hint: expect.stringMatching(/cast/),
      source: 'shop',
    });
  });

  it('reads no rows, and rows without columns', async () => {
    expect(await run(pg.source, request('SELECT 1.0 WHERE false', NUMERIC))).toEqual([]);
    expect(await run(pg.source, request('SELECT 1 FROM generate_series(1, 5000)'))).toHaveLength(5000);
  });

  it('reads rows that span many packets, and many rows in order', async () => {
    const [wide] = await run(pg.source, request("SELECT repeat('é', 3000000), '\\x00'::bytea", TEXT, BYTEA));
    expect([wide?.[0] === 'é'.repeat(3_000_000), wide?.[1]]).toEqual([true, '\\x00']);
    const many = await run(pg.source, request('SELECT generate_series(0, 199999)', INT4));
    expect([many.length, many.every(([n], i) => n === String(i))]).toEqual([200_000, true]);
  });

  it('delivers the first rows while the server is still at work', async () => {
    const session = await pg.source.session(1, never);
    const slow = "SELECT repeat('x', 100) FROM generate_series(1, 200) UNION ALL SELECT pg_sleep(600)::text";
    const first = await session.read(request(slow, TEXT), never)[Symbol.asyncIterator]().next();
    await session.close();
    expect(first.value.length).toBeGreaterThan(0);
  });
});
