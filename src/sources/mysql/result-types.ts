import mysql, { type FieldPacket } from 'mysql2';
import type { TableColumn } from '../../plan/table.ts';
import {
  BYTEA,
  DATE,
  FLOAT4,
  FLOAT8,
  INT2,
  INTERVAL,
  JSON_TYPE,
  JSONB,
  numeric,
  type SqlType,
  TEXT,
  TIMESTAMP,
  TIMESTAMPTZ,
  UUID,
} from '../../types/sql-type.ts';
import { bitType, INTEGER_TYPES } from './column-types.ts';

const { Types } = mysql;
const UNSIGNED_FLAG = 32;
const BINARY_CHARSET = 63;

/** What the driver's values of a result column are. */
export type Wire =
  | 'null'
  | 'integer'
  | 'bit'
  | 'decimal'
  | 'float'
  | 'date'
  | 'datetime'
  | 'time'
  | 'text'
  | 'binary'
  | 'geometry'
  | 'vector';

export interface ResultColumn extends TableColumn {
  readonly wire: Wire;
  readonly nativeType: string;
}

const INTEGERS: ReadonlyMap<number | undefined, keyof typeof INTEGER_TYPES> = new Map([
  [Types.TINY, 'tinyint'],
  [Types.SHORT, 'smallint'],
  [Types.INT24, 'mediumint'],
  [Types.LONG, 'int'],
  [Types.LONGLONG, 'bigint'],
]);

type Kind = readonly [Wire, nativeType: string, SqlType];

const KINDS: ReadonlyMap<number | undefined, Kind> = new Map<number, Kind>([
  [Types.NULL, ['null', 'null', TEXT]],
  [Types.YEAR, ['integer', 'year', INT2]],
  [Types.FLOAT, ['float', 'float', FLOAT4]],
  [Types.DOUBLE, ['float', 'double', FLOAT8]],
  [Types.DATE, ['date', 'date', DATE]],
  [Types.NEWDATE, ['date', 'date', DATE]],
  [Types.DATETIME, ['datetime', 'datetime', TIMESTAMP]],
  [Types.TIMESTAMP, ['datetime', 'timestamp', TIMESTAMPTZ]],
  [Types.TIME, ['time', 'time', INTERVAL]],
  [Types.JSON, ['text', 'json', JSONB]],
  [Types.GEOMETRY, ['geometry', 'geometry', TEXT]],
  [Types.VECTOR, ['vector', 'vector', BYTEA]],
]);

function kindOf(field: FieldPacket): Kind {
  const { columnType, columnLength = 0, decimals } = field;
  const unsigned = (Number(field.flags) & UNSIGNED_FLAG) !== 0;
  const integer = INTEGERS.get(columnType);
  if (integer) return ['integer', unsigned ? `${integer} unsigned` : integer, INTEGER_TYPES[integer][unsigned ? 1 : 0]];
  if (columnType === Types.BIT) return ['bit', `bit(${columnLength})`, bitType(columnLength)];
  if (columnType === Types.NEWDECIMAL || columnType === Types.DECIMAL) {
    // The length counts the sign and the point.
    const precision = Math.max(columnLength - (unsigned ? 0 : 1) - (decimals > 0 ? 1 : 0), decimals, 1);
    return ['decimal', `decimal(${precision},${decimals})`, numeric(precision, decimals)];
  }
  if (field.extendedFormat === 'json') return ['text', 'json', JSON_TYPE];
  if (field.extendedTypeName === 'uuid') return ['text', 'uuid', UUID];
  const binary = field.characterSet === BINARY_CHARSET;
  return KINDS.get(columnType) ?? (binary ? ['binary', 'binary', BYTEA] : ['text', 'text', TEXT]);
}

export function resultColumn(field: FieldPacket): ResultColumn {
  const [wire, nativeType, type] = kindOf(field);
  return { name: field.name, type, nullable: true, nativeType, wire };
}
