import { readDatetimePicture } from '../../functions/format/datetime-picture.ts';
import type { Spelling, Sql } from '../../sqlgen/dialect.ts';
import { bare, compound, infix, quoteString } from '../../sqlgen/spelling.ts';
import { SqlState } from '../../types/error.ts';
import { INT4, type SqlType } from '../../types/sql-type.ts';
import { fixedOffsetOf } from '../../types/time-zone.ts';
import { castTo, isRepeatable } from '../casts.ts';
import { raise } from '../engine-error.ts';
import { fastPath, textConstant } from './fast-path.ts';

const isTimestamp = ({ type }: Sql): boolean => type.kind === 'timestamp' || type.kind === 'timestamptz';

const kindsOf = (args: readonly Sql[]): string =>
  args.map((arg) => (isTimestamp(arg) ? 'timestamp' : arg.type.kind)).join(' ');

const SAME_OPERANDS = ['date int4', 'timestamp interval', 'interval interval'];

const difference: Spelling = (args, type) => {
  const [a, b] = args;
  const kinds = kindsOf(args);
  if (SAME_OPERANDS.includes(kinds)) return infix('-')(args, type);
  if (!a || !b || (kinds !== 'date date' && kinds !== 'timestamp timestamp')) return undefined;
  const infinite = `isinf(${bare(a)}) OR isinf(${bare(b)})`;
  return fastPath('-', args, type, infinite, castTo(`${a.text} - ${b.text}`, type));
};

/** DuckDB's names for the fields that repeat, which are NULL for an infinite value there too. */
const DAY_FIELDS: ReadonlyMap<string, string> = new Map(
  Object.entries({
    month: 'month',
    quarter: 'quarter',
    week: 'week',
    day: 'day',
    dow: 'dayofweek',
    isodow: 'isodow',
    doy: 'dayofyear',
  }),
);
const CLOCK_FIELDS: ReadonlyMap<string, string> = new Map(
  Object.entries({ hour: 'hour', minute: 'minute', microseconds: 'microsecond' }),
);

/** Microseconds as seconds. */
const inSeconds = (micros: string, type: SqlType): string =>
  type.kind === 'float8'
    ? `(CAST(${micros} AS DOUBLE) / 1e6)`
    : castTo(`CAST(${micros} AS DECIMAL(19,0)) * 0.000001`, type);

/** DuckDB has a year 0, and no DECIMAL holds the year of an infinite date. */
function year(name: string, value: Sql, type: SqlType): string | undefined {
  if (!isRepeatable([value])) return undefined;
  const read = `${name}(${bare(value)})`;
  const infinite =
    type.kind === 'float8'
      ? `CAST(CAST(${bare(value)} AS VARCHAR) AS DOUBLE)`
      : raise(SqlState.numericValueOutOfRange, 'cannot compute with the year of an infinite date', type);
  const ancient = `CASE WHEN ${read} > 0 THEN ${read} ELSE ${read} - 1 END`;
  return `CASE WHEN isinf(${bare(value)}) THEN ${infinite} WHEN ${value.text} < DATE '0002-01-01' THEN ${castTo(ancient, type)} ELSE ${castTo(read, type)} END`;
}

const extraction =
  (name: string): Spelling =>
  (args, type) => {
    const [written, value] = args;
    const field = textConstant(written) ?? '';
    // Without a scale, the field was not yet a constant when the call was bound.
    if (!value || (type.kind === 'numeric' && type.scale === undefined)) return undefined;
    const hasDay = isTimestamp(value) || value.type.kind === 'date';
    const hasClock = value.type.kind !== 'date';
    const native = (hasDay && DAY_FIELDS.get(field)) || (hasClock && CLOCK_FIELDS.get(field));
    if (native) return castTo(`${native}(${bare(value)})`, type);
    if (hasDay && (field === 'year' || field === 'isoyear')) return year(field, value, type);
    if (hasClock && field === 'second') return inSeconds(`microsecond(${bare(value)})`, type);
    if (field !== 'epoch' || !isTimestamp(value)) return undefined;
    // Further from 1970, a double does not hold the microseconds.
    const distant = `${value.text} NOT BETWEEN DATE '1700-01-01' AND DATE '2200-01-01'`;
    return fastPath(name, args, type, distant, inSeconds(`epoch_us(${bare(value)})`, type));
  };

