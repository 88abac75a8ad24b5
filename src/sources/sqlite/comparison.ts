import { COMPARISONS } from '../../functions/logic.ts';
import { parseLike } from '../../functions/text/like.ts';
import { literal as planLiteral } from '../../plan/expr.ts';
import type { TableColumn } from '../../plan/table.ts';
import type { Spelled, Spelling, Sql } from '../../sqlgen/dialect.ts';
import { bare, compound, quoteString } from '../../sqlgen/spelling.ts';
import { timestampToDate } from '../../types/calendar.ts';
import { required } from '../../types/error.ts';
import { DATE, decimalShape, isString, type SqlType } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import { asFloat, comparableDecimals, integerLiteral, isSplit, unitsAt } from './decimal.ts';
import { literal } from './literal.ts';
import { hasKnownCollation, isStoredAsIs, notesOf, originOf } from './stored-value.ts';

/** SQLite refuses a pattern of more than 50,000 bytes. */
const LONGEST_PATTERN = 5000;
/** The letters outside ASCII whose lower case is inside it. */
const OTHER_CAPITALS: Readonly<Record<string, string>> = { i: '\u0130', k: '\u212a' };

const INCOMPARABLE = new Set(['time', 'json', 'jsonb', 'interval', 'enum', 'array', 'float4']);

function searchable(exact: string, ...implied: readonly (string | undefined)[]): Spelled {
  return { ...compound(exact), condition: [...new Set([exact, ...implied])].filter(Boolean).join(' AND ') };
}

const connective =
  (word: string): Spelling =>
  (args) => ({
    ...compound(args.map(({ text }) => text).join(` ${word} `)),
    condition: `(${args.map(({ text, condition }) => condition ?? text).join(` ${word} `)})`,
  });

/**
 * Comparisons are made on checked values, which no index holds. So each comes with a second condition on the column
 * itself, which it implies and which an index can serve.
 */
export class Comparisons {
  /** The columns by whose own index SQLite may therefore skip rows, without their values being checked. */
  readonly searched = new Set<TableColumn>();
  readonly #textSorts: boolean;

  /** In a UTF-16 file, text does not sort by code point. */
  constructor(encoding: unknown) {
    this.#textSorts = encoding === 'UTF-8';
  }

  /** Whether SQLite compares the type's form as Farview compares its values. */
  supports(type: SqlType, use: 'equality' | 'order'): boolean {
    if (INCOMPARABLE.has(type.kind) || isSplit(type)) return false;
    return use === 'equality' || this.#textSorts || !isString(type);
  }

  spellings(): Record<string, Spelling> {
    const binary =
      (operator: string): Spelling =>
      ([a, b]) =>
        a && b && this.#compare(operator, a, b);
    return {
      ...Object.fromEntries([...COMPARISONS.keys()].map((operator) => [operator, binary(operator)])),
      and: connective('AND'),
      or: connective('OR'),
      'is not distinct from': binary('IS'),
      'is null': ([a]) =>
        a &&
        searchable(
          `${a.text} IS NULL`,
          this.#search(a, (raw) => `${raw} IS NULL`),
        ),
      like: ([text, pattern]) => text && this.#like(text, pattern?.constant, false),
      ilike: ([text, pattern]) => text && this.#like(text, pattern?.constant, true),
    };
  }

  inList(arg: Sql, values: readonly Value[]): Spelled {
    if (!this.supports(arg.type, 'equality')) return undefined;
    const members = arg.type.kind === 'numeric' ? decimalMembers(arg, values) : plainMembers(arg, values);
    if (!members) return undefined;
    if (members.length === 0) return compound(`${arg.text} <> ${arg.text}`);
    const list = `IN (${members.join(', ')})`;
    const indexed = this.#search(arg, (raw, column) => (isStoredAsIs(column) ? `${raw} ${list}` : undefined));
    return searchable(`${arg.text} ${list}`, indexed);
  }

