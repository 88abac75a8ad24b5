import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { readdir, realpath, stat } from 'node:fs/promises';
import { join, relative, resolve, sep } from 'node:path';
import type { Readable } from 'node:stream';
import { FarviewError, SqlState } from '../../types/error.ts';
import { compareText } from '../../types/value.ts';

export interface StoredFile {
  /** Its path within the store, with `/` between the parts. */
  readonly key: string;
  /** Where the local engine finds it. */
  readonly location: string;
  /** Changes whenever the content may have. */
  readonly revision: string;
  open(): Readable;
}

/** A file at the top of a store, or a subfolder with all the files below it. */
export interface Entry {
  readonly name: string;
  readonly isFolder: boolean;
  readonly files: readonly StoredFile[];
  /** What could not be listed, and why. */
  readonly faults: readonly string[];
}

/** A tree of files. It knows nothing of their formats. */
export interface FileStore {
  readonly location: string;
  /** The names of the entries, in order. */
  names(): Promise<string[]>;
  /** An entry that is gone has no files. */
  entry(name: string): Promise<Entry>;
  /** The location of the file that a path names, or undefined unless that is a file of this store. */
  locate(path: string): Promise<string | undefined>;
}

/** Tells one state of some files from every other. */
export function versionOf(files: readonly StoredFile[]): string {
  const hash = createHash('sha256');
  for (const { location, revision } of files) hash.update(`${location}\0${revision}\0`);
  return hash.digest('hex').slice(0, 12);
}

const errorCode = (error: unknown): string => (error as NodeJS.ErrnoException).code ?? String(error);
const isInside = (root: string, path: string): boolean => relative(root, path).split(sep)[0] !== '..';
const visibleNames = async (folder: string): Promise<string[]> =>
  (await readdir(folder)).filter((name) => !name.startsWith('.')).sort(compareText);

/** A folder of this machine. Links are followed as long as they stay inside it. */
export class LocalFolder implements FileStore {
  readonly location: string;

  constructor(path: string) {
    this.location = resolve(path);
  }

  async names(): Promise<string[]> {
    try {
      return await visibleNames(this.location);
    } catch (error) {
      throw new FarviewError(SqlState.undefinedFile, `cannot list the folder "${this.location}": ${errorCode(error)}`, {
        hint: 'The address must name a readable folder, as in file:///srv/data or file://data.',
      });
    }
  }

  async entry(name: string): Promise<Entry> {
    const files: StoredFile[] = [];
    const faults: string[] = [];
    let isFolder = false;
    const root = await realpath(this.location).catch(() => this.location);
    const visit = async (key: string, ancestors: readonly string[]): Promise<void> => {
      const location = join(this.location, key);
      try {
        const real = await realpath(location);
        const status = await stat(real, { bigint: true });
        if (!isInside(root, real)) faults.push(`"${key}" is a link that leads out of the folder`);
        else if (ancestors.includes(real)) faults.push(`"${key}" is a link to a folder that holds it`);
        else if (status.isDirectory()) {
          isFolder = true;
          const children = await visibleNames(real);
          await Promise.all(children.map((child) => visit(`${key}/${child}`, [...ancestors, real])));
        } else if (status.isFile()) {
          // The change time also moves when a copy or a restore keeps the size and the modification time.
          const revision = `${status.size} ${status.mtimeNs} ${status.ctimeNs}`;
          files.push({ key, location, revision, open: () => createReadStream(location) });
        } else faults.push(`"${key}" is not a regular file`);
      } catch (error) {
        faults.push(`"${key}" cannot be opened (${errorCode(error)})`);
      }
    };
    await visit(name, [root]);
    return { name, isFolder, files: files.sort((a, b) => compareText(a.key, b.key)), faults: faults.sort() };
  }

  async locate(path: string): Promise<string | undefined> {
    const location = resolve(this.location, path);
    try {
      const [root, real] = await Promise.all([realpath(this.location), realpath(location)]);
      return isInside(root, real) && (await stat(real)).isFile() ? location : undefined;
    } catch {
      return undefined;
    }
  }
}