const TRUNCATED_FIELDS = ['second', 'minute', 'hour', 'day', 'week', 'month', 'quarter', 'year'];

const truncation: Spelling = ([field, value, zone], type) =>
  value && isTimestamp(value) && !zone && TRUNCATED_FIELDS.includes(textConstant(field) ?? '')
    ? castTo(`date_trunc('${textConstant(field)}', ${bare(value)})`, type)
    : undefined;

/** The engine has no time zone rules, so only a fixed offset is native. */
const timezone: Spelling = ([zone, value], type) => {
  const offset = fixedOffsetOf(textConstant(zone) ?? '');
  if (!value || offset === undefined) return undefined;
  const seconds = type.kind === 'timestamp' ? offset : -offset;
  return seconds === 0 ? value.text : compound(`${value.text} + to_seconds(${seconds})`);
};

const STRFTIME: ReadonlyMap<string, string> = new Map(
  Object.entries({
    YYYY: 'Y',
    YY: 'y',
    MM: 'm',
    DD: 'd',
    DDD: 'j',
    HH24: 'H',
    HH12: 'I',
    HH: 'I',
    MI: 'M',
    SS: 'S',
    MS: 'g',
    US: 'f',
    IW: 'V',
    IYYY: 'G',
  }).flatMap(([key, code]) => [key, key.toLowerCase()].map((written) => [written, `%${code}`] as const)),
);
const STRFTIME_WORDS: ReadonlyMap<string, string> = new Map(
  Object.entries({ Mon: '%b', Dy: '%a', AM: '%p', PM: '%p', FMMonth: '%B', FMDay: '%A', FMDD: '%-d', FMMM: '%-m' }),
);

const toChar: Spelling = (args, type) => {
  const [value, written] = args;
  const codes = readDatetimePicture(textConstant(written) ?? '').map(({ key, text, fill, ordinal }) => {
    if (key === undefined) return text.replace('%', '%%');
    const name = fill ? `FM${key}` : key;
    return ordinal ? undefined : (STRFTIME.get(name) ?? STRFTIME_WORDS.get(name));
  });
  if (!value || !isTimestamp(value) || codes.length === 0 || codes.includes(undefined)) return undefined;
  const distant = `${value.text} NOT BETWEEN DATE '1001-01-01' AND DATE '9999-01-01'`;
  return fastPath('to_char', args, type, distant, `strftime(${bare(value)}, ${quoteString(codes.join(''))})`);
};

const makeDate: Spelling = (args, type) => {
  const [y, m, d] = args.map(({ text }) => text);
  const doubtful = `${y} NOT BETWEEN 1 AND 9999 OR ${m} NOT BETWEEN 1 AND 12 OR ${d} NOT BETWEEN 1 AND 28`;
  return fastPath(
    'make_date',
    args,
    type,
    doubtful,
    `make_date(${args.map((arg) => castTo(bare(arg), INT4)).join(', ')})`,
  );
};

export const DATETIME_SPELLINGS: Readonly<Record<string, Spelling>> = {
  '+': (args, type) => (SAME_OPERANDS.includes(kindsOf(args)) ? infix('+')(args, type) : undefined),
  '-': difference,
  extract: extraction('extract'),
  date_part: extraction('date_part'),
  date_trunc: truncation,
  timezone,
  to_char: toChar,
  make_date: makeDate,
  isfinite: ([value]) => (value && value.type.kind !== 'interval' ? `isfinite(${bare(value)})` : undefined),
};
