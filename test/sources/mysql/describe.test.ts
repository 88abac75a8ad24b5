import { expect, test } from 'vitest';
import type { SchemaDescription } from '../../../src/adapter/adapter.ts';
import { required } from '../../../src/types/error.ts';
import { typeName } from '../../../src/types/sql-type.ts';
import { forEachFlavour, never, openSource, useDatabase } from './fixture.ts';

/** A column's type at the source, a value of it, and the type and value in Farview. */
const TYPES = [
  ['tinyint', '-128', 'smallint', '-128'],
  ['tinyint unsigned', '255', 'smallint', '255'],
  ['smallint unsigned', '65535', 'integer', '65535'],
  ['mediumint unsigned', '16777215', 'integer', '16777215'],
  ['int unsigned', '4000000000', 'bigint', '4000000000'],
  ['bigint', '-9223372036854775808', 'bigint', '-9223372036854775808'],
  ['bigint unsigned', '18446744073709551615', 'numeric(20,0)', '18446744073709551615'],
  ['boolean', 'true', 'boolean', 't'],
  ['bit(1)', '1', 'boolean', 't'],
  ['bit(12)', '2049', 'bigint', '2049'],
  ['bit(64)', '18446744073709551615', 'numeric(20,0)', '18446744073709551615'],
  ['year', '2155', 'smallint', '2155'],
  ['decimal(8,2) zerofill', '1.5', 'numeric(8,2)', '1.50'],
  ['decimal(18,2)', '-9999999999999999.99', 'numeric(18,2)', '-9999999999999999.99'],
  ['decimal(65,30)', `${'9'.repeat(35)}.${'1'.repeat(30)}`, 'numeric(65,30)', `${'9'.repeat(35)}.${'1'.repeat(30)}`],
  ['float', '16777215', 'real', '1.6777215e+07'],
  ['double', '1.7976931348623157e308', 'double precision', '1.7976931348623157e+308'],
  ['double(8,2)', '0.1', 'double precision', '0.1'],
  ['date', "'0001-01-01'", 'date', '0001-01-01'],
  ['datetime(6)', "'9999-12-31 23:59:59.999999'", 'timestamp without time zone', '9999-12-31 23:59:59.999999'],
  ['timestamp(2) NULL', "'2024-06-01 09:00:00.05'", 'timestamp with time zone', '2024-06-01 09:00:00.05+00'],
  ['time(1)', "'-838:00:00.5'", 'interval', '-838:00:00.5'],
  ['char(3)', "'a '", 'character(3)', 'a  '],
  ['varchar(3) CHARACTER SET latin1', "'é '", 'character varying(3)', 'é '],
  ['longtext', "'\ufeff😀'", 'text', '\ufeff😀'],
  ["set('a','b')", "'b,a'", 'text', 'a,b'],
  ["enum('it''s','a\\\\b,','1')", "'a\\\\b,'", 'types_c', 'a\\b,'],
  ['binary(2)', "'a'", 'bytea', '\\x6100'],
  ['blob', "X'ff00'", 'bytea', '\\xff00'],
  ['point', "ST_GeomFromText('POINT(1.5 2)', 3857)", 'text', 'SRID=3857;POINT(1.5 2)'],
  ['geometry', "ST_GeomFromText('LINESTRING(0 0,1 1)')", 'text', 'LINESTRING(0 0,1 1)'],
];

const UUID = '123e4567-e89b-12d3-a456-426614174000';
const JSON_TEXT = '{"bb":1.5,  "a":[12345678901234567890]}';
const OWN_TYPES = {
  mariadb: [
    ['json', `'${JSON_TEXT}'`, 'json', JSON_TEXT],
    ['uuid', `'${UUID}'`, 'uuid', UUID],
    ['inet6', "'::ffff:1.2.3.4'", 'text', '::ffff:1.2.3.4'],
  ],
  mysql: [['json', `'${JSON_TEXT}'`, 'jsonb', '{"a": [12345678901234567890], "bb": 1.5}']],
};

const find = ({ tables }: SchemaDescription, name: string) => required(tables.find((table) => table.name === name));

