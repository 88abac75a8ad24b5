import type { Batch } from '../types/batch.ts';

/** The first `count` rows. The input is stopped as soon as they are there. */
export async function* take(batches: AsyncIterable<Batch>, count: number): AsyncGenerator<Batch> {
  let left = count;
  for await (const batch of batches) {
    yield batch.length <= left ? batch : { ...batch, length: left };
    left -= batch.length;
    if (left <= 0) return;
  }
}

/**
 * Batches from whichever input has one, with at most one waiting from each. `interrupt` must make every input that is
 * still at work settle: an iterator cannot be closed in the middle of a step.
 */
export async function* merge(
  streams: readonly AsyncIterable<Batch>[],
  interrupt: (cause?: unknown) => void,
): AsyncGenerator<Batch> {
  if (streams[0] && streams.length === 1) return yield* streams[0];
  const inputs = streams.map((stream) => stream[Symbol.asyncIterator]());
  const ready: { input: AsyncIterator<Batch>; step: Promise<IteratorResult<Batch>> }[] = [];
  let wake = (): void => {};
  const pull = (input: AsyncIterator<Batch>): void => {
    const step = input.next();
    const settled = (): void => {
      ready.push({ input, step });
      wake();
    };
    step.then(settled, settled);
  };
  inputs.forEach(pull);
  let active = inputs.length;
  let failure: unknown;
  try {
    while (active > 0) {
      const next = ready.shift();
      if (!next) {
        await new Promise<void>((resolve) => {
          wake = resolve;
        });
        continue;
      }
      const { done, value } = await next.step;
      if (done) active--;
      else {
        yield value;
        pull(next.input);
      }
    }
  } catch (error) {
    failure = error;
    throw error;
  } finally {
    if (active > 0) interrupt(failure);
    await Promise.allSettled(inputs.map((input) => input.return?.()));
  }
}

/** Cuts a stream into chunks, without ever holding more than the batch in hand. */
export class Chunker {
  readonly #input: AsyncGenerator<Batch>;
  #step: Promise<IteratorResult<Batch>> | undefined;

  constructor(input: AsyncGenerator<Batch>) {
    this.#input = input;
  }

  /** Whether a step of the input is under way or waiting to be used. */
  get isMidStep(): boolean {
    return this.#step !== undefined;
  }

  /** Waits until the input has another batch, or has ended. */
  async hasMore(): Promise<boolean> {
    const { done } = await this.#pull();
    if (done) this.#step = undefined;
    return !done;
  }

  /** The next batches, until they hold `rows` rows or `millis` have passed. */
  async *chunk(rows: number, millis: number): AsyncGenerator<Batch> {
    let late = false;
    let wake = (): void => {};
    const timer = setTimeout(() => {
      late = true;
      wake();
    }, millis);
    try {
      for (let left = rows; left > 0 && !late; ) {
        const step = await new Promise<IteratorResult<Batch> | undefined>((resolve, reject) => {
          wake = () => resolve(undefined);
          this.#pull().then(resolve, reject);
        });
        if (!step || step.done) return;
        this.#step = undefined;
        left -= step.value.length;
        yield step.value;
      }
    } finally {
      clearTimeout(timer);
    }
  }

  #pull(): Promise<IteratorResult<Batch>> {
    this.#step ??= this.#input.next();
    return this.#step;
  }
}
