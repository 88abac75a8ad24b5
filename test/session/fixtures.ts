import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { type Database, FarviewError, type OpenOptions, open } from '../../src/index.ts';
import type { TestDatabase } from '../servers/index.ts';

/** A database that is closed when the test ends. */
export async function database(script = '', options: OpenOptions = {}) {
  const db = await open(options);
  onTestFinished(() => db.close());
  await db.query(script);
  return db;
}

export function directory() {
  const path = mkdtempSync(join(tmpdir(), 'farview-test-'));
  onTestFinished(() => rmSync(path, { recursive: true, force: true }));
  return path;
}

/** Each row as its values' text, with bars between them. */
export async function lines(db: Database, sql: string, params?: unknown[]) {
  const { rows } = await db.query(sql, params, { rowMode: 'array', values: 'text' });
  return rows.map((row) => row.map((value) => value ?? '∅').join('|'));
}

export async function failure(work: Promise<unknown>): Promise<FarviewError> {
  const error = await work.then(
    () => new Error('it did not fail'),
    (thrown) => thrown,
  );
  if (error instanceof FarviewError) return error;
  throw error;
}

export const codeOf = async (db: Database, sql: string) => (await failure(db.query(sql))).code;

export const connectionTo = (name: string, source: TestDatabase, options = '') =>
  `CREATE CONNECTION ${name} TO '${source.url}${options}' USER '${source.user}' IDENTIFIED BY '${source.password}';`;
