import * as types from '../../types/sql-type.ts';
import { MAX_PRECISION, type SqlType } from '../../types/sql-type.ts';

/** Past this, a power of ten is no longer an integer of SQLite's. */
const MAX_SCALE = 18;

/** Whether SQLite turns the numbers put in such a column into text. */
export const hasTextAffinity = (declared: string): boolean =>
  !/INT/i.test(declared) && /CHAR|CLOB|TEXT/i.test(declared);

/** The first match counts. SQLite enforces no length and no width of integers, so the types have none. */
const BY_NAME: readonly (readonly [RegExp, SqlType])[] = [
  [/^BOOL(EAN)?$/, types.BOOL],
  [/^DATE$/, types.DATE],
  [/^(TIMESTAMPTZ|TIMESTAMP.* WITH TIME ZONE|DATETIMEOFFSET)\b/, types.TIMESTAMPTZ],
  [/^(DATETIME2?|TIMESTAMP)\b/, types.TIMESTAMP],
  [/^TIME( ?\(\d+\))?( WITHOUT TIME ZONE)?$/, types.TIME],
  [/^UUID$/, types.UUID],
  [/^JSON$/, types.JSON_TYPE],
  [/INT(EGER|\d+)?\b(?<!POINT)/, types.INT8],
  [/CHAR|CLOB|TEXT/, types.TEXT],
  [/BLOB|BINARY|^BYTEA$/, types.BYTEA],
  [/REAL|FLOA|DOUB/, types.FLOAT8],
];

/** The type that a declaration promises, if it promises one. */
export function declaredType(declared: string): SqlType | undefined {
  const name = declared.trim().toUpperCase().replace(/\s+/g, ' ');
  const decimal = /^(?:DECIMAL|DEC|NUMERIC|NUMBER)\b ?(?:\( ?(\d+) ?(?:, ?(\d+) ?)?\))?/.exec(name);
  if (!decimal) return BY_NAME.find(([pattern]) => pattern.test(name))?.[1];
  const [precision, scale] = [Number(decimal[1] ?? 0), Number(decimal[2] ?? 0)];
  const shaped = precision > 0 && precision <= MAX_PRECISION && scale <= Math.min(precision, MAX_SCALE);
  return shaped ? types.numeric(precision, scale) : types.NUMERIC;
}

/** An aggregate with one bit for each kind of value that `column` holds. */
export const kindsHeld = (column: string): string =>
  `total(DISTINCT CASE typeof(${column}) WHEN 'integer' THEN iif(${column} = ${column} + 0.0, 1, 2) WHEN 'real' THEN 4 WHEN 'blob' THEN 8 WHEN 'text' THEN 16 END)`;

/** The type for the values that `kindsHeld` found. Text holds any mixture. */
export function sampledType(kinds: number): SqlType {
  if (kinds >= 1 && kinds <= 3) return types.INT8;
  if (kinds === 4 || kinds === 5) return types.FLOAT8;
  return kinds === 8 ? types.BYTEA : types.TEXT;
}
