import fc from 'fast-check';
import { expect, test } from 'vitest';
import { required } from '../../../src/types/error.ts';
import { forEachFlavour, run, useDatabase, wholeRequest } from './fixture.ts';

forEachFlavour((flavour) => {
  const fixture = useDatabase(
    flavour,
    `SET sql_mode = 'ALLOW_INVALID_DATES';
     CREATE TABLE t (id int PRIMARY KEY, d date NOT NULL, at datetime, ts timestamp NULL, flag tinyint(1), KEY (d), KEY (ts));
     INSERT INTO t VALUES
       (1, '2020-06-01', '2020-06-01 10:00', '2020-06-01 10:00', 1), (2, '0000-00-00', '0000-00-00', '0000-00-00', 2),
       (3, '2020-00-00', '2020-05-00', NULL, 0), (4, '2021-02-31', '0000-01-01', NULL, NULL)`,
  );

  /** As the executor asks for a table's own column. */
  async function scan(table: string, column: string, schema = fixture.schema) {
    const request = await wholeRequest(schema, `SELECT ${column} FROM ${table}`);
    const source = required(
      schema.tables.find(({ name }) => name === table)?.columns.find(({ name }) => name === column),
    );
    return run(fixture.source, { ...request, columns: [{ name: `${table}.${column}`, type: source.type, source }] });
  }

  test.each(['d', 'at', 'ts'])(
    'a zero date in %s is an error that names it, wherever it would count',
    async (column) => {
      const failure = {
        code: '22008',
        message: expect.stringContaining(`"t.${column}"`),
        hint: expect.stringContaining('ZERO_DATES'),
      };
      await expect(scan('t', column)).rejects.toMatchObject(failure);
      for (const item of ['count($)', 'min($)', 'count(DISTINCT $)', 'sum(extract(year FROM $))']) {
        await expect(fixture.pushed(`SELECT ${item.replace('$', column)} FROM t`), item).rejects.toMatchObject(failure);
      }
      for (const predicate of ["$ < '2000-01-01'", "$ <> '2000-01-01'"]) {
        const sql = `SELECT count(*) FROM t WHERE ${predicate.replace('$', column)}`;
        await expect(fixture.pushed(sql), predicate).rejects.toMatchObject(failure);
      }
    },
  );

  test('a zero date is not NULL, and a filter can leave it out', async () => {
    expect(await fixture.pushed('SELECT id FROM t WHERE d IS NULL')).toEqual([]);
    expect(await fixture.pushed("SELECT d FROM t WHERE d > '2020-01-01' AND d < '2021-01-01'")).toEqual([
      ['2020-06-01'],
    ]);
  });

  test.each(['d', 'at', 'ts'])(
    "with ZERO_DATES='null', whatever is pushed takes those in %s as NULL",
    async (column) => {
      const schema = await fixture.describe({ ZERO_DATES: 'null' });
      const ask = async (sql: string) => (await fixture.pushed(sql.replaceAll('$', column), schema)).flat();
      expect((await scan('t', column, schema)).filter(([value]) => value === null)).toHaveLength(3);
      expect(await ask('SELECT id FROM t WHERE $ IS NULL ORDER BY 1')).toEqual(['2', '3', '4']);
      expect(await ask('SELECT count($), min($)::date, max($)::date FROM t')).toEqual([
        '1',
        '2020-06-01',
        '2020-06-01',
      ]);
      expect(await ask("SELECT id FROM t WHERE $ < '2030-01-01'")).toEqual(['1']);
      expect(await ask("SELECT id FROM t WHERE ($ > '2030-01-01') IS FALSE")).toEqual(['1']);
      expect(await ask('SELECT id FROM t ORDER BY $, id LIMIT 2')).toEqual(['1', '2']);
      expect(await ask('SELECT count(*) FROM t GROUP BY $ ORDER BY 1')).toEqual(['1', '3']);
      expect(await ask('SELECT count(*) FROM t a JOIN t b ON a.$ = b.$')).toEqual(['1']);
    },
  );

  test('a TINYINT(1) that holds 2 is an error, or a number on request', async () => {
    const failure = {
      message: expect.stringContaining('"t.flag" holds the value 2'),
      hint: expect.stringContaining('TINYINT1'),
    };
    await expect(scan('t', 'flag')).rejects.toMatchObject(failure);
    expect(await scan('t', 'flag', await fixture.describe({ TINYINT1: 'smallint' }))).toEqual([
      ['1'],
      ['2'],
      ['0'],
      [null],
    ]);
  });

  test.each([
    ['int', 'varchar(9)', "'12'"],
    ['int', 'bigint', '5000000000'],
    ['int', 'decimal(9,2)', '1.5'],
    ['decimal(6,2)', 'decimal(9,3)', '1.125'],
    ['decimal(6,2)', 'decimal(9,2)', '1000000'],
    ['decimal(6,2)', 'double', '1.5'],
    ['float', 'double', '0.1'],
    ['date', 'datetime', "'2020-01-01 10:00'"],
    ['varchar(2)', 'varchar(9)', "'abc'"],
    ['varchar(2)', 'varbinary(2)', "X'ff'"],
    ["enum('a')", "enum('a','b')", "'b'"],
  ])('a column changed from %s to %s is not misread', async (before, after, value) => {
    await fixture.db.query(`DROP TABLE IF EXISTS c; CREATE TABLE c (v ${before})`);
    const schema = await fixture.describe({}, ['c']);
    await fixture.db.query(`ALTER TABLE c MODIFY v ${after}; INSERT INTO c VALUES (${value})`);
    const failure = {
      code: 'HV021',
      message: expect.stringContaining('"c.v"'),
      hint: expect.stringContaining('REFRESH'),
    };
    await expect(scan('c', 'v', schema)).rejects.toMatchObject(failure);
  });

  test.each(['ALTER TABLE c DROP v', 'DROP TABLE c', 'ALTER TABLE c CONVERT TO CHARACTER SET latin1'])(
    'after %s, the error asks for a REFRESH',
    async (change) => {
      await fixture.db.query('DROP TABLE IF EXISTS c; CREATE TABLE c (id int, v varchar(9))');
      const schema = await fixture.describe({}, ['c']);
      await fixture.db.query(change);
      await expect(fixture.pushed("SELECT id FROM c WHERE v = 'x'", schema)).rejects.toMatchObject({ code: 'HV021' });
    },
  );

  test('any text in a literal stays text', async () => {
    const pieces = fc.constantFrom(
      "'",
      '\\',
      '"',
      '?',
      ':a',
      '`',
      '--',
      '#',
      '/*',
      '%',
      '\n',
      '\r',
      '\x1a',
      '$1',
      '$&',
      '😀',
      ' ',
      ';',
    );
    const property = fc.asyncProperty(fc.string({ unit: pieces, maxLength: 8 }), async (text) => {
      const literal = `'${text.replaceAll("'", "''")}'`;
      const sql = `SELECT ${literal} || id, starts_with(${literal} || id, ${literal}) FROM t WHERE id = 1`;
      expect(await fixture.pushed(sql)).toEqual([[`${text}1`, 't']]);
    });
    await fc.assert(property, { seed: 1, numRuns: 100 });
  });
});
