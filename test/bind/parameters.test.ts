import { describe, expect, it } from 'vitest';
import { parameterTypesOf, withParameters } from '../../src/bind/parameters.ts';
import { baseType, INT8, TEXT, typeName } from '../../src/types/sql-type.ts';
import { server } from '../servers/index.ts';
import { lines } from '../session/fixtures.ts';
import { bindOver } from './catalog.ts';
import { people } from './people.ts';

const both = people();
const ROW = `(SELECT 1 AS i, 1::bigint AS g, 1.5 AS n, 'a'::text AS s, current_date AS d, now() AS t, ARRAY[1] AS a) r`;
const typesIn = (sql: string) => parameterTypesOf(bindOver([], sql)).map((type) => typeName(baseType(type)));

describe.skipIf(!server('postgresql'))('parameters take the types that PostgreSQL infers', () => {
  it.each([
    'SELECT $1',
    'SELECT $1::int, $2::numeric(5, 2), $3::date[]',
    'SELECT i + $1, n * $2, $3 || s, t - $4::interval FROM r',
    'SELECT 1 FROM r WHERE i = $1 AND $2 < g AND s LIKE $3 AND d BETWEEN $4 AND $5 AND $6',
    'SELECT 1 FROM r WHERE i IN ($1, $2) AND g = ANY ($3) AND $4 = ANY (a) AND $5 IN (SELECT d FROM r)',
    'SELECT 1 FROM r WHERE (i, d) > ($1, $2)',
    'SELECT 1 FROM r WHERE i = $1 OR $1 IS NULL',
    'SELECT coalesce($1, n), CASE WHEN $2 THEN d ELSE $3 END, nullif(i, $4), greatest(g, $5) FROM r',
    'SELECT substr($1, $2), round(n, $3), date_trunc($4, t), a[$5] FROM r',
    'SELECT lag(d, $1, $2) OVER (ORDER BY i ROWS $3 PRECEDING) FROM r',
    'SELECT i FROM r LIMIT $1 OFFSET $2',
    'SELECT i FROM r LIMIT (SELECT $1::int) OFFSET $2',
    'SELECT d FROM r UNION SELECT $1',
    'VALUES (1), ($1)',
    'SELECT generate_series(1, $1)',
    'WITH unused AS (SELECT 1 FROM r WHERE i = $1) SELECT $2::date',
  ])('%s', async (written) => {
    const sql = written.replaceAll('FROM r', `FROM ${ROW}`);
    await both.oracle.query(`DEALLOCATE ALL; PREPARE p AS ${sql}`);
    const { rows } = await both.oracle.query('SELECT parameter_types::text[] AS types FROM pg_prepared_statements');
    expect(typesIn(sql)).toEqual(rows[0].types);
  });
});

it('takes the type that the client gave', () => {
  expect(parameterTypesOf(bindOver([], 'SELECT $1 + 1, $2', [INT8]))).toEqual([INT8, TEXT]);
});

it('keeps apart two casts of one parameter', async () => {
  expect(await lines(both.db, 'SELECT $1::int, $1::text', ['07'])).toEqual(['7|07']);
});

it('refuses a value that is missing, or not of its type', () => {
  const query = bindOver([], 'SELECT $1 + 1');
  expect(() => withParameters(query, [], 'UTC')).toThrow(expect.objectContaining({ code: '42P02' }));
  expect(() => withParameters(query, ['one'], 'UTC')).toThrow(expect.objectContaining({ code: '22P02' }));
});
