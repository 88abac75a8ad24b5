import fc from 'fast-check';
import { afterEach, describe, expect, it, vi } from 'vitest';
import type { Source, SourceSession } from '../../src/adapter/adapter.ts';
import { type DriverConnection, pooledSource } from '../../src/adapter/pooled-source.ts';
import { connectionLost } from '../../src/adapter/source-error.ts';
import type { Batch } from '../../src/types/batch.ts';

const never = new AbortController().signal;

/** A source whose connections log what they are asked, and answer with three batches that hold their number. */
function fakeSource(
  maxConnections: number,
  { shares = true, serverLimit = Infinity, pause = async (): Promise<unknown> => 0 } = {},
) {
  const log: string[] = [];
  const connections: { usable: boolean; dead: boolean; open: boolean; busy: boolean; referenced: boolean }[] = [];
  const seen = { mostOpen: 0, overlaps: 0 };
  const open = () => connections.filter((each) => each.open).length;
  async function connect(): Promise<DriverConnection> {
    if (open() >= serverLimit) throw new Error('too many connections');
    const state = { usable: true, dead: false, open: true, busy: false, referenced: true };
    const id = connections.push(state);
    seen.mostOpen = Math.max(seen.mostOpen, open());
    const step = async (what: string) => {
      if (state.dead) throw connectionLost('fake', 'reset');
      log.push(`${id} ${what}`);
      await pause();
    };
    await step('connect');
    return {
      get usable() {
        return state.usable;
      },
      keepProcessAlive: (keep) => Object.assign(state, { referenced: keep }),
      close: () => pause().then(() => void Object.assign(state, { open: false, usable: false })),
      describe: () => step('describe').then(() => ({ tables: [], notes: {} })),
      describeStatement: async () => [],
      beginSnapshot: (share) => step('begin').then(() => (share && shares ? 'name' : undefined)),
      joinSnapshot: () => step('join'),
      endSnapshot: () => step('end'),
      async *read() {
        if (state.busy) seen.overlaps++;
        state.busy = true;
        try {
          await step('read');
          for (let i = 0; i < 3; i++) yield { length: id, columns: [] };
        } finally {
          await pause();
          state.busy = false;
        }
      },
    };
  }
  return { source: pooledSource({ name: 'fake', maxConnections, connect }), log, connections, seen };
}

const start = (session: SourceSession, signal = never): AsyncIterator<Batch> =>
  session.read({ statement: '', columns: [], passThrough: false }, signal)[Symbol.asyncIterator]();

/** Reads to the end, and gives the number of the connection that answered. */
async function drain(batches: AsyncIterator<Batch>) {
  let id = 0;
  for (let next = await batches.next(); !next.done; next = await batches.next()) id = next.value.length;
  return id;
}

async function statement(source: Source, requests: number, signal = never) {
  const session = await source.session(requests, signal);
  try {
    return await Promise.all(Array.from({ length: requests }, () => drain(start(session, signal))));
  } finally {
    await session.close();
  }
}

