import { COMPARISONS } from '../../functions/logic.ts';
import type { Spelling, Sql } from '../../sqlgen/dialect.ts';
import { bare, compound, STANDARD_LOGIC } from '../../sqlgen/spelling.ts';
import { commonType } from '../../types/cast.ts';
import { elementOf, isInteger, type SqlType } from '../../types/sql-type.ts';
import { castTo, conform, isRepeatable } from '../casts.ts';
import { equalityKey, fromOrderKey, orderKey, sortKey } from '../keys.ts';

const conformed = (args: readonly Sql[], type: SqlType): Sql[] =>
  args.map((arg) => {
    const text = conform(arg, type);
    return text === arg.text ? { ...arg, type } : { text, type, nullable: arg.nullable };
  });

/** Operands of one type, or integers, which DuckDB compares across widths. */
export function comparable(args: readonly Sql[]): readonly Sql[] {
  if (args.every(({ type }) => isInteger(type))) return args;
  return conformed(
    args,
    args.map(({ type }) => type).reduce((a, b) => commonType(a, b) ?? a),
  );
}

/** Inside lists, and in `greatest` and `least`, DuckDB compares intervals field by field, not by their length. */
export const holdsIntervals = (type: SqlType): boolean => elementOf(type).kind === 'interval';

const comparison =
  (operator: string, key: (arg: Sql) => string): Spelling =>
  (args) =>
    args.some(({ type }) => type.kind === 'array' && holdsIntervals(type))
      ? undefined
      : compound(comparable(args).map(key).join(` ${operator} `));

const extreme =
  (name: string): Spelling =>
  (args, type) =>
    holdsIntervals(type) ? undefined : fromOrderKey(`${name}(${conformed(args, type).map(orderKey).join(', ')})`, type);

/** DuckDB's own `nullif` is a macro that repeats its argument unseen, so that nested ones take exponential time. */
const nullif: Spelling = (args, type) => {
  const [value] = args;
  const equal = comparison('=', equalityKey)(args, type);
  if (!value || typeof equal !== 'object' || !isRepeatable([value])) return undefined;
  return `CASE WHEN ${bare(equal)} THEN NULL ELSE ${conform(value, type)} END`;
};

const items = (args: readonly Sql[], type: SqlType): string => args.map((arg) => conform(arg, type)).join(', ');

export const LOGIC_SPELLINGS: Readonly<Record<string, Spelling>> = {
  ...STANDARD_LOGIC,
  ...Object.fromEntries(
    [...COMPARISONS.keys()].map((name) => [
      name,
      comparison(name, name === '=' || name === '<>' ? equalityKey : sortKey),
    ]),
  ),
  'is not distinct from': comparison('IS NOT DISTINCT FROM', equalityKey),
  coalesce: (args, type) => `coalesce(${items(args, type)})`,
  nullif,
  greatest: extreme('greatest'),
  least: extreme('least'),
  array: (args, type) => (type.kind === 'array' ? castTo(`[${items(args, type.element)}]`, type) : undefined),
};
