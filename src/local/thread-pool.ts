import { cancellation } from './engine-error.ts';

/*
 * An asynchronous call into DuckDB holds a thread of libuv's pool until it returns. File access, DNS and every other
 * query need that pool too, so calls that may be long never get all of it.
 */
const THREADS = Number(process.env.UV_THREADPOOL_SIZE) || 4;
const LIMIT = Math.max(1, THREADS - 1);

let held = 0;
const waiting = new Set<() => void>();

/** Whether a call that could do without a thread may take one, and still leave one for a call that cannot. */
export const hasSpareThread = (): boolean => held < LIMIT - 1;

function turn(signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    const start = (): void => {
      signal.removeEventListener('abort', leave);
      waiting.delete(start);
      resolve();
    };
    const leave = (): void => {
      waiting.delete(start);
      reject(cancellation(signal));
    };
    if (signal.aborted) return leave();
    waiting.add(start);
    signal.addEventListener('abort', leave, { once: true });
  });
}

/** Runs a call that may hold its thread for long, once it is its turn. */
export async function onThread<T>(call: () => Promise<T>, signal: AbortSignal): Promise<T> {
  if (held < LIMIT) held++;
  else await turn(signal);
  try {
    return await call();
  } finally {
    const [next] = waiting;
    if (next) next();
    else held--;
  }
}
