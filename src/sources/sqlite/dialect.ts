import {
  type AggregateSql,
  type Dialect,
  refuse,
  type Spelled,
  type Spelling,
  type Sql,
} from '../../sqlgen/dialect.ts';
import { bare, quoteIdentifier, STANDARD_LOGIC, standardLimit } from '../../sqlgen/spelling.ts';
import { decimalShape, type SqlType } from '../../types/sql-type.ts';
import { ARITHMETIC, sum } from './arithmetic.ts';
import type { Comparisons } from './comparison.ts';
import { isSplit, outputDecimal, splitSortKey, widenDecimal } from './decimal.ts';
import { atLeast, cast, TEXT_AND_DATES } from './functions.ts';
import { literal } from './literal.ts';
import { hasKnownCollation, notesOf, originOf, readColumn, type Spelt } from './stored-value.ts';

type Aggregate = (call: AggregateSql) => Spelled;

function conform(arg: Sql, type: SqlType): Spelt | undefined {
  if (type.kind !== 'numeric') return { text: arg.text };
  return decimalShape(type) ? widenDecimal(arg, type) : undefined;
}

/** Alternatives for one value, in the form of its type. */
function conformed(args: readonly Sql[], type: SqlType): string[] | undefined {
  const parts = args.flatMap((arg) => conform(arg, type) ?? []);
  return parts.length === args.length ? parts.map(bare) : undefined;
}

function choices(comparisons: Comparisons): Record<string, Spelling> {
  const choice =
    (use: 'equality' | 'order' | undefined, spell: (parts: string[], args: readonly Sql[]) => Spelled): Spelling =>
    (args, type) => {
      const parts = use && !comparisons.supports(type, use) ? undefined : conformed(args, type);
      return parts && (parts.length === 1 ? `coalesce(${parts[0]}, NULL)` : spell(parts, args));
    };
  // SQLite's max() and min() are NULL if any argument is.
  const extreme = (name: string): Spelling =>
    choice('order', (parts, args) => {
      const call = `${name}(${parts.join(', ')})`;
      if (!args.some(({ nullable }) => nullable)) return call;
      return parts.length === 2 ? `coalesce(${call}, ${parts.join(', ')})` : undefined;
    });
  return {
    coalesce: choice(undefined, (parts) => `coalesce(${parts.join(', ')})`),
    nullif: choice('equality', (parts) => `nullif(${parts.join(', ')})`),
    greatest: extreme('max'),
    least: extreme('min'),
  };
}

function aggregates(comparisons: Comparisons): Record<string, Aggregate> {
  const plain =
    (name: string, holds: (call: AggregateSql) => boolean = () => true): Aggregate =>
    (call) =>
      holds(call) && call.orderBy.length === 0 ? call.invoke(name) : undefined;
  const sorts = ({ type }: AggregateSql): boolean => comparisons.supports(type, 'order');
  const shift =
    (name: string): Aggregate =>
    ({ args: [value, offset, fallback], type, invoke }) => {
      if (!value || !atLeast(0, offset)) return undefined;
      if (!offset || !fallback) return invoke(name);
      const [shifted, otherwise] = conformed([value, fallback], type) ?? [];
      return shifted && otherwise && invoke(name, [shifted, offset.text, otherwise]);
    };
  const same = ['count', 'row_number', 'rank', 'dense_rank', 'percent_rank', 'cume_dist', 'first_value', 'last_value'];
  return {
    ...Object.fromEntries(same.map((name) => [name, plain(name)])),
    sum: (call) => (call.orderBy.length === 0 ? sum(call) : undefined),
    min: plain('min', sorts),
    max: plain('max', sorts),
    any_value: plain('min'),
    bool_and: plain('min'),
    bool_or: plain('max'),
    ntile: plain('ntile', ({ args }) => atLeast(1, args[0])),
    nth_value: plain('nth_value', ({ args }) => atLeast(1, args[1])),
    lag: shift('lag'),
    lead: shift('lead'),
  };
}

function output(arg: Sql): Spelt {
  const { stored } = originOf(arg);
  if (stored && hasKnownCollation(stored.column) && !notesOf(stored.column).mixed && arg.type.kind !== 'json') {
    return { text: stored.raw };
  }
  return arg.type.kind === 'numeric' ? outputDecimal(arg) : { text: arg.text };
}

export const sqliteDialect = (comparisons: Comparisons): Dialect => ({
  // FILTER is left to the generator's CASE: with it, SQLite's min and max over a moving frame are wrong.
  features: new Set([
    'correlatedDerivedTable',
    'expressionsOverGroups',
    'window',
    'windowGroups',
    'windowExclude',
    'intersectExcept',
    'cte',
    'materializedCte',
    'nullsOrder',
  ]),
  functions: {
    ...STANDARD_LOGIC,
    ...comparisons.spellings(),
    ...choices(comparisons),
    ...ARITHMETIC,
    ...TEXT_AND_DATES,
  },
  aggregates: aggregates(comparisons),
  identifier: quoteIdentifier,
  table: ({ path }) => path.map(quoteIdentifier).join('.'),
  column: readColumn,
  literal,
  cast,
  inList: (arg, values) => comparisons.inList(arg, values),
  key(arg, use) {
    if (use === 'order' && isSplit(arg.type)) return splitSortKey(arg);
    // Above a GROUP BY, the column itself is out of reach.
    const key: Spelt = { text: arg.text, origin: undefined };
    return comparisons.supports(arg.type, use) ? key : undefined;
  },
  conform(arg, type) {
    const spelt = conform(arg, type);
    return spelt && { ...spelt, type };
  },
  output,
  limit(count, offset) {
    if (count?.startsWith('-') || offset?.startsWith('-')) refuse('the source accepts a negative LIMIT or OFFSET');
    return standardLimit(count ?? '-1', offset);
  },
});
