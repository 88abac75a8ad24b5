import type { SourceCosts } from '../adapter/adapter.ts';

/** Throughput is judged over at least this many bytes, so that buffers do not flatter it. */
const WINDOW_BYTES = 512 << 10;
/** The best of this many recent measurements counts. The others may have waited for the source's work or a slow reader. */
const REMEMBERED = 16;
/** What a byte costs at full speed nearby, in microseconds. The default costs already cover that much. */
const NEARBY_BYTE = 0.04;
const BYTES_PER_KEY = 8;

function remember(samples: number[], sample: number): void {
  if (samples.push(sample) > REMEMBERED) samples.shift();
}

/** What the requests so far have shown of the way to one source. */
export class Observations {
  readonly #latencies: number[] = [];
  readonly #byteCosts: number[] = [];

  /** Starts timing a request, by a clock in milliseconds. The result is told the size of each batch as it arrives. */
  watch(clock: () => number): (bytes: number) => void {
    let since = clock();
    let received: number | undefined;
    return (bytes) => {
      const now = clock();
      if (received === undefined) remember(this.#latencies, (now - since) * 1000);
      else {
        received += bytes;
        if (received < WINDOW_BYTES) return;
        remember(this.#byteCosts, ((now - since) * 1000) / received);
      }
      [since, received] = [now, 0];
    };
  }

  /** `costs`, raised where the source has proved to be further away than they assume. */
  adjust(costs: SourceCosts): SourceCosts {
    const best = (samples: readonly number[]): number => (samples.length > 2 ? Math.min(...samples) : 0);
    const slowness = Math.max(0, best(this.#byteCosts) - NEARBY_BYTE);
    return {
      ...costs,
      roundTrip: Math.max(costs.roundTrip, best(this.#latencies)),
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
