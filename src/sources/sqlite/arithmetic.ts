import type { AggregateSql, Spelling, Sql } from '../../sqlgen/dialect.ts';
import { bare, compound, firstOf, forTypes } from '../../sqlgen/spelling.ts';
import { decimalShape, isInteger, isRounded, type SqlType } from '../../types/sql-type.ts';
import { SAFE_DIGITS, splitSum, unitsShape, widenDecimal } from './decimal.ts';
import { raiseOverflow } from './failure.ts';
import { originOf, type Spelt, withOrigin } from './stored-value.ts';

const LIMITS: Readonly<Record<string, number>> = { int2: 2 ** 15, int4: 2 ** 31 };
/** A check repeats its operand, so nested checks double in length. */
const LONGEST_CHECKED = 4000;

/** `value`, or an error if it is outside an integer type. Past 64 bits, SQLite carries on in floating point. */
export function inRange(value: string, type: SqlType): Spelt | undefined {
  if (value.length > LONGEST_CHECKED) return undefined;
  const limit = LIMITS[type.kind];
  const overflows = limit ? `${value} NOT BETWEEN ${-limit} AND ${limit - 1}` : `typeof(${value}) = 'real'`;
  const text = `CASE WHEN ${overflows} THEN ${raiseOverflow(type)} ELSE ${value} END`;
  return limit ? { text } : withOrigin(text, { unchecked: `(${value})` });
}

/** A float stays one through +, - and *, so one check of the outermost result finds any overflow inside. */
function integerOperator(operator: string): Spelling {
  return forTypes(isInteger, (args, type) => {
    const operands = args.map((arg) => originOf(arg).unchecked ?? arg.text);
    return inRange(operands.length === 1 ? `0 - ${operands[0]}` : operands.join(` ${operator} `), type);
  });
}

/**
 * SQLite divides by zero to NULL. Raising instead is no answer, since it tests conditions in an order of its own and
 * could divide before the one that rules out zero.
 */
const isNeverZero = ({ constant, text }: Sql): boolean =>
  constant === undefined ? /^nullif\(.*, 0\)$/s.test(text) : Number(constant) !== 0;

function integerDivision(operator: '/' | '%'): Spelling {
  return forTypes(isInteger, ([a, b], type) => {
    if (!a || !b || !isNeverZero(b)) return undefined;
    const value = `${a.text} ${operator} ${b.text}`;
    return operator === '%' || Number(b.constant) > 0 ? compound(value) : inRange(value, type);
  });
}

/** Decimal arithmetic is pushed only where the types prove that the units fit 64 bits. */
function decimalOperator(operator: string): Spelling {
  return (args, type) => {
    const shape = type.kind === 'numeric' && !isRounded(type) ? decimalShape(type) : undefined;
    if (!shape || shape.precision > SAFE_DIGITS || !args.every((arg) => unitsShape(arg.type))) return undefined;
    const operands = args.map((arg) => (operator === '*' ? arg : widenDecimal(arg, type))?.text);
    if (operands.includes(undefined)) return undefined;
    return compound(operands.length === 1 ? `0 - ${operands[0]}` : operands.join(` ${operator} `));
  };
}

export const ARITHMETIC: Readonly<Record<string, Spelling>> = {
  ...Object.fromEntries(['+', '-', '*'].map((sign) => [sign, firstOf(integerOperator(sign), decimalOperator(sign))])),
  '/': integerDivision('/'),
  '%': integerDivision('%'),
  abs: ([a], type) => {
    if (a && isInteger(type)) return inRange(`max(${a.text}, 0 - ${a.text})`, type);
    return a && (unitsShape(a.type)?.precision ?? Infinity) <= SAFE_DIGITS ? `abs(${bare(a)})` : undefined;
  },
};

/** SQLite's sum takes 'NaN' for zero, gives NULL for opposite infinities, and overflows without a word. */
function floatSum({ args: [arg], type, windowed, distinct, invoke }: AggregateSql): Spelt | undefined {
  // A moving frame subtracts the values that leave it, which does not undo the rounding.
  if (!arg || windowed || distinct) return undefined;
  const value = originOf(arg).stored?.raw ?? bare(arg);
  const [total, greatest] = [invoke('total', [value]), invoke('max')];
  const overflows = `abs(${total}) = 9e999 AND ${invoke('max', [`abs(${value})`])} < 9e999`;
  return {
    text: `CASE coalesce(${greatest}, '') WHEN '' THEN NULL WHEN 'NaN' THEN 'NaN' ELSE iif(${overflows}, ${raiseOverflow(type)}, coalesce(${total}, 'NaN')) END`,
  };
}

export function sum(call: AggregateSql): Spelt | undefined {
  if (call.type.kind === 'float8') return floatSum(call);
  return call.type.kind === 'int8' ? { text: call.invoke('sum') } : splitSum(call);
}
