import type { RequestColumn } from '../../adapter/adapter.ts';
import { columnRetyped, sourceChanged, sourceFailed, valueDoesNotFit } from '../../adapter/source-error.ts';
import type { VectorBuilder } from '../../types/batch-builder.ts';
import { daysFromCivil, daysInMonth } from '../../types/calendar.ts';
import { castContext, castValue } from '../../types/cast.ts';
import { FarviewError, SqlState } from '../../types/error.ts';
import { decimalShape, isInteger, isString, NUMERIC, type SqlType, TEXT, typeName } from '../../types/sql-type.ts';
import { fitInteger, fitString, parseValue, unpad } from '../../types/text-form.ts';
import { MICROS_PER_DAY, type Value } from '../../types/value.ts';
import { INVALID_DATE_REMEDY } from './errors.ts';
import type { Cell } from './link.ts';
import type { ResultColumn, Wire } from './result-types.ts';

type Present = NonNullable<Cell>;

/** Writes a value that is not NULL into a row of a vector. */
export type Writer = (vector: VectorBuilder, row: number, cell: Present) => void;

/** The column being decoded, and the connection, for errors. */
interface Target extends RequestColumn {
  readonly connection: string;
}

const ZERO = 48;
const twoDigits = (text: string, at: number): number =>
  (text.charCodeAt(at) - ZERO) * 10 + text.charCodeAt(at + 1) - ZERO;

function readDays(text: string, target: Target): number {
  const year = twoDigits(text, 0) * 100 + twoDigits(text, 2);
  const month = twoDigits(text, 5);
  const day = twoDigits(text, 8);
  if (year > 0 && month > 0 && day > 0 && day <= daysInMonth(year, month)) return daysFromCivil({ year, month, day });
  const remedy = target.source ? INVALID_DATE_REMEDY : 'Leave such rows out, or turn the date into NULL or text.';
  throw valueDoesNotFit(target.connection, target, `the invalid date ${text}`, remedy, SqlState.datetimeFieldOverflow);
}

/** Reads `MM:SS[.ffffff]`, which starts at `at`. */
function readMicros(hours: number, text: string, at: number): number {
  const places = text.length - at - 6;
  const fraction = places > 0 ? Number(text.slice(at + 6)) * 10 ** (6 - places) : 0;
  return (hours * 3600 + twoDigits(text, at) * 60 + twoDigits(text, at + 3)) * 1e6 + fraction;
}

const timeOfDay = (text: string): number => readMicros(twoDigits(text, 11), text, 14);

/** The value of a cell, in the type that `resultColumn` gives its column. */
function naturalValue({ wire, type }: ResultColumn, target: Target): (cell: Present) => Value {
  switch (wire) {
    case 'integer':
      return type.kind === 'numeric' ? String : type.kind === 'int8' ? (cell) => BigInt(cell as number) : Number;
    case 'bit':
      return (cell) => parseValue(String(BigInt(`0x${(cell as Buffer).toString('hex')}`)), type);
    case 'date':
      return (cell) => readDays(cell as string, target);
    case 'datetime':
      return (cell) => BigInt(readDays(cell as string, target)) * MICROS_PER_DAY + BigInt(timeOfDay(cell as string));
    case 'time':
      return (cell) => {
        const text = cell as string;
        const colon = text.indexOf(':');
        const micros = readMicros(Math.abs(Number(text.slice(0, colon))), text, colon + 1);
        return { months: 0, days: 0, micros: BigInt(text.startsWith('-') ? -micros : micros) };
      };
    case 'decimal':
      return (cell) => parseValue(cell as string, NUMERIC);
    default:
      return type.kind === 'jsonb' ? (cell) => parseValue(cell as string, type) : (cell) => cell;
  }
}

function integerWriter(target: Target): Writer {
  const { type } = target;
  if (type.kind === 'bool') {
    return (vector, row, cell) => {
      const value = Number(cell);
      if (value !== 0 && value !== 1) {
        const remedy = "Read such columns as numbers with ALTER VIRTUAL SCHEMA … SET TINYINT1='smallint'.";
        throw valueDoesNotFit(target.connection, target, `the value ${cell}`, remedy);
      }
      vector.data.setUint8(row, value);
    };
  }
  return (vector, row, cell) => {
    const isNumber = typeof cell === 'number';
    if (isNumber && vector.width === 8) vector.setSafeInteger(row, cell);
    else if (isNumber && vector.width === 4 && (cell | 0) === cell) vector.data.setInt32(row * 4, cell, true);
    else if (isNumber && Math.abs(cell) < 2 ** 15) vector.data.setInt16(row * 2, cell, true);
    else vector.set(row, fitInteger(BigInt(cell as string), type));
  };
}

function decimalWriter(type: SqlType, places: number): Writer {
  const shape = decimalShape(type);
  if (!shape) return (vector, row, cell) => vector.set(row, parseValue(String(cell), NUMERIC));
  const general: Writer = (vector, row, cell) => vector.set(row, String(cell));
  if (places > shape.scale) return general;
  const factor = 10 ** (shape.scale - places);
  const limit = 10 ** Math.min(shape.precision, 15);
  return (vector, row, cell) => {
    const text = String(cell);
    const negative = text.startsWith('-');
    let units = 0;
    let point = text.length - 1;
    for (let i = negative ? 1 : 0; i < text.length; i++) {
      const digit = text.charCodeAt(i) - ZERO;
      if (digit >= 0) units = units * 10 + digit;
      else point = i;
    }
    units *= factor;
    if (units < limit && text.length - 1 - point === places) vector.setSafeInteger(row, negative ? -units : units);
    else general(vector, row, cell);
  };
}

