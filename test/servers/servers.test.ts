import { describe, expect, it } from 'vitest';
import { connect, createDatabase, SERVER_KINDS, server } from './index.ts';

for (const kind of SERVER_KINDS) {
  describe.skipIf(!server(kind))(`the ${kind} test server`, () => {
    it('gives a database that holds any text, until it is dropped', async () => {
      const database = await createDatabase(kind);
      const script = "CREATE TABLE t (s text, n int); INSERT INTO t VALUES ('é😀', 1), (NULL, 2);";
      expect(await database.query(`${script} SELECT * FROM t WHERE n = 1`)).toEqual([{ s: 'é😀', n: 1 }]);
      expect(await database.text('SELECT * FROM t ORDER BY n')).toEqual([
        ['é😀', '1'],
        [null, '2'],
      ]);
      await database.drop();
      await expect(connect(kind, database, database.name)).rejects.toThrow(database.name);
    });

    it('refuses a wrong password', async () => {
      const wrong = { host: '', port: 0, user: '', ...server(kind), password: 'wrong' };
      await expect(connect(kind, wrong)).rejects.toThrow(/password/);
    });
  });
}
