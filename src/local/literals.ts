import type { Sql } from '../sqlgen/dialect.ts';
import { compound, quoteString } from '../sqlgen/spelling.ts';
import { isFiniteDecimal, parseDecimal, pow10, rescale } from '../types/decimal.ts';
import { decimalShape, isInteger, type SqlType } from '../types/sql-type.ts';
import { formatValue } from '../types/text-form.ts';
import type { Interval, Value } from '../types/value.ts';
import { canonicalValue, equalityKey } from './keys.ts';
import { storageType } from './storage-type.ts';

/** DuckDB spends tens of microseconds on each written value, so longer lists go as one string. */
const LONGEST_WRITTEN_LIST = 100;

/** The text from which DuckDB reads a value that is neither NULL nor an array. */
function engineText(value: Value, type: SqlType): string {
  switch (type.kind) {
    case 'float4':
    case 'float8':
    case 'time':
      return formatValue(value, type);
    case 'date':
    case 'timestamp':
    case 'timestamptz':
      return formatValue(value, type)
        .replace(/^(\S+)(.*) BC$/, '$1 (BC)$2')
        .replace(/\+00$/, '');
    case 'interval': {
      const { months, days, micros } = value as Interval;
      return `${months} months ${days} days ${micros} microseconds`;
    }
    case 'bytea':
      return Buffer.from(value as Uint8Array)
        .toString('hex')
        .replace(/../g, '\\x$&');
    default:
      return String(value);
  }
}

function stringLiteral(text: string): string {
  return text.includes('\0') ? `concat(${text.split('\0').map(quoteString).join(', chr(0), ')})` : quoteString(text);
}

function listLiteral(items: readonly Value[], element: SqlType): string {
  if (items.length <= LONGEST_WRITTEN_LIST || element.kind === 'array') {
    return `[${items.map((item) => spellLiteral(item, element)).join(', ')}]`;
  }
  const texts = items.map((item) => (item === null ? null : engineText(item, element)));
  return `from_json(${quoteString(JSON.stringify(texts))}, '["VARCHAR"]')`;
}

export function spellLiteral(value: Value, type: SqlType): string {
  if (value === null) return `CAST(NULL AS ${storageType(type)})`;
  if (type.kind === 'bool' || (type.kind === 'int4' && (value as number) >= 0)) return String(value);
  const written =
    type.kind === 'array' ? listLiteral(value as Value[], type.element) : stringLiteral(engineText(value, type));
  return `CAST(${written} AS ${storageType(type)})`;
}

/** Whether a column of this type can hold the value unchanged. One that it cannot hold equals none of its values. */
function fits(value: Value, type: SqlType): boolean {
  if (value === null) return true;
  if (type.kind === 'array') return (value as Value[]).every((item) => fits(item, type.element));
  if (isInteger(type)) {
    const bits = type.kind === 'int2' ? 16 : type.kind === 'int4' ? 32 : 64;
    return BigInt.asIntN(bits, BigInt(value as number)) === BigInt(value as number);
  }
  const shape = decimalShape(type);
  if (!shape) return true;
  if (!isFiniteDecimal(value as string)) return false;
  const exact = parseDecimal(value as string);
  const held = rescale(exact, shape.scale);
  const limit = pow10(shape.precision);
  return rescale(held, exact.scale).units === exact.units && held.units < limit && held.units > -limit;
}

export function spellInList(arg: Sql, values: readonly Value[]): Pick<Sql, 'text' | 'bare'> | string {
  const { type } = arg;
  const members = values.filter((value) => fits(value, type)).map((value) => canonicalValue(value, type));
  if (members.length === 0) return `CASE WHEN ${arg.text} IS NOT NULL THEN false END`;
  const listed =
    members.length <= LONGEST_WRITTEN_LIST || type.kind === 'array'
      ? members.map((value) => spellLiteral(value, type)).join(', ')
      : `SELECT unnest(${spellLiteral(members, { kind: 'array', element: type })})`;
  return compound(`${equalityKey(arg)} IN (${listed})`);
}
