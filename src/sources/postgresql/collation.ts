import { MIXED_COLLATION, type Spelled, type Sql } from '../../sqlgen/dialect.ts';
import { isCollated } from '../../sqlgen/expression.ts';
import { compound, quoteIdentifier, respell } from '../../sqlgen/spelling.ts';
import { elementOf } from '../../types/sql-type.ts';
import type { Server } from './server.ts';

/*
 * A column's `collation` is `default`, `C`, or another's name, marked if it sorts by code point. Every one of them is
 * deterministic, since `readColumn` puts the others under "C": plain equality is always exact.
 *
 * Two explicit collations cannot meet in an expression, so "C" is the only one that a spelling leaves on its result.
 */
export const DEFAULT_COLLATION = 'default';
export const C_COLLATION = 'C';
const BYTEWISE_MARK = ' (bytewise)';

export const collationLabel = (name: string, bytewise: boolean): string => (bytewise ? name + BYTEWISE_MARK : name);

/** Text that comes from no column has the database's collation. */
const isDefault = ({ collation = DEFAULT_COLLATION }: Sql): boolean => collation === DEFAULT_COLLATION;

export const hasNamedBytewiseCollation = ({ collation }: Sql): boolean => collation?.endsWith(BYTEWISE_MARK) === true;

export const underC = (arg: Sql): Sql =>
  respell(arg, { ...compound(`${arg.text} COLLATE "C"`), collation: C_COLLATION });

/** Puts `collation` on the text among `args`. Literals follow the others, and need it only if they are alone. */
function collateAll(args: readonly Sql[], collate: (arg: Sql) => Sql): Sql[] {
  const texts = args.filter(({ type }) => isCollated(type));
  const variable = texts.filter(({ constant }) => constant === undefined);
  const chosen = variable.length > 0 ? variable : texts;
  return args.map((arg) => (chosen.includes(arg) ? collate(arg) : arg));
}

/** The server refuses to choose between two collations, unless one is the default. */
export function reconciled(args: readonly Sql[]): readonly Sql[] {
  const named = new Set(args.filter((arg) => !isDefault(arg)).map(({ collation }) => collation));
  return named.size > 1 || named.has(MIXED_COLLATION) ? collateAll(args, underC) : args;
}

/** The arguments of something that sorts them, left bare if they already sort by code point, so that indexes serve. */
export function sortable(server: Server, args: readonly Sql[]): readonly Sql[] | undefined {
  const kinds = args.map(({ type }) => elementOf(type).kind);
  // The strings inside jsonb sort by the default collation, whatever COLLATE says.
  if (kinds.includes('jsonb')) return server.defaultIsBytewise && server.encoding === 'UTF8' ? args : undefined;
  if (!args.some(({ type }) => isCollated(type))) return args;
  // In other encodings, the order of bytes is not that of code points.
  if (!['UTF8', 'LATIN1', 'SQL_ASCII'].includes(server.encoding)) return undefined;
  const named = args.filter((arg) => !isDefault(arg));
  const bytewise =
    named.length > 0
      ? named.every((arg) => arg.collation === C_COLLATION || hasNamedBytewiseCollation(arg))
      : server.defaultIsBytewise;
  return bytewise ? args : collateAll(args, underC);
}

/** Spells something that asks what is a letter or changes case, under a collation that answers as C.UTF-8 does. */
export function underUnicodeRules(
  { unicodeCollation }: Server,
  args: readonly Sql[],
  returnsText: boolean,
  spell: (args: readonly Sql[]) => Spelled,
): Spelled {
  if (unicodeCollation === undefined) return undefined;
  if (unicodeCollation === DEFAULT_COLLATION && args.every(isDefault)) return spell(args);
  const collate = (arg: Sql): Sql => respell(arg, compound(`${arg.text} COLLATE ${quoteIdentifier(unicodeCollation)}`));
  const spelled = spell(collateAll(args, collate));
  if (spelled === undefined || !returnsText) return spelled;
  const facts = typeof spelled === 'string' ? { text: spelled } : spelled;
  return { ...facts, ...compound(`${facts.text} COLLATE "C"`), collation: C_COLLATION };
}
