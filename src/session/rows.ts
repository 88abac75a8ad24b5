import type { ResultColumn } from '../execute/outcome.ts';
import { type Batch, isNullAt, type Vector, valueReader } from '../types/batch.ts';
import { required } from '../types/error.ts';
import { isFloat, type SqlType } from '../types/sql-type.ts';
import { formatValue } from '../types/text-form.ts';
import type { Value } from '../types/value.ts';

export type NativeValue = null | boolean | number | bigint | string | Buffer | NativeValue[];

export interface RowOptions {
  /** Rows are objects by default. */
  readonly rowMode?: 'object' | 'array' | undefined;
  /** With `text`, every value is PostgreSQL's text form, or null. */
  readonly values?: 'native' | 'text' | undefined;
}

type Reader = (row: number) => NativeValue;
type Converter = (value: Value) => NativeValue;

const asIs = (value: Value): NativeValue => value as NativeValue;

const narrowed = (value: bigint): number | bigint => (Number.isSafeInteger(Number(value)) ? Number(value) : value);

function converterOf(type: SqlType, text: boolean, zone: string): Converter {
  if (type.kind === 'text') return asIs;
  if (text) return (value) => formatValue(value, type, zone);
  if (type.kind === 'int8') return (value) => narrowed(value as bigint);
  // The nearest double to a real's shortest digits, so that 0.1 is 0.1.
  if (type.kind === 'float4') return (value) => Number(formatValue(value, type));
  if (type.kind === 'bytea') return (value) => (Buffer.isBuffer(value) ? value : Buffer.from(value as Uint8Array));
  if (type.kind === 'array') {
    const convert = converterOf(type.element, false, zone);
    return (value) => (value as readonly Value[]).map((item) => (item === null ? null : convert(item)));
  }
  if (isFloat(type) || ['bool', 'int2', 'int4'].includes(type.kind)) return asIs;
  return (value) => formatValue(value, type, zone);
}

/** Most int8 values are small, and making a bigint of each only to narrow it would take most of the time. */
function int8Reader(vector: Vector & { layout: 'fixed' }): Reader {
  const { data } = vector;
  return (row) => {
    if (isNullAt(vector, row)) return null;
    const value = data.getInt32(row * 8 + 4, true) * 2 ** 32 + data.getUint32(row * 8, true);
    return Number.isSafeInteger(value) ? value : data.getBigInt64(row * 8, true);
  };
}

function readerOf(vector: Vector, type: SqlType, text: boolean, zone: string): Reader {
  if (!text && vector.layout === 'fixed' && vector.type.kind === 'int8') return int8Reader(vector);
  const read = valueReader(vector);
  const convert = converterOf(type, text, zone);
  if (convert === asIs) return read as Reader;
  return (row) => {
    const value = read(row);
    return value === null ? null : convert(value);
  };
}

/** The keys of object rows. A repeated name gets a suffix, as in `id`, `id_2`, so that no column is lost. */
export function keysOf(columns: readonly ResultColumn[]): string[] {
  const taken = new Set(columns.map(({ name }) => name));
  const seen = new Set<string>();
  return columns.map(({ name }) => {
    let key = name;
    for (let n = 2; seen.has(name) && taken.has(key); n++) key = `${name}_${n}`;
    seen.add(name);
    taken.add(key);
    return key;
  });
}

/** Turns the batches of one result into rows. */
export function rowConverter(
  columns: readonly ResultColumn[],
  options: RowOptions,
  zone: string,
): (batch: Batch) => unknown[] {
  const keys = options.rowMode === 'array' ? columns.map((_, i) => i) : keysOf(columns);
  // Copies of one object share its shape, and own even a key such as `__proto__`, so assigning to it is harmless.
  const blank = Object.fromEntries(keys.map((key) => [key, null]));
  const newRow = options.rowMode === 'array' ? () => new Array(keys.length) : () => ({ ...blank });
  return (batch) => {
    const rows: Record<string | number, NativeValue>[] = Array.from(
      { length: batch.length },
      newRow as () => Record<number, NativeValue>,
    );
    for (const [i, key] of keys.entries()) {
      const read = readerOf(required(batch.columns[i]), required(columns[i]).type, options.values === 'text', zone);
      let index = 0;
      for (const row of rows) row[key] = read(index++);
    }
    return rows;
  };
}
