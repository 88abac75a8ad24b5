import { isUtf8 } from 'node:buffer';
import type { RequestColumn } from '../../adapter/adapter.ts';
import { valueDoesNotFit } from '../../adapter/source-error.ts';
import { quoteString } from '../../sqlgen/spelling.ts';
import type { VectorBuilder } from '../../types/batch-builder.ts';
import { splitTimestamp } from '../../types/calendar.ts';
import { castValue } from '../../types/cast.ts';
import { parseDate, parseTime, parseTimestamp } from '../../types/datetime-text.ts';
import { alignDecimals, type Decimal, formatDecimal, parseDecimal, pow10, rescale } from '../../types/decimal.ts';
import { FarviewError, SqlState } from '../../types/error.ts';
import { BYTEA, decimalShape, FLOAT8, INT8, isString, type NumericType, type SqlType } from '../../types/sql-type.ts';
import { fitInteger, fitNumeric, formatValue, parseValue } from '../../types/text-form.ts';
import { UTC } from '../../types/time-zone.ts';
import type { Value } from '../../types/value.ts';
import type { Cell, Database } from './database.ts';
import { misfit } from './failure.ts';
import { FLOAT_DIGITS, FLOAT_NOISE } from './stored-value.ts';

export type CellDecoder = (cell: NonNullable<Cell>, vector: VectorBuilder, row: number) => void;

/** A cell whose text is decoded. */
type Stored = NonNullable<Cell>;

const BOOLEANS = new Map<Stored, boolean>([
  ...[1n, 1, '1', 't', 'true'].map((spelling) => [spelling, true] as const),
  ...[0n, 0, '0', 'f', 'false'].map((spelling) => [spelling, false] as const),
]);

const CLOCK = String.raw`(?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d{1,6}0*)?)?`;
const TIME = new RegExp(`^${CLOCK}$`);
const MOMENT = new RegExp(String.raw`^\d{4}-\d\d-\d\d(?:[ T]${CLOCK} *(?:[Zz]|[+-](?:0\d|1[0-4]):[0-5]\d)?)?$`);
const MIDNIGHT = /^.{10}[ T0:.Z+]*$/;
const [FIRST_DAY, LAST_DAY] = [parseDate('0001-01-01'), parseDate('9999-12-31')];

/** A decimal as the dialect computes it: its units, or the two parts of a sum. */
const COMPUTED_DECIMAL = /^(-?\d+e-?\d+)(?:\+(-?\d+e-?\d+))?$/;

const isWhole = (scaled: number): boolean => Math.abs(scaled - Math.round(scaled)) <= Math.abs(scaled) * FLOAT_NOISE;

function storedDecimal(stored: Stored, scale: number | undefined): Decimal | undefined {
  if (typeof stored === 'bigint') return { units: stored, scale: 0 };
  if (typeof stored === 'number') {
    const scaled = stored * Number(pow10(scale ?? 0));
    if (scale === undefined || Math.abs(scaled) >= 10 ** FLOAT_DIGITS) return parseDecimal(String(stored));
    return isWhole(scaled) ? { units: BigInt(Math.round(scaled)), scale } : undefined;
  }
  const [, high, low = '0'] = (typeof stored === 'string' && COMPUTED_DECIMAL.exec(stored)) || [];
  if (high === undefined) return undefined;
  const [a, b, common] = alignDecimals(parseDecimal(high), parseDecimal(low));
  return { units: a + b, scale: common };
}

function storedNumeric(stored: Stored, type: NumericType): string | undefined {
  if (typeof stored === 'number' && !Number.isFinite(stored)) return fitNumeric(String(stored), type);
  const value = storedDecimal(stored, type.scale);
  if (!value) return undefined;
  const [rounded, exact] = alignDecimals(rescale(value, type.scale ?? value.scale), value);
  return rounded === exact ? fitNumeric(formatDecimal(value), type) : undefined;
}

/** The value that `stored` is, by the rules of stored-value.ts. It is undefined, or an error, if it does not fit. */
function exactValue(stored: Stored, type: SqlType): Value | undefined {
  const text = typeof stored === 'string' ? stored : undefined;
  switch (type.kind) {
    case 'bool':
      return BOOLEANS.get(text?.toLowerCase() ?? stored);
    case 'int2':
    case 'int4':
    case 'int8':
      return typeof stored === 'bigint' ? fitInteger(stored, type) : undefined;
    case 'float8':
      if (typeof stored === 'bigint') return BigInt(Number(stored)) === stored ? Number(stored) : undefined;
      return typeof stored === 'number' || text === 'NaN' ? Number(stored) : undefined;
    case 'numeric':
      return storedNumeric(stored, type);
    case 'bytea':
      return stored instanceof Uint8Array ? stored : undefined;
    case 'date':
      return text && MOMENT.test(text) && MIDNIGHT.test(text) ? parseDate(text) : undefined;
    case 'time':
      return text && TIME.test(text) ? parseTime(text) : undefined;
    case 'timestamp':
    case 'timestamptz': {
      if (!text || !MOMENT.test(text)) return undefined;
      const instant = parseTimestamp(text, UTC);
      const [day] = splitTimestamp(instant);
      return day >= FIRST_DAY && day <= LAST_DAY ? instant : undefined;
    }
    default:
      return text === undefined ? undefined : parseValue(text, type);
  }
}

