import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { useFolders } from './folder-fixture.ts';

const folder = useFolders();

/** These hold types that the local engine cannot write. They were written with pyarrow. */
const sample = (name) => folder({ 't.parquet': readFileSync(new URL(`${name}.parquet`, import.meta.url)) });

test.each([
  ['(-128)::TINYINT', 'smallint', '-128'],
  ['255::UTINYINT', 'smallint', '255'],
  ['65535::USMALLINT', 'integer', '65535'],
  ['4294967295::UINTEGER', 'bigint', '4294967295'],
  ['18446744073709551615::UBIGINT', 'numeric(20,0)', '18446744073709551615'],
  [`'${'9'.repeat(28)}.0123456789'::DECIMAL(38,10)`, 'numeric(38,10)', `${'9'.repeat(28)}.0123456789`],
  ['1.5::DECIMAL(3,2)', 'numeric(3,2)', '1.50'],
  ['0.1::FLOAT', 'real', '0.1'],
  ["'\\xFF'::BLOB", 'bytea', '\\xff'],
  ["'2020-01-01 00:00:00.123'::TIMESTAMP_MS", 'timestamp without time zone', '2020-01-01 00:00:00.123'],
  ["'2020-01-01 00:00:00.123456'::TIMESTAMP_NS", 'timestamp without time zone', '2020-01-01 00:00:00.123456'],
  ["'1960-01-01 00:00:00.123456789'::TIMESTAMP_NS", 'text', '1960-01-01 00:00:00.123456789'],
  ["'2020-01-01 02:00:00+02'::TIMESTAMPTZ", 'timestamp with time zone', '2020-01-01 00:00:00+00'],
  ["'2020-01-01 02:00:00.5+02'::TIMESTAMPTZ_NS", 'timestamp with time zone', '2020-01-01 00:00:00.5+00'],
  ["'2020-01-01 00:00:00.000000001+00'::TIMESTAMPTZ_NS", 'text', '2020-01-01 00:00:00.000000001+00'],
  ["'12:00:00.5'::TIME_NS", 'time without time zone', '12:00:00.5'],
  ["'12:00:00.000000001'::TIME_NS", 'text', '12:00:00.000000001'],
  ["'12:00:00+00'::TIMETZ", 'text', '12:00:00+00'],
  ["INTERVAL '1 month 2 days'", 'interval', '1 mon 2 days'],
  ["'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'::UUID", 'uuid', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'],
  [`'{"a": 1}'::JSON`, 'json', '{"a": 1}'],
  ['[1, NULL]', 'integer[]', '{1,NULL}'],
  ['[18446744073709551615::UBIGINT]', 'numeric(20,0)[]', '{18446744073709551615}'],
  ['[[1], []]', 'json', '[[1],[]]'],
  ["MAP {'k': 1}", 'json', '{"k":1}'],
  [
    `{d: 12345678901234567890.123456789, n: 'nan'::DOUBLE, i: '-inf'::FLOAT, s: 'a "NaN" NaN', e: ''}`,
    'json',
    '{"d":12345678901234567890.123456789,"n":"NaN","i":"-Infinity","s":"a \\"NaN\\" NaN","e":""}',
  ],
])('%s arrives as %s', async (value, type, text) => {
  const files = await folder({ 't.parquet': `SELECT ${value} AS v UNION ALL SELECT NULL` });
  expect(await files.read()).toMatchObject({ columns: [`v ${type}`], rows: [[text], [null]] });
});

test('INT96 timestamps keep their nanoseconds and their range', async () => {
  expect((await (await sample('int96-nanos')).read()).rows).toEqual([['2020-01-01 00:00:00.123456789'], [null]]);
  expect(await (await sample('int96-micros')).read()).toMatchObject({
    columns: ['t timestamp without time zone'],
    rows: [['9999-12-31 00:00:00.000001'], [null]],
  });
});

test('a decimal of more than 38 digits is an error when read, never a rounded value', async () => {
  const files = await sample('wide-decimal');
  const { tables, warnings } = await files.describe();
  expect(warnings).toEqual([expect.stringMatching(/"wide".*38 digits/), expect.stringMatching(/"A" is called "A_1"/)]);
  expect((await files.rowsOf(tables[0], ['nothing', 'a', 'A_1']))[0]).toEqual([null, '1', '3']);
  await expect(files.rowsOf(tables[0])).rejects.toMatchObject({
    code: '22003',
    message: expect.stringMatching(/"wide".*as text/),
  });
});

test('footers give the statistics', async () => {
  const part = (from) => `SELECT CASE WHEN i % 4 > 0 THEN i END AS n FROM range(${from}, ${from + 8}) r(i)`;
  const { tables } = await (await folder({ 't/a.parquet': part(8), 't/b.parquet': part(100) })).describe();
  expect(tables[0]).toMatchObject({
    rowCount: 16,
    columns: [{ statistics: { nullFraction: 0.25, bounds: ['9', '107'] } }],
  });
});
