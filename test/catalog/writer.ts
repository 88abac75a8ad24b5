import { open } from '../../src/index.ts';

// Writes without end, and says when each round has committed. A test kills it.
const db = await open({ data: process.argv[2] });
await db.query('CREATE TABLE IF NOT EXISTS log (round int PRIMARY KEY, amount numeric)');
const { rows } = await db.query<{ last: number }>('SELECT coalesce(max(round), 0) AS last FROM log');
for (let round = (rows[0]?.last ?? 0) + 1; ; round++) {
  await db.query('DROP TABLE IF EXISTS copy CASCADE');
  await db.query('CREATE TABLE copy AS SELECT n FROM generate_series(1, 5000) n');
  await db.query('CREATE VIEW total AS SELECT count(*) FROM copy');
  await db.query('INSERT INTO log VALUES ($1, $2)', [round, `0.${'1'.repeat(1 + (round % 30))}`]);
  console.log(round);
}
