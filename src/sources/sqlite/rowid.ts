import { sourceChanged } from '../../adapter/source-error.ts';
import type { Plan } from '../../plan/plan.ts';
import { nodesOf } from '../../plan/traverse.ts';
import { quoteString } from '../../sqlgen/spelling.ts';
import type { Database } from './database.ts';
import { notesOf } from './stored-value.ts';

// A rowid is the one column whose values are not checked. A statement lists those that it trusts in a final comment,
// and is refused if one of their tables has since been made anew with another key.

const COMMENT = /\/\* rowids (\[[^*]*\]) \*\/$/;

export function withRowidComment(statement: string, plan: Plan): string {
  const columns = nodesOf(plan).flatMap((node) => (node.kind === 'scan' ? node.reads.map(({ source }) => source) : []));
  const rowids = [...new Set(columns)].filter((column) => notesOf(column).rowid);
  const list = JSON.stringify(rowids.map((column) => [notesOf(column).table, column.name]));
  return rowids.length > 0 ? `${statement} /* rowids ${list.replaceAll('*', '\\u002a')} */` : statement;
}

export function checkRowids(database: Database, statement: string): void {
  const rowids: readonly [string, string][] = JSON.parse(COMMENT.exec(statement)?.[1] ?? '[]');
  for (const [table, column] of rowids) {
    const isRowid = `SELECT 1 FROM pragma_table_info(${quoteString(table)})
      WHERE name = ${quoteString(column)} COLLATE NOCASE AND pk
        AND NOT EXISTS (SELECT 1 FROM pragma_index_list(${quoteString(table)}) WHERE origin = 'pk')`;
    if (database.all<[number]>(isRowid, 1).length > 0) continue;
    throw sourceChanged(database.file.connection, `column "${table}.${column}" is no longer an INTEGER PRIMARY KEY`);
  }
}
