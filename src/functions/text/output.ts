import { type Expr, literal } from '../../plan/expr.ts';
import { FarviewError, SqlState } from '../../types/error.ts';
import { INT4, TEXT } from '../../types/sql-type.ts';
import { parseValue } from '../../types/text-form.ts';
import { callOf, constantText, TOTAL } from '../constant.ts';
import { type Expansion, type FunctionDefinition, macro, type ScalarFunction, scalar } from '../definition.ts';
import { characterCount, checkLength, joinText, padded } from './characters.ts';

/** The keywords that cannot be every kind of name. */
const KEYWORDS = new Set(
  `
  all analyse analyze and any array as asc asymmetric authorization between bigint binary bit boolean both case
  cast char character check coalesce collate collation column concurrently constraint create cross
  current_catalog current_date current_role current_schema current_time current_timestamp current_user dec
  decimal default deferrable desc distinct do else end except exists extract false fetch float for foreign freeze
  from full grant greatest group grouping having ilike in initially inner inout int integer intersect interval
  into is isnull join lateral leading least left like limit localtime localtimestamp national natural nchar none
  normalize not notnull null nullif numeric offset on only or order out outer overlaps overlay placing position
  precision primary real references returning right row select session_user setof similar smallint some substring
  symmetric table tablesample then time timestamp to trailing treat trim true union unique user using values
  varchar variadic verbose when where window with xmlattributes xmlconcat xmlelement xmlexists xmlforest
  xmlnamespaces xmlparse xmlpi xmlroot xmlserialize xmltable
  `.split(/\s+/),
);

const quoteIdent = (name: string): string =>
  /^[a-z_][a-z0-9_]*$/.test(name) && !KEYWORDS.has(name) ? name : `"${name.replaceAll('"', '""')}"`;

const quoteNullable = (text: string | null): string =>
  text === null ? 'NULL' : `${text.includes('\\') ? 'E' : ''}'${text.replace(/['\\]/g, '$&$&')}'`;

const invalid = (message: string): FarviewError =>
  new FarviewError(SqlState.invalidParameterValue, message, { hint: 'Use %s, %I or %L, and "%%" for a single "%".' });

function convert(type: string, value: string | null): string {
  if (type === 's') return value ?? '';
  if (type === 'L') return quoteNullable(value);
  if (value !== null) return quoteIdent(value);
  throw new FarviewError(SqlState.nullValueNotAllowed, 'null values cannot be formatted as an SQL identifier');
}

const SPECIFIER = /%%|%(?:(\d+)\$)?(-*)(?:(\d+)|(\*)(?:(\d+)\$)?)?(.?)/gsu;

function format([picture = null, ...values]: (string | null)[]): string | null {
  let [next, length] = [0, 0];
  const take = (position: string | undefined): string | null => {
    if (position !== undefined) next = Number(position) - 1;
    if (next < 0) throw invalid('format specifies argument 0, but arguments are numbered from 1');
    const value = values[next++];
    if (value === undefined) throw invalid('too few arguments for format()');
    return value;
  };
  const formatted = picture?.replace(SPECIFIER, (all, position, left, digits, star, widthPosition, type: string) => {
    if (all === '%%') return '%';
    if (type === '') throw invalid('unterminated format() type specifier');
    if (!'sIL'.includes(type)) throw invalid(`unrecognized format() type specifier "${type}"`);
    const width = Number(star ? parseValue(take(widthPosition) ?? '0', INT4) : (digits ?? 0));
    const text = convert(type, take(position));
    length += Math.max(text.length, Math.abs(width));
    checkLength(length);
    const filling = ' '.repeat(Math.max(0, Math.abs(width) - characterCount(text)));
    return left || width < 0 ? text + filling : filling + text;
  });
  return formatted ?? null;
}

/** A constant format of plain `%s` and `%L`, with enough arguments, takes any values. */
function formatMayFail([picture, ...values]: readonly Expr[]): boolean {
  const specifiers = constantText(picture)
    ?.match(/%.?/gs)
    ?.filter((specifier) => specifier !== '%%');
  return !specifiers || specifiers.length > values.length || specifiers.some((specifier) => !/%[sL]/.test(specifier));
}

/** A value as a client is shown it. Unlike a cast, this writes a boolean as one letter and keeps a char's padding. */
const shown = (value: Expr, b: Expansion): Expr =>
  value.type.kind === 'bool' ? b.call('left', b.cast(value, TEXT), literal(1, INT4)) : padded(value, b);

/** A function of any values, which plans see as one of texts. */
const ofShown = (fn: ScalarFunction): FunctionDefinition[] => [
  macro(fn.name, fn.params, (args: Expr[], b) => callOf(fn, ...args.map((arg) => shown(arg, b))), {
    variadic: true,
    optional: fn.optional ?? 0,
  }),
  fn,
];

const present = (texts: readonly (string | null)[]): string[] => texts.filter((text) => text !== null);
const VARIADIC = { ...TOTAL, variadic: true, strict: false };

export const OUTPUT: readonly FunctionDefinition[] = [
  ...ofShown(
    scalar('concat', ['any'], TEXT, (texts: (string | null)[]) => joinText(present(texts)), {
      ...VARIADIC,
      nulls: 'never',
    }),
  ),
  ...ofShown(
    scalar(
      'concat_ws',
      [TEXT, 'any'],
      TEXT,
      ([separator = null, ...texts]: (string | null)[]) =>
        separator === null ? null : joinText(present(texts), separator),
      VARIADIC,
    ),
  ),
  ...ofShown(scalar('format', [TEXT, 'any'], TEXT, format, { ...VARIADIC, optional: 1, mayFail: formatMayFail })),
  scalar('quote_ident', [TEXT], TEXT, ([name]: [string]) => quoteIdent(name), TOTAL),
  scalar('quote_literal', [TEXT], TEXT, ([text]: [string]) => quoteNullable(text), TOTAL),
  scalar('quote_nullable', [TEXT], TEXT, ([text]: [string | null]) => quoteNullable(text), {
    strict: false,
    nulls: 'never',
  }),
  ...['quote_literal', 'quote_nullable'].map((name) =>
    macro(name, ['any'], ([value]: [Expr], b) => b.call(name, b.cast(value, TEXT))),
  ),
];
