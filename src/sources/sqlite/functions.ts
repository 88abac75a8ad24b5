import type { Spelling, Sql } from '../../sqlgen/dialect.ts';
import { bare, compound, forTypes, infix, named, template } from '../../sqlgen/spelling.ts';
import { isInteger, isString, type SqlType } from '../../types/sql-type.ts';
import { inRange } from './arithmetic.ts';
import { asFloat, unitsShape, widenDecimal } from './decimal.ts';
import { type Spelt, unchanged } from './stored-value.ts';

const isTimestamp = ({ kind }: SqlType): boolean => kind === 'timestamp' || kind === 'timestamptz';

/** Whether each is a constant of at least `least`. */
export const atLeast = (least: number, ...args: readonly (Sql | undefined)[]): boolean =>
  args.every((arg) => !arg || (typeof arg.constant === 'number' && arg.constant >= least));

/** SQLite's substr() adds its positions in 32 bits. */
const areSmall = (args: readonly Sql[]): boolean => args.every(({ constant }) => Number(constant) < 2 ** 29);

const onText = (spelling: Spelling): Spelling => forTypes(isString, spelling);

const slice =
  (holds: (numbers: readonly Sql[]) => boolean, spelling: Spelling): Spelling =>
  (args, type) =>
    isString(type) && holds(args.slice(1)) && areSmall(args.slice(1)) ? spelling(args, type) : undefined;

/** Where each field lies in the text of a timestamp. */
const FIELDS: Readonly<Record<string, readonly [start: number, length: number]>> = {
  year: [1, 4],
  month: [6, 2],
  day: [9, 2],
  hour: [12, 2],
  minute: [15, 2],
};
const START_OF_TIME = '0001-01-01 00:00:00';

function field([name, value]: readonly Sql[]): { text: string; start: number; length: number } | undefined {
  const place = typeof name?.constant === 'string' && Object.hasOwn(FIELDS, name.constant) && FIELDS[name.constant];
  if (!place || !value || !(isTimestamp(value.type) || (value.type.kind === 'date' && place[0] < 10))) return undefined;
  return { text: bare(value), start: place[0], length: place[1] };
}

const extract: Spelling = (args, type) => {
  const found = field(args);
  const as = type.kind === 'float8' ? 'REAL' : unitsShape(type)?.scale === 0 && 'INTEGER';
  return found && as ? `CAST(substr(${found.text}, ${found.start}, ${found.length}) AS ${as})` : undefined;
};

const truncate: Spelling = (args, type) => {
  const found = args.length === 2 && isTimestamp(type) ? field(args) : undefined;
  const end = found ? found.start + found.length - 1 : 0;
  return found && compound(`substr(${found.text}, 1, ${end}) || '${START_OF_TIME.slice(end)}'`);
};

export const TEXT_AND_DATES: Readonly<Record<string, Spelling>> = {
  '||': onText(infix('||')),
  length: forTypes((type) => isString(type) || type.kind === 'bytea', named('length')),
  substring: slice(([start, count]) => atLeast(1, start) && atLeast(0, count), named('substr')),
  left: slice((count) => atLeast(0, ...count), template('substr($1, 1, $2)')),
  right: slice((count) => atLeast(1, ...count), template('substr($1, -$2)')),
  strpos: onText(named('instr')),
  starts_with: onText(template('(instr($1, $2) = 1)')),
  btrim: onText(named('trim')),
  ltrim: onText(named('ltrim')),
  rtrim: onText(named('rtrim')),
  // With nothing to look for, SQLite returns the text even if the replacement is NULL.
  replace: onText((args, type) => (args[2]?.nullable ? undefined : named('replace')(args, type))),
  extract,
  date_part: extract,
  date_trunc: truncate,
};

export function cast(arg: Sql, type: SqlType): Spelt | string | undefined {
  const from = arg.type;
  if (arg.constant === null) return unchanged(arg);
  if (type.kind === 'numeric') return widenDecimal(arg, type);
  if (isInteger(type)) {
    if (!isInteger(from)) return from.kind === 'bool' ? { ...unchanged(arg), origin: undefined } : undefined;
    return from.kind <= type.kind ? unchanged(arg) : inRange(arg.text, type);
  }
  if (type.kind === 'float8') {
    const float = isInteger(from) || from.kind === 'numeric' ? asFloat(arg) : undefined;
    return float && `CAST(${float} AS REAL)`;
  }
  if (type.kind === 'text' && type.length === undefined) {
    if (isInteger(from)) return compound(`${arg.text} || ''`);
    if (isString(from)) return unchanged(arg);
    return from.kind === 'date' || from.kind === 'timestamp' ? { text: arg.text } : undefined;
  }
  if (type.kind === 'date') return isTimestamp(from) ? `substr(${bare(arg)}, 1, 10)` : undefined;
  if (!isTimestamp(type)) return undefined;
  if (from.kind === 'date') return compound(`${arg.text} || ' 00:00:00'`);
  return isTimestamp(from) ? unchanged(arg) : undefined;
}