function timestampWriter(target: Target): Writer {
  return (vector, row, cell) => {
    const days = readDays(cell as string, target);
    const micros = days * 86_400_000_000 + timeOfDay(cell as string);
    if (Math.abs(days) < 100_000) vector.setSafeInteger(row, micros);
    else vector.set(row, BigInt(days) * MICROS_PER_DAY + BigInt(timeOfDay(cell as string)));
  };
}

const writing =
  (convert: (cell: Present) => Value): Writer =>
  (vector, row, cell) =>
    vector.set(row, convert(cell));

function textWriter(type: SqlType): Writer {
  if (type.kind === 'char') return writing((cell) => fitString(unpad(cell as string), type));
  if (type.kind !== 'text') return writing((cell) => parseValue(cell as string, type));
  const length = type.length ?? Infinity;
  return (vector, row, cell) =>
    vector.set(row, (cell as string).length > length ? fitString(cell as string, type) : cell);
}

function exactFloat4(value: number): number {
  if (Math.fround(value) === value) return value;
  throw new FarviewError(SqlState.numericValueOutOfRange, `the value ${value} does not fit real`);
}

const placesOf = (type: SqlType): number => (type.kind === 'numeric' ? (type.scale ?? 0) : 0);

const TEXTUAL = new Set(['text', 'char', 'unknown', 'enum', 'uuid', 'json', 'jsonb']);

/** Decodes a column that holds the wanted type's values as they are, if this one does. */
function directWriter(result: ResultColumn, target: Target): Writer | undefined {
  const { type } = target;
  const places = placesOf(result.type);
  const only = (wire: Wire, writer: Writer): Writer | undefined => (result.wire === wire ? writer : undefined);
  if (result.wire === 'null') return writing(() => null);
  if (TEXTUAL.has(type.kind)) return only('text', textWriter(type));
  const isExact = result.wire === 'integer' || result.wire === 'decimal';
  if (isInteger(type) || type.kind === 'bool') return isExact && places === 0 ? integerWriter(target) : undefined;
  switch (type.kind) {
    case 'numeric':
      return isExact ? decimalWriter(type, places) : undefined;
    case 'float4':
      return only(
        'float',
        writing((cell) => exactFloat4(cell as number)),
      );
    case 'float8':
      return only('float', (vector, row, cell) => vector.data.setFloat64(row * 8, cell as number, true));
    case 'date':
      return only('date', (vector, row, cell) => vector.data.setInt32(row * 4, readDays(cell as string, target), true));
    case 'timestamp':
    case 'timestamptz':
      return only('datetime', timestampWriter(target));
    case 'interval':
      return only('time', writing(naturalValue(result, target)));
    case 'bytea':
      return only(
        'binary',
        writing((cell) => cell),
      );
    default:
      return undefined;
  }
}

/** Converts as an assignment does. The source has few types, so text may also be read as any. */
function convertingWriter(result: ResultColumn, target: Target): Writer {
  const { connection, type, name } = target;
  const context = result.type.kind === 'text' ? 'assignment' : castContext(result.type, type);
  if (result.wire === 'geometry' || result.wire === 'vector' || !context || context === 'explicit') {
    const hint =
      result.wire === 'geometry'
        ? 'Select ST_AsText() of it.'
        : 'Cast it in the statement, or import it as another type.';
    const message = `column "${name}" is ${result.nativeType}, which cannot be converted to ${typeName(type)}`;
    throw sourceFailed(connection, message, { code: SqlState.datatypeMismatch, hint });
  }
  const read = naturalValue(result, target);
  if (isString(type)) return writing((cell) => fitString(castValue(read(cell), result.type, TEXT) as string, type));
  return writing((cell) => castValue(read(cell), result.type, type));
}

export function writerFor(
  connection: string,
  column: RequestColumn,
  result: ResultColumn,
  passThrough: boolean,
): Writer {
  const target = { ...column, connection };
  const hasMorePlaces = placesOf(result.type) > (decimalShape(column.type)?.scale ?? Infinity);
  // A computed decimal may have spare places, all zero. A table's column that has gained some has been altered.
  const loses = passThrough ? hasMorePlaces || column.type.kind === 'float4' : hasMorePlaces && column.source;
  const direct = loses ? undefined : directWriter(result, target);
  if (direct) return direct;
  if (passThrough) return convertingWriter(result, target);
  throw columnRetyped(connection, column, result.nativeType);
}

/** Says which column a value failed in. A table's column can only hold such a value if it was altered. */
export function decodingError(
  connection: string,
  column: RequestColumn,
  error: unknown,
  passThrough: boolean,
): unknown {
  if (!(error instanceof FarviewError) || error.source !== undefined) return error;
  const message = `column "${column.name}": ${error.message}`;
  if (column.source && !passThrough) return sourceChanged(connection, message);
  const hint = passThrough ? 'Import it as a type that holds every value.' : error.hint;
  return sourceFailed(connection, message, { code: error.code, detail: error.detail, hint });
}
