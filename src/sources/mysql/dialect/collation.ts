import { characterCount } from '../../../functions/text/characters.ts';
import { MIXED_COLLATION, type Sql } from '../../../sqlgen/dialect.ts';
import { bare, compound, respell } from '../../../sqlgen/spelling.ts';
import { charsetOf } from '../charsets.ts';
import { notesOf } from '../column-types.ts';

/** Text whose type gives no length is taken to have at most this many characters, unless it is marked as long. */
export const SHORT_LENGTH = 1024;
const LONG = ' (long)';

/** What `Sql.collation` holds: the collation's name, and whether the text is long. */
export const collationFor = (name: string, length: number): string => (length > SHORT_LENGTH ? name + LONG : name);

export const collationName = ({ collation }: Sql): string | undefined => collation?.replace(LONG, '');

/** The most characters, or bytes for a bytea, that a value can have. */
export function lengthBound({ type, constant, source, collation }: Sql): number {
  if (constant === null) return 0;
  if (typeof constant === 'string') return characterCount(constant);
  if (constant instanceof Uint8Array) return constant.length;
  if (type.kind === 'uuid') return 36;
  if (type.kind === 'enum') return Math.max(...type.labels.map((label) => label.length));
  const declared = type.kind === 'text' || type.kind === 'char' ? type.length : undefined;
  const unbounded = collation ? collation === MIXED_COLLATION || collation.endsWith(LONG) : type.kind === 'bytea';
  return declared ?? notesOf(source).length ?? (unbounded ? Infinity : SHORT_LENGTH);
}

/** Types that the source holds as text, and compares by a collation. */
export const isTextual = ({ type: { kind } }: Sql): boolean =>
  kind === 'text' || kind === 'char' || kind === 'enum' || kind === 'uuid';

/** `arg` in the collation `exact`. Literals have it already, from the connection. */
export function collate(arg: Sql, exact: string): Sql {
  const name = collationName(arg) ?? exact;
  // An ENUM column is a number to some functions, whatever its collation.
  const plain = arg.type.kind !== 'enum' || arg.collation === undefined;
  if (name === exact && plain) return arg;
  const converted = charsetOf(name) === 'utf8mb4' && plain ? arg.text : `CONVERT(${bare(arg)} USING utf8mb4)`;
  const collation = collationFor(exact, lengthBound(arg));
  return respell(arg, { ...compound(`${converted} COLLATE ${exact}`), collation });
}
