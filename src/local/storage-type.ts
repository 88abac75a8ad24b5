import duckdb from '@duckdb/node-bindings';
import { decimalShape, type SqlType, type TypeKind } from '../types/sql-type.ts';

/** Every site runs in UTC, so a timestamptz is held as a plain TIMESTAMP, which needs no calendar library. */
const PRIMITIVES: Partial<Record<TypeKind, keyof typeof duckdb.Type>> = {
  bool: 'BOOLEAN',
  int2: 'SMALLINT',
  int4: 'INTEGER',
  int8: 'BIGINT',
  float4: 'FLOAT',
  float8: 'DOUBLE',
  date: 'DATE',
  time: 'TIME',
  timestamp: 'TIMESTAMP',
  timestamptz: 'TIMESTAMP',
  interval: 'INTERVAL',
  bytea: 'BLOB',
};

const primitive = ({ kind }: SqlType): keyof typeof duckdb.Type => PRIMITIVES[kind] ?? 'VARCHAR';

/** `type` with `element` in place of its own, or `element` itself if it is no array. */
export const withElement = (type: SqlType, element: SqlType): SqlType =>
  type.kind === 'array' ? { kind: 'array', element: withElement(type.element, element) } : element;

/** A numeric that no DECIMAL is known to hold. The engine keeps its text, and must not compute with that. */
export const isTextNumeric = (type: SqlType): boolean => type.kind === 'numeric' && !decimalShape(type);

/** The DuckDB type that holds a Farview type. */
export function storageType(type: SqlType): string {
  if (type.kind === 'array') return `${storageType(type.element)}[]`;
  const shape = type.kind === 'numeric' && decimalShape(type);
  return shape ? `DECIMAL(${shape.precision},${shape.scale})` : primitive(type);
}

export function logicalType(type: SqlType): duckdb.LogicalType {
  if (type.kind === 'array') return duckdb.create_list_type(logicalType(type.element));
  const shape = type.kind === 'numeric' && decimalShape(type);
  if (shape) return duckdb.create_decimal_type(shape.precision, shape.scale);
  return duckdb.create_logical_type(duckdb.Type[primitive(type)]);
}

/** The type as which values of DuckDB's `actual` can be read without conversion, if that is a form of `wanted`. */
export function heldAs(actual: duckdb.LogicalType, wanted: SqlType): SqlType | undefined {
  const id = duckdb.get_type_id(actual);
  if (wanted.kind === 'array') {
    const element = id === duckdb.Type.LIST && heldAs(duckdb.list_type_child_type(actual), wanted.element);
    return element ? { kind: 'array', element } : undefined;
  }
  if (wanted.kind === 'numeric' && id === duckdb.Type.DECIMAL) {
    const [precision, scale] = [duckdb.decimal_width(actual), duckdb.decimal_scale(actual)];
    const shape = decimalShape(wanted);
    return !shape || (shape.scale === scale && shape.precision >= precision)
      ? { ...wanted, precision, scale }
      : undefined;
  }
  if (wanted.kind === 'numeric' && !isTextNumeric(wanted)) return undefined;
  const zoned = wanted.kind === 'timestamptz' && id === duckdb.Type.TIMESTAMP_TZ;
  return zoned || id === duckdb.Type[primitive(wanted)] ? wanted : undefined;
}

/** The most digits that DuckDB holds in 64 bits. It does not widen a product beyond them by itself. */
export const NARROW_DIGITS = 18;

/** Bytes that DuckDB gives a DECIMAL, which for few digits is less than a batch gives it. */
export const decimalWidth = (precision: number): number =>
  precision <= 4 ? 2 : precision <= 9 ? 4 : precision <= NARROW_DIGITS ? 8 : 16;
