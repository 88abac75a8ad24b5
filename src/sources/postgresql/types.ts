import { arrayOf, char, NUMERIC, numeric, type PlainKind, type SqlType, TEXT, varchar } from '../../types/sql-type.ts';

/** The built-in types that Farview has, with the OIDs of each and of its array. These never change. */
const BUILT_IN: Readonly<
  Record<Exclude<PlainKind, 'unknown'> | 'text' | 'varchar' | 'bpchar' | 'numeric', readonly [number, number]>
> = {
  bool: [16, 1000],
  bytea: [17, 1001],
  int8: [20, 1016],
  int2: [21, 1005],
  int4: [23, 1007],
  text: [25, 1009],
  json: [114, 199],
  float4: [700, 1021],
  float8: [701, 1022],
  bpchar: [1042, 1014],
  varchar: [1043, 1015],
  date: [1082, 1182],
  time: [1083, 1183],
  timestamp: [1114, 1115],
  timestamptz: [1184, 1185],
  interval: [1186, 1187],
  numeric: [1700, 1231],
  uuid: [2950, 2951],
  jsonb: [3802, 3807],
};

const BY_OID = new Map(
  Object.entries(BUILT_IN).flatMap(([name, oids]) => oids.map((oid, i) => [oid, { name, array: i === 1 }] as const)),
);

/** OIDs from here on belong to what users and extensions create. */
export const FIRST_USER_OID = 16384;
/** A type modifier counts the length word of the value. */
const MODIFIER_OFFSET = 4;

function withModifier(name: string, modifier: number): SqlType {
  const size = modifier < MODIFIER_OFFSET ? undefined : modifier - MODIFIER_OFFSET;
  switch (name) {
    case 'varchar':
      return varchar(size);
    case 'bpchar':
      return size === undefined ? { kind: 'char' } : char(size);
    case 'numeric':
      // The scale is a signed number of 11 bits.
      return size === undefined ? NUMERIC : numeric(size >> 16, ((size & 0x7ff) ^ 1024) - 1024);
    default:
      return { kind: name as PlainKind };
  }
}

export function builtInType(oid: number, modifier: number): SqlType | undefined {
  const known = BY_OID.get(oid);
  const type = known && withModifier(known.name, modifier);
  return type && known.array ? arrayOf(type) : type;
}

/** A row of `typesQuery`. */
export interface TypeRow {
  readonly oid: number;
  readonly name: string;
  /** Quoted for use in a query. */
  readonly schema: string;
  readonly qualified: string;
  /** Set for a domain. */
  readonly base: number | null;
  readonly modifier: number;
  /** Set for an array. */
  readonly element: number | null;
  /** Set for an enum. */
  readonly labels: readonly string[] | null;
  /** It is the citext extension's, whose schema the user may use. */
  readonly citext: boolean;
}

/** Describes the given types and those that they are made of. */
export const typesQuery = (oids: Iterable<number>): string => `
  WITH RECURSIVE wanted(oid) AS (
    SELECT unnest('{${[...oids].join(',')}}'::oid[])
    UNION
    SELECT CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.typelem END FROM wanted JOIN pg_type t USING (oid)
  )
  SELECT t.oid::int8, t.typname AS name, quote_ident(n.nspname) AS schema,
    format('%I.%I', n.nspname, t.typname) AS qualified,
    nullif(t.typbasetype, 0)::int8 AS base, t.typtypmod AS modifier,
    CASE WHEN t.typinput = 'array_in'::regproc THEN t.typelem::int8 END AS element,
    CASE t.typtype WHEN 'e' THEN ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder)
    END AS labels,
    t.typname = 'citext' AND t.typtype = 'b' AND has_schema_privilege(n.oid, 'USAGE') AS citext
  FROM wanted JOIN pg_type t USING (oid) JOIN pg_namespace n ON n.oid = t.typnamespace`;

export interface MappedType {
  readonly type: SqlType;
  /** The type under any domains. It is set if there is no counterpart, and values arrive as text. */
  readonly foreign?: TypeRow | undefined;
  /** The server's operators, or the decoder, need the value to be cast to `type` first. */
  readonly needsCast?: boolean;
}

/** Gives the server's types their Farview types. */
export class TypeMap {
  readonly #connection: string;
  readonly #rows: ReadonlyMap<number, TypeRow>;

  constructor(connection: string, rows: readonly TypeRow[]) {
    this.#connection = connection;
    this.#rows = new Map(rows.map((row) => [row.oid, row]));
  }

  map(oid: number, modifier: number): MappedType {
    const builtIn = builtInType(oid, modifier);
    if (builtIn) return { type: builtIn, needsCast: oid === BUILT_IN.varchar[1] };
    const row = this.#rows.get(oid);
    if (row?.base) {
      const base = this.map(row.base, row.modifier);
      return base.type.kind === 'enum' ? { ...base, needsCast: true } : base;
    }
    if (row?.labels) {
      const origin = { connection: this.#connection, name: row.qualified };
      return { type: { kind: 'enum', name: row.name, labels: row.labels, origin } };
    }
    const element = row?.element ? this.map(row.element, modifier) : undefined;
    if (element?.foreign?.citext) return { type: arrayOf(TEXT), needsCast: true };
    if (!element || element.foreign || element.type.kind === 'array') return { type: TEXT, foreign: row };
    return { type: arrayOf(element.type), needsCast: element.needsCast || element.type.kind !== 'enum' };
  }
}
