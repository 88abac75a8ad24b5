import type { Spelling, Sql } from '../../../sqlgen/dialect.ts';
import { bare, compound, infix, list, named, STANDARD_LOGIC } from '../../../sqlgen/spelling.ts';
import { baseType, decimalShape, QUOTIENT_SCALE } from '../../../types/sql-type.ts';
import { looseColumn } from '../column.ts';
import { nativeType, withPlainLiterals } from '../literal.ts';
import type { Server } from '../server.ts';
import { codePointOrder, type Spellings, sameName } from './builders.ts';

const comparable = (args: readonly Sql[]): readonly Sql[] => withPlainLiterals(args.map((arg) => arg.uncast ?? arg));

const comparison =
  (operator: string): Spelling =>
  (args, type) =>
    infix(operator)(comparable(args), type);

/** A test that an index of a case-insensitive column can answer, and that holds wherever `a = b` does. */
function indexedEquality(a: Sql, b: Sql): string | undefined {
  const [left, right] = [looseColumn(a), looseColumn(b)];
  if (!left) return right && indexedEquality(b, a);
  if (b.constant !== undefined && b.collation === undefined) {
    return `${left.text} ${left.operator} CAST(${bare(b)} AS ${left.type})`;
  }
  const alike = right?.type === left.type && right.collation === left.collation;
  return alike ? `${left.text} ${left.operator} ${right.text}` : undefined;
}

const equality: Spelling = (args) => {
  const [a, b] = comparable(args);
  return a && b && compound([indexedEquality(a, b) ?? [], `${a.text} = ${b.text}`].flat().join(' AND '));
};

/** A plain number is an int4, which would widen an int2 and make two constants divide as integers. */
const arithmetic =
  (operator: string): Spelling =>
  (args, type) =>
    infix(operator)(type.kind === 'int8' || type.kind === 'numeric' ? withPlainLiterals(args) : args, type);

const product: Spelling = (args, type) => {
  const scale = decimalShape(type)?.scale;
  const exactScale = args.reduce((sum, arg) => sum + (decimalShape(arg.type)?.scale ?? 0), 0);
  if (scale === undefined || scale >= exactScale) return arithmetic('*')(args, type);
  return `round(${args.map(({ text }) => text).join(' * ')}, ${scale})`;
};

/**
 * The server's own quotient has a scale that depends on the values, and rounding it again could differ in the last
 * place. `div` cuts, and a value cut after one more digit rounds as the true one does.
 */
const quotient: Spelling = (args, type) => {
  if (type.kind !== 'numeric') return arithmetic('/')(args, type);
  const [a, b] = withPlainLiterals(args);
  const digits = QUOTIENT_SCALE + 1;
  return a && b && `round(div(${a.text} * 1e${digits}, ${bare(b)}) * 1e-${digits}, ${QUOTIENT_SCALE})`;
};

/** Logic, comparison and arithmetic. They hold in any encoding. */
export const coreSpellings = (server: Server): Spellings => ({
  ...STANDARD_LOGIC,
  ...sameName('coalesce', 'nullif'),
  '=': equality,
  '<>': comparison('<>'),
  'is not distinct from': comparison('IS NOT DISTINCT FROM'),
  ...Object.fromEntries(['<', '<=', '>', '>='].map((name) => [name, codePointOrder(server, comparison(name))])),
  greatest: codePointOrder(server, named('greatest')),
  least: codePointOrder(server, named('least')),
  '+': arithmetic('+'),
  '-': (args, type) => (args.length === 1 ? compound(`-${args[0]?.text}`) : arithmetic('-')(args, type)),
  '*': product,
  '/': quotient,
  '%': arithmetic('%'),
  // LIKE ignores a deterministic collation. Without an encoding, `_` would match one byte.
  like: server.encoding === 'SQL_ASCII' ? () => undefined : comparison('LIKE'),
  array: (args, type) => {
    // The cast types an empty array, and keeps varchar[], which no operator takes together with text[], out of queries.
    const name = nativeType(server, baseType(type));
    return name && compound(`ARRAY[${list(args)}]::${name}`);
  },
});
