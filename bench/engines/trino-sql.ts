import { loadModule, type Node, parseSync, type SelectStmt } from 'libpg-query';

await loadModule();

function* selectsIn(tree: unknown): Generator<SelectStmt> {
  if (typeof tree !== 'object' || tree === null) return;
  if ('groupClause' in tree) yield tree as SelectStmt;
  for (const child of Object.values(tree)) yield* selectsIn(child);
}

function bareName(node: Node | undefined): { name: string; at: number } | undefined {
  const { fields = [], location = 0 } = node && 'ColumnRef' in node ? node.ColumnRef : {};
  const [field] = fields;
  return field && fields.length === 1 && 'String' in field ? { name: `${field.String.sval}`, at: location } : undefined;
}

/** Trino takes no final semicolon, and no alias in GROUP BY, so a renamed column is grouped by its own name. */
export function trinoSql(sql: string): string {
  const edits = [...selectsIn(parseSync(sql))].flatMap(({ groupClause = [], targetList = [] }) => {
    const targets = targetList.flatMap((target) => ('ResTarget' in target ? [target.ResTarget] : []));
    return groupClause.flatMap((item) => {
      const alias = bareName(item);
      const column = alias && bareName(targets.find(({ name }) => name === alias.name)?.val);
      return alias && column ? [{ ...alias, column: column.name }] : [];
    });
  });
  return edits
    .sort((a, b) => b.at - a.at)
    .reduce((text, { name, at, column }) => text.slice(0, at) + column + text.slice(at + name.length), sql)
    .replace(/;\s*$/, '');
}
