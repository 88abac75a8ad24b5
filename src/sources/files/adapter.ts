import type { Adapter, ConnectionDetails } from '../../adapter/adapter.ts';
import { badAddress } from '../../adapter/source-error.ts';
import { CSV_PROPERTIES } from './csv-options.ts';
import { filesPlanner } from './dialect.ts';
import { LocalFolder } from './folder.ts';
import { FileSource } from './source.ts';

function folderPath({ name, address }: ConnectionDetails): string {
  const refuse = (message: string, hint: string): never => {
    throw badAddress(name, message, hint);
  };
  const [, path] = /^file:\/\/(.+)$/is.exec(address) ?? [];
  if (!path) return refuse('the address names no folder', 'Write it as file:///srv/data or file://data.');
  if (path.includes('?')) return refuse('the address of a folder takes no options', 'Write a ? in a name as %3F.');
  try {
    return decodeURIComponent(path);
  } catch {
    return refuse('the address has a % that begins no escape', 'Write a % in a name as %25.');
  }
}

export const adapter: Adapter = {
  name: 'files',
  properties: {
    ...CSV_PROPERTIES,
    UNREADABLE_FILES: {
      description: 'Whether a file that cannot be read is an error, or leaves its table out with a warning.',
      values: ['error', 'skip'],
    },
  },
  open: (connection, host) => new FileSource(connection.name, new LocalFolder(folderPath(connection)), host),
  planner: filesPlanner,
};
