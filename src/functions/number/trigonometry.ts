import { literal } from '../../plan/expr.ts';
import { FarviewError, SqlState } from '../../types/error.ts';
import { FLOAT8 } from '../../types/sql-type.ts';
import { PARTIAL, TOTAL } from '../constant.ts';
import { type FunctionDefinition, macro, scalar } from '../definition.ts';
import { inRange } from './powers.ts';

const DEGREE = Math.PI / 180;

/** A function that is NaN outside its domain, where PostgreSQL raises an error. */
const partial = (name: string, compute: (x: number) => number): FunctionDefinition =>
  scalar(
    name,
    [FLOAT8],
    FLOAT8,
    ([x]: [number]) => {
      const result = compute(x);
      if (Number.isNaN(result) && !Number.isNaN(x)) {
        throw new FarviewError(SqlState.numericValueOutOfRange, 'input is out of range');
      }
      return result;
    },
    PARTIAL,
  );

const total = (name: string, compute: (x: number) => number): FunctionDefinition =>
  scalar(name, [FLOAT8], FLOAT8, ([x]: [number]) => compute(x), TOTAL);

// The functions in degrees are scaled so that they are exact at multiples of 30 and 45 degrees.
const sineTo30 = (x: number): number => Math.sin(x * DEGREE) / Math.sin(30 * DEGREE) / 2;
const cosineTo60 = (x: number): number => 1 - (1 - Math.cos(x * DEGREE)) / (1 - Math.cos(60 * DEGREE)) / 2;

/** The same angle within the first quadrant. */
function folded(degrees: number): number {
  const angle = Math.abs(degrees) % 180;
  return angle > 90 ? 180 - angle : angle;
}

function sind(degrees: number): number {
  if (degrees === 0) return degrees;
  const angle = folded(degrees);
  const sign = degrees < 0 !== Math.abs(degrees) % 360 > 180 ? -1 : 1;
  return sign * (angle <= 30 ? sineTo30(angle) : cosineTo60(90 - angle));
}

function cosd(degrees: number): number {
  const [angle, turn] = [folded(degrees), Math.abs(degrees) % 360];
  return (turn > 90 && turn < 270 ? -1 : 1) * (angle <= 60 ? cosineTo60(angle) : sineTo30(90 - angle));
}

const arcsineTo30 = (x: number): number => (Math.asin(x) / Math.asin(0.5)) * 30;
const arccosineTo60 = (x: number): number => (Math.acos(x) / Math.acos(0.5)) * 60;
const asind = (x: number): number => (x < 0 ? -asind(-x) : x <= 0.5 ? arcsineTo30(x) : 90 - arccosineTo60(x));
const arctangentDegrees = (radians: number): number => (radians / Math.atan(1)) * 45;

export const TRIGONOMETRY: readonly FunctionDefinition[] = [
  macro('pi', [], () => literal(Math.PI, FLOAT8)),
  total('degrees', (x) => inRange(x / DEGREE, [x])),
  total('radians', (x) => inRange(x * DEGREE, [x], x !== 0)),
  ...(['sin', 'cos', 'tan', 'asin', 'acos', 'acosh', 'atanh'] as const).map((name) => partial(name, Math[name])),
  ...(['atan', 'sinh', 'cosh', 'tanh', 'asinh'] as const).map((name) => total(name, Math[name])),
  partial('cot', (x) => 1 / Math.tan(x)),
  scalar('atan2', [FLOAT8, FLOAT8], FLOAT8, ([y, x]: [number, number]) => Math.atan2(y, x), TOTAL),
  partial('sind', sind),
  partial('cosd', cosd),
  partial('tand', (x) => sind(x) / cosd(x) / (sind(45) / cosd(45)) + 0),
  partial('asind', asind),
  partial('acosd', (x) => (x > 0.5 ? arccosineTo60(x) : 90 - asind(x))),
  total('atand', (x) => arctangentDegrees(Math.atan(x))),
  scalar('atan2d', [FLOAT8, FLOAT8], FLOAT8, ([y, x]: [number, number]) => arctangentDegrees(Math.atan2(y, x)), TOTAL),
];
