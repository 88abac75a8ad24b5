import { afterAll, beforeAll } from 'vitest';
import type { AdapterHost, RequestColumn, Source, SourceRequest } from '../../../src/adapter/adapter.ts';
import { newColumn } from '../../../src/plan/expr.ts';
import { adapter } from '../../../src/sources/postgresql/adapter.ts';
import { type Batch, batchRows } from '../../../src/types/batch.ts';
import { required } from '../../../src/types/error.ts';
import type { SqlType } from '../../../src/types/sql-type.ts';
import { formatValue } from '../../../src/types/text-form.ts';
import { createDatabase, server, type TestDatabase, type TextRow } from '../../servers/index.ts';

export const missing = server('postgresql') === undefined;
export const never = new AbortController().signal;

export const openSource = (address: string, user: string | undefined, secret: string | undefined) =>
  adapter.open({ name: 'shop', address, user, secret }, {} as AdapterHost);

export const columnsOf = (...types: SqlType[]): RequestColumn[] =>
  types.map((type, i) => ({ name: `c${i + 1}`, type }));

export const request = (statement: string, ...types: SqlType[]): SourceRequest => ({
  statement,
  columns: columnsOf(...types),
  passThrough: false,
});

export async function textRows(batches: AsyncIterable<Batch>): Promise<TextRow[]> {
  const rows: TextRow[] = [];
  for await (const batch of batches) {
    const types = batch.columns.map(({ type }) => type);
    for (const row of batchRows(batch)) {
      rows.push(row.map((value, i) => (value === null ? null : formatValue(value, required(types[i])))));
    }
  }
  return rows;
}

export async function run(source: Source, asked: SourceRequest, signal = never): Promise<TextRow[]> {
  const session = await source.session(1, signal);
  try {
    return await textRows(session.read(asked, signal));
  } finally {
    await session.close();
  }
}

/** The request that reads a whole table, as the planner writes it from the table's present description. */
export async function scanRequest(source: Source, name: string): Promise<SourceRequest> {
  const { tables, notes } = await source.describe({}, [name], never);
  const site = { id: 'shop', adapter: 'postgresql', connection: 'shop', properties: {}, notes };
  const table = { ...required(tables[0]), schema: 'shop', site };
  const reads = table.columns.map((source) => ({ source, column: newColumn(source.name, source.type) }));
  const columns = reads.map(({ column }) => column);
  return {
    statement: await adapter.planner(site).translate({ plan: { kind: 'scan', table, reads }, columns }),
    columns: table.columns.map((source) => ({ name: `${name}.${source.name}`, type: source.type, source })),
    passThrough: false,
  };
}

/** A database for the tests of one suite, with sources that are closed after them. */
export function useDatabase(setup = '') {
  const sources: Source[] = [];
  const fixture = {
    db: undefined as unknown as TestDatabase,
    source: undefined as unknown as Source,
    open(options = '') {
      sources.push(openSource(fixture.db.url + options, fixture.db.user, fixture.db.password));
      return required(sources.at(-1));
    },
  };
  beforeAll(async () => {
    fixture.db = await createDatabase('postgresql');
    if (setup) await fixture.db.query(setup);
    fixture.source = fixture.open();
  });
  afterAll(async () => {
    await Promise.all(sources.map((source) => source.close()));
    await fixture.db.drop();
  });
  return fixture;
}
