import type { Spelling } from '../../../sqlgen/dialect.ts';
import { forTypes, infix, named } from '../../../sqlgen/spelling.ts';
import { decimalShape, isInteger, isNumber, QUOTIENT_SCALE } from '../../../types/sql-type.ts';
import type { Server } from '../server.ts';
import { type Spellings, sameName, since } from './builders.ts';

const EVERYWHERE =
  'abs sign round trunc ceil floor div factorial width_bucket scale cbrt log10 degrees radians random ' +
  'sin cos tan cot asin acos atan atan2 sind cosd tand asind acosd atand atan2d sinh cosh tanh asinh acosh atanh';

/** Adding this zero changes no value, and makes the server compute at least as many places as it has. */
const LONG_ZERO = `0e-${2 * QUOTIENT_SCALE}`;

/** Left to itself, the server stops at about 16 significant digits, which may be fewer than 16 places. */
const inexact =
  (name: string): Spelling =>
  (args, type) => {
    const scale = decimalShape(type)?.scale;
    if (scale === undefined) return named(name)(args, type);
    return `round(${name}(${args.map(({ text }) => `${text} + ${LONG_ZERO}`).join(', ')}), ${scale})`;
  };

/** D, G, L and S follow the server's locale. */
const withoutLocale =
  (name: string): Spelling =>
  (args, type) => {
    const picture = args[1]?.constant;
    if (typeof picture !== 'string' || /[dgls]/i.test(picture.replace(/"[^"\\]*"|sg/gi, ''))) return undefined;
    return named(name)(args, type);
  };

export const numberSpellings = (server: Server): Spellings => ({
  ...sameName(...EVERYWHERE.split(' ')),
  ...since(server, 13, sameName('gcd', 'lcm', 'min_scale', 'trim_scale', 'gen_random_uuid')),
  ...Object.fromEntries(['sqrt', 'exp', 'ln', 'log', 'power'].map((name) => [name, inexact(name)])),
  ...Object.fromEntries(['&', '|', '#', '<<', '>>'].map((name) => [name, forTypes(isInteger, infix(name))])),
  to_char: (args, type) => (args[0] && isNumber(args[0].type) ? withoutLocale('to_char')(args, type) : undefined),
  to_number: withoutLocale('to_number'),
});
