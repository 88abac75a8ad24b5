import type pg from 'pg';
import { afterAll, beforeAll } from 'vitest';
import { type Database, open } from '../../src/index.ts';
import { postgresClient } from '../servers/client.ts';
import { createDatabase, server } from '../servers/index.ts';

const SCHEMA = `
  CREATE TABLE people (id integer NOT NULL, name varchar(20), age integer, born date, doc json);
  CREATE TABLE pets (id bigint, owner smallint, weight numeric(5, 2), height real, code char(3));
  INSERT INTO people VALUES (1, 'Ann', 30, '1990-01-01', '{}')`;

/** The same tables in Farview and, if it is installed, in PostgreSQL, for the tests of one file. */
export function people() {
  const both = {} as { db: Database; oracle: pg.Client };
  let drop = async () => {};
  beforeAll(async () => {
    both.db = await open();
    await both.db.query(SCHEMA);
    if (!server('postgresql')) return;
    const database = await createDatabase('postgresql');
    await database.query(SCHEMA);
    both.oracle = await postgresClient(database, database.name);
    drop = () => both.oracle.end().then(database.drop);
  });
  afterAll(() => Promise.all([both.db.close(), drop()]));
  return both;
}
