import type { Spelled, Sql } from '../../../sqlgen/dialect.ts';
import { bare, compound, respell } from '../../../sqlgen/spelling.ts';
import { castMayFail } from '../../../types/cast.ts';
import { isFloat, isInteger, isNumber, isRounded, isString, type SqlType } from '../../../types/sql-type.ts';
import { NUMERIC_OVERFLOW, raise } from '../raised.ts';
import { collate, collationFor, isTextual, lengthBound } from './collation.ts';
import { asDecimal, MAX_DIGITS, shapeOf, signed, wholeDigits, withinRange } from './numbers.ts';
import { isMarked, type Operand } from './operand.ts';

type Facts = Pick<Operand, 'text'> & Partial<Operand>;

const same = ({ text, bare }: Sql): Facts => ({ text, bare });
const sameColumn = ({ text, bare, source, stored }: Operand): Facts => ({ text, bare, source, stored });

export const isTimestamp = ({ kind }: SqlType): boolean => kind === 'timestamp' || kind === 'timestamptz';

function toInteger(arg: Sql, type: SqlType): Spelled {
  const from = arg.type;
  if (from.kind === 'bool') return compound(`${arg.text} <> 0`);
  if (isInteger(from)) return castMayFail(from, type) ? withinRange(signed(arg), type) : sameColumn(arg);
  // CAST clamps to 64 bits, which the narrower types then reject. DIV fails instead, but reads a double inexactly.
  if (isFloat(from)) return type.kind === 'int8' ? undefined : withinRange(`CAST(${bare(arg)} AS SIGNED)`, type);
  return shapeOf(from) && withinRange(`ROUND(${arg.text} + 0.0) DIV 1`, type);
}

function toNumeric(arg: Sql, type: SqlType): Spelled {
  const from = shapeOf(arg.type);
  if (!from || type.kind !== 'numeric') return undefined;
  if (type.precision === undefined) return { ...same(arg), type: { ...type, ...from } };
  const to = shapeOf(type);
  if (!to) return undefined;
  const converted = `CAST(${bare(arg)} AS DECIMAL(${to.precision}, ${to.scale}))`;
  if (!castMayFail(arg.type, type)) return from.scale === to.scale ? same(arg) : converted;
  if (wholeDigits(from) + to.scale >= MAX_DIGITS) return undefined;
  const fits = `ABS(${asDecimal(arg, to.scale)}) < 1${'0'.repeat(wholeDigits(to))}`;
  return `IF(${fits} OR ${raise(NUMERIC_OVERFLOW, `SIGN(${bare(arg)}) <> 0`)}, ${converted}, NULL)`;
}

function textOf(arg: Sql, exact: string): Sql | undefined {
  if (isTextual(arg)) return arg.type.kind === 'enum' ? collate(arg, exact) : arg;
  const printed = (text: string): Sql => respell(arg, { text, constant: undefined, collation: exact });
  if (arg.type.kind === 'bool') return printed(`ELT(1 + (${arg.text} <> 0), 'false', 'true')`);
  if (arg.type.kind === 'date') return printed(`CAST(${bare(arg)} AS CHAR)`);
  const shape = isRounded(arg.type) ? undefined : shapeOf(arg.type);
  // The inner cast drops the zeros of a ZEROFILL column.
  return shape && printed(`CAST(${asDecimal(arg, shape.scale)} AS CHAR)`);
}

function toText(arg: Sql, type: SqlType, exact: string): Spelled {
  const whole = textOf(arg, exact);
  if (!whole || (type.kind !== 'text' && type.kind !== 'char')) return undefined;
  const bound = lengthBound(whole);
  const cut = type.length !== undefined && type.length < bound;
  const unpads = type.kind === 'char' && (cut || arg.type.kind !== 'char');
  if (!cut && !unpads) {
    // Text is compared alike as char, varchar or text, so a column stays one that its index serves.
    const narrowed = Number.isFinite(bound) ? { ...type, length: bound } : type;
    return { ...(isString(arg.type) ? sameColumn(arg) : same(whole)), collation: whole.collation, type: narrowed };
  }
  const text = collate(whole, exact).text;
  const kept = cut ? `LEFT(${text}, ${type.length})` : text;
  const collation = collationFor(exact, Math.min(bound, type.length ?? Infinity));
  return { text: unpads ? `RTRIM(${kept})` : kept, collation };
}

export function cast(arg: Sql, type: SqlType, exact: string): Spelled {
  const from = arg.type;
  if (isMarked(arg)) return undefined;
  if (isString(type)) return toText(arg, type, exact);
  if (isInteger(type)) return toInteger(arg, type);
  switch (type.kind) {
    case 'numeric':
      return toNumeric(arg, type);
    case 'float8':
      return isNumber(from) ? `CAST(${bare(arg)} AS DOUBLE)` : undefined;
    case 'bool':
      return isInteger(from) ? compound(`${arg.text} <> 0`) : undefined;
    case 'date':
      return isTimestamp(from) ? `DATE(${bare(arg)})` : undefined;
    case 'timestamp':
    case 'timestamptz':
      // The session is in UTC, so the two differ in name only.
      if (isTimestamp(from)) return sameColumn(arg);
      return from.kind === 'date' ? `CAST(${bare(arg)} AS DATETIME)` : undefined;
    default:
      return undefined;
  }
}

/** Makes a value fit to stand beside others of `type`, as a branch of a CASE or UNION. */
export function conform(arg: Sql, type: SqlType, exact: string): Sql | undefined {
  if (isMarked(arg) || type.kind === 'json' || type.kind === 'jsonb') return undefined;
  if (arg.constant === null) return arg;
  if (isTextual(arg)) return collate(arg, exact);
  if (type.kind !== 'numeric') return arg;
  const [from, to] = [shapeOf(arg.type), shapeOf(type)];
  if (!from || !to || wholeDigits(from) + to.scale > MAX_DIGITS) return undefined;
  return from.scale === to.scale ? arg : respell(arg, asDecimal(arg, to.scale));
}
