import type { Sql } from '../sqlgen/dialect.ts';
import { columnName } from '../sqlgen/select.ts';
import type { RemoteRelation } from '../sqlgen/writing.ts';
import type { SqlType } from '../types/sql-type.ts';
import { storageType } from './storage-type.ts';

/** The columns c1, c2 … of a FROM item. Where `stored` differs, they are cast from it. */
export const relationColumns =
  (types: readonly SqlType[], stored: readonly SqlType[] = types): RemoteRelation['columns'] =>
  (alias) =>
    types.map((type, i): Sql => {
      const column = `${alias}.${columnName(i)}`;
      const text = type === stored[i] ? column : `CAST(${column} AS ${storageType(type)})`;
      return { text, type, nullable: true, reference: true };
    });

/** A query of the engine as a FROM item. Its columns are taken by position, and cast to the types that hold `types`. */
export function inlineRelation(sql: string, types: readonly SqlType[]): RemoteRelation {
  if (types.length === 0) return { from: `(${sql})`, columns: () => [] };
  const names = types.map((_, i) => columnName(i));
  const items = types.map((type, i) => `CAST(${names[i]} AS ${storageType(type)}) AS ${names[i]}`);
  const from = `(SELECT ${items.join(', ')} FROM (${sql}) inline(${names.join(', ')}))`;
  return { from, columns: relationColumns(types) };
}