/** Converts a value of a user's statement as an assignment would. */
function assignedValue(stored: Stored, type: SqlType): Value | undefined {
  if (typeof stored === 'string') return type.kind === 'bytea' ? Buffer.from(stored) : parseValue(stored, type);
  const from = typeof stored === 'bigint' ? INT8 : typeof stored === 'number' ? FLOAT8 : BYTEA;
  if (isString(type) || type.kind === 'json' || type.kind === 'jsonb')
    return parseValue(formatValue(stored, from), type);
  return from !== BYTEA && /^(int[248]|float|numeric)/.test(type.kind) ? castValue(stored, from, type) : undefined;
}

const shown = (stored: Stored): string =>
  typeof stored === 'string'
    ? quoteString(stored)
    : stored instanceof Uint8Array
      ? `X'${Buffer.from(stored.subarray(0, 64)).toString('hex').toUpperCase()}'`
      : String(stored);

/** The value of each upper-case hex digit, by its code. */
const NIBBLES = Uint8Array.from({ length: 128 }, (_, code) => Number.parseInt(String.fromCharCode(code), 16));
const REMEMBERED_DAYS = 50_000;
const scratch = Buffer.alloc(128);

/** Copies short UTF-8 text into a vector without making a string. Returns whether it could. */
function copyText(hex: string, vector: VectorBuilder, row: number): boolean {
  const length = hex.length >> 1;
  if (length > scratch.length) return false;
  let bits = 0;
  for (let i = 0; i < length; i++) {
    const byte = ((NIBBLES[hex.charCodeAt(2 * i)] as number) << 4) | (NIBBLES[hex.charCodeAt(2 * i + 1)] as number);
    if (byte === 0) return false;
    scratch[i] = byte;
    bits |= byte;
  }
  if (bits > 0x7f && !isUtf8(scratch.subarray(0, length))) return false;
  vector.setBytes(row, scratch, 0, length);
  return true;
}

export function cellDecoder(database: Database, column: RequestColumn, passThrough: boolean): CellDecoder {
  const { type } = column;
  const fail = (found: string, code?: string): never => {
    const { connection } = database.file;
    if (!passThrough) throw misfit(connection, column, found, code);
    const remedy = 'Give the column another type after IMPORT INTO, or convert it in the statement.';
    throw valueDoesNotFit(connection, column, found.slice(0, 100), remedy, code);
  };
  const decodeText = (hex: string): string => {
    let text: string;
    try {
      text = database.text(hex);
    } catch {
      return fail(`text that is not valid ${database.encoding}`, SqlState.characterNotInRepertoire);
    }
    return text.includes('\0') ? fail('text with a NUL character', SqlState.characterNotInRepertoire) : text;
  };
  const exact = (stored: Stored): Value | undefined => {
    try {
      return exactValue(stored, type);
    } catch (error) {
      if (error instanceof FarviewError) return undefined;
      throw error;
    }
  };
  const assigned = (stored: Stored): Value | undefined => {
    try {
      return assignedValue(stored, type);
    } catch (error) {
      return fail(`the value ${shown(stored)}`, error instanceof FarviewError ? error.code : undefined);
    }
  };
  const general: CellDecoder = (cell, vector, row) => {
    const stored = typeof cell === 'string' ? decodeText(cell) : cell;
    vector.set(
      row,
      exact(stored) ?? (passThrough ? assigned(stored) : undefined) ?? fail(`the value ${shown(stored)}`),
    );
  };

  if (type.kind === 'int8') {
    return (cell, vector, row) =>
      typeof cell === 'bigint' ? vector.data.setBigInt64(row * 8, cell, true) : general(cell, vector, row);
  }
  if (type.kind === 'text' && type.length === undefined && database.encoding === 'UTF-8') {
    return (cell, vector, row) => {
      if (typeof cell !== 'string' || !copyText(cell, vector, row)) general(cell, vector, row);
    };
  }
  const shape = type.kind === 'numeric' ? decimalShape(type) : undefined;
  if (shape && shape.scale <= FLOAT_DIGITS) {
    const factor = Number(pow10(shape.scale));
    const limit = Number(pow10(Math.min(shape.precision, FLOAT_DIGITS))) - 1;
    return (cell, vector, row) => {
      const scaled = typeof cell === 'number' || typeof cell === 'bigint' ? Number(cell) * factor : Number.NaN;
      if (Math.abs(scaled) < limit && isWhole(scaled)) vector.setSafeInteger(row, Math.round(scaled));
      else general(cell, vector, row);
    };
  }
  if (type.kind === 'date') {
    // Dates repeat, and parsing one costs more than fetching it.
    const days = new Map<Stored, number>();
    return (cell, vector, row) => {
      const known = days.get(cell);
      if (known !== undefined) return vector.data.setInt32(row * 4, known, true);
      general(cell, vector, row);
      if (days.size < REMEMBERED_DAYS) days.set(cell, vector.data.getInt32(row * 4, true));
    };
  }
  return general;
}
