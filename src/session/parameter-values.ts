import type { Parameters } from '../statements/execution.ts';
import { FarviewError, SqlState } from '../types/error.ts';
import { arrayOf, BYTEA, FLOAT8, type SqlType, TEXT, TIMESTAMPTZ } from '../types/sql-type.ts';
import { formatValue } from '../types/text-form.ts';

const unusable = (what: string, hint?: string): FarviewError =>
  new FarviewError(SqlState.invalidParameterValue, `${what} cannot be the value of a parameter`, { hint });

/** JSON.stringify refuses a bigint, and would turn a Map or a Set into an empty object. */
function jsonText(value: unknown): string {
  const mark = '\u0000bigint';
  const text = JSON.stringify(value, (_, item: unknown) => {
    if (item instanceof Map || item instanceof Set) throw unusable('a Map or a Set', 'Pass an object or an array.');
    return typeof item === 'bigint' ? `${mark}${item}` : item;
  });
  return text.replace(/"\\u0000bigint(-?\d+)"/g, '$1');
}

function textOf(value: unknown, type: SqlType, zone: string): string | null {
  if (value === null) return null;
  if (typeof value === 'string') {
    if (value.includes('\0'))
      throw new FarviewError(SqlState.characterNotInRepertoire, 'text cannot hold a zero byte', {
        hint: 'Pass a Buffer for a bytea.',
      });
    return value;
  }
  if (typeof value === 'number')
    return Number.isInteger(value) && !Object.is(value, -0) ? String(value) : formatValue(value, FLOAT8);
  if (typeof value === 'bigint' || typeof value === 'boolean') return String(value);
  if (typeof value !== 'object')
    throw unusable(value === undefined ? 'undefined' : `a ${typeof value}`, 'Pass null for NULL.');
  if (type.kind === 'json' || type.kind === 'jsonb') return jsonText(value);
  if (value instanceof Uint8Array) return formatValue(value, BYTEA);
  if (value instanceof Date) {
    if (Number.isNaN(value.getTime())) throw unusable('an invalid Date');
    // In the session's zone, so that a date or a timestamp takes what a clock there shows.
    return formatValue(BigInt(value.getTime()) * 1000n, TIMESTAMPTZ, zone);
  }
  if (!Array.isArray(value)) return jsonText(value);
  const items = value.map((item) => textOf(item, type.kind === 'array' ? type.element : TEXT, zone));
  return formatValue(items, arrayOf(TEXT));
}

/** JavaScript values as parameters. Each takes the type that its place in the statement calls for. */
export const parametersOf = (values: readonly unknown[]): Parameters => ({
  count: values.length,
  texts: (types, zone) => Array.from(values, (value, i) => textOf(value, types[i] ?? TEXT, zone)),
});
