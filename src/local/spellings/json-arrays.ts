import type { ScalarFunction } from '../../functions/definition.ts';
import { resolveFunction } from '../../functions/resolve.ts';
import type { Spelling, Sql } from '../../sqlgen/dialect.ts';
import { bare, compound, quoteString } from '../../sqlgen/spelling.ts';
import { INT4, JSONB, TEXT } from '../../types/sql-type.ts';
import { callBack } from '../callbacks.ts';
import { castTo, isRepeatable } from '../casts.ts';
import { hasVariants } from '../keys.ts';
import { comparable, holdsIntervals } from './logic.ts';

/**
 * DuckDB finds a member far faster than a callback does, but rewrites fractions and containers, and takes the first
 * of repeated keys. So it is trusted with the strings, integers and booleans of jsonb.
 */
const memberText: Spelling = (args, type) => {
  const [document, key] = args;
  const simple = typeof key?.constant === 'string' && /^[\w -]+$/.test(key.constant);
  if (document?.type.kind !== 'jsonb' || !simple || !isRepeatable(args)) return undefined;
  const member = `${bare(document)}, ${quoteString(`$."${key.constant}"`)}`;
  const general = callBack(resolveFunction('->>', [JSONB, TEXT]).definition as ScalarFunction, args, type);
  const rewritten = `json_type(${member}) IN ('DOUBLE', 'ARRAY', 'OBJECT')`;
  return `CASE WHEN ${rewritten} THEN ${general} ELSE json_extract_string(${member}) END`;
};

const setTest =
  (spell: (a: Sql, b: Sql) => string): Spelling =>
  (args) => {
    if (
      !args.every(({ type }) => type.kind === 'array' && !hasVariants(type) && !holdsIntervals(type)) ||
      !isRepeatable(args)
    )
      return undefined;
    const [a, b] = comparable(args);
    return a && b && compound(spell(a, b));
  };

/** DuckDB overlooks NULLs, which in PostgreSQL no array contains. */
const containsAll = (whole: Sql, part: Sql): string =>
  `CASE WHEN list_has_all(${bare(whole)}, ${bare(part)}) THEN list_count(${bare(part)}) = len(${bare(part)})` +
  ` WHEN ${whole.text} IS NOT NULL AND ${part.text} IS NOT NULL THEN false END`;

const length: Spelling = ([items, dimension]) =>
  items && dimension?.constant === 1 ? castTo(`nullif(len(${bare(items)}), 0)`, INT4) : undefined;

export const JSON_ARRAY_SPELLINGS: Readonly<Record<string, Spelling>> = {
  '->>': memberText,
  // A negative index would count from the end. Index 0 gives NULL.
  subscript: ([items, n]) => items && n && `list_extract(${bare(items)}, greatest(${bare(n)}, 0))`,
  cardinality: ([items]) => items && castTo(`len(${bare(items)})`, INT4),
  array_length: length,
  array_upper: length,
  '@>': setTest(containsAll),
  '<@': setTest((a, b) => containsAll(b, a)),
  '&&': setTest((a, b) => `list_has_any(${bare(a)}, ${bare(b)})`),
  string_to_array: ([text, separator, asNull]) =>
    text && separator?.constant && !asNull && isRepeatable([text])
      ? `CASE WHEN ${text.text} = '' THEN [] ELSE string_split(${bare(text)}, ${bare(separator)}) END`
      : undefined,
};
