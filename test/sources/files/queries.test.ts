import { beforeAll, expect, test } from 'vitest';
import { type Database, open } from '../../../src/index.ts';
import { useFolders } from './folder-fixture.ts';

const folder = useFolders();
let db: Database;
const rows = async (sql) => (await db.query(sql, [], { rowMode: 'array', values: 'text' })).rows;

beforeAll(async () => {
  const files = await folder({
    'prices.csv': "Id;Price;Sold;Note\n1;1.234,50;31.01.2024;straße\n2;0,25;01.02.2024;it's\n",
    'readings/site=a/0.parquet': "SELECT * FROM (VALUES (1, 1::DOUBLE), (2, 'nan'::DOUBLE)) v(id, x)",
    'readings/site=b/0.parquet': 'SELECT 3 AS id, 2::DOUBLE AS x',
  });
  db = await open();
  await db.query(`CREATE CONNECTION disk TO 'file://${files.path}';
    CREATE VIRTUAL SCHEMA d USING files WITH CONNECTION_NAME='disk'; SET search_path = d`);
  return () => db.close();
});

const QUERIES = [
  ['SELECT count(*) FROM prices', [['2']]],
  ['SELECT id FROM readings WHERE x > 100', [['2']]],
  ["SELECT id FROM readings WHERE site = 'b'", [['3']]],
  ["SELECT price / 2 FROM prices WHERE sold < '2024-02-01'", [['617.25']]],
  ['SELECT sum(price) FROM readings r LEFT JOIN prices p ON p.id = r.id WHERE r.id > 1', [['0.25']]],
  ["SELECT id FROM prices WHERE note IN ('it''s', ') AS \"prices.csv at version 000000000000\"')", [['2']]],
  ['SELECT initcap(note), rank() OVER (ORDER BY price) FROM prices ORDER BY id LIMIT 1', [['Straße', '2']]],
];

test.each(QUERIES)('%s', async (sql, expected) => {
  expect(await rows(sql)).toEqual(expected);
  for (const [request] of await rows(`SELECT pushdown_sql FROM (EXPLAIN VIRTUAL ${sql}) e`)) {
    expect(await rows(request)).not.toEqual([]);
  }
});
