import type { TableColumn } from '../../plan/table.ts';
import type { Spelled, Sql } from '../../sqlgen/dialect.ts';
import { bare, compound } from '../../sqlgen/spelling.ts';

/** What REFRESH notes about a column that cannot be used as it is stored. */
export type ColumnNotes = {
  /** An expression over `$1` that gives the column's value in its Farview type. */
  readonly readAs?: string | undefined;
  /** For text whose own equality ignores case or accents: that operator, the type that it takes, and the collation. */
  readonly looseOperator?: string | undefined;
  readonly looseType?: string | undefined;
  readonly looseCollation?: string | undefined;
};

export const notesOf = (column: TableColumn | undefined): ColumnNotes => column?.notes ?? {};

function around(readAs: string): [before: string, after: string] {
  const position = readAs.indexOf('$1');
  return [readAs.slice(0, position), readAs.slice(position + 2)];
}

export function readColumn(column: Sql, source: TableColumn): Spelled {
  const { readAs } = notesOf(source);
  if (readAs === undefined) return undefined;
  const text = around(readAs).join(column.text);
  return { ...(readAs.endsWith(')') ? { text } : compound(text)), source };
}

/** A column as it is stored, with the comparison that its index supports. That matches all that `=` does, and more. */
export interface LooseColumn {
  readonly text: string;
  readonly operator: string;
  readonly type: string;
  readonly collation: string | undefined;
}

export function looseColumn(arg: Sql): LooseColumn | undefined {
  const { readAs, looseOperator: operator, looseType: type, looseCollation: collation } = notesOf(arg.source);
  if (readAs === undefined || operator === undefined || type === undefined) return undefined;
  const [before, after] = around(readAs);
  const text = bare(arg).slice(before.length, -after.length);
  return { text, operator, type, collation };
}
