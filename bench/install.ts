import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { cachePath } from '../test/servers/cache.ts';

export const run = promisify(execFile);

/** Installs a program from conda-forge unless an earlier run has, and gives its folder. */
export async function installConda(name: 'tpc' | 'trino'): Promise<string> {
  await run(fileURLToPath(new URL('../test/servers/install.sh', import.meta.url)), [name]);
  return cachePath(name);
}

/** Installs packages from PyPI into an environment of their own unless an earlier run has, and gives its Python. */
export async function installPython(name: string, packages: readonly string[]): Promise<string> {
  const python = cachePath(name, 'bin', 'python');
  const receipt = join(cachePath(name), 'installed.txt');
  const wanted = packages.join(' ');
  if (!existsSync(receipt) || (await readFile(receipt, 'utf8')) !== wanted) {
    console.error(`Installing ${wanted} in ${cachePath(name)}`);
    await run('python3', ['-m', 'venv', cachePath(name)]);
    await run(python, ['-m', 'pip', 'install', '--quiet', ...packages]);
    await writeFile(receipt, wanted);
  }
  return python;
}
