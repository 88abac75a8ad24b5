import { loadModule, parseSync } from 'libpg-query';
import pg from 'pg';
import { AS_TEXT, type TextRow } from '../servers/client.ts';

await loadModule();

/** What PostgreSQL says to a query, and how much of that another engine must repeat. */
export interface Answer {
  readonly columns: readonly { readonly name: string; readonly oid: number }[];
  /** Under a LIMIT, these include every row that ties with the last. */
  readonly rows: readonly TextRow[];
  readonly rowCount: number;
  /** The columns whose sequence ORDER BY fixes. */
  readonly ordered: readonly number[];
}

const FINAL_LIMIT = /\bLIMIT\s+(\d+)\s*;?\s*$/i;
const { NUMERIC, FLOAT4, FLOAT8 } = pg.types.builtins;
const QUOTIENT_DIGITS = 16;

export async function askOracle(oracle: pg.Client, sql: string, values: readonly unknown[] = []): Promise<Answer> {
  const select = parseSync(sql).stmts?.[0]?.stmt;
  const sort = (select && 'SelectStmt' in select && select.SelectStmt.sortClause) || [];
  const limit = sort.length > 0 ? FINAL_LIMIT.exec(sql)?.[1] : undefined;
  const text = limit === undefined ? sql : sql.replace(FINAL_LIMIT, 'FETCH FIRST $1 ROWS WITH TIES');
  const { fields, rows } = await oracle.query<TextRow>({ text, values: [...values], ...AS_TEXT });

  const names = fields.map((field) => field.name);
  const keys = sort.map((item) => {
    const key = 'SortBy' in item ? item.SortBy.node : undefined;
    if (key && 'A_Const' in key) return (key.A_Const.ival?.ival ?? 0) - 1;
    const [name, ...rest] = (key && 'ColumnRef' in key && key.ColumnRef.fields) || [];
    return name && rest.length === 0 && 'String' in name ? names.indexOf(name.String.sval ?? '') : -1;
  });
  return {
    columns: fields.map((field) => ({ name: field.name, oid: field.dataTypeID })),
    rows,
    rowCount: Math.min(rows.length, Number(limit ?? rows.length)),
    // Ties cannot be seen in a key that is not selected, so such a query must order its rows totally.
    ordered: keys.includes(-1) ? [...names.keys()] : keys,
  };
}

/** Says how `rows` differ from the answer, or gives undefined if they are an answer too. */
export function difference(answer: Answer, rows: readonly TextRow[]): string | undefined {
  const show = (row: TextRow | undefined): string => JSON.stringify(row);
  const same = (a: TextRow | undefined, b: TextRow, columns: readonly number[]): boolean =>
    columns.every((i) => sameValue(answer.columns[i]?.oid, a?.[i] ?? null, b[i] ?? null));
  const everyColumn = [...answer.columns.keys()];
  const width = rows[0]?.length ?? everyColumn.length;
  if (width !== everyColumn.length) return `${width} columns, expected ${everyColumn.length}`;

  // Equal rows pair off by hashing, which leaves few for the slow, tolerant comparison.
  const identity = (row: TextRow): string =>
    show(row.map((value, i) => (value && answer.columns[i]?.oid === NUMERIC ? withoutTrailingZeros(value) : value)));
  const waiting = new Map<string, TextRow[]>();
  for (const row of answer.rows) {
    const key = identity(row);
    if (!waiting.get(key)?.push(row)) waiting.set(key, [row]);
  }
  const unpaired = rows.filter((row) => !waiting.get(identity(row))?.pop());
  const missing = [...waiting.values()].flat();
  const unexpected = unpaired.filter((row) => {
    const at = missing.findIndex((candidate) => same(candidate, row, everyColumn));
    if (at >= 0) missing.splice(at, 1);
    return at < 0;
  });
  if (unexpected.length > 0 || rows.length !== answer.rowCount) {
    const list = (label: string, some: TextRow[]): string[] => some.slice(0, 3).map((row) => `${label} ${show(row)}`);
    const counts = `${rows.length} rows, expected ${answer.rowCount}`;
    return [counts, ...list('unexpected', unexpected), ...list('missing   ', missing)].join('\n');
  }

  const at = rows.findIndex((row, i) => !same(answer.rows[i], row, answer.ordered));
  return at < 0 ? undefined : `out of order: row ${at + 1} is ${show(rows[at])}, expected ${show(answer.rows[at])}`;
}

function sameValue(oid: number | undefined, a: string | null, b: string | null): boolean {
  if (a === b || a === null || b === null) return a === b;
  if (oid === NUMERIC) return sameNumeric(a, b);
  if (oid !== FLOAT4 && oid !== FLOAT8) return false;
  // Sums of floats depend on their order.
  const tolerance = oid === FLOAT4 ? 1e-5 : 1e-11;
  return Math.abs(Number(a) - Number(b)) <= tolerance * Math.min(Math.abs(Number(a)), Math.abs(Number(b)));
}

function withoutTrailingZeros(numeric: string): string {
  return numeric.includes('.') ? numeric.replace(/\.?0*$/, '') : numeric;
}

/**
 * Equal, or two roundings of one quotient. PostgreSQL gives a quotient at least 16 digits, and Farview gives it 16
 * places, less any trailing zeros.
 */
function sameNumeric(expected: string, actual: string): boolean {
  if (withoutTrailingZeros(expected) === withoutTrailingZeros(actual)) return true;
  if (![expected, actual].every((text) => /^-?\d+(\.\d+)?$/.test(text))) return false;
  if (expected.replace(/^-?0?|\./g, '').length < QUOTIENT_DIGITS) return false;

  const scaleOf = (text: string): number => text.split('.')[1]?.length ?? 0;
  const scales = [scaleOf(expected), Math.max(scaleOf(actual), QUOTIENT_DIGITS)];
  const [coarse, fine] = [Math.min(...scales), Math.max(...scales)];
  const scaled = (text: string): bigint => BigInt(text.replace('.', '') + '0'.repeat(fine - scaleOf(text)));
  const gap = scaled(expected) - scaled(actual);
  return 2n * (gap < 0n ? -gap : gap) <= 10n ** BigInt(fine - coarse);
}
