import type { Spelling } from '../../sqlgen/dialect.ts';
import { mergeSpellings } from '../../sqlgen/spelling.ts';
import { ARITHMETIC_SPELLINGS } from './arithmetic.ts';
import { DATETIME_SPELLINGS } from './datetime.ts';
import { JSON_ARRAY_SPELLINGS } from './json-arrays.ts';
import { LOGIC_SPELLINGS } from './logic.ts';
import { NUMBER_SPELLINGS } from './numbers.ts';
import { PATTERN_SPELLINGS } from './patterns.ts';
import { TEXT_SPELLINGS } from './text.ts';

/**
 * What DuckDB computes exactly as Farview defines it. Anything else runs through its `evaluate`. A spelling receives
 * and must return values of `storageType`, and declines numerics that are held as text.
 */
export const LOCAL_SPELLINGS: Readonly<Record<string, Spelling>> = mergeSpellings(
  LOGIC_SPELLINGS,
  ARITHMETIC_SPELLINGS,
  TEXT_SPELLINGS,
  PATTERN_SPELLINGS,
  NUMBER_SPELLINGS,
  DATETIME_SPELLINGS,
  JSON_ARRAY_SPELLINGS,
);
