import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { closeSync, existsSync, fsyncSync, openSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { FarviewError, SqlState } from '../types/error.ts';
import type { ConnectionEntry, StoredSecret } from './entries.ts';

const CIPHER = 'aes-256-gcm';
const KEY_BYTES = 32;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

function flush(path: string): void {
  const descriptor = openSync(path, 'r');
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** The key is whole and on disk before any secret that needs it can be. */
function createKeyFile(file: string): void {
  const partial = `${file}.new`;
  writeFileSync(partial, randomBytes(KEY_BYTES), { mode: 0o600, flush: true });
  renameSync(partial, file);
  if (process.platform !== 'win32') flush(dirname(file));
}

/** Encrypts and decrypts secrets under the key in a file, which is made on first need, or under one held in memory. */
export class Vault {
  readonly #file: string | undefined;
  #key: Buffer | undefined;

  constructor(file: string | undefined) {
    this.#file = file;
  }

  seal(secret: string): StoredSecret {
    if (this.#file && !this.#key && !existsSync(this.#file)) createKeyFile(this.#file);
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.#readKey(), nonce);
    const body = Buffer.concat([cipher.update(secret, 'utf8'), cipher.final()]);
    return { sealed: Buffer.concat([nonce, cipher.getAuthTag(), body]).toString('base64') };
  }

  reveal({ name, secret }: ConnectionEntry): string | undefined {
    if (!secret) return undefined;
    if ('variable' in secret) {
      const value = process.env[secret.variable];
      if (typeof value === 'string') return value;
      throw new FarviewError(
        SqlState.invalidPassword,
        `the password of connection "${name}" is in the environment variable ${secret.variable}, which is not set`,
        { source: name, hint: 'Set it where Farview runs, or give another password with ALTER CONNECTION.' },
      );
    }
    try {
      const bytes = Buffer.from(secret.sealed, 'base64');
      const decipher = createDecipheriv(CIPHER, this.#readKey(), bytes.subarray(0, NONCE_BYTES));
      decipher.setAuthTag(bytes.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
      return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES + TAG_BYTES)), decipher.final()]).toString();
    } catch (cause) {
      throw new FarviewError(SqlState.invalidPassword, `the password of connection "${name}" cannot be decrypted`, {
        source: name,
        cause,
        hint: `Restore the key file ${this.#file} from a backup, or give the password again with ALTER CONNECTION.`,
      });
    }
  }

  #readKey(): Buffer {
    const key = this.#key ?? (this.#file ? readFileSync(this.#file) : randomBytes(KEY_BYTES));
    if (key.length !== KEY_BYTES) {
      throw new FarviewError(SqlState.ioError, `the key file ${this.#file} is damaged`, {
        hint: 'Restore it from a backup, or remove it and give each password again with ALTER CONNECTION.',
      });
    }
    this.#key = key;
    return key;
  }
}
