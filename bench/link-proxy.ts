// Reads a link and loopback ports as a line of JSON, and replies with ports that reach them over that link.
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Link } from './link.ts';

const HOST = '127.0.0.1';
/** How far ahead a connection may book the wire: enough to hide late timers, too little to starve the others. */
const BOOKING_MS = 5;

const input = createInterface(process.stdin).on('close', () => process.exit());
const { link, ports }: { link: Link; ports: number[] } = JSON.parse((await once(input, 'line'))[0]);

/** Queues bytes on one direction of the link, and gives the time at which the last of them has left. */
type Wire = (bytes: number) => number;

function wire(): Wire {
  let freeAt = 0;
  return (bytes) => {
    freeAt = Math.max(freeAt, performance.now()) + (bytes * 8000) / link.bitsPerSecond;
    return freeAt;
  };
}

async function until(time: number): Promise<void> {
  const wait = Math.round(time - performance.now());
  if (wait > 0) await sleep(wait);
}

function carry(from: Socket, to: Socket, send: Wire): void {
  let arrivals = Promise.resolve();
  const deliver = (sent: number, arrive: () => void): void => {
    arrivals = arrivals.then(() => until(sent + link.roundTripMs / 2)).then(arrive);
  };
  from.on('data', async (chunk: Buffer) => {
    from.pause();
    const sent = send(chunk.length);
    deliver(sent, () => to.write(chunk));
    await until(sent - BOOKING_MS);
    if (to.writableNeedDrain) to.once('drain', () => from.resume());
    else from.resume();
  });
  from.on('end', () => deliver(performance.now(), () => to.end()));
  from.on('error', () => deliver(performance.now(), () => to.destroy()));
}

const [up, down] = [wire(), wire()];

async function forward(port: number): Promise<number> {
  const options = { allowHalfOpen: true, noDelay: true };
  const listener = createServer({ ...options, pauseOnConnect: true }, async (client) => {
    // TCP's handshake.
    await sleep(link.roundTripMs);
    const server = connect({ ...options, host: HOST, port });
    carry(client, server, up);
    carry(server, client, down);
    client.resume();
  });
  await once(listener.listen(0, HOST), 'listening');
  return (listener.address() as AddressInfo).port;
}

console.log(JSON.stringify(await Promise.all(ports.map(forward))));