  #compare(operator: string, a: Sql, b: Sql): Spelled {
    const numeric = a.type.kind === 'numeric';
    const orders = operator !== '=' && operator !== '<>' && operator !== 'IS';
    if (!numeric && !this.supports(a.type, orders ? 'order' : 'equality')) return undefined;
    const operands = numeric ? comparableDecimals(a, b) : [a.text, b.text];
    if (!operands) return undefined;
    const swapped = COMPARISONS.get(operator)?.swapped ?? operator;
    const exact = operands.join(` ${operator} `);
    // A rowid is its own checked form.
    const further = (side: Sql, sign: string, other: Sql): string | undefined =>
      operator === '<>' || originOf(side).stored?.raw === side.text ? undefined : this.#implied(side, sign, other);
    return searchable(exact, further(a, operator, b), further(b, swapped, a));
  }

  /** A condition on the column behind `arg`, which holds wherever `arg operator other` does. */
  #implied(arg: Sql, operator: string, other: Sql): string | undefined {
    const equates = operator === '=' || operator === 'IS';
    // For a join, SQLite builds an index if there is none.
    const joins = equates && other.constant === undefined;
    const condition = (raw: string, column: TableColumn): string | undefined => {
      if (!isStoredAsIs(column)) return operator === 'IS' ? undefined : nearConstant(raw, column, operator, other);
      // Equal text is equal in every collation, but a range holds in one only.
      if (equates || column.type.kind !== 'text') return `${raw} ${operator} ${other.text}`;
      return column.collation === 'BINARY' ? `${raw} COLLATE BINARY ${operator} ${other.text}` : undefined;
    };
    const term = this.#search(arg, condition, joins);
    const column = originOf(arg).stored?.column;
    // While it builds one, it tests each row against the conditions on that table alone, and so checks every value.
    const builds = term && operator === '=' && joins && column && !notesOf(column).leading;
    return builds ? `${arg.text} NOT NULL AND ${term}` : term;
  }

  #search(
    arg: Sql,
    condition: (raw: string, column: TableColumn) => string | undefined,
    always = false,
  ): string | undefined {
    const { stored } = originOf(arg);
    if (!stored || !hasKnownCollation(stored.column)) return undefined;
    const { indexed, leading, view } = notesOf(stored.column);
    const term = indexed || view || always ? condition(stored.raw, stored.column) : undefined;
    if (term && leading) this.searched.add(stored.column);
    return term;
  }

  /** SQLite's own LIKE ignores the case of ASCII letters, and of no others. */
  #like(text: Sql, pattern: Value | undefined, ignoreCase: boolean): Spelled {
    // GLOB takes U+FFFD, U+FFFE and U+FFFF for one character.
    const declined = ignoreCase ? /[^ -~]/ : /[\ufffd-\uffff]/;
    if (typeof pattern !== 'string' || pattern.length > LONGEST_PATTERN || declined.test(pattern)) return undefined;
    const { segments, dangling } = parseLike(ignoreCase ? pattern.toLowerCase() : pattern);
    if (dangling) return undefined;
    const glob = (character: string | null): string => {
      if (character === null) return '?';
      if (!ignoreCase || !/[a-z]/.test(character)) return '*?['.includes(character) ? `[${character}]` : character;
      return `[${character}${character.toUpperCase()}${OTHER_CAPITALS[character] ?? ''}]`;
    };
    const prefix = (ignoreCase ? /^[^%_\\*?[ik]+/i : /^[^%_\\*?[]+/).exec(pattern)?.[0];
    const indexed = this.#search(text, (raw, column) => {
      if (!prefix || !isStoredAsIs(column)) return undefined;
      if (column.collation === 'NOCASE') return `${raw} LIKE ${quoteString(`${prefix}%`)}`;
      return ignoreCase ? undefined : `${raw} GLOB ${quoteString(`${prefix}*`)}`;
    });
    const whole = segments.map((segment) => segment.map(glob).join('')).join('*');
    return searchable(`${text.text} GLOB ${quoteString(whole)}`, indexed);
  }
}

/** A value that has no literal, such as a date in the year 10000, equals none that SQLite can hold. */
const plainMembers = ({ type }: Sql, values: readonly Value[]): string[] =>
  values.flatMap((value) => {
    const spelt = literal(value, type);
    return spelt ? bare(spelt) : [];
  });

function decimalMembers({ type }: Sql, values: readonly Value[]): string[] | undefined {
  const constants = values.map((value) => planLiteral(value, { kind: 'numeric' }));
  if (!constants.every((constant) => decimalShape(constant.type))) return undefined;
  const scale = decimalShape(type)?.scale;
  if (scale !== undefined) {
    return values.flatMap((value) => unitsAt(value as string, scale) ?? []).map((units) => bare(integerLiteral(units)));
  }
  const floats = constants.map((constant) => {
    const spelt = literal(constant.value, constant.type);
    return spelt && asFloat({ ...spelt, type: constant.type, nullable: false });
  });
  return floats.includes(undefined) ? undefined : floats.map((float) => required(float));
}

/** Bounds around every stored spelling of a constant. */
function storedRange({ kind }: SqlType, value: NonNullable<Value>): readonly (string | undefined)[] {
  if (kind === 'numeric') {
    const number = Number(value);
    return [-1e-12, 1e-12].map((margin) => (number + margin * Math.abs(number)).toPrecision(15));
  }
  if (kind !== 'date' && kind !== 'timestamp' && kind !== 'timestamptz') return [];
  // An offset from UTC moves a timestamp to another day than the one it starts with.
  const day = kind === 'date' ? (value as number) : timestampToDate(value as bigint);
  return (kind === 'date' ? [day, day + 1] : [day - 1, day + 2]).map((bound) => literal(bound, DATE)?.text);
}

function nearConstant(raw: string, column: TableColumn, operator: string, other: Sql): string | undefined {
  const { constant } = other;
  if (constant === undefined || constant === null) return undefined;
  if (typeof constant === 'string' && notesOf(column).mixed) {
    // No number and no blob is read as a text that starts otherwise.
    return operator === '=' && /^[^-+.\d\s\\I]/.test(constant) ? `${raw} = ${other.text}` : undefined;
  }
  const [low, high] = storedRange(other.type, constant);
  const terms = [
    low && !operator.startsWith('<') && `${raw} >= ${low}`,
    high && !operator.startsWith('>') && `${raw} <= ${high}`,
  ];
  return terms.filter(Boolean).join(' AND ') || undefined;
}
