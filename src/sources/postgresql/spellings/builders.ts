import type { AggregateSql, Dialect, Spelled, Spelling } from '../../../sqlgen/dialect.ts';
import { isCollated } from '../../../sqlgen/expression.ts';
import { infix, named } from '../../../sqlgen/spelling.ts';
import { sortable, underUnicodeRules } from '../collation.ts';
import type { Server } from '../server.ts';

export type Spellings = Readonly<Record<string, Spelling>>;
export type AggregateSpellings = Dialect['aggregates'];

/** The server's function of this name, or its infix operator if the name is a symbol. */
export const native = (name: string): Spelling => (/^\w+$/.test(name) ? named(name) : infix(name));

const each = <T>(names: readonly string[], spell: (name: string) => T): Record<string, T> =>
  Object.fromEntries(names.map((name) => [name, spell(name)]));

/** Functions and operators that mean the same at the server. They may test text for equality, and no more. */
export const sameName = (...names: readonly string[]): Spellings => each(names, native);

/** For a spelling that asks what is a letter or changes case: upper, ILIKE, regular expressions. */
export const unicodeRules =
  (server: Server, spelling: Spelling): Spelling =>
  (args, type) =>
    underUnicodeRules(server, args, isCollated(type), (collated) => spelling(collated, type));

/** As `sameName`, for those that need `unicodeRules`. */
export const sameNameWithUnicodeRules = (server: Server, ...names: readonly string[]): Spellings =>
  each(names, (name) => unicodeRules(server, native(name)));

/** For a spelling that sorts its arguments, or asks which is greater. */
export const codePointOrder =
  (server: Server, spelling: Spelling): Spelling =>
  (args, type) => {
    const sorted = sortable(server, args);
    return sorted && spelling(sorted, type);
  };

/** Spellings that came with a major version. */
export const since = <T>(server: Server, major: number, spellings: Readonly<Record<string, T>>): Record<string, T> =>
  server.version >= major * 10_000 ? spellings : {};

/** Aggregate and window functions that mean the same at the server. */
export const sameNameAggregates = (...names: readonly string[]): AggregateSpellings =>
  each(
    names,
    (name) =>
      (call: AggregateSql): Spelled =>
        call.invoke(name),
  );
