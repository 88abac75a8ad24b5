import type { Spelling, Sql } from '../../../sqlgen/dialect.ts';

/** A table's column that is read through an expression, which no index serves. */
export interface Operand extends Sql {
  /** The column itself. It counts only while `source` is set. */
  readonly stored?: string | undefined;
}

export const storedText = ({ source, stored, text }: Operand): string | undefined => source && (stored ?? text);

/**
 * Two kinds of value that MySQL has no type for. They are marked in place of a collation, the one fact that follows a
 * value out of a subquery, and only the spellings that know them take them.
 */
export const Mark = {
  /** A date or timestamp as days or microseconds, since a computed one may lie outside the years 1 to 9999. */
  ordinal: '(ordinal)',
  /** A constant interval that is no TIME. */
  interval: '(interval)',
} as const;

export const isMarked = ({ collation }: Sql): boolean => collation === Mark.ordinal || collation === Mark.interval;

/** The same spellings, declining marked arguments. */
export const unmarked = (spellings: Readonly<Record<string, Spelling>>): Record<string, Spelling> =>
  Object.fromEntries(
    Object.entries(spellings).map(([name, spelling]): [string, Spelling] => [
      name,
      (args, type) => (args.some(isMarked) ? undefined : spelling(args, type)),
    ]),
  );

export const constantNumber = (arg: Sql | undefined): number | undefined =>
  typeof arg?.constant === 'number' ? arg.constant : undefined;

export const constantText = (arg: Sql | undefined): string | undefined =>
  typeof arg?.constant === 'string' ? arg.constant : undefined;
