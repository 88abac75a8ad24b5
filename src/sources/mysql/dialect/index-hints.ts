import { isAscii } from '../../../functions/text/characters.ts';
import { MIXED_COLLATION, type Sql } from '../../../sqlgen/dialect.ts';
import { bare } from '../../../sqlgen/spelling.ts';
import { canFind, charsetOf, isAmbiguous } from '../charsets.ts';
import { notesOf } from '../column-types.ts';
import { quoteText } from '../quoting.ts';
import { collationName } from './collation.ts';
import { constantText, storedText } from './operand.ts';

/*
 * An exact test of text hides its column from the index. Each function here gives a test in the column's own
 * collation that holds wherever the exact one does, for the source to find the candidates with.
 */

/** The collation in which an index on `arg` would be kept. */
function indexCollation(arg: Sql): string | undefined {
  if (arg.source && !notesOf(arg.source).reading) return arg.source.collation;
  return arg.reference && arg.collation !== MIXED_COLLATION ? collationName(arg) : undefined;
}

const converted = (text: string, collation: string): string =>
  `CONVERT(${text} USING ${charsetOf(collation)}) COLLATE ${collation}`;

/** A character that the column's character set lacks would be an "illegal mix of collations". */
function nativeLiteral(text: string, collation: string): string {
  const portable = charsetOf(collation) === 'utf8mb4' || (isAscii(text) && !collation.startsWith('swe7'));
  return portable ? quoteText(text) : converted(quoteText(text), collation);
}

/** For `arg IN (values)`. */
export function membershipHint(arg: Sql, values: readonly string[]): string | undefined {
  const collation = indexCollation(arg);
  const isUuid = arg.type.kind === 'uuid' && arg.source !== undefined;
  if (!isUuid && !(collation && values.every((value) => canFind(collation, value)))) return undefined;
  const items = values.map((value) => (collation && !isUuid ? nativeLiteral(value, collation) : quoteText(value)));
  const column = storedText(arg) ?? arg.text;
  return items.length === 1 ? `${column} = ${items[0]}` : `${column} IN (${items.join(', ')})`;
}

/** For `a = b`. */
export function equalityHints(a: Sql, b: Sql, exact: string): string[] {
  if (a.type.kind === 'uuid' && a.source && b.source) return [`${storedText(a)} = ${storedText(b)}`];
  const lookUp = (column: Sql, other: Sql): string[] => {
    const value = constantText(other);
    if (value !== undefined) return [membershipHint(column, [value]) ?? []].flat();
    const collation = indexCollation(column);
    if (!collation || collation === exact || isAmbiguous(collation) || other.constant === null) return [];
    return [`${column.text} = ${collationName(other) === collation ? other.text : converted(bare(other), collation)}`];
  };
  const forward = lookUp(a, b);
  return forward.length > 0 && collationName(a) === collationName(b) ? forward : [...forward, ...lookUp(b, a)];
}

const ORDERS_BY_CODE = /^(utf8|utf8mb[34]|ascii|latin1)(_nopad|_0900)?_bin$/;
const ORDERS_BY_UNICODE_ROOT = /^utf8(mb[34])?_(unicode|0900|uca1400)(_nopad)?(_a[is])?_c[is]$/;
/** In the others, the index range for `LIKE 'a%'` misses 'a' followed by a tab, an emoji or U+FFFD. */
const HAS_WHOLE_LIKE_RANGE =
  /_(general|unicode_520)(_nopad)?_c[is]$|^latin1_swedish_ci$|^utf8(mb3)?_unicode_ci$|_0900_bin$|^(gbk_chinese|sjis_japanese)_ci$/;

const shifted = (text: string, step: number): string =>
  text.slice(0, -1) + String.fromCharCode(text.charCodeAt(text.length - 1) + step);

/** Below all text that starts with `prefix`, even with a tab next, which sorts below the padding. */
const justBelow = (prefix: string): string => `${shifted(prefix, -1)}zz`;

/** For text that starts with `prefix`. */
export function prefixHint(arg: Sql, prefix: string): string | undefined {
  const collation = indexCollation(arg);
  if (!collation || prefix === '' || !canFind(collation, prefix)) return undefined;
  if (HAS_WHOLE_LIKE_RANGE.test(collation)) {
    return `${arg.text} LIKE ${nativeLiteral(`${prefix.replace(/[\\%_]/g, '\\$&')}%`, collation)}`;
  }
  // The stem ends in a character whose neighbours in code are its neighbours in the collation.
  const byCode = ORDERS_BY_CODE.test(collation);
  if (!byCode && !ORDERS_BY_UNICODE_ROOT.test(collation)) return undefined;
  const stem = (byCode ? /^.*["-}\u00a1-\ud7fe]/s : /^.*[0-8A-Ya-y]/s).exec(prefix)?.[0];
  if (!stem || !(isAscii(stem) || charsetOf(collation) === 'utf8mb4')) return undefined;
  return `${arg.text} > ${quoteText(justBelow(stem))} AND ${arg.text} < ${quoteText(shifted(stem, 1))}`;
}

/** For `arg < bound` and the like. Only a binary collation orders text as Farview does, padding aside. */
export function rangeHint(arg: Sql, operator: string, bound: string): string | undefined {
  if (!ORDERS_BY_CODE.test(indexCollation(arg) ?? '') || !/^[ -~]*["-~]$/.test(bound)) return undefined;
  return operator.startsWith('>')
    ? `${arg.text} > ${quoteText(justBelow(bound))}`
    : `${arg.text} <= ${quoteText(bound)}`;
}
