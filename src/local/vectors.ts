import duckdb from '@duckdb/node-bindings';
import { type FixedVector, fixedWidth, isNullAt, type Vector, valueReader } from '../types/batch.ts';
import { VectorBuilder } from '../types/batch-builder.ts';
import { type ArrayType, decimalShape, type SqlType } from '../types/sql-type.ts';
import type { Value } from '../types/value.ts';
import { decimalWidth } from './storage-type.ts';
import { readStrings, writeStrings } from './string-slots.ts';

const LIST_ENTRY = 16;

const maskBytes = (rows: number): number => Math.ceil(rows / 64) * 8;

const engineWidth = (type: SqlType): number =>
  type.kind === 'numeric' ? decimalWidth(type.precision ?? 0) : fixedWidth(type);

/** A copy, since the chunk is reset or reused while the batch lives on. */
const dataOf = (source: duckdb.Vector, bytes: number): ArrayBuffer =>
  new Uint8Array(duckdb.vector_get_data(source, bytes)).buffer;

export function vectorOf(type: SqlType, rows: number, valueAt: (row: number) => Value): Vector {
  const builder = new VectorBuilder(type, rows);
  for (let row = 0; row < rows; row++) builder.set(row, valueAt(row));
  return builder.finish();
}

function readFixed(source: duckdb.Vector, rows: number, type: SqlType): DataView {
  const width = engineWidth(type);
  const data = dataOf(source, rows * width);
  if (width === fixedWidth(type)) return new DataView(data);
  const narrow = width === 2 ? new Int16Array(data) : new Int32Array(data);
  const wide = new Int32Array(rows * 2);
  for (let row = 0; row < rows; row++) {
    wide[row * 2] = narrow[row] as number;
    wide[row * 2 + 1] = (narrow[row] as number) >> 31;
  }
  return new DataView(wide.buffer);
}

function readLists(source: duckdb.Vector, rows: number, type: ArrayType, validity: Uint8Array | undefined): Vector {
  const values: Value[] = [];
  const vector: Vector = { layout: 'values', type, validity, values };
  const entries = new Uint32Array(dataOf(source, rows * LIST_ENTRY));
  const spans = Array.from({ length: rows }, (_, row) =>
    isNullAt(vector, row) ? null : { start: entries[row * 4] as number, length: entries[row * 4 + 2] as number },
  );
  // Items that belong to no list may be uninitialised, and a string's address must not be followed then.
  const size = duckdb.list_vector_get_size(source);
  const used = new Uint8Array(maskBytes(size));
  for (const { start, length } of spans.filter((span) => span !== null)) {
    for (let i = start; i < start + length; i++) used[i >> 3] = (used[i >> 3] as number) | (1 << (i & 7));
  }
  const item = valueReader(readVector(duckdb.list_vector_get_child(source), size, type.element, used));
  for (const span of spans) values.push(span && Array.from({ length: span.length }, (_, i) => item(span.start + i)));
  return vector;
}

/** Copies out a DuckDB vector whose type is exactly the one that holds `type`. Rows outside `used` read as NULL. */
export function readVector(source: duckdb.Vector, rows: number, type: SqlType, used?: Uint8Array): Vector {
  if (rows === 0) return vectorOf(type, 0, () => null);
  const mask = duckdb.vector_get_validity(source, maskBytes(rows));
  const validity = mask ? new Uint8Array(mask).map((bits, i) => bits & (used?.[i] ?? 0xff)) : used;
  if (fixedWidth(type)) return { layout: 'fixed', type, validity, data: readFixed(source, rows, type) };
  return type.kind === 'array'
    ? readLists(source, rows, type, validity)
    : readStrings(source, rows, { type, validity });
}

const copyIn = (target: duckdb.Vector, view: ArrayBufferView, bytes: number): void =>
  duckdb.copy_data_to_vector(target, 0, view.buffer as ArrayBuffer, view.byteOffset, bytes);

function writeFixed(target: duckdb.Vector, { data, type: held }: FixedVector, rows: number, type: SqlType): void {
  const [from, to] = [fixedWidth(held), engineWidth(type)];
  if (from === to) copyIn(target, data, rows * to);
  else {
    const narrow = to === 2 ? new Int16Array(rows) : new Int32Array(rows);
    for (let row = 0; row < rows; row++) narrow[row] = data.getInt32(row * from, true);
    copyIn(target, narrow, rows * to);
  }
}

function writeLists(target: duckdb.Vector, lists: readonly Value[], rows: number, element: SqlType): void {
  const entries = new Uint32Array(rows * 4);
  const items: Value[] = [];
  for (let row = 0; row < rows; row++) {
    const list = (lists[row] ?? []) as readonly Value[];
    entries[row * 4] = items.length;
    entries[row * 4 + 2] = list.length;
    for (const item of list) items.push(item);
  }
  copyIn(target, entries, rows * LIST_ENTRY);
  duckdb.list_vector_reserve(target, items.length);
  duckdb.list_vector_set_size(target, items.length);
  const child = vectorOf(element, items.length, (i) => items[i] ?? null);
  writeVector(duckdb.list_vector_get_child(target), child, items.length, element);
}

/** `vector` laid out for `type`. They differ only when a numeric is held as a more specific one. */
export function conformVector(vector: Vector, rows: number, type: SqlType): Vector {
  if (type.kind !== 'numeric') return vector;
  const same =
    fixedWidth(vector.type) === fixedWidth(type) && decimalShape(vector.type)?.scale === decimalShape(type)?.scale;
  return same ? vector : vectorOf(type, rows, valueReader(vector));
}

/** Fills an empty DuckDB vector of the type that holds `type`, from a vector that is laid out for it. */
export function writeVector(target: duckdb.Vector, vector: Vector, rows: number, type: SqlType): void {
  if (rows === 0) return;
  if (vector.layout === 'fixed') writeFixed(target, vector, rows, type);
  else if (vector.layout === 'bytes') writeStrings(target, vector, rows);
  else if (type.kind === 'array') writeLists(target, vector.values, rows, type.element);
  const { validity } = vector;
  if (!validity) return;
  duckdb.vector_ensure_validity_writable(target);
  const bytes = Math.ceil(rows / 8);
  duckdb.copy_data_to_vector_validity(target, 0, validity.buffer as ArrayBuffer, validity.byteOffset, bytes);
}
