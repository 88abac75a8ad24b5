import fc from 'fast-check';
import { test } from 'vitest';
import { formatDecimal } from '../../src/types/decimal.ts';
import { FLOAT4, FLOAT8, INT2, INT4, INT8, NUMERIC, numeric } from '../../src/types/sql-type.ts';
import { againstPostgres, type Domains, expectNone, words } from './oracle.ts';

const domains: Domains = {
  x: [
    FLOAT8,
    words(
      '0 -0 0.5 -0.5 1 -1 1.5 2.5 -2.5 0.49999999999999994 30 45 -135 90 270 1000 1e-300 1e300 4503599627370497 NaN Infinity -Infinity',
    ),
  ],
  y: [FLOAT8, words('0 1 -1 2 0.5 -3 400 NaN Infinity -Infinity')],
  r: [FLOAT4, words('-1.5 0.1 NaN')],
  d: [numeric(7, 3), words('0 0.001 -0.4 0.5 1 1.005 2.5 -2.5 -8 10 9999.999 -9999.5')],
  e: [numeric(3, 1), words('0 1 -1 0.5 2 3 -2.5')],
  fraction: [numeric(2, 2), words('0.99 -0.5 0.05')],
  wide: [numeric(38, 10), words('123456789012345678.9876543215 -0.0000000005')],
  free: [NUMERIC, words('0 -1.50 12345.678 0.5')],
  small: [INT2, words('0 -3 12 32767 -32768')],
  n: [INT4, words('0 1 -1 -2 2 12 18 33 2147483647 -2147483648')],
  k: [INT4, words('-2 0 1 2 5 40')],
  big: [INT8, words('0 -6 20 9223372036854775807 -9223372036854775808')],
};

againstPostgres('number functions', domains, (agree, oracle) => {
  test('roots, logarithms and powers of random numerics', async () => {
    const decimals = (most: number, scale: number) =>
      fc.integer({ min: 1, max: most }).map((units) => formatDecimal({ units: BigInt(units), scale }));
    const rows = fc.sample(fc.tuple(decimals(2e9, 6), decimals(6e5, 5)), { seed: 5, numRuns: 300 });
    const random: Domains = { a: [numeric(10, 6), []], b: [numeric(6, 5), []] };
    for (const expression of [
      'sqrt(a * b)',
      'ln(a * b)',
      'exp(b * 8 - a)',
      'log(b, a)',
      'power(a, b)',
      'power(a + 1, -b)',
    ]) {
      expectNone(await oracle.check(expression, random, {}, rows));
    }
  });

  agree([
    ...words('abs sign round trunc ceil ceiling floor').flatMap((name) =>
      words('x r d fraction wide free n').map((arg) => `${name}(${arg})`),
    ),
    'abs(small)',
    'abs(big)',
    '@ d',
    ...words('round trunc').flatMap((name) => [
      ...words('d fraction wide free n').map((arg) => [`${name}(${arg}, $)`, [-2, 0, 1, 9]] as const),
      `${name}(d, k)`,
    ]),
    'round(d / 3, 2)',
    'round(d, 35)',
    'round(x, 2)',
    'mod(n, k)',
    'mod(d, e)',
    'div(d, e)',
    'div(n, k)',
    'gcd(n, k)',
    'lcm(n, k)',
    'gcd(big, n)',
    'gcd(d, e)',
    'lcm(d, e)',
    'factorial(k % 20)',
    'n & k',
    'big | n',
    'small # small',
    '~ small',
    '~ big',
    'n << k',
    'small << k',
    'big >> k',
    'n >> k',
    'width_bucket(x, 0, 50, k)',
    'width_bucket(x, y, 2, 5)',
    'width_bucket(d, e, 3, 7)',
    'scale(d)',
    'min_scale(d)',
    'trim_scale(d)',
    'num_nulls(n, x, NULL)',
    'num_nonnulls(n, d)',
    'pi()',
    'sqrt(x)',
    '|/ x',
    'sqrt(n)',
    'degrees(x)',
    'radians(x)',
    'sqrt(d)',
    'sqrt(wide)',
    'ln(d)',
    'ln(wide)',
    'log(d)',
    'log10(free)',
    'log(e, d)',
    'exp(e)',
    'exp(-d * d)',
    'power(d, e)',
    ['d ^ $', [0, 2, 3, -1]],
    'power(2.0, 10)',
    'power(1.00000000000000000001, 1e30)',
    'exp(1e20)',
    'exp(40.0)',
    'power(2.0, 100)',
    'power(-0.5, 17)',
    'power(10::numeric, 30)',
  ]);
  agree(
    [
      ...words('cbrt exp ln log sin cos tan cot asin acos atan sinh cosh tanh asinh acosh atanh').map(
        (name) => `${name}(x)`,
      ),
      'power(x, y)',
      'n ^ k',
      'atan2(x, y)',
      'atan2d(x, y)',
      ...words('sind cosd tand asind acosd atand').map((name) => `${name}(x)`),
    ],
    { inexact: true },
  );
});
