import { dateToTimestamp, isFiniteTimestamp, splitTimestamp, timestampToDate } from './calendar.ts';
import { formatDecimal, isFiniteDecimal, parseDecimal, rescale, roundHalfEven, trimDecimal } from './decimal.ts';
import { FarviewError, SqlState, unsupported } from './error.ts';
import { parseJson } from './json.ts';
import {
  arrayOf,
  baseType,
  computedNumeric,
  decimalShape,
  isFloat,
  isInteger,
  isNumber,
  isRounded,
  isString,
  NUMERIC,
  type SqlType,
  sameType,
  TEXT,
  type TypeKind,
  typeName,
} from './sql-type.ts';
import { fitInteger, fitNumeric, fitString, formatValue, parseValue } from './text-form.ts';
import { type Interval, MICROS_PER_DAY, type Value } from './value.ts';

/** Where a cast may be applied, from anywhere to only when written out. */
export type CastContext = 'implicit' | 'assignment' | 'explicit';

/** Within a ladder, a type converts implicitly to any later one, and by assignment to any earlier one. */
const LADDERS: readonly (readonly TypeKind[])[] = [
  ['int2', 'int4', 'int8', 'numeric', 'float4', 'float8'],
  ['date', 'timestamp', 'timestamptz'],
  ['time', 'interval'],
];

/** How many rungs `to` stands above `from`, if they share a ladder. */
export function ladderDistance(from: SqlType, to: SqlType): number | undefined {
  const ladder = LADDERS.find((kinds) => kinds.includes(from.kind) && kinds.includes(to.kind));
  return ladder && ladder.indexOf(to.kind) - ladder.indexOf(from.kind);
}

const isJson = ({ kind }: SqlType): boolean => kind === 'json' || kind === 'jsonb';

/** The weakest context in which PostgreSQL converts `from` to `to`, if it does at all. */
export function castContext(from: SqlType, to: SqlType): CastContext | undefined {
  if (from.kind === 'unknown') return 'implicit';
  if (from.kind === 'array' && to.kind === 'array') return castContext(from.element, to.element);
  if (from.kind === 'enum' && to.kind === 'enum') return sameType(from, to) ? 'implicit' : undefined;
  if (from.kind === to.kind || (isString(from) && isString(to))) return 'implicit';
  const distance = ladderDistance(from, to);
  if (distance !== undefined) return distance > 0 ? 'implicit' : 'assignment';
  if (isString(to) || (isJson(from) && isJson(to))) return 'assignment';
  if (to.kind === 'time' && from.kind.startsWith('timestamp')) return 'assignment';
  if (isString(from) || (from.kind === 'jsonb' && (isNumber(to) || to.kind === 'bool'))) return 'explicit';
  const kinds = [from.kind, to.kind];
  return kinds.includes('bool') && kinds.includes('int4') ? 'explicit' : undefined;
}

function commonNumeric(a: SqlType, b: SqlType): SqlType {
  const [x, y] = [decimalShape(a), decimalShape(b)];
  if (!x || !y) return NUMERIC;
  const whole = Math.max(x.precision - x.scale, y.precision - y.scale);
  return computedNumeric(whole, Math.max(x.scale, y.scale), isRounded(a) || isRounded(b));
}

/** The type that holds values of both, as for the branches of a CASE or UNION. */
export function commonType(a: SqlType, b: SqlType): SqlType | undefined {
  if (a.kind === 'unknown') return b.kind === 'numeric' ? NUMERIC : baseType(b);
  if (b.kind === 'unknown') return commonType(b, a);
  if (sameType(a, b)) return isRounded(b) ? b : a;
  if (a.kind === 'array' && b.kind === 'array') {
    const element = commonType(a.element, b.element);
    return element && arrayOf(element);
  }
  // Text wins over char(n), but a varchar that comes second does not.
  if (isString(a) && isString(b)) return a.kind === 'char' && (b.kind !== 'text' || b.varchar) ? baseType(a) : TEXT;
  const distance = ladderDistance(a, b);
  if (distance === undefined) return undefined;
  const higher = distance > 0 ? b : a;
  return higher.kind === 'numeric' ? commonNumeric(a, b) : higher;
}

/** Whether every value of `from` is, unchanged, a value of `to`, so that no cast is needed. */
export function holds(to: SqlType, from: SqlType): boolean {
  if (to.kind !== from.kind) return false;
  if (to.kind === 'array' && from.kind === 'array') return holds(to.element, from.element);
  if (to.kind === 'numeric' && to.precision !== undefined) {
    const [x, y] = [decimalShape(to), decimalShape(from)];
    return x && y ? x.scale === y.scale && x.precision >= y.precision : sameType(to, from);
  }
  if ((to.kind === 'text' || to.kind === 'char') && to.length !== undefined) return sameType(to, from);
  return to.kind !== 'enum' || sameType(to, from);
}

