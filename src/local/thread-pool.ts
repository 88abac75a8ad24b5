import { cancellation } from './engine-error.ts';

/*
 * An asynchronous call into DuckDB holds a thread of libuv's pool until it returns. File access and DNS need that
 * pool too, so one thread is always left to them. One more is an express lane: a call that is still on it after
 * `EXPRESS_MS`, while another waits, is stopped and starts again in an ordinary lane.
 *
 * Watching pending statements from a timer would hold no thread, but DuckDB's workers starve a new statement behind
 * long ones, and on an error the check waits for workers that may be waiting for a callback on this thread.
 */
const LANES = Math.max(1, (Number(process.env.UV_THREADPOOL_SIZE) || 4) - 2);
const EXPRESS_MS = 50;

interface Ticket {
  /** It has been stopped in the express lane, and does not try that again. */
  readonly long: boolean;
  readonly start: () => void;
  /** Absent for a call that cannot be repeated. */
  readonly preempt: (() => void) | undefined;
}

const ordinary = new Set<Ticket>();
const waiting = new Set<Ticket>();
let express: Ticket | undefined;
let deadline: NodeJS.Timeout | undefined;

function leaveExpress(): void {
  express = undefined;
  clearTimeout(deadline);
  deadline = undefined;
}

function dispatch(): void {
  if (express && ordinary.size < LANES) {
    ordinary.add(express);
    leaveExpress();
  }
  for (const ticket of waiting) {
    if (ordinary.size < LANES) ordinary.add(ticket);
    else if (ticket.long) continue;
    else if (!express) express = ticket;
    else {
      if (express.preempt) deadline ??= setTimeout(express.preempt, EXPRESS_MS);
      return;
    }
    waiting.delete(ticket);
    ticket.start();
  }
}

/**
 * Makes a call that may hold its thread for long, once it is its turn. `preempt` is asked to make it end early; the
 * caller then makes it again, as a `long` one.
 */
export async function onThread<T>(
  call: () => Promise<T>,
  signal: AbortSignal,
  { long = false, preempt }: { readonly long?: boolean; readonly preempt?: (() => void) | undefined } = {},
): Promise<T> {
  let start = (): void => {};
  const turn = new Promise<void>((resolve) => {
    start = resolve;
  });
  const ticket: Ticket = { long, start, preempt };
  signal.addEventListener('abort', start);
  try {
    waiting.add(ticket);
    dispatch();
    if (!signal.aborted) await turn;
    if (signal.aborted) throw cancellation(signal);
    return await call();
  } finally {
    signal.removeEventListener('abort', start);
    waiting.delete(ticket);
    ordinary.delete(ticket);
    if (express === ticket) leaveExpress();
    dispatch();
  }
}
