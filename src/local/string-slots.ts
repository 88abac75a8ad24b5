import duckdb from '@duckdb/node-bindings';
import { type BytesVector, isNullAt, type Vector } from '../types/batch.ts';
import { FarviewError, SqlState } from '../types/error.ts';

/*
 * DuckDB gives each string a 16-byte slot: its length, then either its bytes, if there are at most 12, or its first
 * four bytes and its address. Working on slots directly saves a native call for each value.
 */
const SLOT = 16;
const INLINE = 12;
const HIGH = 2 ** 32;
/** Strings this near each other are copied out as one block. It is far below a page, so the gap is mapped memory. */
const GAP = 256;
const SHORT_COPY = 48;

const slotWords = (source: duckdb.Vector, rows: number): Uint32Array =>
  new Uint32Array(new Uint8Array(duckdb.vector_get_data(source, rows * SLOT)).buffer);

/** Hands DuckDB the bytes of all strings as one value, and points each slot into it. */
export function writeStrings(target: duckdb.Vector, { offsets, bytes }: BytesVector, rows: number): void {
  const block = bytes.subarray(0, offsets[rows]);
  let [low, high] = [0, 0];
  if (block.length > INLINE) {
    duckdb.vector_assign_string_element_len(target, 0, block);
    const validity = duckdb.vector_get_validity(target, 8);
    if (validity && !duckdb.validity_row_is_valid(validity, 0)) {
      throw new FarviewError(SqlState.characterNotInRepertoire, 'invalid byte sequence for encoding "UTF8"');
    }
    [, , low = 0, high = 0] = slotWords(target, 1);
  }
  const slots = new Uint8Array(rows * SLOT);
  const words = new Uint32Array(slots.buffer);
  for (let row = 0; row < rows; row++) {
    const start = offsets[row] as number;
    const length = (offsets[row + 1] as number) - start;
    words[row * 4] = length;
    const copied = length > INLINE ? 4 : length;
    for (let i = 0; i < copied; i++) slots[row * SLOT + 4 + i] = block[start + i] as number;
    if (length > INLINE) {
      words[row * 4 + 2] = low + start;
      words[row * 4 + 3] = low + start < HIGH ? high : high + 1;
    }
  }
  duckdb.copy_data_to_vector(target, 0, slots.buffer, 0, slots.length);
}

const pointer = new Uint32Array(2);

function memoryAt(address: number, length: number): Uint8Array {
  pointer[0] = address;
  pointer[1] = address / HIGH;
  return duckdb.get_data_from_pointer(pointer.buffer, 0, length);
}

export function readStrings(source: duckdb.Vector, rows: number, base: Pick<Vector, 'type' | 'validity'>): BytesVector {
  const words = slotWords(source, rows);
  const slots = new Uint8Array(words.buffer);
  const offsets = new Uint32Array(rows + 1);
  for (let row = 0; row < rows; row++) {
    // The slot of a NULL holds whatever was there before.
    if (isNullAt(base as Vector, row)) words[row * 4] = 0;
    const end = (offsets[row] as number) + (words[row * 4] as number);
    if (end >= HIGH) {
      throw new FarviewError(SqlState.programLimitExceeded, `${rows} values of one column take more than 4 GB`, {
        hint: 'Select fewer rows at a time, or a part of each value.',
      });
    }
    offsets[row + 1] = end;
  }
  const bytes = Buffer.allocUnsafeSlow(offsets[rows] as number);
  const lengthOf = (row: number): number => words[row * 4] as number;
  const addressOf = (row: number): number => (words[row * 4 + 3] as number) * HIGH + (words[row * 4 + 2] as number);
  const copy = (row: number, from: Uint8Array, start: number): void => {
    const [length, to] = [lengthOf(row), offsets[row] as number];
    if (length > SHORT_COPY) bytes.set(from.subarray(start, start + length), to);
    else for (let i = 0; i < length; i++) bytes[to + i] = from[start + i] as number;
  };
  for (let row = 0; row < rows; ) {
    if (lengthOf(row) <= INLINE) {
      copy(row, slots, row++ * SLOT + 4);
      continue;
    }
    let [low, high, end] = [addressOf(row), addressOf(row) + lengthOf(row), row + 1];
    for (; end < rows; end++) {
      if (lengthOf(end) <= INLINE) continue;
      const address = addressOf(end);
      if (address > high + GAP || address + lengthOf(end) < low - GAP) break;
      low = Math.min(low, address);
      high = Math.max(high, address + lengthOf(end));
    }
    const block = memoryAt(low, high - low);
    for (; row < end; row++) {
      if (lengthOf(row) <= INLINE) copy(row, slots, row * SLOT + 4);
      else copy(row, block, addressOf(row) - low);
    }
  }
  return { layout: 'bytes', ...base, offsets, bytes };
}