forEachFlavour((flavour) => {
  const exact = flavour === 'mysql' ? 'utf8mb4_0900_bin' : 'utf8mb4_nopad_bin';
  const fixture = useDatabase(
    flavour,
    `CREATE TABLE parent (
       id int PRIMARY KEY COMMENT 'Its number', code varchar(9) COLLATE utf8mb4_general_ci UNIQUE,
       tag varchar(9) COLLATE ${exact} UNIQUE, kana varchar(9) CHARACTER SET cp932 UNIQUE, note text, FULLTEXT (note)
     ) COMMENT 'Parents';
     CREATE TABLE child (
       day date, n int, parent int, code varchar(9) COLLATE utf8mb4_general_ci, tag varchar(9) COLLATE ${exact}, kind varchar(9),
       PRIMARY KEY (n, day), FOREIGN KEY (parent) REFERENCES parent (id),
       FOREIGN KEY (code) REFERENCES parent (code), FOREIGN KEY (tag) REFERENCES parent (tag));
     INSERT INTO parent (id) VALUES (3), (9);
     INSERT INTO child (day, n, parent, kind) WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < 100)
       SELECT '2020-01-01', i, IF(i % 2, 3, 9), ELT(i % 4, 'a', 'a', 'b') FROM s;
     ANALYZE TABLE parent, child;
     ANALYZE TABLE child ${flavour === 'mysql' ? 'UPDATE HISTOGRAM ON kind, day' : 'PERSISTENT FOR ALL'};
     CREATE VIEW thirds AS SELECT id, id / 7 AS part FROM parent;
     CREATE TABLE a_b (x int); CREATE TABLE aXb (y int); CREATE TABLE A_B (z int);
     CREATE TABLE \`o\`\`dd?\` (\`a "b\`\` ?\` int); INSERT INTO \`o\`\`dd?\` VALUES (1);
     CREATE TABLE gone (x int); CREATE VIEW broken AS SELECT x FROM gone; DROP TABLE gone`,
  );

  test.each([...TYPES, ...OWN_TYPES[flavour]])('%s keeps its value', async (native, value, type, text) => {
    await fixture.db.query(
      `DROP TABLE IF EXISTS types; CREATE TABLE types (c ${native}); INSERT INTO types VALUES (${value}), (NULL)`,
    );
    const schema = await fixture.describe({}, ['types']);
    expect(find(schema, 'types').columns.map((column) => typeName(column.type))).toEqual([type]);
    expect(await fixture.pushed('SELECT c FROM types', schema)).toEqual([[text], [null]]);
    expect(await fixture.pushed('SELECT count(c) FROM types WHERE c IS NOT NULL', schema)).toEqual([['1']]);
    if (type?.startsWith('json')) return;
    const literal = `'${text?.replaceAll("'", "''")}'`;
    expect(await fixture.pushed(`SELECT count(*) FROM types WHERE c = ${literal}`, schema)).toEqual([['1']]);
  });

  test('keys are only those that hold under exact comparison', () => {
    const parent = find(fixture.schema, 'parent');
    expect(parent).toMatchObject({
      kind: 'table',
      comment: 'Parents',
      primaryKey: ['id'],
      path: [fixture.db.name, 'parent'],
    });
    expect(parent.uniqueKeys?.toSorted()).toEqual([['code'], ['tag']]);
    expect(parent.indexes?.toSorted()).toEqual([['code'], ['id'], ['kana'], ['tag']]);
    expect(parent.columns[0]).toMatchObject({ comment: 'Its number', nullable: false });
    const child = find(fixture.schema, 'child');
    expect(child.primaryKey).toEqual(['n', 'day']);
    expect(child.foreignKeys?.toSorted((a, b) => `${a.columns}`.localeCompare(`${b.columns}`))).toEqual([
      { columns: ['parent'], referencedPath: parent.path, referencedColumns: ['id'] },
      { columns: ['tag'], referencedPath: parent.path, referencedColumns: ['tag'] },
    ]);
  });

  test('a key with a date that may be read as NULL is only unique', async () => {
    const child = find(await fixture.describe({ ZERO_DATES: 'NULL' }), 'child');
    expect(child).toMatchObject({ primaryKey: undefined, uniqueKeys: [['n', 'day']] });
  });

  test('statistics come from indexes and histograms', () => {
    const child = find(fixture.schema, 'child');
    const statistics = Object.fromEntries(child.columns.map(({ name, statistics }) => [name, statistics]));
    expect(child.rowCount).toBe(100);
    expect(statistics).toMatchObject({
      n: { distinct: 100, bounds: ['1', '100'] },
      parent: { bounds: ['3', '9'] },
      day: { distinct: 1, bounds: ['2020-01-01', '2020-01-01'] },
      kind: { distinct: 2, nullFraction: 0.25 },
    });
    if (flavour === 'mysql') expect(statistics.kind?.commonValues?.[0]).toEqual({ value: 'a', fraction: 0.5 });
  });

  test("a view's quotient has only the places that it shows", async () => {
    expect(find(fixture.schema, 'thirds')).toMatchObject({ kind: 'view', comment: undefined });
    expect(await fixture.pushed('SELECT part * 70000 FROM thirds WHERE id = 3')).toEqual([['30002.0000']]);
  });

  test('a broken view is left out with a warning', () => {
    expect(fixture.schema.tables.map(({ name }) => name)).not.toContain('broken');
    expect(fixture.schema.warnings).toEqual([expect.stringContaining('"broken"')]);
  });

  test('names are matched as names, and quoted', async () => {
    const columnsOf = ({ tables }: SchemaDescription) =>
      tables.map(({ name, columns }) => `${name}.${columns.map((c) => c.name)}`);
    expect(columnsOf(await fixture.describe({}, ['a_B', 'missing']))).toEqual(['A_B.z', 'a_b.x']);
    expect(columnsOf(await fixture.describe({ TABLE_FILTER: 'axb, nothing' }))).toEqual(['aXb.y']);
    expect(await fixture.pushed('SELECT * FROM "o`dd?" WHERE "a ""b` ?" = 1')).toEqual([['1']]);
  });

  test('the database comes from CATALOG_NAME or the address', async () => {
    const { host, port, user, password, name } = fixture.db;
    const source = openSource(`mysql://${host}:${port}`, user, password);
    const describe = (properties = {}) => source.describe(properties, ['parent'], never);
    expect(await describe({ CATALOG_NAME: name.toUpperCase() })).toMatchObject({
      tables: [{ name: 'parent' }],
      notes: { flavour },
    });
    await expect(describe()).rejects.toMatchObject({ code: '3F000', hint: expect.stringContaining('CATALOG_NAME') });
    await expect(describe({ CATALOG_NAME: `${name}x` })).rejects.toMatchObject({ hint: `Did you mean "${name}"?` });
    await source.close();
  });

  test('an account that may read one table is described that one', async () => {
    const { name, url } = fixture.db;
    await fixture.db.query(`CREATE USER ${name} IDENTIFIED BY 'pw'; GRANT SELECT ON ${name}.child TO ${name}`);
    const source = openSource(url, name, 'pw');
    try {
      expect((await source.describe({}, undefined, never)).tables).toMatchObject([
        { name: 'child', primaryKey: ['n', 'day'] },
      ]);
    } finally {
      await source.close();
      await fixture.db.query(`DROP USER ${name}`);
    }
  });
});
