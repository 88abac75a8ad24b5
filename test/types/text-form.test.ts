import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { castContext, castMayFail, castValue } from '../../src/types/cast.ts';
import { FarviewError } from '../../src/types/error.ts';
import * as T from '../../src/types/sql-type.ts';
import { formatValue, parseValue } from '../../src/types/text-form.ts';
import { compareValues } from '../../src/types/value.ts';
import { createDatabase, server, type TestDatabase } from '../servers/index.ts';

/** Texts to read as each type. Some are invalid. */
// biome-ignore format: a type to a line or two
const SAMPLES: [T.SqlType, string[]][] = [
  [T.BOOL, ['t', 'TRUE', ' yes ', 'on', 'of', 'o', '0', '2', 'tru', '']],
  [T.INT2, ['0', '-32768', '32767', '32768', '+7', ' 7 ', '1.0', '- 1', '', '\u00a07']],
  [T.INT4, ['0', '1', '-2147483648', '2147483647', '2147483648', '16777217', '007', '1e3']],
  [T.INT8, ['-1', '9223372036854775807', '-9223372036854775808', '9223372036854775808', '9007199254740993']],
  [T.FLOAT4, ['0.1', '-0', '2.5', '1e6', '123456', '1234567', '1e-5', '3.4e38', '3.5e38', '1e-45', '1e-46', 'NaN', '-inf']],
  [T.FLOAT8, ['0.1', '-0.5', '1.5', '2.5', '1e15', '123456789012345', '1e-4', '0.00001', '5e-324', '1e-400', '1e309', '1e40',
    '0.30000000000000004', '2147483647.5', '9223372036854775807', '.5', '5.', '.', 'Infinity', 'nan', '1e']],
  [T.NUMERIC, ['0', '-0.00', '1.50', '2.5', '-2.5', '.5', '5.', '1e3', '1.5e-3', '999.995', '32767.5', '1e40', ' 1 ', 'NaN',
    '-Infinity', '1,5', '1e999999']],
  [T.numeric(5, 2), ['1', '1.005', '-1.005', '-0.001', '999.994', '999.995', 'Infinity']],
  [T.numeric(3, -1), ['14', '15', '9994', '9995']],
  [T.TEXT, ['', '1', ' 1.5 ', 'true', 'a  ', '😀é😀é', '12:34', '{}', 'B', '\uffff']],
  [T.varchar(3), ['abc', 'a ', '😀😀😀']],
  [T.char(3), ['', 'a', '1  ', 'abc']],
  [T.DATE, ['2020-02-29', '2021-02-29', '0001-01-01 BC', '10000-01-01', '20200229', 'Feb 29, 2020', 'infinity', '-infinity', 'x']],
  [T.TIME, ['00:00', '24:00:00', '24:00:01', '12:34:56.789', '1:02 PM', '23:59:59.9999995']],
  [T.TIMESTAMP, ['2020-02-29 12:34:56.5', '1969-12-31T23:59:59.999999', '2020-02-29 12:00+05', '0001-12-31 01:00 BC', 'infinity']],
  [T.TIMESTAMPTZ, ['2020-02-29 23:00-05:30', '2020-07-01 00:00 Europe/Oslo', '2020-01-01T00:00Z', '-infinity']],
  [T.INTERVAL, ['0', '1 mon', '30 days', '1.5 years', '-1 day +02:00', '25:00', '-01:00', 'P1Y2M3DT4H', '1 week ago', '1-2', '2020-02-29', 'x']],
  [T.UUID, ['A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11', '{a0eebc999c0b4ef8bb6d6bb9bd380a10}', 'a0eebc99']],
  [T.JSON_TYPE, [' {"b": 1,  "a": 2, "b": 3}', '1e2', '"\\u00e9"', '{a: 1}', '']],
  [T.JSONB, ['{"bb": 1, "c": 2, "c": 3}', '1e2', '1.50', '"\\u00e9\\n"', 'null', 'true', '[]', '[1, [2]]', '"\\u0000"', '[1,]']],
  [T.BYTEA, ['', '\\x00fF', '\\x00 ff', 'é\\\\\\001', '\\x0', '\\xzz', '\\9']],
  [T.arrayOf(T.INT4), ['{}', '{1,NULL}', ' { 1 , "2" } ', '{1,}', '{1', '{a}', '1']],
  [T.arrayOf(T.TEXT), ['{1}', '{"",null,"NULL","a b", a b ,"\\"\\\\"}', '{a\\,b,"{}"}', '{a\\ }', '{\u00a0a\u00a0}']],
];

