import type { Spelled, Spelling, Sql } from '../../../sqlgen/dialect.ts';
import { bare, compound } from '../../../sqlgen/spelling.ts';
import {
  type DecimalShape,
  decimalShape,
  isFloat,
  isInteger,
  MAX_PRECISION,
  QUOTIENT_SCALE,
  type SqlType,
} from '../../../types/sql-type.ts';
import { notesOf } from '../column-types.ts';
import { DIVISION_BY_ZERO, HEADROOM, raise } from '../raised.ts';
import { constantNumber } from './operand.ts';

/** The limits of DECIMAL. Past them the source rounds or clamps without an error. */
export const MAX_DIGITS = 65;
export const MAX_SCALE = 30;

export const wholeDigits = ({ precision, scale }: DecimalShape): number => precision - scale;

/** The shape of an exact number, up to the source's limits rather than Farview's. */
export function shapeOf(type: SqlType): DecimalShape | undefined {
  if (type.kind !== 'numeric') return decimalShape(type);
  const { precision = Infinity, scale = -1 } = type;
  return precision <= MAX_DIGITS && scale >= 0 && scale <= Math.min(precision, MAX_SCALE)
    ? { precision, scale }
    : undefined;
}

export const asDecimal = (arg: Sql, scale: number): string => `CAST(${bare(arg)} AS DECIMAL(${MAX_DIGITS}, ${scale}))`;

/** A numeric without places may be an integer at the source, and would overflow as one. */
const decimal = (arg: Sql): string => (shapeOf(arg.type)?.scale === 0 ? asDecimal(arg, 0) : arg.text);

/** An integer may be unsigned at the source, or the DECIMAL that a sum gives. Only a signed one overflows in step. */
export function signed(arg: Sql): string {
  const known = arg.constant !== undefined || (arg.source && !notesOf(arg.source).unsigned);
  return known ? arg.text : `CAST(${bare(arg)} AS SIGNED)`;
}

/** The source computes every integer in 64 bits. This fails where the result leaves a narrower type. */
export function withinRange(text: string, { kind }: SqlType): NonNullable<Spelled> {
  if (kind !== 'int2' && kind !== 'int4') return compound(text);
  const room = HEADROOM[kind];
  return compound(`${text} + ${room} - ${room} - ${room} + ${room}`);
}

/** Division by zero gives NULL at the source, so only a NULL quotient needs a second look. */
function checkedDivision(quotient: string, a: Sql, b: Sql): string | undefined {
  // A constant that fails may be computed although no row reaches it.
  if (b.constant !== undefined) return b.constant !== null && Number(b.constant) === 0 ? undefined : `(${quotient})`;
  if (/^NULLIF\(.*, 0(\.0*|e\+0)?\)$/s.test(b.text)) return `(${quotient})`;
  return `COALESCE(${quotient}, ${raise(DIVISION_BY_ZERO, `${b.text} * ${a.text} = 0`)})`;
}

function integerArithmetic(operator: string, a: Sql, b: Sql, type: SqlType): Spelled {
  // MariaDB misses the overflow of 0 minus the least BIGINT.
  if (operator === '-' && type.kind === 'int8' && b.constant === undefined) {
    return compound(`(${asDecimal(a, 0)} - ${b.text}) DIV 1`);
  }
  const result = `${signed(a)} ${operator === '/' ? 'DIV' : operator} ${signed(b)}`;
  if (operator !== '/' && operator !== '%') return withinRange(result, type);
  const checked = checkedDivision(result, a, b);
  // Only the least value divided by -1 leaves its type.
  const safe = operator === '%' || (b.constant !== undefined && Number(b.constant) !== -1);
  return safe || !checked ? checked : withinRange(checked, type);
}

