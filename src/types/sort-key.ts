import { trimDecimal } from './decimal.ts';
import { type JsonNode, parseJson } from './json.ts';

/*
 * Texts whose order by code point is PostgreSQL's order of the values they stand for. Equal values have equal keys,
 * and no key is the start of another, so keys can be joined.
 */

const count = (n: number): string => String(n).padStart(10, '0');
const SPECIAL_KEYS: Readonly<Record<string, string>> = { '-Infinity': 'A', Infinity: 'D', NaN: 'E' };

export function decimalSortKey(text: string): string {
  const special = SPECIAL_KEYS[text];
  if (special) return special;
  const [whole = '', fraction = ''] = trimDecimal(text).replace('-', '').split('.');
  const digits = count(whole.length) + whole + fraction;
  return text.startsWith('-') ? `B${digits.replace(/\d/g, (digit) => String(9 - Number(digit)))}~` : `C${digits}!`;
}

/** A jsonb string never holds U+0000, so that can end it. */
const stringKey = (text: string): string => `${text}\0`;

function nodeKey(node: JsonNode): string {
  switch (node.kind) {
    case 'null':
      return '1';
    case 'string':
      return `2${stringKey(node.value)}`;
    case 'number':
      return `3${decimalSortKey(node.text)}`;
    case 'boolean':
      return `4${node.text}`;
    case 'array':
      return `5${count(node.items.length)}${node.items.map(nodeKey).join('')}`;
    case 'object':
      return `6${count(node.entries.length)}${node.entries.map(([key, value]) => stringKey(key) + nodeKey(value)).join('')}`;
  }
}

/** In PostgreSQL, an empty array at the top sorts below every scalar. */
export const jsonbSortKey = (text: string): string => (text === '[]' ? '0' : nodeKey(parseJson(text)));

/** A jsonb value without trailing zeros, which is all that the texts of equal values can differ in. */
export const canonicalJsonb = (text: string): string =>
  text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|\d+\.\d+|\d+/g, (token) => (token[0] === '"' ? token : trimDecimal(token)));
