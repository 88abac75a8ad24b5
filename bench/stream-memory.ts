// Streams one query in a process of its own, and prints the rows and the peak resident memory.
// It loads the built package, as a user would. The set-up script comes on standard input, since it holds passwords.
import { text } from 'node:stream/consumers';

const { open }: typeof import('../src/index.ts') = await import(new URL('../dist/index.js', import.meta.url).href);
const db = await open();
await db.query(await text(process.stdin));
let rows = 0;
// Sampled, since on Linux the peak that the kernel reports starts at the parent's.
let peak = 0;
for await (const batch of db.stream(process.argv[2] ?? '')) {
  rows += batch.length;
  peak = Math.max(peak, process.memoryUsage.rss());
}
await db.close();
console.log(JSON.stringify({ rows, megabytes: peak / 2 ** 20 }));
