import pg from 'pg';
import { describe, expect, it } from 'vitest';
import { postgresClient } from '../servers/client.ts';
import { server, type TextRow } from '../servers/index.ts';
import { type Answer, askOracle, difference } from './answer.ts';

const { NUMERIC, TEXT, FLOAT8 } = pg.types.builtins;
const single = (oid: number, value: string | null): Answer => ({
  columns: [{ name: 'x', oid }],
  rows: [[value]],
  rowCount: 1,
  ordered: [],
});

describe('comparing values', () => {
  it.each([
    [NUMERIC, '1.50', '1.5', true],
    [NUMERIC, '100', '1', false],
    [NUMERIC, '33333.333333333333', '33333.3333333333333333', true],
    [NUMERIC, '0.66666666666666666667', '0.6666666666666667', true],
    [NUMERIC, '0.66666666666666666667', '0.6666666666666666', false],
    [NUMERIC, '0.66666666666666666667', '0.6667', false],
    [NUMERIC, '0.000000010000000001000000', '0.00000001', true],
    [NUMERIC, '47.5000000000000000', '47.50000000000001', false],
    [NUMERIC, '9223372036854775807', '9223372036854775808', false],
    [FLOAT8, '0.3', '0.30000000000000004', true],
    [FLOAT8, 'Infinity', '1', false],
    [TEXT, '1.50', '1.5', false],
    [TEXT, null, '', false],
  ])('type %i: %s and %s agree: %s', (oid, expected, actual, agree) => {
    expect(difference(single(oid, expected), [[actual]]) === undefined).toBe(agree);
  });
});

const postgres = server('postgresql');
it.skipIf(!postgres)('lets ties fall either way, and nothing else', async () => {
  if (!postgres) return;
  const oracle = await postgresClient(postgres);
  const sql = "SELECT * FROM (VALUES (1, 'a'), (2, 'b'), (2, 'c'), (3, 'd')) t (n, s) ORDER BY n LIMIT 2";
  const answer = await askOracle(oracle, sql).finally(() => oracle.end());
  const verdict = (...rows: string[]) =>
    difference(
      answer,
      rows.map((row): TextRow => [...row]),
    );

  expect(verdict('1a', '2b')).toBeUndefined();
  expect(verdict('1a', '2c')).toBeUndefined();
  expect(verdict('2b', '1a')).toMatch('out of order');
  expect(verdict('2b', '2c')).toMatch('out of order');
  expect(verdict('1a', '2d')).toMatch('unexpected');
  expect(verdict('1a', '1a')).toMatch('unexpected');
  expect(verdict('1a', '2b', '2c')).toMatch('3 rows, expected 2');
});
