import { describe, expect, test } from 'vitest';
import { server } from '../servers/index.ts';
import { codeOf, failure, lines } from '../session/fixtures.ts';
import { eventually, useGatedSources } from './gated-sources.ts';

/** Each of these reads `gated` at both sources at once. */
const BLOCKED = [
  'SELECT count(*) FROM a.gated x FULL JOIN b.gated y USING (id)',
  'SELECT id FROM a.gated UNION ALL SELECT id FROM b.gated',
  'SELECT x.id, y.id FROM a.gated x JOIN b.gated y ON x.id + y.id = 2 * x.id AND x.k = y.k',
  'CREATE TABLE copied AS SELECT id FROM a.gated UNION ALL SELECT id FROM b.gated',
];

const ENDLESS = [
  'SELECT * FROM a.endless',
  'SELECT id FROM a.endless UNION ALL SELECT id FROM b.endless UNION ALL SELECT id FROM b.gated',
  'SELECT id, name FROM a.endless LEFT JOIN b.digits USING (k)',
];

describe.skipIf(!server('postgresql'))('a statement that stops leaves nothing behind', () => {
  const { sources, connect } = useGatedSources();

  async function blocked(sql, signal?) {
    const connected = await connect();
    // Otherwise one source may be asked only once the other has given its keys or rows.
    await connected.db.query('SET enable_key_passing = off; SET enable_data_movement = off');
    const failing = failure(connected.db.query(sql, [], { signal }));
    for (const source of Object.values(sources)) await eventually(source.activity).toEqual(['advisory']);
    return { ...connected, failing };
  }

  test.each(BLOCKED)('when it is cancelled: %s', async (sql) => {
    const controller = new AbortController();
    const { db, failing, expectNothingLeft } = await blocked(sql, controller.signal);
    controller.abort();
    expect((await failing).code).toBe('57014');
    await expectNothingLeft();
    expect(await codeOf(db, 'TABLE copied')).toBe('42P01');
  });

  test.each(BLOCKED)('when a source dies: %s', async (sql) => {
    const { failing, expectNothingLeft } = await blocked(sql);
    await sources.b.kill();
    expect(await failing).toMatchObject({ code: expect.stringMatching(/^(08|57P01)/), source: 'b' });
    await expectNothingLeft();
  });

  test('when the database is closed', async () => {
    const { db, failing } = await blocked(BLOCKED[0]);
    await db.close();
    expect((await failing).code).toMatch(/^57/);
    for (const source of Object.values(sources)) await eventually(source.activity).toEqual([]);
  });

  test.each(ENDLESS)('when the reader leaves the loop: %s', async (sql) => {
    const { db, expectNothingLeft } = await connect();
    for await (const batch of db.stream(sql)) if (batch.length > 0) break;
    await expectNothingLeft();
  });

  test.each(ENDLESS)('when a limit is reached: %s', async (sql) => {
    const { db, expectNothingLeft } = await connect();
    expect(await lines(db, `${sql} LIMIT 3 CONTEXT ('pushdown' = 'off')`)).toHaveLength(3);
    await expectNothingLeft();
  });

  test.each(ENDLESS)('when it is cancelled while the reader pauses: %s', async (sql) => {
    const { db, expectNothingLeft } = await connect();
    const controller = new AbortController();
    const stream = db.stream(sql, [], { signal: controller.signal });
    await stream.next();
    controller.abort();
    await eventually(sources.a.activity).toEqual([]);
    expect((await failure(stream.next())).code).toBe('57014');
    await expectNothingLeft();
  });

  test.each(ENDLESS)('when a source dies after the first rows: %s', async (sql) => {
    const { db, expectNothingLeft } = await connect();
    const read = async () => {
      for await (const _ of db.stream(sql)) await sources.a.kill();
    };
    expect((await failure(read())).source).toBe('a');
    await expectNothingLeft();
  });

  test('when the local engine raises an error', async () => {
    const { db, expectNothingLeft } = await connect();
    expect(await codeOf(db, 'SELECT id / (x.k - y.k) FROM a.endless x LEFT JOIN b.digits y USING (k)')).toBe('22012');
    await expectNothingLeft();
  });
});
