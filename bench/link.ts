import { fileURLToPath } from 'node:url';
import { Child } from './child.ts';
import type { Servers } from './deployment.ts';

export interface Link {
  readonly bitsPerSecond: number;
  readonly roundTripMs: number;
}

/** Reads a link written like `100mbit,20ms`. */
export function parseLink(text: string): Link | undefined {
  const [, megabits, milliseconds] = /^(\d+(?:\.\d+)?)mbit,(\d+(?:\.\d+)?)ms$/.exec(text) ?? [];
  if (!(Number(megabits) > 0)) return undefined;
  return { bitsPerSecond: Number(megabits) * 1e6, roundTripMs: Number(milliseconds) };
}

/** Runs `work` with addresses that reach the servers over one shared link. */
export async function withLink<T>(link: Link, servers: Servers, work: (servers: Servers) => Promise<T>): Promise<T> {
  const { postgresql, mariadb } = servers;
  // A process of its own, so that a busy engine in this one cannot hold up the packets.
  const script = fileURLToPath(new URL('link-proxy.ts', import.meta.url));
  const proxy = new Child(process.execPath, [...process.execArgv, script]);
  try {
    const ports = await proxy.ask<[number, number]>({ link, ports: [postgresql.port, mariadb.port] });
    return await work({ postgresql: { ...postgresql, port: ports[0] }, mariadb: { ...mariadb, port: ports[1] } });
  } finally {
    await proxy.stop();
  }
}
