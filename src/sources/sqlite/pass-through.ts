import { sourceFailed } from '../../adapter/source-error.ts';
import { SqlState } from '../../types/error.ts';

const TOKEN =
  /(\s+|--[^\n]*|\/\*.*?(?:\*\/|$))|'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]|[\w\u0080-\uffff][\w$\u0080-\uffff]*|./gs;

/**
 * The driver's build of SQLite can reach other files and the process's own memory. These names are looked for in
 * strings and comments too, so that no way of quoting can hide one.
 */
const BEYOND_THE_FILE =
  /\b(?:(readfile|writefile|load_extension|sha3_query|fts3_tokenizer|sqlite_crypt|sqlite3mc_\w+)["'`\]]?\s*(?:\(|--|\/\*)|(fsdir|sqlite_stmt)\b)/i;

/**
 * A user's statement without its final semicolon, if it is one query. It is checked before it is prepared, because
 * a PRAGMA takes effect then. That it reads only is ensured by running it as a subquery, on a read-only file.
 */
export function singleQuery(connection: string, statement: string): string {
  const tokens = [...statement.matchAll(TOKEN)].filter(([, blank]) => blank === undefined);
  while (tokens.at(-1)?.[0] === ';') tokens.pop();
  const words = tokens.map(([word]) => word);
  const refuse = (code: string, message: string, hint: string): never => {
    throw sourceFailed(connection, message, { code, hint });
  };
  if (words.includes(';')) refuse(SqlState.syntaxError, 'IMPORT takes one statement', 'Use one IMPORT for each.');
  if (!/^(select|with|values)$/i.test(words[0] ?? '') || (/^with$/i.test(words[0] ?? '') && writes(words))) {
    refuse(
      SqlState.readOnlySqlTransaction,
      'IMPORT is read-only, and takes a query that starts with SELECT, WITH or VALUES',
      "Read a PRAGMA as a table, such as SELECT * FROM pragma_table_info('t').",
    );
  }
  if (words.some((word) => '?:@$#'.includes(word))) {
    refuse(SqlState.undefinedParameter, 'a statement of IMPORT cannot have parameters', 'Write their values out.');
  }
  const [, fn, table] = BEYOND_THE_FILE.exec(statement) ?? [];
  if (fn ?? table) {
    refuse(SqlState.insufficientPrivilege, `IMPORT may not use ${fn ?? table}`, 'It can read the database file only.');
  }
  const last = tokens.at(-1);
  return last ? statement.slice(0, last.index + last[0].length) : statement;
}

/** These words are reserved, so they are never names. */
const writes = (words: readonly string[]): boolean => words.some((word) => /^(into|update|delete)$/i.test(word));