/** Where Farview differs: a numeric with a precision is held as an integer, which has no NaN. */
const NAN_WITH_PRECISION = /^'nan'.*::numeric\(/i;

/** The text of the result, or the SQLSTATE. */
function outcome(work: () => string | null): string | null {
  try {
    return work();
  } catch (error) {
    if (error instanceof FarviewError) return `error ${error.code}`;
    throw error;
  }
}

const quoted = (text: string) => `'${text.replaceAll("'", "''")}'`;
const constant = (text: string, type: T.SqlType) => `${quoted(text)}::${T.typeName(type)}`;
const valid = (texts: string[], type: T.SqlType) =>
  texts.filter((text) => !outcome(() => formatValue(parseValue(text, type), type))?.startsWith('error'));

describe.skipIf(!server('postgresql'))('as in PostgreSQL', () => {
  let oracle: TestDatabase;
  beforeAll(async () => {
    oracle = await createDatabase('postgresql');
    await oracle.query(`CREATE FUNCTION outcome(expr text) RETURNS text LANGUAGE plpgsql AS $$
      DECLARE result text;
      BEGIN
        EXECUTE 'SELECT CASE WHEN v IS NOT NULL THEN format(''%s'', v) END FROM (SELECT ' || expr || ' AS v) s' INTO result;
        RETURN result;
      EXCEPTION WHEN OTHERS THEN RETURN 'error ' || SQLSTATE;
      END $$`);
  });
  afterAll(() => oracle?.drop());

  /** Each case is an expression for PostgreSQL, and the same in TypeScript. */
  async function expectAgreement(cases: [string, () => string | null][]) {
    const rows = await oracle.text(`SELECT outcome(e) FROM unnest(ARRAY[${cases.map(([sql]) => quoted(sql))}]) e`);
    const found = cases.map(([sql, work], i) => ({
      sql,
      actual: outcome(work),
      expected: NAN_WITH_PRECISION.test(sql) ? 'error 22003' : rows[i]?.[0],
    }));
    expect(found.filter(({ actual, expected }) => actual !== expected).map((each) => JSON.stringify(each))).toEqual([]);
  }

  describe.each(SAMPLES.map(([type, texts]) => ({ name: T.typeName(type), type, texts })))(
    '$name',
    ({ type, texts }) => {
      it('is read and written', () =>
        expectAgreement(texts.map((text) => [constant(text, type), () => formatValue(parseValue(text, type), type)])));

      it('is cast to every other type, or to none that PostgreSQL refuses', () =>
        expectAgreement(
          SAMPLES.flatMap(([to]) =>
            valid(texts, type).map((text): [string, () => string | null] => [
              `${constant(text, type)}::${T.typeName(to)}`,
              () => {
                if (!castContext(type, to)) return 'error 42846';
                const value = castValue(parseValue(text, type), type, to);
                return value === null ? null : formatValue(value, to);
              },
            ]),
          ),
        ));

      it.skipIf(type.kind === 'json')('is ordered', () =>
        expectAgreement(
          valid(texts, type).flatMap((a) =>
            valid(texts, type).map((b): [string, () => string] => [
              `${constant(a, type)} < ${constant(b, type)}`,
              () => (compareValues(parseValue(a, type), parseValue(b, type), type) < 0 ? 't' : 'f'),
            ]),
          ),
        ),
      );
    },
  );
});

it('never fails in a cast that the optimizer takes to be safe, overflow of a real aside', () => {
  const failures = SAMPLES.flatMap(([from, texts]) =>
    SAMPLES.filter(([to]) => castContext(from, to) && !castMayFail(from, to) && to !== T.FLOAT4).flatMap(([to]) =>
      valid(texts, from)
        .filter((text) => outcome(() => String(castValue(parseValue(text, from), from, to)))?.startsWith('error'))
        .map((text) => `${constant(text, from)}::${T.typeName(to)}`),
    ),
  );
  expect(failures).toEqual([]);
});
