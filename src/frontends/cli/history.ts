import { appendFileSync, chmodSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { holdsSecret } from '../../syntax/script.ts';
import { tokenize } from '../../syntax/tokens.ts';

export const HISTORY_SIZE = 1000;

export const historyPath = (env: NodeJS.ProcessEnv): string =>
  env.FARVIEW_HISTORY ?? join(env.XDG_STATE_HOME || join(homedir(), '.local', 'state'), 'farview', 'history');

/** The same statement on one line, which is all that the line editor can recall. Comments between lines are lost. */
function onOneLine(text: string): string {
  let [line, end] = ['', 0];
  for (const token of tokenize(text)) {
    const gap = text.slice(end, token.start);
    line += (gap.includes('\n') ? ' ' : gap) + text.slice(token.start, token.end);
    end = token.end;
  }
  return line.trim();
}

/** What was typed in the shell, in a file that only its owner can read. An empty path keeps nothing on disk. */
export class History {
  /** Newest first. */
  readonly entries: string[] = [];
  #path: string;
  readonly #warn: (message: string) => void;

  constructor(path: string, warn: (message: string) => void) {
    this.#path = path;
    this.#warn = warn;
    this.#onDisk(() => {
      const lines = existsSync(path) ? readFileSync(path, 'utf8').split('\n').filter(Boolean) : [];
      const kept = lines.slice(-HISTORY_SIZE);
      // As in psql's history, this character stands for a line break inside an entry.
      this.entries.push(...kept.map((line) => line.replaceAll('\x01', '\n')).reverse());
      if (lines.length > 2 * HISTORY_SIZE) writeFileSync(path, `${kept.join('\n')}\n`);
      if (lines.length > 0) chmodSync(path, 0o600);
    });
  }

  /** Takes all the lines of an input together: a secret may stand on a line of its own. */
  add(input: string): void {
    const entry = onOneLine(input);
    if (entry === '' || entry === this.entries[0] || holdsSecret(input) || holdsSecret(entry)) return;
    this.entries.unshift(entry);
    this.#onDisk(() => {
      mkdirSync(dirname(this.#path), { recursive: true, mode: 0o700 });
      appendFileSync(this.#path, `${entry.replaceAll('\n', '\x01')}\n`, { mode: 0o600 });
    });
  }

  #onDisk(work: () => void): void {
    try {
      if (this.#path !== '') work();
    } catch (error) {
      this.#warn(`the history will not be saved: ${(error as Error).message}`);
      this.#path = '';
    }
  }
}
