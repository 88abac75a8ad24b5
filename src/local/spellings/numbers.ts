import type { Spelling } from '../../sqlgen/dialect.ts';
import { bare, firstOf, forTypes, infix, list, named } from '../../sqlgen/spelling.ts';
import { decimalShape, isFloat, isInteger, MAX_PRECISION, NUMERIC, numeric } from '../../types/sql-type.ts';
import { castTo, decimalText, isRepeatable } from '../casts.ts';
import { isTextNumeric, NARROW_DIGITS, storageType } from '../storage-type.ts';
import { fastPath, intConstant, slowPath } from './fast-path.ts';

/** DuckDB keeps the argument's width, which is a digit short when 9.9 becomes 10. */
const onDecimal =
  (name: string): Spelling =>
  ([value, places], type) => {
    const shape = value && decimalShape(value.type);
    if (!shape || isTextNumeric(type) || (places && !(intConstant(places) >= 0))) return undefined;
    const roomy = castTo(bare(value), numeric(Math.min(MAX_PRECISION, shape.precision + 1), shape.scale));
    return castTo(`${name}(${roomy}${places ? `, ${places.text}` : ''})`, type);
  };

/** DuckDB rounds as it reads a DECIMAL. NaN, and a value of too many digits, are left to the function's definition. */
const roundText: Spelling = (args) => {
  const [value, places] = args;
  const scale = places ? intConstant(places) : 0;
  if (!value || !isTextNumeric(value.type) || !(scale >= 0 && scale < NARROW_DIGITS) || !isRepeatable(args)) {
    return undefined;
  }
  const held = numeric(NARROW_DIGITS, scale);
  const text = decimalText({ text: `TRY_CAST(${bare(value)} AS ${storageType(held)})`, type: held });
  return { text: `coalesce(${text}, ${slowPath('round', args, NUMERIC)})`, type: NUMERIC };
};

const rounding = (name: string): Spelling => firstOf(forTypes(isFloat, named(name)), onDecimal(name));

/** A function of doubles that DuckDB leaves to the C library, as PostgreSQL does, wherever `usual` holds. */
const onDoubles = (name: string, usual: (x: string, y: string) => string): [string, Spelling] => [
  name,
  forTypes(isFloat, (args, type) =>
    fastPath(name, args, type, `NOT (${usual(args[0]?.text ?? '', args[1]?.text ?? '')})`, `${name}(${list(args)})`),
  ),
];

export const NUMBER_SPELLINGS: Readonly<Record<string, Spelling>> = {
  abs: forTypes((type) => !isTextNumeric(type), named('abs')),
  sign: (args, type) => (isTextNumeric(type) ? undefined : castTo(`sign(${list(args)})`, type)),
  round: firstOf(
    // DuckDB rounds the halves of a double away from zero.
    forTypes(isFloat, (args, type) =>
      fastPath('round', args, type, `abs(${args[0]?.text} - trunc(${list(args)})) = 0.5`, `round(${list(args)})`),
    ),
    onDecimal('round'),
    roundText,
  ),
  trunc: rounding('trunc'),
  ceil: rounding('ceil'),
  floor: rounding('floor'),
  ...Object.fromEntries([
    ...['sqrt', 'ln', 'log10'].map((name) => onDoubles(name, (x) => `${x} > 0`)),
    ...['sin', 'cos', 'tan'].map((name) => onDoubles(name, (x) => `isfinite(${x})`)),
    ...['asin', 'acos'].map((name) => onDoubles(name, (x) => `abs(${x}) <= 1`)),
    onDoubles('exp', (x) => `abs(${x}) < 700`),
    onDoubles(
      'power',
      (x, y) => `abs(${x}) BETWEEN 1e-15 AND 1e15 AND abs(${y}) <= 20 AND (${x} > 0 OR ${y} = trunc(${y}))`,
    ),
  ]),
  atan: named('atan'),
  atan2: named('atan2'),
  cbrt: named('cbrt'),
  '&': forTypes(isInteger, infix('&')),
  '|': forTypes(isInteger, infix('|')),
  '#': forTypes(isInteger, named('xor')),
  random: named('random'),
  gen_random_uuid: () => 'CAST(uuidv4() AS VARCHAR)',
};