/** Whether some value of `from` has no counterpart in `to`. */
export function castMayFail(from: SqlType, to: SqlType): boolean {
  if (isString(to)) return false;
  if (from.kind === 'array' && to.kind === 'array') return castMayFail(from.element, to.element);
  if (to.kind === 'numeric' && to.precision !== undefined) {
    const [x, y] = [decimalShape(to), decimalShape(from)];
    return !x || !y || x.precision - x.scale < y.precision - y.scale + (x.scale < y.scale ? 1 : 0);
  }
  const distance = ladderDistance(from, to);
  if (distance !== undefined) return distance < 0 && isNumber(to) && to.kind !== 'numeric';
  return isString(from) || isJson(from);
}

/** PostgreSQL keeps only the digits that a float is sure of. It rounds an exact half to even, and JavaScript upward. */
function sureDigits(value: number, count: number): string {
  const longer = value.toExponential(count);
  const halfAboveEven = /[02468]5e/.test(longer) && value.toExponential(100).replace(/0+e/, 'e') === longer;
  return halfAboveEven ? longer.replace('5e', 'e') : value.toPrecision(count);
}

function castNumber(value: Value, from: SqlType, to: SqlType): Value {
  if (isFloat(to)) {
    if (!isFloat(from)) return parseValue(String(value), to);
    const narrowed = to.kind === 'float4' ? Math.fround(value as number) : (value as number);
    if ((Number.isFinite(value) && !Number.isFinite(narrowed)) || (narrowed === 0 && value !== 0)) {
      throw new FarviewError(SqlState.numericValueOutOfRange, 'value out of range for type real');
    }
    return narrowed;
  }
  if (to.kind === 'numeric') {
    if (!isFloat(from) || !Number.isFinite(value)) return fitNumeric(String(value), to);
    const digits = sureDigits(value as number, from.kind === 'float4' ? 6 : 15);
    return fitNumeric(trimDecimal(formatDecimal(parseDecimal(digits))), to);
  }
  if (isInteger(from)) return fitInteger(BigInt(value as number | bigint), to);
  if (!isFloat(from) && !isFiniteDecimal(value as string)) throw unsupported(`converting ${value} to ${typeName(to)}`);
  if (!isFloat(from)) return fitInteger(rescale(parseDecimal(value as string), 0).units, to);
  return fitInteger(Number.isFinite(value) ? BigInt(roundHalfEven(value as number)) : 1n << 64n, to);
}

function castJsonScalar(text: string, to: SqlType): Value {
  const node = parseJson(text);
  if (node.kind !== (to.kind === 'bool' ? 'boolean' : 'number')) {
    throw new FarviewError(SqlState.invalidParameterValue, `cannot cast jsonb ${node.kind} to type ${typeName(to)}`);
  }
  return to.kind === 'bool' ? node.text === 'true' : castNumber(node.text, NUMERIC, to);
}

/**
 * Converts a value as an explicit cast does. A timestamptz is taken in UTC: the binder spells out any other
 * session time zone, so that a cast means the same at every site.
 */
export function castValue(value: Value, from: SqlType, to: SqlType): Value {
  if (value === null) return null;
  if (from.kind === 'array' && to.kind === 'array') {
    return (value as readonly Value[]).map((item) => castValue(item, from.element, to.element));
  }
  if (isString(to)) {
    return fitString(from.kind === 'bool' || isString(from) ? String(value) : formatValue(value, from), to, true);
  }
  if (isString(from) || from.kind === 'unknown' || isJson(to)) return parseValue(formatValue(value, from), to);
  if (from.kind === 'jsonb') return castJsonScalar(value as string, to);
  if (isNumber(from) && isNumber(to)) return castNumber(value, from, to);
  if (from.kind === to.kind) return value;
  switch (to.kind) {
    case 'bool':
      return value !== 0;
    case 'int4':
      return value ? 1 : 0;
    case 'date':
      return timestampToDate(value as bigint);
    case 'interval':
      return { months: 0, days: 0, micros: value as bigint };
    case 'time': {
      const micros = from.kind === 'interval' ? (value as Interval).micros % MICROS_PER_DAY : (value as bigint);
      return isFiniteTimestamp(micros) ? splitTimestamp(micros)[1] : null;
    }
    default:
      return from.kind === 'date' ? dateToTimestamp(value as number) : value;
  }
}
