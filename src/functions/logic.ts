import type { Expr } from '../plan/expr.ts';
import { BOOL, FLOAT4, FLOAT8, type SqlType, UNKNOWN } from '../types/sql-type.ts';
import { compareValues, type Value } from '../types/value.ts';
import { type CallTypes, type FunctionDefinition, macro, type ScalarOptions, scalar } from './definition.ts';

/** Each comparison, with the one that swaps its sides and the one that negates it. */
export const COMPARISONS: ReadonlyMap<string, { readonly swapped: string; readonly negated: string }> = new Map([
  ['=', { swapped: '=', negated: '<>' }],
  ['<>', { swapped: '<>', negated: '=' }],
  ['<', { swapped: '>', negated: '>=' }],
  ['<=', { swapped: '>=', negated: '>' }],
  ['>', { swapped: '<', negated: '<=' }],
  ['>=', { swapped: '<=', negated: '<' }],
]);

export const isComparable = (type: SqlType): boolean =>
  type.kind === 'array' ? isComparable(type.element) : type.kind !== 'json';

const compare = (a: Value, b: Value, { args }: CallTypes): number => compareValues(a, b, args[0] ?? UNKNOWN);

/** Whether a comparison is true of two values whose `compareValues` is `order`. */
export const holdsFor = (name: string, order: number): boolean =>
  name.includes(order < 0 ? '<' : order > 0 ? '>' : '=');

const TOTAL: ScalarOptions = { nulls: 'from arguments', leakproof: true };
const NULL_TEST: ScalarOptions = { strict: false, nulls: 'never', leakproof: true };
const VARIADIC: ScalarOptions = { ...TOTAL, strict: false, variadic: true };

/** A real meets any other number as a double, so `0.1::real = 0.1` is false. */
export const mixedFloatForms = (name: string): FunctionDefinition[] =>
  [
    [FLOAT4, FLOAT8],
    [FLOAT8, FLOAT4],
  ].map((params) => macro(name, params, (args: Expr[], b) => b.call(name, ...args.map((arg) => b.cast(arg, FLOAT8)))));

/** AND and OR: one `decisive` argument settles the result, whatever is NULL. */
const connective = (name: string, decisive: boolean): FunctionDefinition =>
  scalar(
    name,
    [BOOL],
    BOOL,
    (args) => (args.includes(decisive) ? decisive : args.includes(null) ? null : !decisive),
    VARIADIC,
  );

const extreme = (name: string, sign: number): FunctionDefinition =>
  scalar(
    name,
    ['T'],
    'T',
    (args, types) => args.reduce((a, b) => (a === null || (b !== null && sign * compare(b, a, types) > 0) ? b : a)),
    { ...VARIADIC, accepts: isComparable },
  );

export const LOGIC: readonly FunctionDefinition[] = [
  connective('and', false),
  connective('or', true),
  scalar('not', [BOOL], BOOL, ([a]: [boolean]) => !a, TOTAL),
  scalar('is null', ['any'], BOOL, ([a]: [Value]) => a === null, NULL_TEST),
  scalar('is not null', ['any'], BOOL, ([a]: [Value]) => a !== null, NULL_TEST),
  scalar('is not distinct from', ['T', 'T'], BOOL, ([a, b]: [Value, Value], types) => compare(a, b, types) === 0, {
    ...NULL_TEST,
    accepts: isComparable,
  }),
  ...[...COMPARISONS.keys()].flatMap((name) => [
    scalar(name, ['T', 'T'], BOOL, ([a, b]: [Value, Value], types) => holdsFor(name, compare(a, b, types)), {
      ...TOTAL,
      accepts: isComparable,
    }),
    ...mixedFloatForms(name),
  ]),
  scalar('coalesce', ['T'], 'T', (args) => args.find((arg) => arg !== null) ?? null, VARIADIC),
  scalar('nullif', ['T', 'T'], 'T', ([a, b]: [Value, Value], types) => (compare(a, b, types) === 0 ? null : a), {
    strict: false,
    leakproof: true,
    accepts: isComparable,
  }),
  extreme('greatest', 1),
  extreme('least', -1),
];
