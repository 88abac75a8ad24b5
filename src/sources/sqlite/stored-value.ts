import type { TableColumn } from '../../plan/table.ts';
import type { Sql } from '../../sqlgen/dialect.ts';
import { decimalShape, NUMERIC, type SqlType } from '../../types/sql-type.ts';
import { raiseMisfit } from './failure.ts';

// Any column of SQLite's may hold any value. Before anything is computed from a column, it is therefore brought to
// the one form that its type has in this dialect, by an expression that fails on a value that does not fit:
//
//   bool              0 or 1
//   float8            a real, or 'NaN', which sorts above every number as it should
//   numeric           see decimal.ts
//   date, timestamp   PostgreSQL's text for it in UTC, which sorts rightly in the years 1 to 9999
//   uuid              32 lower-case digits
//   time, json        as stored; nothing is computed from these
//
// The expression is a CASE, which also sheds the column's collation. A column that is only returned needs none of
// this, because decode.ts applies the same rules.

/** A decimal of this many digits survives being stored as a float. */
export const FLOAT_DIGITS = 15;
/** A float this near to a decimal, relative to its size, is that decimal: 0.1 + 0.2 is 0.30, but 0.301 is an error. */
export const FLOAT_NOISE = 4e-16;

export type ColumnNotes = {
  readonly table: string;
  /** It is the rowid, and so holds nothing but integers. */
  readonly rowid?: true;
  /** It belongs to a view or a virtual table, whose indexes are unknown. */
  readonly view?: true;
  readonly indexed?: true;
  /** An index starts with it, so its least and greatest value are found at once. */
  readonly leading?: true;
  /** It is read as text, whatever it holds. */
  readonly mixed?: true;
};

export const notesOf = (column: TableColumn): ColumnNotes => column.notes as ColumnNotes;

/** An expression with what this dialect knows of how it was made. That holds only while `text` is still `of`. */
export interface SqliteSql extends Sql {
  readonly origin?: Origin | undefined;
}

interface Origin {
  readonly of: string;
  /** It is a table's column in its checked form, and `raw` is the column itself. */
  readonly stored?: { readonly raw: string; readonly column: TableColumn };
  /** It is a sum in these two parts. */
  readonly parts?: readonly [high: string, low: string];
  /** It is this integer arithmetic, checked for overflow. */
  readonly unchecked?: string;
}

export type Spelt = Pick<Sql, 'text'> & Partial<SqliteSql>;

export const originOf = ({ origin, text }: SqliteSql): Partial<Origin> => (origin?.of === text ? origin : {});

export const withOrigin = (text: string, origin: Omit<Origin, 'of'>): Spelt => ({
  text,
  origin: { ...origin, of: text },
});

/** The same value, under another type. */
export const unchanged = ({ text, bare, origin, constant }: SqliteSql): Spelt => ({ text, bare, origin, constant });

/** Whether each value has one stored form only, and SQLite compares those forms as Farview compares the values. */
export const isStoredAsIs = (column: TableColumn): boolean =>
  ['int8', 'float8', 'bytea', 'text'].includes(column.type.kind) && !notesOf(column).mixed;

export const hasKnownCollation = ({ collation = 'BINARY' }: TableColumn): boolean =>
  ['BINARY', 'NOCASE', 'RTRIM'].includes(collation);

type Arm = readonly [when: string, result: string];

const storedAs = (c: string, classes: string): string => `typeof(${c}) IN (${classes}, 'null')`;
const isText = (c: string): string => `typeof(${c}) = 'text' AND NOT instr(${c}, char(0))`;

function anyAsText(c: string): Arm[] {
  const short = `CAST(${c} AS TEXT)`;
  return [
    [isText(c), c],
    [`typeof(${c}) = 'blob'`, `'\\x' || lower(hex(${c}))`],
    [`typeof(${c}) = 'real' AND ${short} + 0.0 <> ${c} AND abs(${c}) < 9e999`, `printf('%!.17g', ${c})`],
    [`typeof(${c}) <> 'text'`, short],
  ];
}

