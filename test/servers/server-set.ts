import { rm, writeFile } from 'node:fs/promises';
import { SERVER_KINDS } from './client.ts';
import { isInstalled, startServer } from './launch.ts';

/** Starts every installed server and lists them in `file`. Gives the function that undoes both. */
export async function startServerSet(file: string): Promise<() => Promise<void>> {
  const starts = await Promise.allSettled(
    SERVER_KINDS.filter(isInstalled).map(async (kind) => [kind, await startServer(kind)] as const),
  );
  const running = starts.flatMap((start) => (start.status === 'fulfilled' ? [start.value] : []));
  const stop = async (): Promise<void> => {
    await Promise.all(running.map(([, server]) => server.stop()));
    await rm(file, { force: true });
  };

  const failure = starts.find((start) => start.status === 'rejected');
  if (failure) {
    await stop();
    throw failure.reason;
  }
  await writeFile(file, JSON.stringify(Object.fromEntries(running), null, 2), { mode: 0o600 });
  return stop;
}