describe('a pooled source', () => {
  afterEach(() => vi.useRealTimers());

  it('connects only to read, and takes no snapshot for one request', async () => {
    const { source, log } = fakeSource(2);
    await (await source.session(5, never)).close();
    expect(log).toEqual([]);
    await statement(source, 1);
    await statement(source, 1);
    expect(log).toEqual(['1 connect', '1 read', '1 read']);
  });

  it('runs requests side by side in one snapshot', async () => {
    const { source, log } = fakeSource(2);
    expect(await statement(source, 2)).toEqual([1, 2]);
    expect(log.toSorted()).toEqual([
      '1 begin',
      '1 connect',
      '1 end',
      '1 read',
      '2 connect',
      '2 end',
      '2 join',
      '2 read',
    ]);
  });

  it.each([
    ['the pool has one connection', 1, {}],
    ['the snapshot cannot be shared', 4, { shares: false }],
    ['the server has no more room', 4, { serverLimit: 1 }],
  ])('runs them in turn when %s', async (_, size, options) => {
    expect(await statement(fakeSource(size, options).source, 3)).toEqual([1, 1, 1]);
  });

  it('serves waiting sessions in order, and forgets one that gave up', async () => {
    const { source } = fakeSource(1);
    const holder = await source.session(1, never);
    const abort = new AbortController();
    const served: string[] = [];
    const wait = (name: string, signal = never) =>
      statement(source, 1, signal).then(
        () => served.push(name),
        (reason) => served.push(reason),
      );
    const waiting = [wait('a'), wait('b', abort.signal), wait('c')];
    abort.abort('b gave up');
    await waiting[1];
    await holder.close();
    await Promise.all([...waiting, wait('late')]);
    expect(served).toEqual(['b gave up', 'a', 'c', 'late']);
  });

  it.each([1, 2])('replaces idle connections that died unnoticed, for %i requests', async (requests) => {
    const { source, connections } = fakeSource(2);
    await statement(source, 2);
    for (const each of connections) each.dead = true;
    expect(Math.min(...(await statement(source, requests)))).toBe(3);
  });

  it('fails a request whose snapshot was lost, rather than show it newer data', async () => {
    const { source, connections } = fakeSource(1);
    const session = await source.session(2, never);
    await drain(start(session));
    for (const each of connections) each.usable = false;
    await expect(drain(start(session))).rejects.toThrow(/snapshot/);
    await session.close();
    expect(await statement(source, 1)).toEqual([2]);
  });

  it('frees the connection of a reader that was aborted or abandoned', async () => {
    const { source, seen } = fakeSource(1);
    const session = await source.session(3, never);
    const abort = new AbortController();
    const [aborted, abandoned] = [start(session, abort.signal), start(session)];
    await aborted.next();
    abort.abort(new Error('stop'));
    await abandoned.next();
    await session.close();
    expect([await statement(source, 1), seen.overlaps]).toEqual([[1], 0]);
    await expect(aborted.next()).rejects.toThrow('stop');
    await expect(abandoned.next()).rejects.toThrow('closed');
  });

  it('lets the process end while a connection is idle, and closes it after a while', async () => {
    vi.useFakeTimers();
    const { source, connections } = fakeSource(1);
    await source.describe({}, undefined, never);
    expect(connections).toMatchObject([{ open: true, referenced: false }]);
    await vi.runAllTimersAsync();
    expect(connections).toMatchObject([{ open: false }]);
  });

  it('fails those who wait when it is closed', async () => {
    const { source, connections } = fakeSource(1);
    await start(await source.session(1, never)).next();
    const outcome = expect(source.session(1, never)).rejects.toThrow('closed');
    await source.close();
    await outcome;
    expect(connections).toMatchObject([{ open: false }]);
  });

  it('keeps to its cap and loses no slot, in any interleaving', async () => {
    const statements = fc.array(fc.record({ requests: fc.integer({ min: 1, max: 4 }), aborted: fc.boolean() }), {
      maxLength: 6,
    });
    await fc.assert(
      fc.asyncProperty(fc.scheduler(), fc.integer({ min: 1, max: 3 }), statements, async (scheduler, size, planned) => {
        const pause = () => scheduler.schedule(Promise.resolve());
        const { source, seen, log } = fakeSource(size, { pause });
        const runs = planned.map(({ requests, aborted }) => {
          const abort = new AbortController();
          if (aborted)
            void pause()
              .then(pause)
              .then(pause)
              .then(() => abort.abort('stop'));
          return statement(source, requests, abort.signal).catch((reason) => expect(reason).toBe('stop'));
        });
        await scheduler.waitFor(Promise.all(runs));
        await scheduler.waitFor(Promise.all(Array.from({ length: size }, () => source.session(1, never))));
        await scheduler.waitFor(source.close());
        const count = (pattern: RegExp) => log.filter((line) => pattern.test(line)).length;
        expect([seen.mostOpen <= size, seen.overlaps, count(/end/)]).toEqual([true, 0, count(/begin|join/)]);
      }),
      { seed: 1, numRuns: 300 },
    );
  });
});
