import duckdb from '@duckdb/node-bindings';
import type { CallTypes } from '../functions/definition.ts';
import type { Sql } from '../sqlgen/dialect.ts';
import { bare } from '../sqlgen/spelling.ts';
import { valueReader } from '../types/batch.ts';
import { required, unsupported } from '../types/error.ts';
import * as T from '../types/sql-type.ts';
import { fitNumeric } from '../types/text-form.ts';
import type { Value } from '../types/value.ts';
import { encodeError } from './engine-error.ts';
import { heldAs, logicalType, storageType, withElement } from './storage-type.ts';
import { readVector, vectorOf, writeVector } from './vectors.ts';

/** TypeScript that the engine calls, a chunk of rows at a time. Keep one object for each function. */
export interface Callback {
  readonly evaluate: (args: readonly Value[], types: CallTypes) => Value;
  /** Any NULL argument gives NULL. */
  readonly strict: boolean;
  readonly volatile?: boolean;
}

/*
 * DuckDB knows one function for each result type, whose first argument is the number of a binding. A function
 * registered later would be hidden from transactions that are already open.
 */
const PREFIX = 'farview_call_';
const SCALARS = [T.BOOL, T.INT2, T.INT4, T.INT8, T.FLOAT4, T.FLOAT8, T.TEXT, T.BYTEA];
const CARRIERS = [...SCALARS, T.DATE, T.TIME, T.TIMESTAMP, T.INTERVAL].flatMap((type) => [type, T.arrayOf(type)]);
// The rows of regexp_matches.
CARRIERS.push(T.arrayOf(T.arrayOf(T.TEXT)));

const bindings: { readonly callback: Callback; readonly types: CallTypes }[] = [];
const numbers = new WeakMap<Callback, Map<string, number>>();

const functionName = (carrier: T.SqlType): string => PREFIX + storageType(carrier).toLowerCase().replaceAll('[]', 's');

/** A numeric is returned as text, which is how it is computed, and DuckDB makes the DECIMAL. */
const carrierOf = (type: T.SqlType): T.SqlType =>
  T.elementOf(type).kind === 'numeric' ? withElement(type, T.TEXT) : type;

/** Whether a statement can run only in a database that has the callbacks. */
export const usesCallbacks = (sql: string): boolean => sql.includes(PREFIX);

/** The engine's expression for a call. */
export function callBack(
  callback: Callback,
  args: readonly Pick<Sql, 'text' | 'bare' | 'type'>[],
  result: T.SqlType,
): string {
  const types = { args: args.map(({ type }) => type), result };
  const known = numbers.get(callback) ?? new Map<string, number>();
  const signature = JSON.stringify(types);
  const number = known.get(signature) ?? bindings.push({ callback, types }) - 1;
  numbers.set(callback, known.set(signature, number));

  const nests = result.kind === 'array' && result.element.kind === 'array';
  if (nests && types.args.some(({ kind }) => kind === 'array')) throw unsupported('an array of arrays');
  const carrier = carrierOf(result);
  const given = args.map((arg) => `CAST(${bare(arg)} AS ${storageType(arg.type)})`);
  // An unused volatile argument keeps DuckDB from folding or sharing the call.
  const call = `${functionName(carrier)}(${[number, ...given, ...(callback.volatile ? ['random()'] : [])].join(', ')})`;
  return storageType(carrier) === storageType(result) ? call : `CAST(${call} AS ${storageType(result)})`;
}

function run(input: duckdb.DataChunk, output: duckdb.Vector, carrier: T.SqlType): void {
  const rows = duckdb.data_chunk_get_size(input);
  if (rows === 0) return;
  const reader = (index: number, type: T.SqlType, length: number): ((row: number) => Value) => {
    const vector = duckdb.data_chunk_get_vector(input, index);
    return valueReader(readVector(vector, length, required(heldAs(duckdb.vector_get_column_type(vector), type))));
  };
  const { callback, types } = required(bindings[reader(0, T.INT4, 1)(0) as number]);
  const readers = types.args.map((type, i) => reader(i + 1, type, rows));
  const { result } = types;
  const valueAt = (row: number): Value => {
    const args = readers.map((read) => read(row));
    if (callback.strict && args.includes(null)) return null;
    const value = callback.evaluate(args, types);
    // DuckDB would report NaN as a malformed DECIMAL.
    return result.kind === 'numeric' && /[Ny]$/.test(value as string) ? fitNumeric(value as string, result) : value;
  };
  writeVector(output, vectorOf(carrier, rows, valueAt), rows, carrier);
}

export function registerCallbacks(connection: duckdb.Connection): void {
  for (const carrier of CARRIERS) {
    const fn = duckdb.create_scalar_function();
    duckdb.scalar_function_set_name(fn, functionName(carrier));
    duckdb.scalar_function_set_varargs(fn, duckdb.create_logical_type(duckdb.Type.ANY));
    duckdb.scalar_function_set_return_type(fn, logicalType(carrier));
    duckdb.scalar_function_set_special_handling(fn);
    duckdb.scalar_function_set_function(fn, (info, input, output) => {
      try {
        run(input, output, carrier);
      } catch (error) {
        duckdb.scalar_function_set_error(info, encodeError(error));
      }
    });
    duckdb.register_scalar_function(connection, fn);
    duckdb.destroy_scalar_function_sync(fn);
  }
}
