import { FarviewError, SqlState } from '../../types/error.ts';
import { type JsonNode, jsonbText, parseJson } from '../../types/json.ts';
import { BOOL, INT4, JSON_TYPE, JSONB, TEXT } from '../../types/sql-type.ts';
import { PARTIAL, TOTAL } from '../constant.ts';
import { type FunctionDefinition, scalar } from '../definition.ts';
import { indexIn, invalidJsonArgument, isScalar, type Path, TEXTS } from './access.ts';

// An edited container has no text of its own until it is written out.
const array = (items: readonly JsonNode[]): JsonNode => ({ kind: 'array', text: '', items });
const object = (entries: readonly (readonly [string, JsonNode])[]): JsonNode => ({ kind: 'object', text: '', entries });

function container(text: string, action: string): JsonNode {
  const node = parseJson(text);
  if (isScalar(node)) throw invalidJsonArgument(`cannot ${action} scalar`);
  return node;
}

function concatenate(texts: [string, string]): string {
  const nodes = texts.map(parseJson);
  const merged = nodes.every(({ kind }) => kind === 'object')
    ? object(nodes.flatMap((node) => (node.kind === 'object' ? node.entries : [])))
    : array(nodes.flatMap((node) => (node.kind === 'array' ? node.items : [node])));
  return jsonbText(merged);
}

function deleteKeys(text: string, keys: Path): string {
  const node = container(text, 'delete from');
  if (node.kind === 'object') return jsonbText(object(node.entries.filter(([key]) => !keys.includes(key))));
  const items = node.kind === 'array' ? node.items : [];
  return jsonbText(array(items.filter((item) => item.kind !== 'string' || !keys.includes(item.value))));
}

/** What becomes of the place that a path ends at: the values that stand there instead of `old`, which may be absent. */
type Change = (old: JsonNode | undefined, parent: JsonNode) => readonly JsonNode[];

function edit(node: JsonNode, path: Path, change: Change, level = 0): JsonNode {
  const step = path[level];
  if (step === undefined) return node;
  const element = `path element at position ${level + 1}`;
  if (step === null) throw new FarviewError(SqlState.nullValueNotAllowed, `${element} is null`);
  const replaced = (old: JsonNode | undefined): readonly JsonNode[] => {
    if (level === path.length - 1) return change(old, node);
    return old ? [edit(old, path, change, level + 1)] : [];
  };
  if (node.kind === 'object') {
    const others = node.entries.filter(([key]) => key !== step);
    const old = node.entries.find(([key]) => key === step)?.[1];
    return object([...others, ...replaced(old).map((value) => [step, value] as const)]);
  }
  if (node.kind !== 'array') return node;
  const index = indexIn(step);
  if (index === undefined) {
    throw new FarviewError(SqlState.invalidTextRepresentation, `${element} is not an integer: "${step}"`);
  }
  const old = node.items.at(index);
  return array(node.items.toSpliced(index, old ? 1 : 0, ...replaced(old)));
}

const isEmpty = (text: string): boolean => text === '[]' || text === '{}';

function deletePath([text, path]: [string, Path]): string {
  const node = container(text, 'delete path in');
  return isEmpty(text) ? text : jsonbText(edit(node, path, () => []));
}

function deleteIndex([text, index]: [string, number]): string {
  const node = container(text, 'delete from');
  if (node.kind === 'object') throw invalidJsonArgument('cannot delete from object using integer index');
  return jsonbText(edit(node, [String(index)], () => []));
}

type PathArguments = [string, Path, string] | [string, Path, string, boolean];

function set([text, path, value, create = true]: PathArguments): string {
  const node = container(text, 'set path in');
  if (isEmpty(text) && !create) return text;
  return jsonbText(edit(node, path, (old) => (old || create ? [parseJson(value)] : [])));
}

function insert([text, path, value, after = false]: PathArguments): string {
  const change: Change = (old, parent) => {
    if (!old) return [parseJson(value)];
    if (parent.kind === 'object') throw invalidJsonArgument('cannot replace existing key');
    return after ? [old, parseJson(value)] : [parseJson(value), old];
  };
  return jsonbText(edit(container(text, 'set path in'), path, change));
}

function withoutNulls(node: JsonNode): JsonNode {
  if (node.kind === 'array') return array(node.items.map(withoutNulls));
  if (node.kind !== 'object') return node;
  return object(node.entries.flatMap(([key, value]) => (value.kind === 'null' ? [] : [[key, withoutNulls(value)]])));
}

/** Writes a value without spaces or, given the line break that precedes it, with one item a line. */
function layOut(node: JsonNode, newline?: string): string {
  if (node.kind === 'string') return JSON.stringify(node.value);
  if (node.kind !== 'array' && node.kind !== 'object') return node.text;
  const inner = newline && `${newline}    `;
  const items =
    node.kind === 'array'
      ? node.items.map((item) => layOut(item, inner))
      : node.entries.map(([key, value]) => `${JSON.stringify(key)}:${inner ? ' ' : ''}${layOut(value, inner)}`);
  const body = items.map((item) => (inner ?? '') + item).join(',') + (newline ?? '');
  return node.kind === 'array' ? `[${body}]` : `{${body}}`;
}

const pathFunction = (name: string, evaluate: (args: PathArguments) => string, names: string[]): FunctionDefinition =>
  scalar(name, [JSONB, TEXTS, JSONB, BOOL], JSONB, evaluate, {
    ...PARTIAL,
    optional: 1,
    named: ['jsonb_in', 'path', ...names].map((each) => ({ name: each })),
  });

export const JSON_EDITS: readonly FunctionDefinition[] = [
  scalar('||', [JSONB, JSONB], JSONB, concatenate, TOTAL),
  scalar('-', [JSONB, TEXT], JSONB, ([text, key]: [string, string]) => deleteKeys(text, [key]), PARTIAL),
  scalar('-', [JSONB, TEXTS], JSONB, ([text, keys]: [string, Path]) => deleteKeys(text, keys), PARTIAL),
  scalar('-', [JSONB, INT4], JSONB, deleteIndex, PARTIAL),
  scalar('#-', [JSONB, TEXTS], JSONB, deletePath, PARTIAL),
  pathFunction('jsonb_set', set, ['replacement', 'create_if_missing']),
  pathFunction('jsonb_insert', insert, ['replacement', 'insert_after']),
  scalar('jsonb_strip_nulls', [JSONB], JSONB, ([text]: [string]) => jsonbText(withoutNulls(parseJson(text))), TOTAL),
  scalar('json_strip_nulls', [JSON_TYPE], JSON_TYPE, ([t]: [string]) => layOut(withoutNulls(parseJson(t))), TOTAL),
  scalar('jsonb_pretty', [JSONB], TEXT, ([text]: [string]) => layOut(parseJson(text), '\n'), TOTAL),
];
