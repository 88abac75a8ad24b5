import type { TableColumn, TableDescription } from '../plan/table.ts';
import { sameType, typeName } from '../types/sql-type.ts';
import { compareText } from '../types/value.ts';

/** One row of what REFRESH reports. */
export interface Change {
  readonly change: `${'table' | 'column'} ${'added' | 'removed'}` | 'column retyped' | `view ${'broken' | 'repaired'}`;
  readonly table: string;
  readonly column?: string;
  readonly detail?: string | undefined;
}

/** Items of two lists side by side, by name. */
function paired<T extends { readonly name: string }>(before: readonly T[], after: readonly T[]): [string, T?, T?][] {
  const pairs = new Map<string, [string, T?, T?]>(before.map((item) => [item.name, [item.name, item]]));
  for (const item of after) pairs.set(item.name, [item.name, pairs.get(item.name)?.[1], item]);
  return [...pairs.values()];
}

const spelled = ({ type }: TableColumn): string =>
  type.kind === 'enum' ? `${type.name} (${type.labels.join(', ')})` : typeName(type);

function columnChanges(before: TableDescription, after: TableDescription): Change[] {
  const table = after.name;
  return paired(before.columns, after.columns).flatMap(([column, old, now]): Change[] => {
    if (!old || !now) {
      const only = old ?? now;
      return [{ change: old ? 'column removed' : 'column added', table, column, detail: only && spelled(only) }];
    }
    const same = sameType(old.type, now.type);
    if (same && old.nativeType === now.nativeType) return [];
    const detail = same ? `${old.nativeType} to ${now.nativeType} at the source` : `${spelled(old)} to ${spelled(now)}`;
    return [{ change: 'column retyped', table, column, detail }];
  });
}

export function changesBetween(before: readonly TableDescription[], after: readonly TableDescription[]): Change[] {
  return paired(before, after)
    .sort(([a], [b]) => compareText(a, b))
    .flatMap(([table, old, now]) =>
      old && now ? columnChanges(old, now) : [{ change: old ? 'table removed' : 'table added', table }],
    );
}

/** Keeps what ANALYZE found, where the source has no estimate of its own. */
export function withKnownStatistics(table: TableDescription, old: TableDescription | undefined): TableDescription {
  if (!old || JSON.stringify(old.path) !== JSON.stringify(table.path)) return table;
  const columns = paired(old.columns, table.columns);
  const known = new Map(
    columns.map(([name, was, now]) => [name, was && now && sameType(was.type, now.type) ? was : undefined]),
  );
  return {
    ...table,
    rowCount: table.rowCount ?? old.rowCount,
    columns: table.columns.map((column) => ({
      ...column,
      statistics: column.statistics ?? known.get(column.name)?.statistics,
    })),
  };
}
