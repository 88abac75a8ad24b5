import { describe, expect, test } from 'vitest';
import { server } from '../servers/index.ts';
import { failure, lines } from '../session/fixtures.ts';
import { eventually, GATED_ROWS, useGatedSources } from './gated-sources.ts';

describe.skipIf(!server('postgresql'))('rows flow', () => {
  const { sources, connect } = useGatedSources();

  test.each([
    ['SELECT * FROM a.gated', GATED_ROWS],
    ['SELECT k FROM a.gated WHERE id = 60000 UNION ALL SELECT k FROM b.digits', 11],
    ['SELECT id, name FROM a.gated JOIN b.digits USING (k)', GATED_ROWS],
    ['SELECT id, name FROM a.gated LEFT JOIN b.digits USING (k)', GATED_ROWS],
  ])('before a slow source has ended: %s', async (sql, total) => {
    const { db, expectNothingLeft } = await connect();
    const stream = db.stream(sql);
    let rows = (await stream.next()).value.length;
    expect(rows).toBeLessThan(total);
    await sources.a.open();
    for await (const batch of stream) rows += batch.length;
    expect(rows).toBe(total);
    await expectNothingLeft();
  });

  test.each(['SELECT * FROM a.endless', 'SELECT id, name FROM a.endless LEFT JOIN b.digits USING (k)'])(
    'no faster than they are taken: %s',
    async (sql) => {
      const { db, expectNothingLeft } = await connect();
      let read = 0;
      const stream = db.stream(sql, [], { onProgress: ({ rowsRead }) => (read = rowsRead) });
      await stream.next();
      await eventually(sources.a.activity).toEqual(['ClientWrite']);
      expect(read).toBeGreaterThan(0);
      expect(read).toBeLessThan(200_000);
      await stream.return(undefined);
      await expectNothingLeft();
    },
  );

  test('from tables that are freed when the last row is taken', async () => {
    const { db, landedTables } = await connect();
    const held = [];
    for await (const _ of db.stream('SELECT * FROM a.items FULL JOIN b.items USING (id)')) {
      held.push((await landedTables()).length);
    }
    expect(held[0]).toBe(2);
    expect(await landedTables()).toEqual([]);
  });

  const SHARING: [string, number][] = [
    ['SELECT x.id FROM a.items x JOIN a.items y ON y.id = x.id + 1', 39_999],
    ['SELECT id FROM a.items UNION ALL SELECT k FROM a.items UNION ALL SELECT k FROM a.digits', 80_010],
    [
      'SELECT id FROM (TABLE a.items UNION ALL TABLE b.items) i JOIN a.digits USING (k) JOIN b.digits USING (k)',
      80_000,
    ],
    ['SELECT id FROM a.items JOIN b.digits USING (k) UNION ALL SELECT id FROM b.items JOIN a.digits USING (k)', 80_000],
    [
      'SELECT id FROM a.items WHERE k IN (SELECT k FROM b.digits WHERE k IN (SELECT k FROM a.digits WHERE k < 2))',
      8000,
    ],
  ];

  describe.each(['on', 'off'])('through one connection, with pushdown %s', (pushdown) => {
    test.each(SHARING)('%s', async (sql, total) => {
      const { db, expectNothingLeft } = await connect('?max_connections=1');
      await db.query(`SET pushdown = ${pushdown}`);
      expect((await db.query(sql)).rowCount).toBe(total);
      await expectNothingLeft();
    });
  });

  test('past a statement that was cancelled while it waited for the connection', async () => {
    const { db, expectNothingLeft } = await connect('?max_connections=1');
    const first = lines(db, 'SELECT count(*) FROM a.gated');
    await eventually(sources.a.activity).toEqual(['advisory']);
    expect((await failure(db.query("TABLE a.digits CONTEXT ('statement_timeout' = '50')"))).code).toBe('57014');
    await sources.a.open();
    expect(await first).toEqual([String(GATED_ROWS)]);
    await expectNothingLeft();
  });

  test.each([1, 8])('for fifty statements at once over %i connections', async (connections) => {
    const { db, expectNothingLeft } = await connect(`?max_connections=${connections}`);
    const counts = Array.from({ length: 50 }, (_, n) => n);
    const answers = counts.map((n) => {
      const [x, y] = n % 2 ? 'ab' : 'ba';
      return lines(db, `SELECT count(name) FROM ${x}.items JOIN ${y}.digits USING (k) WHERE id <= $1`, [n]);
    });
    expect((await Promise.all(answers)).flat()).toEqual(counts.map(String));
    await expectNothingLeft();
  });
});
