import type { AggregateSql, Sql } from '../../sqlgen/dialect.ts';
import { compound } from '../../sqlgen/spelling.ts';
import { parseDecimal, pow10, rescale } from '../../types/decimal.ts';
import { type DecimalShape, decimalShape, type SqlType } from '../../types/sql-type.ts';
import { FLOAT_DIGITS, originOf, type Spelt, unchanged, withOrigin } from './stored-value.ts';

// SQLite has no decimals. A numeric takes one of three forms, which its type decides:
//
//   units    up to 19 digits   the integer value × 10^scale
//   split    more digits       a sum, as the text of two parts: '12e7+345e-2'
//   float    no shape          the stored number, which stands for its shortest digits; it can only be compared

/** Any integer of this many digits fits 64 bits. One more fits if it came from an integer. */
export const SAFE_DIGITS = 18;
const PART_DIGITS = 9;
const PART = pow10(PART_DIGITS);

/** Integers too are held as their units. */
export function unitsShape(type: SqlType): DecimalShape | undefined {
  const shape = decimalShape(type);
  return shape && shape.precision <= SAFE_DIGITS + 1 ? shape : undefined;
}

export const isSplit = (type: SqlType): boolean => decimalShape(type) !== undefined && !unitsShape(type);

export const integerLiteral = (value: bigint | number): Spelt =>
  value < 0 ? compound(`${value}`) : { text: `${value}` };

/** The units of a constant at a scale, if it has no more places than that and they fit 64 bits. */
export function unitsAt(value: string, scale: number): bigint | undefined {
  const exact = parseDecimal(value);
  const { units } = rescale(exact, scale);
  const loses = rescale({ units, scale }, exact.scale).units !== exact.units;
  return loses || BigInt.asIntN(64, units) !== units ? undefined : units;
}

function timesTen(arg: Sql, units: string, places: number): Spelt {
  if (places === 0 || arg.constant === null) return { text: units };
  const folded = /^\d+$/.test(units) ? unitsAt(units, places) : undefined;
  return folded === undefined ? compound(`${units} * ${pow10(places)}`) : integerLiteral(folded);
}

/** The digits that `shape` has when it is given `scale` places. */
const digitsAt = (shape: DecimalShape, scale: number): number => shape.precision - shape.scale + scale;

/** `arg` in the form of `type`, where that rounds nothing and cannot overflow. */
export function widenDecimal(arg: Sql, type: SqlType): Spelt | undefined {
  const [from, to] = [decimalShape(arg.type), decimalShape(type)];
  if (arg.constant === null) return unchanged(arg);
  if (!from || !to || to.scale < from.scale || digitsAt(from, to.scale) > to.precision) return undefined;
  const keepsForm = from.scale === to.scale && isSplit(arg.type) === isSplit(type);
  // An integer column is not a decimal one, whose index could be searched with a constant's units.
  if (keepsForm) return arg.type.kind === 'numeric' ? unchanged(arg) : { ...unchanged(arg), origin: undefined };
  if (isSplit(arg.type)) return undefined;
  if (to.scale > from.scale && digitsAt(from, to.scale) > SAFE_DIGITS) return undefined;
  const units = timesTen(arg, arg.text, to.scale - from.scale);
  return isSplit(type) ? split(`(${units.text} / ${PART})`, `(${units.text} % ${PART})`, to.scale) : units;
}

const split = (high: string, low: string, scale: number): Spelt =>
  withOrigin(`(${high} || 'e${PART_DIGITS - scale}+' || ${low} || 'e${-scale}')`, { parts: [high, low] });

/** SQLite's sum fails past 64 bits, where PostgreSQL's goes on. Neither part can overflow before billions of rows. */
export function splitSum({ args: [arg], distinct, invoke }: AggregateSql): Spelt | undefined {
  const shape = arg && unitsShape(arg.type);
  if (!shape || distinct) return undefined;
  return split(invoke('sum', [`${arg.text} / ${PART}`]), invoke('sum', [`${arg.text} % ${PART}`]), shape.scale);
}

/** A cast to INTEGER reads the digits that a text starts with. */
const partsOf = (sum: Sql): readonly [string, string] =>
  originOf(sum).parts ?? [
    `CAST(${sum.text} AS INTEGER)`,
    `CAST(substr(${sum.text}, instr(${sum.text}, '+') + 1) AS INTEGER)`,
  ];

/** Digits of a fixed length that sort as the sums do. The offsets make every term positive. */
export function splitSortKey(sum: Sql): Spelt {
  const [high, low] = partsOf(sum);
  const carried = `(${low} + ${4n * pow10(SAFE_DIGITS)})`;
  return compound(`(${high} + ${carried} / ${PART} + ${5n * pow10(SAFE_DIGITS)}) || (${carried} % ${PART} + ${PART})`);
}

/** The nearest float, which a division of two exact floats gives. An integer is left as it is. */
export function asFloat(arg: Sql): string | undefined {
  const shape = decimalShape(arg.type);
  if (!shape || (shape.scale === 0 && !isSplit(arg.type))) return arg.text;
  return shape.precision <= FLOAT_DIGITS ? `(${arg.text} / 1e${shape.scale})` : undefined;
}

/** Two numerics as operands that compare as they do. */
export function comparableDecimals(a: Sql, b: Sql): readonly [string, string] | undefined {
  const [x, y] = [decimalShape(a.type), decimalShape(b.type)];
  if (!x || !y) {
    const [left, right] = [asFloat(a), asFloat(b)];
    return left && right ? [left, right] : undefined;
  }
  if (x.scale === y.scale && !isSplit(a.type) && !isSplit(b.type)) return [a.text, b.text];
  // A side that overflows turns into a float beyond 9e18, which does no harm while the other is below 1e18.
  const scale = Math.max(x.scale, y.scale);
  if (scale > SAFE_DIGITS || Math.min(digitsAt(x, scale), digitsAt(y, scale)) > SAFE_DIGITS) return undefined;
  const operand = (arg: Sql, shape: DecimalShape): string => {
    const units = isSplit(arg.type) ? `(${partsOf(arg).join(` * ${PART} + `)})` : arg.text;
    return timesTen(arg, units, scale - shape.scale).text;
  };
  return [operand(a, x), operand(b, y)];
}

/** Units are returned with their exponent, so that the statement means the same when it is run by hand. */
export function outputDecimal(arg: Sql): Spelt {
  const scale = unitsShape(arg.type)?.scale;
  return scale ? compound(`${arg.text} || 'e-${scale}'`) : { text: arg.text };
}
