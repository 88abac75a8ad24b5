import { parseArgs } from 'node:util';
import { didYouMean } from '../../types/error.ts';

export const HELP = `Farview queries and joins databases and files where they lie, in PostgreSQL's SQL.

Usage:
  farview sql [options]     run SQL; with no -c, -f or piped input, start a shell
  farview demo              join a few sample sources and show what was pushed to them

Options of sql:
  -c, --command SQL         run these statements
  -f, --file FILE           run the statements in a file; - is standard input
      --data DIR            keep connections, schemas and tables in DIR (default: in memory)
      --format FORMAT       table (the default), csv or json
      --memory-limit SIZE   what the local engine may use before it spills to disk, such as 4GB

  -h, --help                show this text
  -V, --version             show the version
`;

const FORMATS = ['table', 'csv', 'json'] as const;
export type FormatName = (typeof FORMATS)[number];

export interface SqlInvocation {
  readonly command: 'sql';
  /** The -c and -f options, in order. */
  readonly scripts: readonly ({ readonly text: string } | { readonly file: string })[];
  readonly data: string | undefined;
  readonly format: FormatName;
  readonly memoryLimit: string | undefined;
}

export type Invocation = SqlInvocation | { readonly command: 'help' | 'version' | 'demo' };

export class UsageError extends Error {}

const OPTIONS = {
  command: { type: 'string', short: 'c' },
  file: { type: 'string', short: 'f' },
  data: { type: 'string' },
  format: { type: 'string' },
  'memory-limit': { type: 'string' },
  help: { type: 'boolean', short: 'h' },
  version: { type: 'boolean', short: 'V' },
} as const;

const unknown = (what: string, name: string, known: readonly string[]): UsageError =>
  new UsageError(`unknown ${what} "${name}". ${didYouMean(name, known) ?? `Use one of ${known.join(', ')}.`}`);

export function parseInvocation(args: string[]): Invocation {
  // Strict parsing would refuse SQL that starts with a comment, and quote stray arguments, which may hold secrets.
  const { tokens, positionals } = parseArgs({ args, options: OPTIONS, strict: false, tokens: true });
  const options = tokens.filter((token) => token.kind === 'option');
  const given = (name: string) => options.findLast((option) => option.name === name);
  const [command, ...rest] = positionals;
  if (given('help') || command === 'help' || args.length === 0) return { command: 'help' };
  if (given('version')) return { command: 'version' };
  const names = Object.keys(OPTIONS).map((name) => `--${name}`);
  for (const { name, rawName, value } of options) {
    if (!names.includes(`--${name}`)) throw unknown('option', rawName.split(/\s/)[0] ?? '', names);
    if (value === undefined || names.includes(value) || (value === '' && name !== 'command')) {
      throw new UsageError(`${rawName} needs a value.`);
    }
  }
  if (command === undefined || /\s/.test(command)) throw new UsageError('give a command: sql or demo.');
  if (command !== 'sql' && command !== 'demo') throw unknown('command', command, ['sql', 'demo']);
  if (command === 'demo') {
    if (options.length + rest.length > 0) throw new UsageError('demo takes no arguments.');
    return { command };
  }
  if (rest.length > 0) throw new UsageError('too many arguments. Give SQL with -c, in quotes, or a file with -f.');
  const wanted = given('format')?.value ?? 'table';
  const format = FORMATS.find((name) => name === wanted.toLowerCase());
  if (!format) throw unknown('format', wanted, FORMATS);
  const scripts = options.flatMap(({ name, value = '' }): SqlInvocation['scripts'] =>
    name === 'command' ? [{ text: value }] : name === 'file' ? [{ file: value }] : [],
  );
  return { command, scripts, format, data: given('data')?.value, memoryLimit: given('memory-limit')?.value };
}
