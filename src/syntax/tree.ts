import type { Node } from 'libpg-query';

type KeysOf<T> = T extends unknown ? keyof T : never;
export type NodeKind = KeysOf<Node>;
export type NodeOf<K extends NodeKind> = Extract<Node, Record<K, unknown>>[K];

/** A node's content, if it is of this kind. */
export const nodeAs = <K extends NodeKind>(node: Node | undefined, kind: K): NodeOf<K> | undefined =>
  (node as Partial<Record<K, NodeOf<K>>> | undefined)?.[kind];

/** The contents of those nodes that are of this kind. */
export const nodesAs = <K extends NodeKind>(nodes: readonly Node[] | undefined, kind: K): NodeOf<K>[] =>
  (nodes ?? []).flatMap((node) => {
    const content = nodeAs(node, kind);
    return content === undefined ? [] : [content];
  });

export const stringsOf = (nodes: readonly Node[] | undefined): string[] =>
  nodesAs(nodes, 'String').map(({ sval = '' }) => sval);

/** The parts of a name that the parser gives as one string or as a list of them. */
export const namePartsOf = (node: Node | undefined): string[] =>
  stringsOf(nodeAs(node, 'List')?.items ?? (node ? [node] : []));

/** The text of a constant or a bare word. The parser leaves out a zero and a false. */
export function constantText(node: Node | undefined): string | undefined {
  const constant = nodeAs(node, 'A_Const');
  const integer = constant?.ival ?? nodeAs(node, 'Integer');
  if (integer) return String(integer.ival ?? 0);
  const boolean = constant?.boolval ?? nodeAs(node, 'Boolean');
  if (boolean) return String(boolean.boolval ?? false);
  const string = constant?.sval ?? nodeAs(node, 'String');
  return string ? (string.sval ?? '') : (constant?.fval ?? nodeAs(node, 'Float'))?.fval;
}

/** How many levels a field of a node adds. A chain of UNIONs is planned flat, and the other set operations nest twice. */
function levelsOf(key: string, { op }: Record<string, unknown>): number {
  if (op && (key === 'larg' || key === 'rarg')) return op === 'SETOP_UNION' ? 1 / 5 : 2;
  // Only the wrapper that names a node has a key in capitals.
  return key >= 'A' && key < '[' ? 1 : 0;
}

/** Visits every object of a parse tree, with the number of levels above it. It uses no stack of the runtime's. */
export function visitTree(root: object, visit: (fields: Record<string, unknown>, depth: number) => void): void {
  const pending: [object, number][] = [[root, 0]];
  for (let next = pending.pop(); next; next = pending.pop()) {
    const [fields, depth] = next as [Record<string, unknown>, number];
    visit(fields, depth);
    for (const key in fields) {
      const child = fields[key];
      if (typeof child !== 'object' || child === null) continue;
      pending.push([child, depth + levelsOf(key, fields)]);
    }
  }
}

/** For a tree parsed from other text than the statement's, into which its errors must not point. */
export function withoutLocations<T extends object>(tree: T): T {
  visitTree(tree, (fields) => {
    if ('location' in fields) fields.location = -1;
  });
  return tree;
}
