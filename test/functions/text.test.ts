import fc from 'fast-check';
import { test } from 'vitest';
import { BOOL, BYTEA, char, INT4, INT8, numeric, TEXT, TIMESTAMPTZ, varchar } from '../../src/types/sql-type.ts';
import { againstPostgres, type Domains, expectNone, words } from './oracle.ts';

const domains: Domains = {
  s: [
    TEXT,
    [
      '',
      ' ',
      'a',
      'abc',
      '  a b  ',
      'a,b,,c',
      'Hello wORLD',
      "it's 1st",
      'Straße ΟΔΟΣ İı',
      'a😀b😀',
      'e\u0301é',
      '\u00a0x\t',
      'a\r\nb',
      '50%_\\',
      'aaa',
      'ᾳǆŉ',
      'select',
    ],
  ],
  t: [varchar(5), ['', 'a', 'b', ',', '😀', 'aa', ' a', 'cba']],
  u: [TEXT, ['', 'x', '😀y', '$&']],
  c: [char(5), ['', 'a', 'ab c', 'abcde', 'é😀']],
  n: [INT4, words('-5 -1 0 1 2 3 7 20')],
  m: [INT4, words('-1 0 1 3 2147483647')],
  code: [INT4, words('-1 0 65 233 55296 128512 1114112')],
  big: [INT8, words('0 -1 255 9223372036854775807')],
  flag: [BOOL, ['t', 'f']],
  price: [numeric(6, 2), words('1.50 -0.05')],
  moment: [TIMESTAMPTZ, ['2024-07-01 12:00:00+00']],
  bytes: [BYTEA, ['', 'abc', '\\x00ff5c0a80', '\\xc3a9', 'x'.repeat(57), 'y'.repeat(56), 'z'.repeat(120)]],
  encoded: [TEXT, ['', 'YWJj', 'YQ==', 'YW Jj\n', 'YQ', '6162', '6', 'zz!!', 'a\\000\\\\', '\\x41']],
  pattern: [
    TEXT,
    [
      '',
      '%',
      '_',
      'a%',
      '%a',
      '%b%',
      'a_c',
      '_😀%',
      '%\\%%',
      '%\\\\',
      'a\\',
      '%_%_%_',
      'A%',
      '%ß%σ i%',
      'a    ',
      'a %',
      '%a_b%',
    ],
  ],
};

againstPostgres('text functions', domains, (agree, oracle) => {
  agree([
    ...words(
      'length char_length octet_length bit_length lower upper initcap reverse ascii md5 btrim ltrim rtrim quote_literal quote_nullable',
    ).flatMap((name) => [`${name}(s)`, `${name}(c)`]),
    ...words('strpos starts_with btrim ltrim rtrim').map((name) => `${name}(s, t)`),
    ...words('left right repeat lpad rpad substr').map((name) => `${name}(s, n)`),
    's || t',
    'c || s',
    's || n',
    "'#' || n || '#'",
    'flag || s',
    'price || c',
    "'a' || 'b'",
    'substring(s from n for m)',
    ['substring(s from $ for 2)', [-1, 0, 1, 3]],
    'substring(s for n)',
    'substring(c, 2)',
    'position(t in s)',
    'overlay(s placing u from n)',
    'overlay(s placing u from n for 2)',
    'overlay(s placing u from 3 for n)',
    "trim(both 'a ' from s)",
    'lpad(s, n, u)',
    'rpad(s, n, u)',
    ["lpad(s, $, '😀y')", [-1, 0, 3, 8]],
    ['rpad(s, $)', [0, 6]],
    'replace(s, t, u)',
    "replace(s, t, '')",
    'translate(s, t, u)',
    'split_part(s, t, n)',
    ["split_part(s, ',', $)", [-5, -1, 0, 1, 3, 9]],
    'chr(code)',
    'to_hex(n)',
    'to_hex(big)',
    's ^@ t',
    'concat(s, c, flag, price)',
    'concat(NULL)',
    'concat_ws(t, s, c, flag)',
    'quote_literal(flag)',
    'quote_nullable(price)',
    [
      'format($, s, n)',
      ['%s|%L', '%2$s %1$s %s', '%5s|%-5s|', '%*2$1$s', '%1$*2$s|', '%%', '%', '%d', '%s%s%s', '%0$s', ''],
    ],
    "format('%s %s', c, flag)",
    "format('%*s|', n, s)",
    "format('plain')",
    ...words('length md5 sha224 sha256 sha384 sha512').map((name) => `${name}(bytes)`),
    ['encode(bytes, $)', words('hex base64 ESCAPE rot13')],
    ['decode(encoded, $)', words('hex base64 escape')],
    'bytes || bytes',
    'substr(bytes, n, m)',
    'get_byte(bytes, n)',
    "convert_to(s, 'UTF8')",
    "convert_from(bytes, 'utf-8')",
    's LIKE pattern',
    's ILIKE pattern',
    'c LIKE pattern',
    'c NOT ILIKE pattern',
    's ~~ pattern',
    'c !~~ pattern',
    ...['s LIKE $', 's ILIKE $', 'c LIKE $'].map((template) => [template, domains.pattern?.[1] ?? []] as const),
    ["s LIKE '50#%#_\\' ESCAPE $", ['#', '', '\\', 'ab']],
  ]);
  agree(['quote_ident(s)', "format('%I', s)", 'format(pattern, s)'], { unpushed: true });
  agree(['concat(moment)', "'at ' || moment"], { zone: 'Asia/Kolkata', unpushed: true });

  test('LIKE on random patterns', async () => {
    const text = (units: string[], maxLength: number) => fc.string({ unit: fc.constantFrom(...units), maxLength });
    const short = fc.tuple(text(['a', 'b', '😀', '%'], 6), text(['a', 'b', '😀', '%', '%', '_', '\\%'], 6));
    const long = fc.tuple(fc.nat(80), fc.nat(80)).map(([a, b]) => [`x${'a'.repeat(a)}bb`, `%a${'_'.repeat(b)}b%`]);
    const rows = fc.sample(fc.oneof(short, short, long), { seed: 2, numRuns: 1500 });
    expectNone(await oracle.check('s LIKE pattern', domains, {}, rows));
  });

  test('case mapping of the alphabets', async () => {
    const blocks = [
      [0x20, 0x19a],
      [0x1c0, 0x263],
      [0x370, 0x58f],
      [0x10a0, 0x10ff],
      [0x1e00, 0x1fff],
      [0xfb00, 0xfb17],
      [0x10400, 0x1044f],
    ];
    const rows = blocks.map(([first = 0, last = 0]) => [
      String.fromCodePoint(...Array.from({ length: last - first + 1 }, (_, i) => first + i)),
    ]);
    for (const name of ['lower', 'upper']) expectNone(await oracle.check(`${name}(s)`, domains, {}, rows));
  });
});
