import type { Writable } from 'node:stream';
import { FarviewError, SqlState } from '../../types/error.ts';

/** The reader went away, as `head` does. That is no failure. */
export class ClosedOutput extends Error {}

/** A stream that is written no faster than it is read. */
export class Output {
  readonly #stream: Writable;

  constructor(stream: Writable) {
    this.#stream = stream;
    // Errors reach the caller through the write that met them.
    stream.on('error', () => {});
  }

  write(data: string | Uint8Array): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#stream.write(data, (error?: NodeJS.ErrnoException | null) => {
        if (!error) resolve();
        else if (error.code === 'EPIPE') reject(new ClosedOutput());
        else reject(new FarviewError(SqlState.ioError, `cannot write the output: ${error.message}`));
      });
    });
  }
}
