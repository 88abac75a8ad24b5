import { describe, expect, it } from 'vitest';
import { required } from '../../../src/types/error.ts';
import { typeName } from '../../../src/types/sql-type.ts';
import { missing, never, openSource, useDatabase } from './fixture.ts';

describe.skipIf(missing)('describing a PostgreSQL schema', () => {
  const pg = useDatabase(`
    CREATE TYPE mood AS ENUM ('sad', 'glad'); ALTER TYPE mood ADD VALUE 'so-so' BEFORE 'glad';
    CREATE DOMAIN code AS varchar(8); CREATE DOMAIN short_code AS code;
    CREATE TABLE "Customer" (gone int, id int PRIMARY KEY, code short_code NOT NULL UNIQUE, m mood, ip inet, tags text[]);
    ALTER TABLE "Customer" DROP gone;
    COMMENT ON TABLE "Customer" IS 'Who buys'; COMMENT ON COLUMN "Customer".m IS 'Today';
    CREATE TABLE orders (id int8, line int2, buyer int REFERENCES "Customer", payer int, note text, PRIMARY KEY (line, id));
    ALTER TABLE orders ADD FOREIGN KEY (payer) REFERENCES "Customer" NOT VALID;
    CREATE UNIQUE INDEX i1 ON orders (payer) WHERE payer > 0;
    CREATE UNIQUE INDEX i2 ON orders (buyer, lower(note));
    CREATE UNIQUE INDEX i3 ON orders (note) INCLUDE (payer);
    CREATE VIEW v AS SELECT id FROM orders; CREATE MATERIALIZED VIEW mv AS SELECT 1 AS one;
    CREATE TABLE parent (id int PRIMARY KEY); CREATE TABLE heir () INHERITS (parent);
    CREATE TABLE whole (id int PRIMARY KEY) PARTITION BY RANGE (id);
    CREATE TABLE low PARTITION OF whole FOR VALUES FROM (0) TO (300); CREATE TABLE high PARTITION OF whole DEFAULT;
    INSERT INTO whole SELECT generate_series(1, 1000); ANALYZE low, high;
    CREATE TABLE hidden (id int PRIMARY KEY); ALTER TABLE hidden ENABLE ROW LEVEL SECURITY;
    CREATE TABLE links (a int REFERENCES whole, b int REFERENCES hidden, c int REFERENCES parent);
    CREATE FOREIGN DATA WRAPPER nothing; CREATE SERVER nowhere FOREIGN DATA WRAPPER nothing;
    CREATE FOREIGN TABLE far (id int NOT NULL) SERVER nowhere;
    CREATE TABLE measured AS SELECT i AS id, CASE WHEN i % 4 > 0 THEN 'a'::char(3) END AS c FROM generate_series(1, 2000) i;
    ANALYZE measured;
    CREATE TABLE fresh WITH (autovacuum_enabled = false) AS SELECT i, i::int8 AS j FROM generate_series(1, 10000) i;
    CREATE SCHEMA archive; CREATE TABLE archive.orders (); CREATE TABLE archive.old (id int)`);
  const table = async (name: string) =>
    required((await pg.source.describe({ SCHEMA_NAME: 'public' }, [name], never)).tables[0]);

  it('lists every kind of table', async () => {
    const { tables } = await pg.source.describe({ SCHEMA_NAME: 'PUBLIC' }, undefined, never);
    expect(tables.map(({ name }) => name).join(' ')).toBe(
      'Customer far fresh heir hidden high links low measured mv orders parent v whole',
    );
    expect(tables.filter(({ kind }) => kind === 'view').map(({ name }) => name)).toEqual(['mv', 'v']);
  });

  it('gives types, comments and nullability', async () => {
    const { columns, comment, path } = await table('customer');
    expect([path, comment]).toEqual([['public', 'Customer'], 'Who buys']);
    expect(columns.map((c) => [c.name, typeName(c.type), c.nativeType, c.nullable])).toEqual([
      ['id', 'integer', 'integer', false],
      ['code', 'character varying(8)', 'public.short_code', false],
      ['m', 'mood', 'public.mood', true],
      ['ip', 'text', 'inet', true],
      ['tags', 'text[]', 'text[]', true],
    ]);
    expect(columns[2]).toMatchObject({ comment: 'Today', type: { labels: ['sad', 'so-so', 'glad'] } });
  });

  it('gives only the keys that hold for every row', async () => {
    expect(await table('orders')).toMatchObject({
      primaryKey: ['line', 'id'],
      uniqueKeys: [['note']],
      foreignKeys: [{ columns: ['buyer'], referencedPath: ['public', 'Customer'], referencedColumns: ['id'] }],
      indexes: [['buyer'], ['note'], ['line', 'id']],
    });
    expect(await table('parent')).toMatchObject({ primaryKey: undefined, uniqueKeys: [], indexes: [['id']] });
    expect((await table('whole')).primaryKey).toEqual(['id']);
    expect((await table('links')).foreignKeys?.map((key) => key.referencedPath[1])).toEqual(['whole']);
    expect((await table('far')).columns[0]?.nullable).toBe(true);
  });

  it('gives statistics', async () => {
    const { rowCount, columns } = await table('measured');
    const [id, c] = columns.map(({ statistics }) => statistics);
    expect([rowCount, id?.distinct, id?.width]).toEqual([2000, 2000, 4]);
    expect([id?.bounds?.length, id?.bounds?.[0], id?.bounds?.[10], id?.bounds?.[20]]).toEqual([
      21,
      '1',
      '1000',
      '2000',
    ]);
    expect(c).toMatchObject({ distinct: 1, nullFraction: 0.25, commonValues: [{ value: 'a', fraction: 0.75 }] });
  });

  it('counts partitions, and guesses for a table that was never analysed', async () => {
    expect((await table('whole')).rowCount).toBe(1000);
    expect((await table('fresh')).rowCount).toSatisfy((rows) => rows > 5000 && rows < 20_000);
    expect([(await table('v')).rowCount, (await table('far')).rowCount]).toEqual([undefined, undefined]);
  });

  it('does not wait for a table that is locked', async () => {
    await pg.db.query('BEGIN; LOCK fresh');
    const { name } = await table('fresh').finally(() => pg.db.query('ROLLBACK'));
    expect(name).toBe('fresh');
  });

  it('shows all schemas together, unless names clash', async () => {
    const { tables } = await pg.source.describe({}, ['old', 'v', 'absent'], never);
    expect(tables.map(({ path }) => path.join('.'))).toEqual(['archive.old', 'public.v']);
    await expect(pg.source.describe({}, undefined, never)).rejects.toMatchObject({
      message: expect.stringContaining('schemas "archive" and "public" both have a table "orders"'),
      hint: expect.stringContaining('SCHEMA_NAME'),
    });
  });

  it('says what is wrong with a property', async () => {
    await expect(pg.source.describe({ SCHEMA_NAME: 'archiv' }, undefined, never)).rejects.toMatchObject({
      code: '3F000',
      hint: 'Did you mean "archive"?',
    });
    await expect(pg.source.describe({ CATALOG_NAME: 'other' }, undefined, never)).rejects.toThrow(pg.db.name);
  });

  it('warns of the tables that the user may not read', async () => {
    const role = `${pg.db.name}_reader`;
    await pg.db.query(`CREATE ROLE ${role} LOGIN PASSWORD 'p'; GRANT SELECT ON orders TO ${role}`);
    const source = openSource(pg.db.url, role, 'p');
    try {
      const { tables, warnings } = await source.describe({}, undefined, never);
      expect(tables.map(({ name }) => name)).toEqual(['orders']);
      expect(warnings).toEqual([expect.stringMatching(/"Customer", .* and 3 more/)]);
      await expect(source.describe({ SCHEMA_NAME: 'archive' }, undefined, never)).rejects.toMatchObject({
        code: '42501',
      });
    } finally {
      await source.close();
      await pg.db.query(`DROP OWNED BY ${role}; DROP ROLE ${role}`);
    }
  });
});
