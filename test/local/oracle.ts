import type pg from 'pg';
import { afterAll, beforeAll, expect } from 'vitest';
import { open } from '../../src/index.ts';
import { quoteString } from '../../src/sqlgen/spelling.ts';
import { askOracle, difference } from '../differential/answer.ts';
import { postgresClient } from '../servers/client.ts';
import { createDatabase } from '../servers/index.ts';

/** Values in their text form, by column, each column with its type first. */
export type Columns = Record<string, [type: string, values: readonly (string | null)[]]>;

const OUTCOME = `CREATE FUNCTION outcome(query text) RETURNS text LANGUAGE plpgsql AS $$
  BEGIN EXECUTE query; RETURN 'ok'; EXCEPTION WHEN others THEN RETURN SQLSTATE; END $$`;

const report = (found) => expect(found.length, found.join('\n')).toBe(0);

const typed = (value, type) => `CAST(${value === null ? 'NULL' : quoteString(value)} AS ${type})`;

/**
 * Compares Farview with PostgreSQL on tables that PostgreSQL holds: computed by the local engine, pushed down, and
 * folded from constants. `tables` get every combination of their columns' values and NULL, numbered by `id`.
 */
export function useOracle(tables: Record<string, Columns>, setUp = '') {
  let oracle: pg.Client;
  let database: Awaited<ReturnType<typeof createDatabase>>;
  let db: Awaited<ReturnType<typeof open>>;
  const rowsOf = (table) =>
    Object.values(tables[table]).reduce(
      (rows, [type, values]) => rows.flatMap((row) => [...values, null].map((value) => [...row, typed(value, type)])),
      [[]],
    );

  beforeAll(async () => {
    database = await createDatabase('postgresql');
    const scripts = Object.entries(tables).map(([table, columns]) => {
      const definitions = Object.entries(columns).map(([name, [type]]) => `${name} ${type}`);
      const rows = rowsOf(table).map((row, id) => `(${id}, ${row})`);
      return `CREATE TABLE ${table} (id int, ${definitions}); INSERT INTO ${table} VALUES ${rows}`;
    });
    await database.query([OUTCOME, setUp, ...scripts].join(';'));
    oracle = await postgresClient(database, database.name);
    db = await open();
    await db.query(`CREATE CONNECTION pg TO '${database.url}' USER '${database.user}' IDENTIFIED BY '${database.password}';
      CREATE VIRTUAL SCHEMA source USING postgresql WITH CONNECTION_NAME='pg' SCHEMA_NAME='public';
      SET search_path = source`);
  }, 60_000);

  afterAll(async () => {
    await db?.close();
    await oracle?.end();
    await database?.drop();
  });

  /** How Farview's answer differs from PostgreSQL's, with pushdown in each of `modes`. */
  async function differences(sql, modes = ['off', 'on']) {
    const expected = await askOracle(oracle, sql).catch((error) => error);
    const found = [];
    for (const mode of modes) {
      await db.query(`SET pushdown = ${mode}`);
      const got = await db.query(sql, [], { rowMode: 'array', values: 'text' }).catch((error) => error);
      const problem =
        expected instanceof Error || got instanceof Error
          ? got.code !== expected.code && `${got.code} ${got.message}, expected ${expected.code} ${expected.message}`
          : difference(expected, got.rows);
      if (problem) found.push(`pushdown ${mode}: ${sql.slice(0, 150)}\n${problem}`);
    }
    return found;
  }

  return {
    async setZone(zone) {
      await Promise.all([db, oracle].map((each) => each.query(`SET timezone = '${zone}'`)));
    },

    async agree(sql) {
      report(await differences(sql));
    },

    /** Checks an expression on each row that `where` keeps: its value, or the code of its error. */
    async agreeOnRows(table, expression, where = 'true') {
      const each = `${quoteString(`SELECT ${expression} FROM ${table} WHERE id = `)} || id`;
      const { rows } = await oracle.query(
        `SELECT outcome(${each}) AS code, array_agg(id ORDER BY id) AS ids FROM ${table} WHERE ${where} GROUP BY 1`,
      );
      expect(rows.map(({ code }) => code)).toContain('ok');
      const names = Object.keys(tables[table]);
      const cells = rowsOf(table);
      const found = [];
      for (const { code, ids } of rows) {
        for (const some of code === 'ok' ? [ids] : [[ids[0]], [ids.at(-1)]]) {
          found.push(...(await differences(`SELECT ${expression}, ${names} FROM ${table} WHERE id IN (${some})`)));
        }
        if (code !== 'ok' || cells.some((row) => row.join().includes('mood'))) continue;
        const sampled = ids.filter((_, i) => i % Math.ceil(ids.length / 11) === 0);
        const written = sampled.map((id) =>
          expression.replace(
            new RegExp(`\\b(${names.join('|')})\\b(?!')`, 'g'),
            (name) => `(${cells[id][names.indexOf(name)]})`,
          ),
        );
        found.push(...(await differences(`SELECT ${written}`, ['off'])));
      }
      report(found);
    },
  };
}
