import { type Expr, literal } from '../../plan/expr.ts';
import { FarviewError, SqlState } from '../../types/error.ts';
import { INT4, TEXT } from '../../types/sql-type.ts';
import type { Expansion } from '../definition.ts';

/** The longest text that a function builds. */
export const MAX_TEXT_LENGTH = 100_000_000;

export function checkLength(length: number): void {
  if (length > MAX_TEXT_LENGTH) {
    throw new FarviewError(SqlState.programLimitExceeded, 'requested length too large', {
      detail: `A function's result is limited to ${MAX_TEXT_LENGTH} characters.`,
    });
  }
}

export function joinText(parts: readonly string[], separator = ''): string {
  checkLength(parts.reduce((sum, part) => sum + part.length + separator.length, -separator.length));
  return parts.join(separator);
}

const SURROGATE = /[\ud800-\udbff]/;

/** The index in `text` that lies `count` characters after `from`, or its end. JavaScript counts some characters twice. */
export function advance(text: string, count: number, from = 0): number {
  let index = from;
  for (let n = 0; n < count && index < text.length; n++) index += (text.charCodeAt(index) & 0xfc00) === 0xd800 ? 2 : 1;
  return index;
}

export function characterCount(text: string): number {
  if (!SURROGATE.test(text)) return text.length;
  let count = 0;
  for (const _ of text) count++;
  return count;
}

/** The characters from `start` up to `end`, counted from 0. */
export function sliceCharacters(text: string, start: number, end = Infinity): string {
  const from = advance(text, start);
  return end === Infinity ? text.slice(from) : text.slice(from, advance(text, end - Math.max(0, start), from));
}

const NON_ASCII = /[^\0-\x7f]/;
export const isAscii = (text: string): boolean => !NON_ASCII.test(text);

/** C.UTF-8 maps each character to one character, whatever its neighbours: `ß` stays, and a final `Σ` becomes `σ`. */
export const lowerCase = (text: string): string => text.replaceAll('İ', 'i').replaceAll('Σ', 'σ').toLowerCase();

function upperCharacter(character: string): string {
  const upper = character.toUpperCase();
  if (upper.length === character.length) return upper;
  // A Greek letter with a subscript iota has a one-character capital, a fixed distance on.
  const capitals = [8, 9].map((distance) => String.fromCharCode(character.charCodeAt(0) + distance));
  return capitals.find((capital) => capital.toLowerCase() === character) ?? character;
}

export function upperCase(text: string): string {
  const upper = text.toUpperCase();
  return upper.length === text.length ? upper : Array.from(text, upperCharacter).join('');
}

/** A `char(n)` value as text with its padding, which patterns and output see. */
export function padded(value: Expr, b: Expansion): Expr {
  const text = b.cast(value, TEXT);
  const length = value.type.kind === 'char' ? value.type.length : undefined;
  return length === undefined ? text : b.call('rpad', text, literal(length, INT4));
}
