import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { CsvError, type Options, parse } from 'csv-parse';
import { parse as parseText } from 'csv-parse/sync';
import { FarviewError, SqlState } from '../../types/error.ts';
import type { StoredFile } from './folder.ts';
import type { CsvLayout } from './scan.ts';

export interface CsvRecord {
  readonly cells: readonly string[];
  readonly raw: string;
}

type Syntax = Pick<CsvLayout, 'delimiter' | 'quote' | 'escape'>;

const HEAD_CHARACTERS = 256 * 1024;
const HEAD_RECORDS = 1200;
/** The engine's limit, in bytes. */
const LONGEST_ROW = 2_000_000;

export const isGzip = ({ key }: StoredFile): boolean => /\.gz$/i.test(key);
export const isBlank = (cell: string): boolean => cell.trim() === '';

/** The number of cells up to the last that holds something. */
export const extent = (cells: readonly string[]): number => cells.findLastIndex((cell) => !isBlank(cell)) + 1;

export const malformed = (message: string, hint: string): FarviewError =>
  new FarviewError(SqlState.badFileFormat, message, { hint });

export const wrongEncoding = (encoding: string, because = ''): FarviewError =>
  new FarviewError(SqlState.characterNotInRepertoire, `${because}it is not ${encoding.toUpperCase()} text`, {
    hint: "Set CSV_ENCODING to the file's encoding ('utf-8', 'utf-16' or 'latin-1'), or save the file as UTF-8.",
  });

async function* textOf(file: StoredFile, encoding: string): AsyncGenerator<string> {
  const decoder = new TextDecoder(encoding.replace('latin-1', 'latin1'), { fatal: true });
  const decode = (bytes?: Buffer): string => {
    try {
      return decoder.decode(bytes, { stream: bytes !== undefined });
    } catch {
      throw wrongEncoding(encoding);
    }
  };
  for await (const bytes of isGzip(file) ? pipeline(file.open(), createGunzip(), () => {}) : file.open()) {
    const text = decode(bytes);
    if (text.includes('\0')) throw wrongEncoding(encoding, 'it holds NUL bytes, so ');
    yield text;
  }
  yield decode();
}

const parserOptions = (syntax: Syntax): Options => ({
  delimiter: syntax.delimiter,
  quote: syntax.quote || null,
  escape: syntax.escape || null,
  record_delimiter: ['\r\n', '\n', '\r'],
  relax_column_count: true,
  relax_quotes: true,
  raw: true,
});

/** The start of a file, up to the end of a line. */
export async function readHead(file: StoredFile, encoding: string): Promise<string> {
  let head = '';
  for await (const text of textOf(file, encoding)) {
    head += text;
    const end = head.length < HEAD_CHARACTERS ? -1 : Math.max(head.lastIndexOf('\n'), head.lastIndexOf('\r'));
    if (end >= 0) return head.slice(0, end + 1);
  }
  return head;
}

/** The engine lets a space come before an opening quote. */
const closeUp = (text: string, { delimiter, quote }: Syntax): string =>
  quote ? text.replaceAll(`${delimiter} ${quote}`, delimiter + quote) : text;

/** The first records of a head, which may end within a quoted field. Empty lines are records too. */
export function headRecords(head: string, syntax: Syntax): CsvRecord[] {
  const options = { ...parserOptions(syntax), to: HEAD_RECORDS, skip_records_with_error: true };
  const rows = parseText(closeUp(head, syntax), options) as unknown as { record: string[]; raw: string }[];
  return rows.map(({ record, raw }) => ({ cells: record, raw }));
}

/** A layout for the engine's lenient reader, to which CRLF is two line ends. */
export function lenientLayout(head: string, layout: CsvLayout): CsvLayout {
  const above = headRecords(head, layout).filter(({ cells }, i) => i < layout.skip && extent(cells) > 0);
  const split = headRecords(head.replaceAll('\r', '\n'), layout);
  const ends = split.flatMap(({ cells }, i) => (extent(cells) > 0 ? [i + 1] : []));
  return { ...layout, irregular: true, skip: ends[above.length - 1] ?? 0 };
}

/** Where lines end in CRLF, the engine drops whatever character follows a lone CR. */
export async function hasLoneReturn(file: StoredFile, encoding: string, signal: AbortSignal): Promise<boolean> {
  let last = '';
  for await (const text of textOf(file, encoding)) {
    signal.throwIfAborted();
    if (/\r[^\n]/.test(last + text)) return true;
    last = text.slice(-1);
  }
  return false;
}

export interface Audit {
  /** Rows that hold something. */
  readonly rows: number;
  /** The first line with fewer fields than the header. */
  readonly shortLine: number | undefined;
}

/**
 * Goes through a whole file that the engine's strict reader refused, and throws at the first line from which its
 * lenient reader would drop something.
 */
export async function auditFile(file: StoredFile, layout: CsvLayout, signal: AbortSignal): Promise<Audit> {
  const { quote, names } = layout;
  const quoting = `Correct the line, or set CSV_ESCAPE='\\' or CSV_QUOTE='none' if that is how the file is written.`;
  const requoted = (cell: string): string => quote + cell.replaceAll(quote, layout.escape + quote);
  async function* text(): AsyncGenerator<string> {
    let held = '';
    for await (const chunk of textOf(file, layout.encoding)) {
      const whole = closeUp(held + chunk, layout);
      const end = whole.lastIndexOf('\n') + 1 || whole.lastIndexOf('\r') + 1;
      held = whole.slice(end);
      yield whole.slice(0, end);
    }
    yield held;
  }
  let [line, seen, rows] = [1, 0, 0];
  let shortLine: number | undefined;
  // Records are checked as they are parsed, so that the line is known when the parser itself fails.
  const check = ({ record, raw }: { record: string[]; raw: string }): null => {
    if (++seen > layout.skip && extent(record) > 0) {
      rows++;
      if (quote && record.some((cell) => cell.startsWith(quote) && !raw.includes(requoted(cell)))) {
        throw malformed(`line ${line} has text after a closing quote`, quoting);
      }
      if (extent(record) > names.length) {
        throw malformed(
          `line ${line} has ${extent(record)} fields, but the table has ${names.length} columns`,
          `Put quotes around values that hold "${layout.delimiter}", or set CSV_DELIMITER or CSV_SKIP_ROWS.`,
        );
      }
      if (Buffer.byteLength(raw) > LONGEST_ROW)
        throw malformed(`line ${line} is longer than 2 MB`, 'Save the data as Parquet.');
      if (record.length < names.length) shortLine ??= line;
    }
    line += 1 + (record.join().match(/\r\n?|\n/g)?.length ?? 0);
    return null;
  };
  const parser = parse({ ...parserOptions(layout), on_record: check as unknown as Options['on_record'] });
  try {
    for await (const _ of pipeline(Readable.from(text(), { signal }), parser, () => {}));
  } catch (error) {
    signal.throwIfAborted();
    throw error instanceof CsvError ? malformed(`a quote in line ${line} is never closed`, quoting) : error;
  }
  return { rows, shortLine };
}
