import { literal } from './stores.ts';
import { TEXTS } from './tables.ts';

/** `int` values are small enough for any arithmetic here. `wide` ones reach their type's limits. */
export const SORTS = ['int', 'wide', 'decimal', 'float', 'text', 'bool', 'date', 'timestamp'] as const;
export type Sort = (typeof SORTS)[number];

export const LITERALS: Readonly<Record<Sort, readonly string[]>> = {
  int: ['0', '1', '2', '3', '5', '8', '(-1)', '(-7)'],
  wide: ['2147483647', '9007199254740993', '(-9223372036854775807)', '4294967296', '100000'],
  decimal: ['1.0', '0.07', '2.5', '(-2.50)', '0.333', '0.005'],
  float: ['1::float8', '2.5::float8', '(-0.75)::float8'],
  text: TEXTS.map((text) => `${literal(text)}::text`),
  bool: ['true', 'false'],
  date: ["DATE '2000-01-01'", "DATE '2024-02-29'", "DATE '2024-01-31'"],
  timestamp: ["TIMESTAMP '2000-01-01'", "TIMESTAMP '2024-02-29 23:59:59.999999'", "TIMESTAMP '2024-01-31 12:00'"],
};

/** Choices that are not expressions. */
export const WORDS: Readonly<Record<string, readonly string[]>> = {
  compare: ['=', '=', '<>', '<', '<=', '>', '>=', 'IS DISTINCT FROM', 'IS NOT DISTINCT FROM'],
  order: ['=', '<>', '<', '>='],
  not: ['', 'NOT '],
  distinct: ['', '', 'DISTINCT '],
  truth: ['TRUE', 'FALSE', 'UNKNOWN'],
  like: ['LIKE', 'LIKE', 'NOT LIKE', 'ILIKE'],
  pattern: ['a%', 'A', '%b', '_', '__', '% ', 'a_b', 'a\\_b', '%\\%', '%\\\\%', 'é%', "%'%", 'os%', '%', 'x'].map(
    literal,
  ),
  regex: ['^a', '[A-Z]', 's$', '^.$', '\\d+', 'a|É'].map(literal),
  field: ['year', 'month', 'day', 'quarter', 'dow', 'isodow', 'doy', 'week'],
  unit: ['year', 'quarter', 'month', 'week', 'day', 'hour', 'second'],
  interval: ['1 day', '1 month', '1 year', '-13 months', '90 minutes', '1 month 1 day'],
  count: ['0', '1', '2', '3'],
  offset: ['-1', '0', '1', '2'],
};

/**
 * Templates by result. `{sort}` is an expression, `{word}` one of WORDS, `{T}` an expression of the result's sort,
 * `{U}` one of any single sort, and `{u}` a literal of that sort.
 *
 * None can raise an error, since engines may differ in which rows they evaluate. Quotients are rounded and numerics
 * never become text, since engines may also differ in the digits that they keep.
 */
