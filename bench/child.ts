import { type ChildProcessByStdio, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';

/** A process that ends with this one at the latest. Its errors go to our standard error. */
export class Child {
  readonly #process: ChildProcessByStdio<Writable, Readable, null>;
  readonly #lines: AsyncIterator<string>;
  readonly #exited: Promise<unknown>;

  constructor(command: string, args: readonly string[], env: NodeJS.ProcessEnv = process.env) {
    this.#process = spawn(command, args, { env, stdio: ['pipe', 'pipe', 'inherit'] });
    // A write to a process that has died shows as its missing reply.
    this.#process.stdin.on('error', () => {});
    this.#lines = createInterface(this.#process.stdout)[Symbol.asyncIterator]();
    process.once('exit', this.stop);
    this.#exited = once(this.#process, 'exit').finally(() => process.off('exit', this.stop));
  }

  get isAlive(): boolean {
    return this.#process.exitCode === null && this.#process.signalCode === null;
  }

  /** Sends a line of JSON and reads one back. */
  async ask<Reply>(request: unknown): Promise<Reply> {
    this.#process.stdin.write(`${JSON.stringify(request)}\n`);
    const { done, value } = await this.#lines.next();
    if (done) throw new Error(`${this.#process.spawnfile} ended without a reply`);
    return JSON.parse(value);
  }

  readonly stop = async (): Promise<void> => {
    this.#process.kill('SIGKILL');
    await this.#exited;
  };
}
