import type { Expr } from '../../plan/expr.ts';
import {
  type Decimal,
  formatDecimal,
  isFiniteDecimal,
  parseDecimal,
  pow10,
  rescale,
  roundHalfEven,
} from '../../types/decimal.ts';
import {
  computedNumeric,
  decimalShape,
  FLOAT4,
  FLOAT8,
  INT2,
  INT4,
  INT8,
  MAX_PRECISION,
  NUMERIC,
  numeric,
  QUOTIENT_SCALE,
  type SqlType,
} from '../../types/sql-type.ts';
import { fitInteger } from '../../types/text-form.ts';
import { callOf, TOTAL } from '../constant.ts';
import { type FunctionDefinition, macro, type ScalarFunction, scalar } from '../definition.ts';
import { alias } from '../text/strings.ts';

export const magnitude = (n: bigint): bigint => (n < 0n ? -n : n);

/** PostgreSQL takes a request for more places than this as one for this many. */
const MOST_PLACES = 2000;

type Rounding = (value: Decimal, places: number) => Decimal;

/** Drops digits, then moves one unit in `direction` if what was dropped lay that way. */
const toward =
  (direction: bigint): Rounding =>
  (value, places) => {
    if (places >= value.scale) return rescale(value, places);
    const unit = pow10(value.scale - places);
    const units = value.units / unit + ((value.units % unit) * direction > 0n ? direction : 0n);
    return places < 0 ? { units: units * pow10(-places), scale: 0 } : { units, scale: places };
  };

const applyTo =
  (rounding: Rounding) =>
  ([text, places = 0]: [string, number]): string =>
    isFiniteDecimal(text)
      ? formatDecimal(rounding(parseDecimal(text), Math.max(-MOST_PLACES, Math.min(MOST_PLACES, places))))
      : text;

const typeAt =
  (places: number) =>
  ([type = NUMERIC]: readonly SqlType[]): SqlType => {
    const shape = decimalShape(type);
    if (!shape) return NUMERIC;
    const whole = shape.precision - shape.scale + 1;
    const crowdsOut = places > Math.max(shape.scale, QUOTIENT_SCALE) && whole + places > MAX_PRECISION;
    return crowdsOut ? NUMERIC : computedNumeric(whole, places);
  };

const toWhole = (name: string, rounding: Rounding, float: (x: number) => number): FunctionDefinition[] => [
  scalar(name, [NUMERIC], typeAt(0), applyTo(rounding), TOTAL),
  scalar(name, [FLOAT8], FLOAT8, ([x]: [number]) => float(x), TOTAL),
];

/** A constant number of places decides the result's scale, so each scale has its own definition. */
function toPlaces(name: string, rounding: Rounding): FunctionDefinition[] {
  const general = scalar(name, [NUMERIC, INT4], NUMERIC, applyTo(rounding), TOTAL);
  const byScale = Array.from(
    { length: MAX_PRECISION + 1 },
    (_, places): ScalarFunction => ({ ...general, returns: typeAt(places) }),
  );
  return [
    macro(name, [NUMERIC, INT4], ([value, places]: [Expr, Expr]) => {
      const shaped = places.kind === 'literal' ? byScale[Math.max(0, Number(places.value))] : undefined;
      return callOf(shaped ?? general, value, places);
    }),
    general,
  ];
}

export const signOf = (text: string): number =>
  text === 'NaN' ? Number.NaN : text.startsWith('-') ? -1 : /[1-9I]/.test(text) ? 1 : 0;

export const ROUNDING: readonly FunctionDefinition[] = [
  ...[INT2, INT4, INT8].map((type) =>
    scalar('abs', [type], type, ([n]: [bigint]) => fitInteger(magnitude(BigInt(n)), type), TOTAL),
  ),
  ...[FLOAT4, FLOAT8].map((type) => scalar('abs', [type], type, ([x]: [number]) => Math.abs(x), TOTAL)),
  scalar(
    'abs',
    [NUMERIC],
    ([type = NUMERIC]) => type,
    ([text]: [string]) => text.replace('-', ''),
    TOTAL,
  ),
  ...[INT2, INT4, INT8, FLOAT4, FLOAT8, NUMERIC].map((type) => alias('@', [type], 'abs')),
  scalar('sign', [FLOAT8], FLOAT8, ([x]: [number]) => Math.sign(x) || 0, TOTAL),
  scalar(
    'sign',
    [NUMERIC],
    ([type = NUMERIC]) => (decimalShape(type) ? numeric(1) : NUMERIC),
    ([text]: [string]) => String(signOf(text)),
    TOTAL,
  ),
  ...toWhole('round', rescale, (x) => Math.sign(x) * roundHalfEven(Math.abs(x))),
  ...toWhole('trunc', toward(0n), Math.trunc),
  ...toWhole('ceil', toward(1n), Math.ceil),
  ...toWhole('floor', toward(-1n), Math.floor),
  ...[NUMERIC, FLOAT8].map((type) => alias('ceiling', [type], 'ceil')),
  ...toPlaces('round', rescale),
  ...toPlaces('trunc', toward(0n)),
];
