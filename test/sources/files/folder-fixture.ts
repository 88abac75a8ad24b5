import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll } from 'vitest';
import { Engine } from '../../../src/local/engine.ts';
import { adapter } from '../../../src/sources/files/adapter.ts';
import { batchRows } from '../../../src/types/batch.ts';
import { typeName } from '../../../src/types/sql-type.ts';
import { formatValue } from '../../../src/types/text-form.ts';

export const signal = new AbortController().signal;

/** Gives a test file one engine, and folders of files that are read through the adapter. */
export function useFolders() {
  let engine: Engine;
  let scratch: string;
  beforeAll(async () => {
    engine = await Engine.open();
    scratch = mkdtempSync(join(tmpdir(), 'farview-files-'));
  });
  afterAll(async () => {
    await engine.close();
    rmSync(scratch, { recursive: true });
  });

  /** A name that ends in `.parquet` is given a query, whose result the file holds. */
  return async (files: Record<string, string | Buffer>) => {
    const path = mkdtempSync(join(scratch, 'folder-'));
    const write = async (name, content) => {
      const file = join(path, name);
      mkdirSync(dirname(file), { recursive: true });
      if (typeof content !== 'string' || !name.endsWith('.parquet')) return writeFileSync(file, content);
      await engine.execute(`COPY (${content}) TO '${file.replaceAll("'", "''")}' (FORMAT parquet)`);
    };
    for (const [name, content] of Object.entries(files)) await write(name, content);
    const connection = { name: 'disk', address: pathToFileURL(path).href, user: undefined, secret: undefined };
    const source = adapter.open(connection, { queryEngine: (...args) => engine.query(...args) });

    const run = async (statement, columns, passThrough) => {
      const rows: (string | null)[][] = [];
      for await (const batch of (await source.session(1, signal)).read({ statement, columns, passThrough }, signal)) {
        for (const row of batchRows(batch)) {
          rows.push(row.map((value, i) => (value === null ? null : formatValue(value, columns[i].type))));
        }
      }
      return rows;
    };
    const scanOf = (table, names?) => {
      const reads = table.columns
        .filter(({ name }) => names?.includes(name) ?? true)
        .map((column, id) => ({ column: { ...column, id }, source: column }));
      const columns = reads.map(({ column }) => column);
      const statement = adapter.planner(undefined).translate({ plan: { kind: 'scan', table, reads }, columns });
      return { statement, columns, passThrough: false };
    };
    const describe = (properties = {}, only?) => source.describe(properties, only, signal);
    const rowsOf = (table, names?) => {
      const { statement, columns } = scanOf(table, names);
      return run(statement, columns, false);
    };
    return {
      path,
      engine,
      source,
      write,
      describe,
      scanOf,
      rowsOf,
      /** The only table. */
      async read(properties = {}) {
        const { tables, warnings } = await describe(properties);
        const [table] = tables;
        const columns = table.columns.map(({ name, type }) => `${name} ${typeName(type)}`);
        return { columns, rows: await rowsOf(table), rowCount: table.rowCount, warnings };
      },
      import: async (statement, types?) => {
        const columns = types?.map((type) => ({ name: 'c', type }));
        return run(statement, columns ?? (await source.describeStatement(statement, signal)), true);
      },
    };
  };
}
