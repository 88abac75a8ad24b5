import { describe, expect, it } from 'vitest';
import { missing, run, scanRequest, useDatabase } from './fixture.ts';

describe.skipIf(missing)('a PostgreSQL table that changed after REFRESH', () => {
  const pg = useDatabase("CREATE TYPE mood AS ENUM ('sad'); CREATE TYPE pair AS (a int, b int)");

  async function readAfter(type: string, change: string) {
    await pg.db.query(`DROP TABLE IF EXISTS t; CREATE TABLE t (v ${type}); INSERT INTO t VALUES (NULL)`);
    const scan = await scanRequest(pg.source, 't');
    await pg.db.query(change);
    return run(pg.source, scan);
  }
  const changed = (message: string) => ({
    code: 'HV021',
    source: 'shop',
    message: expect.stringContaining(message),
    hint: expect.stringContaining('REFRESH'),
  });

  it.each([
    ['int4', 'date', '2020-01-01', 'is now date, not integer'],
    ['int4', 'float4', '1', 'is now real'],
    ['int4', 'int8', '1', 'is now bigint'],
    ['timestamp', 'timestamptz', '2020-01-01', 'is now timestamp with time zone'],
    ['numeric(6,1)', 'numeric(6,2)', '1.5', 'is now numeric(6,2), not numeric(6,1)'],
    ['numeric(6,1)', 'numeric', '1.5', 'is now numeric, not'],
    ['varchar(2)', 'varchar(9)', 'abc', 'is now character varying(9)'],
    ['text', 'char(3)', 'a', 'is now character(3)'],
    ['text', 'mood', 'sad', 'is now of another type'],
    ['mood', 'text', 'sad', 'is now text'],
    ['int4[]', 'date[]', '{2020-01-01}', 'is now date[]'],
    ['mood[]', 'mood', 'sad', 'is now of another type'],
    ['mood[]', 'pair', '(1,2)', 'is now of another type'],
  ])('is not misread when %s becomes %s', async (before, after, value, message) => {
    await expect(readAfter(before, `ALTER TABLE t ALTER v TYPE ${after} USING '${value}'`)).rejects.toMatchObject(
      changed(`column "t.v" ${message}`),
    );
  });

  it('names a column or table that is gone', async () => {
    await expect(readAfter('int', 'ALTER TABLE t RENAME v TO w')).rejects.toMatchObject(changed('column "v" does not'));
    await expect(readAfter('int', 'DROP TABLE t')).rejects.toMatchObject(changed('"public.t" does not exist'));
  });

  it('notices a new label of an enum', async () => {
    await pg.db.query('DROP TABLE IF EXISTS t; CREATE TABLE t (v mood)');
    const scan = await scanRequest(pg.source, 't');
    await pg.db.query("ALTER TYPE mood ADD VALUE 'glad'");
    await pg.db.query("INSERT INTO t VALUES ('glad')");
    await expect(run(pg.source, scan)).rejects.toMatchObject(changed('column "t.v" holds a label'));
  });

  it('goes on reading the mapped columns after one is added', async () => {
    expect(await readAfter('int', 'ALTER TABLE t ADD w int DEFAULT 1')).toEqual([[null]]);
  });
});
