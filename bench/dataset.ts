import { existsSync } from 'node:fs';
import { mkdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { cachePath } from '../test/servers/cache.ts';
import { installConda, run } from './install.ts';
import type { Workload } from './workload.ts';

export interface DatasetColumn {
  readonly name: string;
  readonly type: string;
  readonly nullable: boolean;
}

/** A workload's data at one scale. */
export interface Dataset {
  readonly workload: Workload;
  readonly scale: number;
  /** Holds everything that is kept for this data set: files, server folders and answers. */
  readonly folder: string;
  readonly tables: Readonly<Record<string, readonly DatasetColumn[]>>;
  /** Texts by number. */
  readonly queries: Readonly<Record<string, string>>;
  file(table: string, format: 'csv' | 'parquet'): string;
}

/** Generates the data unless an earlier run has. */
export async function openDataset(workload: Workload, scale: number): Promise<Dataset> {
  const folder = cachePath('bench', `${workload.name}-${scale}`);
  const files = join(folder, 'files');
  const manifest = join(files, 'manifest.json');
  if (!existsSync(manifest)) {
    console.error(`Generating ${workload.name} at scale ${scale} in ${folder}`);
    await mkdir(files, { recursive: true });
    const python = join(await installConda('tpc'), 'bin', 'python');
    const script = fileURLToPath(new URL('generate.py', import.meta.url));
    await run(python, [script, workload.generator, workload.queries, `${scale}`, files]);
  }
  const { tables, queries }: Pick<Dataset, 'tables' | 'queries'> = JSON.parse(await readFile(manifest, 'utf8'));
  return { workload, scale, folder, tables, queries, file: (table, format) => join(files, `${table}.${format}`) };
}
