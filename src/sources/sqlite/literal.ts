import { compound, quoteString } from '../../sqlgen/spelling.ts';
import { parseDecimal, pow10 } from '../../types/decimal.ts';
import { type SqlType, TIMESTAMP } from '../../types/sql-type.ts';
import { formatValue } from '../../types/text-form.ts';
import type { Value } from '../../types/value.ts';
import { integerLiteral, SAFE_DIGITS, unitsAt, unitsShape } from './decimal.ts';
import { FLOAT_DIGITS, type Spelt } from './stored-value.ts';

/** SQLite may read a float's digits one bit off, so it is given arithmetic that cannot round wrongly. */
function floatLiteral(value: number): Spelt {
  if (Number.isNaN(value)) return { text: "'NaN'" };
  if (!Number.isFinite(value)) return compound(`${Math.sign(value) * 9}e999`);
  if (Object.is(value, -0)) return compound('-0.0');
  const { units, scale } = parseDecimal(String(value));
  if ((units < 0n ? -units : units) < pow10(FLOAT_DIGITS) && scale <= SAFE_DIGITS) {
    return compound(scale === 0 ? `${units}.0` : `${units} / 1e${scale}`);
  }
  let mantissa = value;
  let exponent = 0;
  for (; !Number.isInteger(mantissa); exponent--) mantissa *= 2;
  for (; !Number.isSafeInteger(mantissa); exponent++) mantissa /= 2;
  let text = `CAST(${mantissa} AS REAL)`;
  for (let bits = Math.abs(exponent); bits > 0; bits -= 62) {
    text += ` ${exponent < 0 ? '/' : '*'} ${1n << BigInt(Math.min(bits, 62))}`;
  }
  return compound(text);
}

/** A value in the form that its type has in this dialect. */
export function literal(value: Value, type: SqlType): Spelt | undefined {
  if (value === null) return { text: 'NULL' };
  switch (type.kind) {
    case 'bool':
      return { text: value ? '1' : '0' };
    case 'int2':
    case 'int4':
    case 'int8':
      return integerLiteral(value as number | bigint);
    case 'float8':
      return floatLiteral(value as number);
    case 'numeric': {
      const shape = unitsShape(type);
      const units = shape && unitsAt(value as string, shape.scale);
      return units === undefined ? undefined : integerLiteral(units);
    }
    case 'unknown':
    case 'text':
    case 'char':
      return (value as string).includes('\0') ? undefined : { text: quoteString(value as string) };
    case 'bytea':
      return { text: `x'${Buffer.from(value as Uint8Array).toString('hex')}'` };
    case 'uuid':
      return { text: quoteString((value as string).replaceAll('-', '')) };
    case 'date':
    case 'timestamp':
    case 'timestamptz': {
      const text = formatValue(value, type.kind === 'date' ? type : TIMESTAMP);
      return /^\d{4}-[^B]*$/.test(text) ? { text: quoteString(text) } : undefined;
    }
    default:
      return undefined;
  }
}