export const EXPRESSIONS: Readonly<Record<Sort | 'any', readonly string[]>> = {
  any: [
    'CASE WHEN {bool} THEN {T} ELSE {T} END',
    'CASE WHEN {bool} THEN {T} END',
    'CASE {U} WHEN {U} THEN {T} WHEN {u} THEN {T} END',
    'coalesce({T}, {T})',
    'nullif({T}, {T})',
    'greatest({T}, {T})',
    'least({T}, {T})',
  ],
  int: [
    '({int} + {int})',
    '({int} - {int})',
    '({int} % 10 * {int})',
    '({int} / nullif({int}, 0))',
    '({int} % nullif({int}, 0))',
    '({wide} % 7)',
    '(- {int})',
    'abs({int})',
    'length({text})',
    'octet_length({text})',
    'position({text} IN {text})',
    'CAST({bool} AS int)',
    'CAST({decimal} % 50 AS int)',
    'CAST(least(greatest({float}, -9), 9) AS int)',
    'CAST(extract({field} FROM {date}) AS int)',
    'CAST(extract(hour FROM {timestamp}) AS int)',
    '(({date} - {date}) % 100)',
  ],
  wide: ['({wide} / 2)', 'CAST({wide} AS bigint)', 'CAST({int} AS bigint)', '({wide} / 4 + {int})'],
  decimal: [
    '({decimal} + {decimal})',
    '({decimal} - {int})',
    'round({decimal} % 100 * {decimal}, 4)',
    '({decimal} * 0.5)',
    'round({decimal} / nullif({decimal}, 0), 3)',
    'round({decimal}, {offset})',
    'trunc({decimal}, 1)',
    'floor({decimal})',
    'ceil({decimal})',
    'abs({decimal})',
    'sign({decimal})',
    'CAST({decimal} AS numeric(30,1))',
    'CAST({int} AS numeric)',
  ],
  float: [
    '({float} + {float})',
    '({float} - {int})',
    '({float} * 0.5::float8)',
    'abs({float})',
    'floor({float})',
    'round(abs({float}))',
    'CAST({int} AS float8)',
  ],
  text: [
    '({text} || {text})',
    'concat({text}, {int}, {text})',
    "concat_ws('-', {text}, {text})",
    'lower({text})',
    'upper({text})',
    'trim({text})',
    'rtrim({text})',
    'substring({text} FROM {offset} FOR {count})',
    'left({text}, {offset})',
    'right({text}, {offset})',
    'replace({text}, {text}, {text})',
    'lpad({text}, {count}, {text})',
    'reverse({text})',
    'CAST({text} AS varchar(1))',
    'CAST({wide} AS text)',
    'CAST({date} AS text)',
    'CAST({bool} AS text)',
    'CAST({timestamp} AS text)',
  ],
  bool: [
    '({U} {compare} {U})',
    '({U} {compare} {U})',
    '({U} {compare} {u})',
    '({U} {compare} {u})',
    '({text} {compare} {text})',
    '({int} {compare} {decimal})',
    '({int} {compare} {wide})',
    '({int} {compare} {float})',
    '({date} {compare} {timestamp})',
    '(({int}, {text}) {order} ({int}, {text}))',
    '({U} IS {not}NULL)',
    '({U} {not}IN ({u}, {u}, {u}))',
    '({U} {not}IN ({u}, {U}, NULL))',
    '({U} {not}BETWEEN {u} AND {U})',
    '({bool} AND {bool})',
    '({bool} AND {bool})',
    '({bool} OR {bool})',
    '({bool} OR {bool})',
    '({bool} AND {bool} OR {bool} AND {bool})',
    '(NOT {bool})',
    '({bool} IS {not}{truth})',
    '({text} {like} {pattern})',
    '({text} {like} {pattern})',
    '({text} ~ {regex})',
    'starts_with({text}, {text})',
  ],
  date: ['({date} + CAST({int} % 400 AS int))', '({date} - 1)', 'CAST({timestamp} AS date)'],
  timestamp: [
    "({timestamp} + INTERVAL '{interval}')",
    "({date} - INTERVAL '{interval}')",
    "date_trunc('{unit}', {timestamp})",
    'CAST({date} AS timestamp)',
  ],
};

const EXTREMES = ['min({T}){over}', 'max({T}){over}'];

/** `{over}` is where FILTER and OVER go. Sums are cast back, so that a sort keeps to the types that its templates take. */
export const AGGREGATES: Readonly<Record<Sort, readonly string[]>> = {
  int: [...EXTREMES, 'count(*){over}', 'count({distinct}{U}){over}', 'CAST(sum({distinct}{int}){over} % 1000 AS int)'],
  wide: [...EXTREMES, 'count(*){over}', 'CAST(sum({wide}){over} % 1000000007 AS bigint)'],
  decimal: [
    ...EXTREMES,
    'sum({distinct}{decimal}){over}',
    'round(avg({decimal}){over}, 5)',
    'round(avg({int}){over}, 5)',
  ],
  float: [...EXTREMES, 'sum({float}){over}'],
  text: EXTREMES,
  bool: ['bool_and({bool}){over}', 'bool_or({bool}){over}'],
  date: EXTREMES,
  timestamp: EXTREMES,
};