function decimalArms(c: string, type: SqlType): Arm[] {
  const isNumber = storedAs(c, "'integer', 'real'");
  const shape = decimalShape(type);
  if (!shape) return [[isNumber, c]];
  const { precision, scale } = shape;
  const scaled = `${c} * 1e${scale}`;
  const units = `round(${scaled})`;
  const isNear = `abs(${scaled} - ${units}) <= abs(${scaled}) * ${FLOAT_NOISE}`;
  if (precision <= FLOAT_DIGITS) {
    return [[`${isNumber} AND ${isNear} AND abs(${units}) < 1e${precision}`, `CAST(${units} AS INTEGER)`]];
  }
  const fits = `${isNumber} AND ${c} > -1e${precision - scale} AND ${c} < 1e${precision - scale}`;
  return [
    [`${fits} AND abs(${scaled}) >= 1e${FLOAT_DIGITS}`, c],
    [`${fits} AND ${isNear}`, `${units} / 1e${scale}`],
  ];
}

/** SQLite's parser is lenient: without a modifier it lets 30 February through, and it takes any gap before the time. */
const isMoment = (c: string): string =>
  `date(substr(${c}, 1, 10), '+0 days') = substr(${c}, 1, 10) AND date(${c}) NOT NULL AND ${c} > '0001-'` +
  ` AND ${c} || ' 0' GLOB '??????????[ T][0-2]*' AND substr(${c}, 12, 2) <> '24'`;

function timestampArms(c: string): Arm[] {
  // SQLite would round the fraction to milliseconds, so it is taken out and put back.
  const zone = `ltrim(substr(${c}, 20), '.0123456789')`;
  const fraction = `rtrim(replace(substr(${c}, 20), ${zone}, ''), '.0')`;
  const seconds = `datetime(substr(${c}, 1, 19) || ${zone}, '+0 days')`;
  return [
    [`${c} = datetime(${c}, '+0 days') AND ${c} > '0001-'`, c],
    [`${isMoment(c)} AND ${seconds} > '0001-' AND length(${fraction}) < 8`, `${seconds} || ${fraction}`],
  ];
}

function arms(c: string, column: TableColumn): Arm[] {
  const { type } = column;
  switch (type.kind) {
    case 'int8':
      return [[`typeof(${c}) = 'integer'`, c]];
    case 'bytea':
      return [[`typeof(${c}) = 'blob'`, c]];
    case 'bool':
      return [
        [`${c} IN (1, '1') OR typeof(${c}) = 'text' AND lower(${c}) IN ('t', 'true')`, '1'],
        [`${c} IN (0, '0') OR typeof(${c}) = 'text' AND lower(${c}) IN ('f', 'false')`, '0'],
      ];
    case 'float8':
      return [
        [`${c} = ${c} * 1.0`, `${c} * 1.0`],
        [`${c} = 'NaN' COLLATE BINARY`, "'NaN'"],
      ];
    case 'numeric':
      return decimalArms(c, type);
    case 'date':
      return [
        [`${c} = date(${c}, '+0 days') AND ${c} > '0001-'`, c],
        [`${isMoment(c)} AND trim(substr(${c}, 11), ' T0:.Z+') = ''`, `substr(${c}, 1, 10)`],
      ];
    case 'timestamp':
    case 'timestamptz':
      return timestampArms(c);
    case 'uuid':
      return [[`typeof(${c}) = 'text' AND length(unhex(${c}, '{-}')) = 16`, `lower(hex(unhex(${c}, '{-}')))`]];
    default:
      return notesOf(column).mixed || type.kind === 'json' ? anyAsText(c) : [[isText(c), c]];
  }
}

/** The value of `raw`, which is `column` or some value of it, in its type's one form. */
export function checked(raw: string, column: TableColumn): string {
  const { table, rowid } = notesOf(column);
  if (rowid) return raw;
  const c = hasKnownCollation(column) ? raw : `coalesce(${raw}, NULL)`;
  const cases = arms(c, column).map(([when, result]) => `WHEN ${when} THEN ${result}`);
  // Not `NOT NULL`: SQLite takes that for true of a NOT NULL column, even where it has put a NULL constant in its place.
  return `CASE ${cases.join(' ')} WHEN typeof(${c}) <> 'null' THEN ${raiseMisfit(`${table}.${column.name}`, column.type, c)} END`;
}

export function readColumn({ text: raw }: Sql, column: TableColumn): Spelt {
  const { type } = column;
  const staysFloat = type.kind === 'numeric' && (type.precision ?? 0) > FLOAT_DIGITS;
  const spelt = withOrigin(checked(raw, column), { stored: { raw, column } });
  return { ...spelt, type: staysFloat ? NUMERIC : type, collation: undefined };
}