function decimalArithmetic(operator: string, a: Sql, b: Sql, type: SqlType): Spelled {
  const [x, y] = [shapeOf(a.type), shapeOf(b.type)];
  if (!x || !y) return undefined;
  if (operator === '/') {
    // A quotient is cut off at no fewer places than its dividend has, and one spare place decides the rounding.
    const scale = Math.max(x.scale, QUOTIENT_SCALE + 1);
    const whole = wholeDigits(x) + y.scale;
    if (whole + scale > MAX_DIGITS || x.precision + y.precision > 2 * MAX_PRECISION) return undefined;
    return checkedDivision(`ROUND(${asDecimal(a, scale)} / ${b.text}, ${QUOTIENT_SCALE})`, a, b);
  }
  const product = operator === '*';
  const scale = product ? x.scale + y.scale : Math.max(x.scale, y.scale);
  const whole = product ? wholeDigits(x) + wholeDigits(y) : Math.max(wholeDigits(x), wholeDigits(y)) + 1;
  if (scale > MAX_SCALE || whole + scale > MAX_DIGITS) return undefined;
  const result = `${y.scale > 0 ? a.text : decimal(a)} ${operator} ${b.text}`;
  if (operator === '%') return checkedDivision(result, a, b);
  const places = decimalShape(type)?.scale ?? scale;
  return places < scale ? `ROUND(${result}, ${places})` : compound(result);
}

const arithmetic =
  (operator: string): Spelling =>
  ([a, b], type) => {
    if (!a) return undefined;
    if (!b) return negate(a, type);
    if (isInteger(a.type) && isInteger(b.type)) return integerArithmetic(operator, a, b, type);
    if (a.type.kind === 'numeric') return decimalArithmetic(operator, a, b, type);
    // A real is computed as a double there, and would not overflow where a real does.
    if (a.type.kind !== 'float8' || b.type.kind !== 'float8') return undefined;
    const result = `${a.text} ${operator} ${b.text}`;
    return operator === '/' ? checkedDivision(result, a, b) : compound(result);
  };

function negate(arg: Sql, type: SqlType): Spelled {
  if (isInteger(type)) return withinRange(`-1 * ${signed(arg)}`, type);
  if (isFloat(type)) return compound(`- ${arg.text}`);
  return shapeOf(type) && compound(`0 - ${decimal(arg)}`);
}

/** A rounded double has a fixed number of places at the source, which blurs its comparisons. */
const rounding =
  (spell: (value: string, places: number) => string): Spelling =>
  ([arg, given]) => {
    const places = given ? constantNumber(given) : 0;
    if (!arg || places === undefined) return undefined;
    if (arg.type.kind === 'float8') return `CAST(${spell(bare(arg), 0)} AS DOUBLE)`;
    const shape = shapeOf(arg.type);
    if (!shape || Math.abs(places) > MAX_SCALE) return undefined;
    if (wholeDigits(shape) + 1 + Math.max(places, shape.scale) > MAX_DIGITS) return undefined;
    return spell(decimal(arg), places);
  };

/** The result is unsigned at the source. */
const bitwise =
  (operator: string): Spelling =>
  ([a, b], type) =>
    a && b && isInteger(type) ? `CAST(${signed(a)} ${operator} ${signed(b)} AS SIGNED)` : undefined;

export const NUMBERS: Readonly<Record<string, Spelling>> = {
  ...Object.fromEntries(['+', '-', '*', '/', '%'].map((operator) => [operator, arithmetic(operator)])),
  '&': bitwise('&'),
  '|': bitwise('|'),
  abs([arg], type) {
    if (!arg) return undefined;
    return isInteger(type) ? withinRange(`ABS(${signed(arg)})`, type) : `ABS(${decimal(arg)})`;
  },
  sign: ([arg], type) => arg && (isFloat(type) ? `CAST(SIGN(${bare(arg)}) AS DOUBLE)` : `SIGN(${bare(arg)})`),
  round: rounding((value, places) => `ROUND(${value}, ${places})`),
  trunc: rounding((value, places) => `TRUNCATE(${value}, ${places})`),
  ceil: rounding((value) => `CEILING(${value})`),
  floor: rounding((value) => `FLOOR(${value})`),
};
