import type { Flavour } from './fixture.ts';

interface AwkwardColumn {
  readonly mysql: string;
  readonly postgresql: string;
  readonly values: readonly (string | number | null)[];
}

const column = (mysql: string, postgresql: string, ...values: (string | number)[]): AwkwardColumn => ({
  mysql,
  postgresql,
  values: [...values, null],
});

const LATIN = ['x', 'X', 'x ', 'x\t', '', ' ', 'a', 'B', 'b', 'é', 'E', 'ß', 'ss', '?', "o'k", 'C:\\tmp', '5%', 'Oslo'];
const WORDS = [...LATIN, 'a😀', '😀', '😁', 'a\ufffd', 'ab', 'a\u0001', 'İ', '\u212a', '中', '\uffee'];

const text = (collation: string, words: string[]): AwkwardColumn =>
  column(`varchar(12) COLLATE ${collation}`, 'varchar(12)', ...words);

/** The lists differ in length, so the rows pair their values in many ways. */
function columns(flavour: Flavour): Record<string, AwkwardColumn> {
  const isMysql = flavour === 'mysql';
  const exact = isMysql ? 'utf8mb4_0900_bin' : 'utf8mb4_nopad_bin';
  return {
    ci: text('utf8mb4_general_ci', WORDS),
    uca: text(isMysql ? 'utf8mb4_0900_ai_ci' : 'utf8mb4_unicode_ci', [...WORDS, 'xx']),
    bin: text('utf8mb4_bin', [...WORDS, 'xx', 'y']),
    nopad: text(exact, WORDS.slice(1)),
    latin: text('latin1_swedish_ci', [...LATIN, 'ÿ', 'µ', '€']),
    mb3: text('utf8mb3_general_ci', [...LATIN, '中']),
    wide: text('utf16_general_ci', WORDS.slice(2)),
    sjis: text('sjis_japanese_ci', ['x', 'X', 'x ', '中', 'a', '?']),
    brief: column(`varchar(1) COLLATE ${exact}`, 'varchar(1)', 'x', 'a', 'O', '5'),
    byte: column('varbinary(1)', 'bytea', 'x', 'a'),
    tiny: column('tinyint', 'int2', 127, -128, 2),
    fixed: column('char(4) COLLATE utf8mb4_general_ci', 'char(4)', 'x', 'X', 'x\t', '', 'abcd', 'é', ' x'),
    memo: column('text COLLATE utf8mb4_general_ci', 'text', `${'m'.repeat(20000)}b`, `${'m'.repeat(20000)}a`, 'x', 'X'),
    essay: column('varchar(4000)', 'varchar(4000)', `${'😀'.repeat(3999)}b`, `${'😀'.repeat(3999)}a`, 'x'),
    size: column("enum('small','Large','medium')", 'size', 'small', 'Large', 'medium'),
    bytes: column('varbinary(8)', 'bytea', 'x', 'X', 'x ', '', 'é'),
    flag: column('boolean', 'boolean', 1, 0),
    small: column('smallint', 'int2', 0, 1, -1, 2, 32767, -32768),
    n: column('int', 'int4', 0, 1, 2, 3, -1, -7, 7, 2147483647, -2147483648, 10),
    big: column('bigint', 'int8', 0, 2, -3, '9007199254740993', '9223372036854775807', '-9223372036854775808', 47, 48),
    u: column('int unsigned', 'int8', 0, 1, 2, 4000000000),
    ubig: column('bigint unsigned', 'numeric(20)', 0, 2, '18446744073709551615', 5, 9),
    filled: column('int(5) zerofill', 'int8', 1, 42),
    y: column('year', 'int2', 2005, 1999, 1901),
    price: column('decimal(6,2)', 'numeric(6,2)', '0.00', '0.07', '1.50', '2.00', '2.70', '-2.50', '9999.99', '-0.01'),
    fine: column('decimal(30,20)', 'numeric(30,20)', '1.5', '2', '0.00000000000000000001', '-1234567890.1', '1.504'),
    f: column('float', 'float4', 1, '1.2', '16777216', '0.1', '-3.4e38', '1234567.9'),
    x: column('double', 'float8', 0, 0.5, 1.5, 2.5, -2.5, '0.1', '0.30000000000000004', '1e15', '1e-7', 2, 3),
    d: column('date', 'date', '2020-02-29', '2021-01-03', '0001-01-01', '9999-12-31', '1969-12-31', '2024-12-30'),
    dt: column(
      'datetime(6)',
      'timestamp',
      '2020-02-29 00:00:00',
      '2020-02-29 23:59:59.999999',
      '0001-01-01 00:00:00',
      '9999-12-31 23:59:59.5',
      '1969-12-31 23:59:59.25',
    ),
    ts: column('timestamp NULL', 'timestamptz', '2020-02-29 00:00:00', '1970-01-01 00:00:01', '2038-01-19 03:14:07'),
    span: column('time(3)', 'interval', '00:00:00', '24:00:00', '838:59:59', '-00:00:00.5', '-100:00:00', '09:30:00'),
  };
}

const ROWS = 62;

/** Makes the table `t`, with an index on nearly every column, in a flavour or in PostgreSQL. */
export function awkwardTable(flavour: Flavour, target: 'mysql' | 'postgresql'): string {
  const all = Object.entries(columns(flavour));
  const quote = (value: string | number | null): string => {
    if (value === null) return 'NULL';
    return `'${String(value).replace(target === 'mysql' ? /['\\]/g : /'/g, '$&$&')}'`;
  };
  const rows = Array.from({ length: ROWS }, (_, id) => [
    id,
    ...all.map(([, c]) => quote(c.values[id % c.values.length] ?? null)),
  ]);
  const parts = all.map(([name, c]) => `${name} ${c[target]}`);
  if (target === 'mysql') parts.push(...all.flatMap(([name]) => (/memo|essay/.test(name) ? [] : `KEY (${name})`)));
  return `${target === 'postgresql' ? "CREATE TYPE size AS ENUM ('small','Large','medium');" : ''}
    CREATE TABLE t (id int PRIMARY KEY, ${parts.join(', ')});
    INSERT INTO t VALUES ${rows.map((row) => `(${row.join(', ')})`).join(', ')}`;
}
