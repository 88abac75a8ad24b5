import type { SourceCosts } from '../adapter/adapter.ts';

/** Throughput is judged over at least this many bytes, so that buffers do not flatter it. */
const WINDOW_BYTES = 512 << 10;
/** The best of this many recent measurements counts. The others may have waited for the source's work or a slow reader. */
const REMEMBERED = 16;
/** What a byte costs at full speed nearby, in microseconds. The default costs already cover that much. */
const NEARBY_BYTE = 0.04;
const BYTES_PER_KEY = 8;

/** Within this round trip, in microseconds, a source is nearby: if its rows come slowly, it is busy finding them. */
const NEARBY_ROUND_TRIP = 2000;

/** What the requests so far have shown of the way to one source. */
export class Observations {
  roundTrip = 0;
  readonly #byteCosts: number[] = [];

  /** Starts timing a request, by a clock in milliseconds. The result is told the size of each batch as it arrives. */
  watch(clock: () => number): (bytes: number) => void {
    let since: number | undefined;
    let received = 0;
    return (bytes) => {
      if (since !== undefined) {
        received += bytes;
        if (received < WINDOW_BYTES) return;
        if (this.#byteCosts.push(((clock() - since) * 1000) / received) > REMEMBERED) this.#byteCosts.shift();
      }
      [since, received] = [clock(), 0];
    };
  }

  /** `costs`, raised where the source has proved to be further away than they assume. */
  adjust(costs: SourceCosts): SourceCosts {
    if (this.roundTrip <= NEARBY_ROUND_TRIP) return costs;
    const slowness = this.#byteCosts.length > 0 ? Math.max(0, Math.min(...this.#byteCosts) - NEARBY_BYTE) : 0;
    return {
      ...costs,
      roundTrip: this.roundTrip,
      transferByte: costs.transferByte + slowness,
      key: costs.key + slowness * BYTES_PER_KEY,
    };
  }
}

const byDatabase = new WeakMap<object, Map<string, Observations>>();

/** The observations of a connection. They last as long as `owner` does, and are not stored. */
export function observationsOf(owner: object, connection: string): Observations {
  const known = byDatabase.get(owner) ?? new Map<string, Observations>();
  const observations = known.get(connection) ?? new Observations();
  byDatabase.set(owner, known.set(connection, observations));
  return observations;
}
