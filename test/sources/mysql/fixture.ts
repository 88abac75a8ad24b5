import { afterAll, beforeAll, describe } from 'vitest';
import type { AdapterHost, SchemaDescription, Source, SourceRequest } from '../../../src/adapter/adapter.ts';
import { bindQuery } from '../../../src/bind/query.ts';
import { normalize } from '../../../src/optimize/optimize.ts';
import type { Planning } from '../../../src/optimize/planning.ts';
import type { Properties } from '../../../src/plan/table.ts';
import { adapter } from '../../../src/sources/mysql/adapter.ts';
import { loadParser, parseQuery } from '../../../src/syntax/parse.ts';
import type { SqlType } from '../../../src/types/sql-type.ts';
import { createDatabase, server, type TestDatabase } from '../../servers/index.ts';
import { never, request, run } from '../postgresql/fixture.ts';

export { never, request, run, textRows } from '../postgresql/fixture.ts';

await loadParser();

export type Flavour = 'mariadb' | 'mysql';

export function forEachFlavour(suite: (flavour: Flavour) => void): void {
  for (const flavour of ['mariadb', 'mysql'] as const) describe.skipIf(!server(flavour))(flavour, () => suite(flavour));
}

export const openSource = (address: string, user: string | undefined, secret: string | undefined) =>
  adapter.open({ name: 'crm', address, user, secret }, {} as AdapterHost);

export const passThrough = (statement: string, ...types: SqlType[]): SourceRequest => ({
  ...request(statement, ...types),
  passThrough: true,
});

/** The one request that answers a whole query. It throws the reason if the dialect declines any part. */
export async function wholeRequest({ tables, notes }: SchemaDescription, sql: string): Promise<SourceRequest> {
  const site = { id: 'crm', adapter: 'mysql', connection: 'crm', properties: {}, notes };
  const relation = (_: string, name: string) => {
    const table = tables.find((each) => each.name === name);
    return table && { kind: 'table' as const, table: { ...table, schema: 'crm', site } };
  };
  const bound = bindQuery(parseQuery(sql), {
    catalog: { schemaNames: () => ['crm'], relationNames: () => tables.map(({ name }) => name), relation },
    statement: { timeZone: 'UTC', now: 0n, user: 'admin', searchPath: ['crm'], setting: () => undefined },
  });
  const planner = adapter.planner(site);
  const query = normalize(bound, { pushdown: true, switch: () => 'on', planner: () => planner } as unknown as Planning);
  const verdict = planner.judge(query);
  if (verdict.exactness === 'no') throw new Error(`not pushed: ${verdict.reason}`);
  const columns = bound.columns.map(({ name, type }) => ({ name, type }));
  return { statement: await planner.translate(query), columns, passThrough: false };
}

/** A database for the tests of one suite, with sources that are closed after them. */
export function useDatabase(flavour: Flavour, setup = '') {
  const sources: Source[] = [];
  const fixture = {
    db: undefined as unknown as TestDatabase,
    source: undefined as unknown as Source,
    schema: undefined as unknown as SchemaDescription,
    open(options = '') {
      const source = openSource(fixture.db.url + options, fixture.db.user, fixture.db.password);
      sources.push(source);
      return source;
    },
    describe: (properties: Properties = {}, only?: string[]) => fixture.source.describe(properties, only, never),
    pushed: async (sql: string, schema?: SchemaDescription) =>
      run(fixture.source, await wholeRequest(schema ?? fixture.schema, sql)),
  };
  beforeAll(async () => {
    fixture.db = await createDatabase(flavour);
    await fixture.db.query(`SET time_zone = '+00:00'; ${setup || 'DO 0'}`);
    fixture.source = fixture.open();
    fixture.schema = await fixture.describe();
  });
  afterAll(async () => {
    await Promise.all(sources.map((source) => source.close()));
    await fixture.db.drop();
  });
  return fixture;
}
