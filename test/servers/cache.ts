import { homedir } from 'node:os';
import { join } from 'node:path';

export const isRoot: boolean = process.getuid?.() === 0;

/**
 * A path in the folder that keeps programs and data between runs; install.sh uses the same one.
 * Root's is outside its home, which PostgreSQL's account cannot enter.
 */
export function cachePath(...names: string[]): string {
  const standard = isRoot ? '/var/cache/farview' : join(homedir(), '.cache', 'farview');
  return join(process.env.FARVIEW_CACHE ?? standard, ...names);
}
