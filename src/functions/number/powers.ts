import { Decimal as Real } from 'decimal.js';
import { type Expr, literal } from '../../plan/expr.ts';
import { formatDecimal, isFiniteDecimal, parseDecimal, rescale } from '../../types/decimal.ts';
import { FarviewError, SqlState } from '../../types/error.ts';
import { computedNumeric, decimalShape, FLOAT8, NUMERIC, QUOTIENT, QUOTIENT_SCALE } from '../../types/sql-type.ts';
import { callOf, PARTIAL, remembered, TOTAL } from '../constant.ts';
import { type CallTypes, type FunctionDefinition, macro, type ScalarFunction, scalar } from '../definition.ts';
import { alias } from '../text/strings.ts';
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

/** The most digits before the point in a root, power or exponential. */
const MAX_DIGITS = 900;
const GUARD_DIGITS = 12;
/** Most results have no more digits before the point than this, and are computed only once. */
const USUAL_DIGITS = 8;

const withPrecision = remembered((precision: number) => Real.clone({ precision }));

const toQuotient = (value: Real): string =>
  value.isFinite()
    ? formatDecimal(parseDecimal(value.toFixed(QUOTIENT_SCALE, Real.ROUND_HALF_UP)))
    : String(value.toNumber());

/** Computes a function of `args` with enough significant digits for all the places of a quotient. */
function approximate(args: readonly string[], compute: (real: typeof Real) => Real): string {
  const withWhole = (digits: number): Real => compute(withPrecision(digits + QUOTIENT_SCALE + GUARD_DIGITS));
  const first = withWhole(USUAL_DIGITS);
  if (first.isFinite() ? first.e >= MAX_DIGITS : args.every(isFiniteDecimal)) {
    throw new FarviewError(SqlState.numericValueOutOfRange, 'value overflows numeric format');
  }
  return toQuotient(first.e >= USUAL_DIGITS ? withWhole(first.e + 1) : first);
}

function numericPower([base, exponent]: [string, string], { result }: CallTypes): string {
  const [x, y] = [new Real(base), new Real(exponent)];
  if (!y.isNaN()) checkPower(signOf(base), signOf(exponent), y.isInteger() || !y.isFinite());
  if (!x.isFinite() || !y.isFinite()) return toQuotient(new Real(floatPower([x.toNumber(), y.toNumber()])));
  const text = approximate([base, exponent], (real) => real.pow(x, y));
  return formatDecimal(rescale(parseDecimal(text), decimalShape(result)?.scale ?? QUOTIENT_SCALE));
}

function logarithm([base, value]: [string, string]): string {
  if (base === 'NaN' || value === 'NaN') return 'NaN';
  for (const text of [base, value]) checkLogarithm(signOf(text));
  if (new Real(base).equals(1)) throw new FarviewError(SqlState.divisionByZero, 'division by zero');
  return approximate([base, value], (real) => real.ln(value).div(real.ln(base)));
}

function unary(
  name: string,
  check: ((sign: number) => void) | undefined,
  float: (x: number) => number,
  decimal: (text: string) => string,
): FunctionDefinition[] {
  const options = check ? PARTIAL : TOTAL;
  const checked =
    <T>(sign: (x: T) => number, compute: (x: T) => T) =>
    ([x]: [T]): T => {
      check?.(sign(x));
      return compute(x);
    };
  return [
    scalar(name, [FLOAT8], FLOAT8, checked(Math.sign, float), options),
    scalar(name, [NUMERIC], QUOTIENT, checked(signOf, decimal), options),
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
    return callOf((whole && WHOLE_POWERS[Number(exponent.value)]) || POWER, base, exponent);
  }),
  POWER,
  ...unary('sqrt', checkRoot, Math.sqrt, (x) => approximate([x], (real) => real.sqrt(x))),
  ...unary(
    'exp',
    undefined,
    (x) => inRange(Math.exp(x), [x], true),
    (x) => approximate([x], (real) => real.exp(x)),
  ),
  ...unary('ln', checkLogarithm, Math.log, (x) => approximate([x], (real) => real.ln(x))),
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
