import type { Spelling, Sql } from '../../../sqlgen/dialect.ts';
import { isCollated } from '../../../sqlgen/expression.ts';
import { mergeSpellings } from '../../../sqlgen/spelling.ts';
import { elementOf } from '../../../types/sql-type.ts';
import { reconciled } from '../collation.ts';
import type { Server } from '../server.ts';
import { coreAggregates } from './aggregates.ts';
import type { AggregateSpellings, Spellings } from './builders.ts';
import { coreSpellings } from './core.ts';
import { datetimeSpellings } from './datetime.ts';
import { jsonArraySpellings, statisticalAggregates } from './json-arrays.ts';
import { numberSpellings } from './numbers.ts';
import { textSpellings } from './text.ts';

/** One line for each file of spellings. A spelling need not think of clashing collations, citext or the encoding. */
const FUNCTIONS: readonly ((server: Server) => Spellings)[] = [
  // Where several have a name, they are tried in order, and before the core's.
  textSpellings,
  numberSpellings,
  datetimeSpellings,
  jsonArraySpellings,
];

const AGGREGATES: readonly ((server: Server) => AggregateSpellings)[] = [
  // One line for each file, as above.
  coreAggregates,
  statisticalAggregates,
];

const wrapped = (spellings: Spellings, wrap: (spelling: Spelling) => Spelling): Spellings =>
  Object.fromEntries(Object.entries(spellings).map(([name, spelling]) => [name, wrap(spelling)]));

/** Lengths in bytes, hashes and character codes all depend on the encoding. */
const withoutText =
  (spelling: Spelling): Spelling =>
  (args, type) =>
    [type, ...args.map((arg) => arg.type)].some(isCollated) ? undefined : spelling(args, type);

/** Enums with the same labels are one type to Farview, and two to the server. */
function mixesEnums(args: readonly Sql[]): boolean {
  const types = args.map(({ type }) => elementOf(type));
  return new Set(types.flatMap((type) => (type.kind === 'enum' ? [type.origin?.name] : []))).size > 1;
}

export function functionSpellings(server: Server): Spellings {
  const library = mergeSpellings(...FUNCTIONS.map((spellings) => spellings(server)));
  const usable = server.encoding === 'UTF8' ? library : wrapped(library, withoutText);
  return wrapped(
    mergeSpellings(usable, coreSpellings(server)),
    (spelling) => (args, type) => (mixesEnums(args) ? undefined : spelling(reconciled(args), type)),
  );
}

export const aggregateSpellings = (server: Server): AggregateSpellings =>
  Object.fromEntries(AGGREGATES.flatMap((spellings) => Object.entries(spellings(server))));
