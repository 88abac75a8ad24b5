import { type Expr, literal } from '../../plan/expr.ts';
import {
  type Decimal,
  formatDecimal,
  isFiniteDecimal,
  parseDecimal,
  rescale,
  trimDecimal,
} from '../../types/decimal.ts';
import { FarviewError, SqlState } from '../../types/error.ts';
import { computedNumeric, decimalShape, FLOAT8, NUMERIC, QUOTIENT, QUOTIENT_SCALE } from '../../types/sql-type.ts';
import { callOf, constantText, PARTIAL, TOTAL } from '../constant.ts';
import { type CallTypes, type FunctionDefinition, macro, type ScalarFunction, scalar } from '../definition.ts';
import { alias } from '../text/strings.ts';
import * as fixed from './fixed-point.ts';
import { signOf } from './rounding.ts';

/** Fails where finite arguments gave an infinity, or a zero that `nonZero` rules out. */
export function inRange(result: number, args: readonly number[], nonZero = false): number {
  const fault = Math.abs(result) === Infinity ? 'overflow' : result === 0 && nonZero ? 'underflow' : undefined;
  if (fault && args.every(Number.isFinite)) {
    throw new FarviewError(SqlState.numericValueOutOfRange, `value out of range: ${fault}`);
  }
  return result;
}

const badPower = (message: string): FarviewError => new FarviewError(SqlState.invalidArgumentForPower, message);

function checkRoot(sign: number): void {
  if (sign < 0) throw badPower('cannot take square root of a negative number');
}

function checkLogarithm(sign: number): void {
  if (sign <= 0) {
    const what = sign === 0 ? 'zero' : 'a negative number';
    throw new FarviewError(SqlState.invalidArgumentForLogarithm, `cannot take logarithm of ${what}`);
  }
}

function checkPower(base: number, exponent: number, whole: boolean): void {
  if (base === 0 && exponent < 0) throw badPower('zero raised to a negative power is undefined');
  if (base < 0 && !whole) throw badPower('a negative number raised to a non-integer power yields a complex result');
}

function floatPower([base, exponent]: [number, number]): number {
  if (base === 1 || (base === -1 && Math.abs(exponent) === Infinity)) return 1;
  if (Number.isNaN(exponent)) return exponent;
  checkPower(base, exponent, Math.floor(exponent) === exponent);
  return inRange(base ** exponent, [base, exponent], base !== 0);
}

/** A double that stands in for a numeric beside NaN or an infinity, where only its sign, size and parity matter. */
const standIn = (text: string): number =>
  isFiniteDecimal(text) ? Math.max(-1e300, Math.min(1e300, Number(text))) : Number(text);

function numericPower([base, exponent]: [string, string], { result }: CallTypes): string {
  if (!isFiniteDecimal(base) || !isFiniteDecimal(exponent) || signOf(base) === 0) {
    return String(floatPower([standIn(base), standIn(exponent)]));
  }
  const whole = trimDecimal(exponent);
  checkPower(signOf(base), signOf(exponent), !whole.includes('.'));
  const { units, scale } = fixed.power(parseDecimal(base), parseDecimal(exponent));
  const negative = signOf(base) < 0 && /[13579]$/.test(whole);
  return formatDecimal(rescale({ units: negative ? -units : units, scale }, decimalShape(result)?.scale ?? scale));
}

function logarithm(args: [string, string]): string {
  const [base, value] = args;
  if (args.includes('NaN')) return 'NaN';
  for (const text of args) checkLogarithm(signOf(text));
  if (!args.every(isFiniteDecimal)) return String(Math.log(standIn(value)) / Math.log(standIn(base)));
  if (trimDecimal(base) === '1') throw new FarviewError(SqlState.divisionByZero, 'division by zero');
  return formatDecimal(fixed.log(parseDecimal(base), parseDecimal(value)));
}

function unary(
  name: string,
  check: ((sign: number) => void) | undefined,
  float: (x: number) => number,
  decimal: (x: Decimal) => Decimal,
): FunctionDefinition[] {
  const options = check ? PARTIAL : TOTAL;
  const checked =
    <T>(sign: (x: T) => number, compute: (x: T) => T) =>
    ([x]: [T]): T => {
      check?.(sign(x));
      return compute(x);
    };
  const exact = (text: string): string =>
    isFiniteDecimal(text) ? formatDecimal(decimal(parseDecimal(text))) : String(float(Number(text)));
  return [
    scalar(name, [FLOAT8], FLOAT8, checked(Math.sign, float), options),
    scalar(name, [NUMERIC], QUOTIENT, checked(signOf, exact), options),
  ];
}

/** A whole exponent that is not negative suits every base. */
const powerMayFail = ([base, exponent]: readonly Expr[]): boolean =>
  !(base?.kind === 'literal' && Number(base.value) > 0) &&
  !(exponent?.kind === 'literal' && Number.isInteger(Number(exponent.value)) && Number(exponent.value) >= 0);

const POWER = scalar('power', [NUMERIC, NUMERIC], QUOTIENT, numericPower, { ...TOTAL, mayFail: powerMayFail });

/** By exponent: a small whole power is a product, and keeps all its digits where a quotient would lack room. */
const WHOLE_POWERS = Array.from(
  { length: 128 },
  (_, exponent): ScalarFunction => ({
    ...POWER,
    returns: ([base = NUMERIC]) => {
      const shape = decimalShape(base);
      if (!shape || shape.scale * exponent >= QUOTIENT_SCALE) return QUOTIENT;
      return computedNumeric(Math.max(1, (shape.precision - shape.scale) * exponent), shape.scale * exponent);
    },
  }),
);

export const POWERS: readonly FunctionDefinition[] = [
  scalar('power', [FLOAT8, FLOAT8], FLOAT8, floatPower, { ...TOTAL, mayFail: powerMayFail }),
  macro('power', POWER.params, ([base, exponent]: [Expr, Expr]) => {
    const whole = exponent.kind === 'literal' && /^\d+(?:\.0+)?$/.test(String(exponent.value));
    const written = constantText(base);
    const shortest = written === undefined ? base : literal(trimDecimal(written), NUMERIC);
    return callOf((whole && WHOLE_POWERS[Number(exponent.value)]) || POWER, shortest, exponent);
  }),
  POWER,
  ...unary('sqrt', checkRoot, Math.sqrt, fixed.sqrt),
  ...unary('exp', undefined, (x) => inRange(Math.exp(x), [x], true), fixed.exp),
  ...unary('ln', checkLogarithm, Math.log, fixed.ln),
  scalar(
    'log10',
    [FLOAT8],
    FLOAT8,
    ([x]: [number]) => {
      checkLogarithm(x);
      return Math.log10(x);
    },
    PARTIAL,
  ),
  macro('log10', [NUMERIC], ([x]: [Expr], b) => b.call('log', literal('10', NUMERIC), x)),
  scalar('log', [NUMERIC, NUMERIC], QUOTIENT, logarithm, PARTIAL),
  scalar('cbrt', [FLOAT8], FLOAT8, ([x]: [number]) => Math.cbrt(x), TOTAL),
  ...[FLOAT8, NUMERIC].flatMap((type) => [
    alias('pow', [type, type], 'power'),
    alias('^', [type, type], 'power'),
    alias('log', [type], 'log10'),
  ]),
  alias('|/', [FLOAT8], 'sqrt'),
  alias('||/', [FLOAT8], 'cbrt'),
];
