import type { Sql } from '../sqlgen/dialect.ts';
import { bare, quoteString } from '../sqlgen/spelling.ts';
import { trimDecimal } from '../types/decimal.ts';
import { canonicalJsonb, decimalSortKey, jsonbSortKey } from '../types/sort-key.ts';
import { type EnumType, elementOf, type SqlType, TEXT } from '../types/sql-type.ts';
import type { Value } from '../types/value.ts';
import { type Callback, callBack } from './callbacks.ts';
import { isTextNumeric, storageType, withElement } from './storage-type.ts';

type Operand = Pick<Sql, 'text' | 'bare' | 'type'>;

/** Whether equal values of the type can have different texts, as 1.0 and 1.00 do. */
export const hasVariants = (type: SqlType): boolean =>
  isTextNumeric(elementOf(type)) || elementOf(type).kind === 'jsonb';

/** Whether DuckDB orders the stored values as PostgreSQL orders the type. */
export const ordersAsStored = (type: SqlType): boolean => !hasVariants(type) && elementOf(type).kind !== 'enum';

function mapTexts(value: Value, change: (text: string) => string): Value {
  if (value === null) return null;
  return Array.isArray(value) ? value.map((item) => mapTexts(item, change)) : change(value as string);
}

/** The one form that a value shares with all that equal it. */
export function canonicalValue(value: Value, type: SqlType): Value {
  if (!hasVariants(type)) return value;
  return mapTexts(value, elementOf(type).kind === 'jsonb' ? canonicalJsonb : trimDecimal);
}

const CANONICAL: Callback = { strict: true, evaluate: ([value = null], { result }) => canonicalValue(value, result) };

const SORT_KEY: Callback = {
  strict: true,
  evaluate: ([value = null], { args: [type = TEXT] }) =>
    mapTexts(value, elementOf(type).kind === 'jsonb' ? jsonbSortKey : decimalSortKey),
};

export const equalityKey = (arg: Operand): string =>
  hasVariants(arg.type) ? callBack(CANONICAL, [arg], arg.type) : arg.text;

const enumType = ({ labels }: EnumType): string => `ENUM(${labels.map(quoteString).join(', ')})`;

/** An expression that sorts as the value does, and is NULL where it is. The value cannot be had back from it. */
export function sortKey(arg: Operand): string {
  const element = elementOf(arg.type);
  if (element.kind === 'enum' && element.labels.length > 0) {
    return `CAST(${bare(arg)} AS ${enumType(element)}${arg.type.kind === 'array' ? '[]' : ''})`;
  }
  return hasVariants(arg.type) ? callBack(SORT_KEY, [arg], withElement(arg.type, TEXT)) : arg.text;
}

/** Like `sortKey`, but `fromOrderKey` gives the value back, since an aggregate with DISTINCT receives its key. */
export function orderKey(arg: Operand): string {
  if (!hasVariants(arg.type)) return sortKey(arg);
  return `CASE WHEN ${arg.text} IS NOT NULL THEN {k: ${sortKey(arg)}, v: ${equalityKey(arg)}} END`;
}

export function fromOrderKey(key: string, type: SqlType): string {
  if (ordersAsStored(type)) return key;
  return hasVariants(type) ? `struct_extract(${key}, 'v')` : `CAST(${key} AS ${storageType(type)})`;
}
