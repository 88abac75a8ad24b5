import type { Spelled } from '../../../sqlgen/dialect.ts';
import { daysFromCivil } from '../../../types/calendar.ts';
import { formatDate, formatTime, formatTimestamp } from '../../../types/datetime-text.ts';
import { decimalDigits, isFiniteDecimal } from '../../../types/decimal.ts';
import { isFloat, isInteger, isString, type SqlType } from '../../../types/sql-type.ts';
import { formatValue } from '../../../types/text-form.ts';
import { type Interval, MICROS_PER_DAY, type Value } from '../../../types/value.ts';
import { quoteText } from '../quoting.ts';
import { collationFor, SHORT_LENGTH } from './collation.ts';
import { MAX_DIGITS, MAX_SCALE } from './numbers.ts';
import { Mark } from './operand.ts';

const FIRST_DAY = daysFromCivil({ year: 1, month: 1, day: 1 });
const END_DAY = daysFromCivil({ year: 10000, month: 1, day: 1 });
const LONGEST_TIME = (838n * 3600n + 59n * 60n + 59n) * 1_000_000n;

function timeLiteral({ months, days, micros }: Interval): string | undefined {
  const magnitude = micros < 0n ? -micros : micros;
  if (months !== 0 || days !== 0 || magnitude > LONGEST_TIME) return undefined;
  return `TIME '${micros < 0n ? '-' : ''}${formatTime(magnitude)}'`;
}

/** A value that is not NULL, if the source has a type that holds it. */
export function literalText(value: Value, type: SqlType): string | undefined {
  switch (type.kind) {
    case 'bool':
      return value ? 'TRUE' : 'FALSE';
    case 'int2':
    case 'int4':
    case 'int8':
      return String(value);
    case 'numeric': {
      const { whole, scale } = decimalDigits(value as string);
      const fits = isFiniteDecimal(value as string) && scale <= MAX_SCALE && whole + scale <= MAX_DIGITS;
      return fits ? (value as string) : undefined;
    }
    case 'float4':
    case 'float8':
      // Only an exponent makes it a double.
      return Number.isFinite(value) && !Object.is(value, -0) ? (value as number).toExponential() : undefined;
    case 'unknown':
    case 'text':
    case 'char':
    case 'enum':
    case 'uuid':
      return quoteText(value as string);
    case 'bytea':
      return `_binary X'${Buffer.from(value as Uint8Array).toString('hex')}'`;
    case 'date': {
      const days = value as number;
      return days >= FIRST_DAY && days < END_DAY ? `DATE '${formatDate(days)}'` : undefined;
    }
    case 'timestamp':
    case 'timestamptz': {
      const micros = value as bigint;
      const fits = micros >= BigInt(FIRST_DAY) * MICROS_PER_DAY && micros < BigInt(END_DAY) * MICROS_PER_DAY;
      return fits ? `TIMESTAMP '${formatTimestamp(micros)}'` : undefined;
    }
    case 'interval':
      return timeLiteral(value as Interval);
    default:
      return undefined;
  }
}

/** A bare NULL has no type: `REVERSE(NULL)` is binary, and `NULL + 1` a double that rounds the integers it meets. */
function typedNull(type: SqlType): string {
  if (isInteger(type) || type.kind === 'bool') return 'CAST(NULL AS SIGNED)';
  if (isFloat(type)) return 'NULLIF(0e0, 0e0)';
  // Unlike a cast, this gives way to the collation of a column that it meets.
  if (isString(type) || type.kind === 'enum' || type.kind === 'uuid') return "NULLIF('', '')";
  if (type.kind === 'bytea') return 'CAST(NULL AS BINARY)';
  if (type.kind === 'interval') return 'CAST(NULL AS TIME)';
  if (type.kind === 'numeric') return 'CAST(NULL AS DECIMAL(1, 0))';
  if (type.kind === 'date') return 'CAST(NULL AS DATE)';
  return type.kind.startsWith('timestamp') ? 'CAST(NULL AS DATETIME(6))' : 'CAST(NULL AS CHAR)';
}

export function literal(value: Value, type: SqlType, exact: string): Spelled {
  if (value === null) return type.kind === 'array' || type.kind === 'time' ? undefined : typedNull(type);
  const text = literalText(value, type);
  if (text === undefined) {
    return type.kind === 'interval' ? { text: quoteText(formatValue(value, type)), collation: Mark.interval } : text;
  }
  return typeof value === 'string' && value.length > SHORT_LENGTH
    ? { text, collation: collationFor(exact, value.length) }
    : text;
}
