import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Database, open } from '../../src/index.ts';
import type { Server } from '../servers/index.ts';
import { type LoadedStore, loadStore, type RemoteStore } from './stores.ts';

/** A Farview over fresh sources. Each has a connection and a virtual schema of its store's name. */
export interface Federation {
  readonly db: Database;
  /** Makes another virtual schema over a store. */
  attach(store: RemoteStore, schema: string, properties: string): Promise<void>;
  close(): Promise<void>;
}

/** Runs each script in a source of its own, which is on the shared server unless another is given. */
export async function federate(scripts: readonly (readonly [RemoteStore, string, Server?])[]): Promise<Federation> {
  const folder = await mkdtemp(join(tmpdir(), 'farview-differential-'));
  const db = await open();
  const sources = new Map<RemoteStore, LoadedStore>();
  const federation: Federation = {
    db,
    async attach(store, schema, properties) {
      await db.query(`CREATE VIRTUAL SCHEMA ${schema} USING ${sources.get(store)?.using(store)} ${properties}`);
    },
    async close() {
      await db.close();
      await Promise.all([...sources.values()].map((source) => source.drop()));
      await rm(folder, { recursive: true });
    },
  };

  try {
    for (const [store, script, on] of scripts) {
      const source = await loadStore(store, script, folder, on);
      sources.set(store, source);
      await db.query(`CREATE CONNECTION ${store} TO ${source.connection}`);
      await federation.attach(store, store, '');
    }
  } catch (error) {
    await federation.close();
    throw error;
  }
  return federation;
}
