import { randomUUID } from 'node:crypto';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { SERVER_KINDS } from './client.ts';
import { server } from './index.ts';
import { startServerSet } from './server-set.ts';

/** Starts the servers for a test run, unless FARVIEW_TEST_SERVERS lists running ones. */
export default async function setup(): Promise<(() => Promise<void>) | undefined> {
  let stop: (() => Promise<void>) | undefined;
  if (!process.env.FARVIEW_TEST_SERVERS) {
    process.env.FARVIEW_TEST_SERVERS = join(tmpdir(), `farview-servers-${randomUUID()}.json`);
    stop = await startServerSet(process.env.FARVIEW_TEST_SERVERS);
  }

  const missing = SERVER_KINDS.filter((kind) => server(kind) === undefined).join(', ');
  if (missing && process.env.CI === 'true') {
    await stop?.();
    throw new Error(`CI must run every test, but these servers are not installed: ${missing}`);
  }
  if (missing) console.warn(`Skipping the tests that need a server that is not installed: ${missing}`);
  return stop;
}
