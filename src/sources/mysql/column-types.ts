import type { Properties, TableColumn } from '../../plan/table.ts';
import {
  BOOL,
  BYTEA,
  char,
  DATE,
  FLOAT4,
  FLOAT8,
  INT2,
  INT4,
  INT8,
  INTERVAL,
  JSON_TYPE,
  JSONB,
  numeric,
  type SqlType,
  TEXT,
  TIMESTAMP,
  TIMESTAMPTZ,
  UUID,
  varchar,
} from '../../types/sql-type.ts';

/** How a column must be read to behave as its Farview type. Without one, it is read as it is. */
export type Reading = 'number' | 'double' | 'rounded' | 'text' | 'bytes' | 'geometry' | 'date' | 'date or null';

export type ColumnNotes = {
  readonly reading?: Reading | undefined;
  readonly unsigned?: boolean | undefined;
  /** The most characters or bytes in a value. */
  readonly length?: number | undefined;
  /** `table.column`, for an error that the source raises. */
  readonly label?: string | undefined;
};

export const notesOf = (column: TableColumn | undefined): ColumnNotes => column?.notes ?? {};

/** A column as `information_schema` has it. */
export interface NativeColumn {
  readonly table: string;
  readonly name: string;
  readonly dataType: string;
  readonly columnType: string;
  readonly nullable: boolean;
  readonly length: number | undefined;
  readonly precision: number;
  readonly scale: number | undefined;
  readonly collation: string | undefined;
  readonly comment: string | undefined;
  readonly inView: boolean;
}

/** The smallest types that hold each integer, signed and unsigned. */
export const INTEGER_TYPES = {
  tinyint: [INT2, INT2],
  smallint: [INT2, INT4],
  mediumint: [INT4, INT4],
  int: [INT4, INT8],
  bigint: [INT8, numeric(20)],
} as const;

export const bitType = (bits: number): SqlType => (bits === 1 ? BOOL : bits < 64 ? INT8 : numeric(20));

const GEOMETRY = /^(geometry|(multi)?(point|linestring|polygon)|geom(etry)?collection)$/;
const ESCAPES: Readonly<Record<string, string>> = { n: '\n', r: '\r', 0: '\0', Z: '\x1a' };

function enumType({ table, name, columnType }: NativeColumn): SqlType {
  const labels = Array.from(columnType.matchAll(/'((?:[^'\\]|''|\\.)*)'/gs), ([, label = '']) =>
    label.replace(/''|\\(.)/gs, (_, escaped?: string) => (escaped ? (ESCAPES[escaped] ?? escaped) : "'")),
  );
  // The catalog shows a question mark for each character outside the Basic Multilingual Plane.
  const trusted = new Set(labels).size === labels.length && !columnType.includes('?');
  return trusted ? { kind: 'enum', name: `${table}_${name}`, labels } : TEXT;
}

function mapping(column: NativeColumn, properties: Properties): readonly [SqlType, Reading?] {
  const { dataType, columnType, precision, scale, length } = column;
  const dates = properties.ZERO_DATES?.toLowerCase() === 'null' ? 'date or null' : 'date';
  if (columnType.startsWith('tinyint(1)') && properties.TINYINT1?.toLowerCase() !== 'smallint') return [BOOL];
  if (dataType in INTEGER_TYPES) {
    return [INTEGER_TYPES[dataType as keyof typeof INTEGER_TYPES][columnType.includes('unsigned') ? 1 : 0]];
  }
  switch (dataType) {
    case 'decimal':
      // A quotient in a view carries more places than it shows.
      return column.inView ? [numeric(precision, scale), 'rounded'] : [numeric(precision, scale)];
    case 'float':
    case 'double': {
      // With a fixed number of places, values that differ past them compare as equal.
      const type = dataType === 'float' ? FLOAT4 : FLOAT8;
      return scale === undefined ? [type] : [type, 'double'];
    }
    case 'bit':
      return [bitType(precision), 'number'];
    case 'year':
      // Left as it is, it takes 5 for 2005.
      return [INT2, 'number'];
    case 'date':
      return [DATE, dates];
    case 'datetime':
      return [TIMESTAMP, dates];
    case 'timestamp':
      return [TIMESTAMPTZ, dates];
    case 'time':
      return [INTERVAL];
    case 'char':
      return [length ? char(length) : TEXT];
    case 'varchar':
      return [length ? varchar(length) : TEXT];
    case 'enum': {
      const type = enumType(column);
      return type.kind === 'enum' ? [type] : [type, 'text'];
    }
    case 'json':
      return [column.collation ? JSON_TYPE : JSONB];
    case 'uuid':
      return [UUID, 'text'];
    case 'vector':
      return [BYTEA, 'bytes'];
    default:
      if (/(binary|blob)$/.test(dataType)) return [BYTEA];
      if (dataType.endsWith('text')) return [TEXT];
      return [TEXT, GEOMETRY.test(dataType) ? 'geometry' : 'text'];
  }
}

export function tableColumn(column: NativeColumn, properties: Properties): TableColumn {
  const [type, reading] = mapping(column, properties);
  const notes: ColumnNotes = {
    reading,
    unsigned: column.columnType.includes(' unsigned') || undefined,
    length: column.length,
    label: reading === 'date' ? `${column.table}.${column.name}` : undefined,
  };
  return {
    name: column.name,
    type,
    nullable: column.nullable || column.inView || reading === 'date or null',
    nativeType: column.columnType,
    collation: column.collation === 'binary' ? undefined : column.collation,
    comment: column.comment,
    notes,
  };
}
