import { afterAll, beforeAll, beforeEach, expect, onTestFinished, vi } from 'vitest';
import { Engine } from '../../src/local/engine.ts';
import { SCRATCH } from '../../src/local/landing.ts';
import { batchRows } from '../../src/types/batch.ts';
import { TEXT } from '../../src/types/sql-type.ts';
import { postgresClient } from '../servers/client.ts';
import { createDatabase } from '../servers/index.ts';
import { connectionTo, database } from '../session/fixtures.ts';

export const GATED_ROWS = 60_000;

/** `gated` sends all but its last row and then waits for a lock that the test holds, so no test depends on a clock. */
const SCHEMA = `
  CREATE FUNCTION gate() RETURNS boolean LANGUAGE sql AS 'SELECT pg_advisory_xact_lock_shared(1) IS NOT NULL';
  CREATE VIEW gated AS SELECT id, id % 10 AS k FROM generate_series(1, ${GATED_ROWS}) id WHERE id < ${GATED_ROWS} OR gate();
  CREATE VIEW endless AS SELECT id, (id % 10)::int AS k FROM (SELECT generate_series(1, 100000000000) AS id) s;
  CREATE TABLE digits AS SELECT k, 'digit ' || k AS name FROM generate_series(0, 9) k;
  CREATE TABLE items AS SELECT id, id % 10 AS k FROM generate_series(1, 40000) id;
  ANALYZE`;

const BUSY =
  "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'farview' AND state <> 'idle'";

export const eventually = <T>(probe: () => T) => expect.poll(probe, { timeout: 60_000, interval: 20 });

async function gatedSource() {
  const source = await createDatabase('postgresql');
  await source.query(SCHEMA);
  const client = await postgresClient(source, source.name);
  return {
    source,
    shut: () => client.query('SELECT pg_advisory_lock(1)'),
    open: () => client.query('SELECT pg_advisory_unlock_all()'),
    /** What each of Farview's connections that is in a statement or a transaction waits for. */
    activity: async () => (await client.query(`SELECT wait_event ${BUSY}`)).rows.map((row) => row.wait_event),
    kill: () => client.query(`SELECT pg_terminate_backend(pid) ${BUSY}`),
    drop: () => client.end().then(() => source.drop()),
  };
}

/** Two PostgreSQL databases, which a test sees as the schemas `a` and `b`. Their gates are shut when it begins. */
export function useGatedSources() {
  const sources = {} as Record<'a' | 'b', Awaited<ReturnType<typeof gatedSource>>>;
  const all = () => Object.values(sources);
  beforeAll(async () => {
    sources.a = await gatedSource();
    sources.b = await gatedSource();
  });
  beforeEach(() => Promise.all(all().map((source) => source.shut())));
  afterAll(() => Promise.all(all().map((source) => source.drop())));

  async function connect(options = '') {
    const opening = vi.spyOn(Engine, 'open');
    onTestFinished(() => opening.mockRestore());
    const script = Object.entries(sources).map(
      ([name, { source }]) => `${connectionTo(name, source, options)}
        CREATE VIRTUAL SCHEMA ${name} USING postgresql WITH CONNECTION_NAME='${name}' SCHEMA_NAME='public';`,
    );
    const db = await database(script.join(''));
    const engine: Engine = await opening.mock.results[0].value;

    async function landedTables() {
      const names = [];
      const sql = `SELECT table_name FROM duckdb_tables() WHERE database_name = '${SCRATCH}'`;
      for await (const batch of engine.query(sql, [TEXT])) names.push(...batchRows(batch).flat());
      return names;
    }

    /** Nothing runs at a source, nothing is held locally, and both sources still answer. */
    async function expectNothingLeft() {
      expect(await landedTables()).toEqual([]);
      for (const source of all()) await eventually(source.activity).toEqual([]);
      expect((await db.query('SELECT count(*) FROM a.digits JOIN b.digits USING (k)')).rows).toEqual([{ count: 10 }]);
    }

    return { db, landedTables, expectNothingLeft };
  }

  return { sources, connect };
}
