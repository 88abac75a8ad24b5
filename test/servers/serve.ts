// Keeps the test servers running until interrupted, so that test runs need not start their own:
//   npx tsx test/servers/serve.ts /tmp/servers.json
//   FARVIEW_TEST_SERVERS=/tmp/servers.json npm test
import { once } from 'node:events';
import { startServerSet } from './server-set.ts';

const file = process.argv[2];
if (file === undefined) throw new Error('usage: serve.ts FILE');

const stop = await startServerSet(file);
console.log(`export FARVIEW_TEST_SERVERS=${file}`);
await Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
await stop();
