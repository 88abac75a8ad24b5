import type { TableColumn } from '../../../plan/table.ts';
import type { Spelled, Sql } from '../../../sqlgen/dialect.ts';
import { bare } from '../../../sqlgen/spelling.ts';
import { notesOf } from '../column-types.ts';
import { INVALID_DATE_IN, raise } from '../raised.ts';
import { collationFor } from './collation.ts';
import { isMarked, type Operand, storedText } from './operand.ts';

/** The source can store 0000-00-00, 2020-05-00 and 2021-02-31. None survives the round trip from day 366, 0001-01-01, on. */
const isRealDate = (text: string): string => `FROM_DAYS(GREATEST(TO_DAYS(${text}), 366)) = DATE(${text})`;

/** `text`, a value of the column, failing where it is no real date. */
export function checkedDate(text: string, source: TableColumn): string {
  const failure = raise(INVALID_DATE_IN + (notesOf(source).label ?? source.name), `YEAR(${text}) >= 0`);
  return `IF(${isRealDate(text)} OR ${failure}, ${text}, NULL)`;
}

/** The bare column, if `arg` is a date column whose invalid values are errors. Whoever uses it must check them. */
export const uncheckedDate = (arg: Sql): string | undefined =>
  notesOf(arg.source).reading === 'date' ? storedText(arg) : undefined;

export function readColumn(
  { text }: Sql,
  source: TableColumn,
  exact: string,
): Pick<Operand, 'text'> & Partial<Operand> {
  const { reading, length = source.type.kind === 'uuid' ? 36 : Infinity } = notesOf(source);
  switch (reading) {
    case 'number':
      return { text: `CAST(${text} + 0 AS UNSIGNED)` };
    case 'double':
      return { text: `CAST(${text} AS DOUBLE)` };
    case 'rounded':
      return { text: `ROUND(${text}, ${(source.type.kind === 'numeric' && source.type.scale) || 0})` };
    case 'bytes':
      return { text: `CAST(${text} AS BINARY)` };
    case 'text': {
      const bound = source.nativeType?.startsWith('inet') ? 45 : length;
      return { text: `CAST(${text} AS CHAR)`, collation: collationFor(exact, bound), source, stored: text };
    }
    case 'geometry': {
      const srid = `IF(ST_SRID(${text}) = 0, '', CONCAT('SRID=', ST_SRID(${text}), ';'))`;
      return { text: `CAST(CONCAT(${srid}, ST_AsText(${text})) AS CHAR)`, collation: collationFor(exact, Infinity) };
    }
    case 'date':
      return { text: checkedDate(text, source), source, stored: text };
    case 'date or null':
      return { text: `IF(${isRealDate(text)}, ${text}, NULL)`, source, stored: text };
    default: {
      const collation = source.type.kind === 'bytea' ? 'binary' : source.collation;
      return { text, collation: collation && collationFor(collation, length) };
    }
  }
}

export function output(arg: Sql): Spelled {
  if (isMarked(arg)) return undefined;
  // As text, a FLOAT is cut to six digits.
  if (arg.type.kind === 'float4') return `CAST(${bare(arg)} AS DOUBLE)`;
  return uncheckedDate(arg) ?? arg.text;
}
