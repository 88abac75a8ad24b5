import fc from 'fast-check';
import { test } from 'vitest';
import { FLOAT4, FLOAT8, INT4, INTERVAL, numeric, TEXT, TIMESTAMP, TIMESTAMPTZ } from '../../src/types/sql-type.ts';
import { againstPostgres, type Domains, expectNone, words } from './oracle.ts';

const pairs = (text: string) =>
  text
    .trim()
    .split(/\s*[;\n]\s*/)
    .map((pair) => pair.split('|'));

const PATTERNS = words(`
  HH HH12 HH24 MI SS MS US FF1 FF4 SSSS AM p.m. Y,YYY YYYY YYY YY Y IYYY IY I BC a.d. MONTH Month month MON Mon mon MM DAY Day day DY Dy
  DDD IDDD DD D ID W WW IW CC J Q RM rm TZ tz TZH TZM OF`);
const CALENDAR_ONLY = /^(I|J)/;

const NUMBER_PICTURES = words(`
  999 9999.99 FM9999.99 0999.90 FM0999.00 FM999.009 99,999.9 FM9G999G999D00 .99 0.9 990.9 FM90.99 S999.9 999.9S 999S FMS999.9 FM999.9S 999MI MI999 FM999MI
  PL999 SG999 999SG 999PR FM999.9PR 999th FM999TH L999 $999.99 "x"999"%" 99V99 RN FMrn 9.9999EEEE 999. 9.9.9 S9S 9PR9 abc`);

const domains: Domains = {
  ts: [
    TIMESTAMP,
    [
      '2024-02-29 13:45:56.789012',
      '2021-01-03 00:00:05',
      '2000-12-11 12:00:00',
      '0044-03-22 10:00:00 BC',
      '0987-05-01',
      '12345-06-07',
      'infinity',
    ],
  ],
  tz: [TIMESTAMPTZ, ['2024-01-15 13:45:56+00', '2024-07-15 23:45:56+00']],
  i: [
    INTERVAL,
    ['0', '1 year 2 mons 3 days 04:05:06.7', '-1 year -2 mons -3 days -04:05:06.7', '100 hours', '3 years'],
  ],
  d: [numeric(10, 3), words('0 0.004 -0.004 0.5 -0.5 1 12 -12.345 485 -485.8 99.996 1234.5 1234567')],
  n: [INT4, words('0 3 -12 111 1234')],
  x: [FLOAT8, words('0 0.5 2.5 -0.125 -0.001 123.456 1e10')],
  r: [FLOAT4, words('1.5 1234.5678')],
  s: [TEXT, []],
  picture: [
    TEXT,
    [
      ...PATTERNS,
      ...PATTERNS.map((pattern) => `FM${pattern}`),
      'DDth',
      'FMDDTH',
      'YYYYth',
      'TMMonth',
      '"Week" IW, \\"x\\" "a\\"b"',
      'é😀',
      '',
    ],
  ],
  interval_picture: [TEXT, PATTERNS.filter((pattern) => !CALENDAR_ONLY.test(pattern))],
  number_picture: [TEXT, [...NUMBER_PICTURES, '']],
};

againstPostgres('formatting', domains, (agree, oracle) => {
  agree([
    [
      'to_char(ts, $)',
      [
        'YYYY-MM-DD',
        'yyyy-mm',
        'YYYY-MM-DD"T"HH24:MI:SS.US',
        'Dy, DD Mon YY HH12:MI:SS.MS AM',
        'FMDay, FMMonth FMDD %d',
        'IYYY-IW DDD FMMM',
        'YYYY "Q"Q',
      ],
    ],
    "to_char(tz, 'HH24 TZ')",
    "to_char(ts::date, 'Mon YYYY')",
    "to_char(i, 'HH24:MI')",
    "to_char(ts::time, 'HH12:MI AM')",
    "to_char(d, 'FM9,999.00')",
    "to_date('2024-02-29', 'YYYY-MM-DD')",
    "to_timestamp('13 2024', 'HH24 YYYY')",
    "to_number('1,234.5', '9,999.9')",
    "to_number('0.1234567890123456789' || abs(n), '9.99999999999999999999')",
  ]);
  agree(
    [
      'to_char(ts, picture)',
      'to_char(tz, picture)',
      'to_char(i, interval_picture)',
      ...words('d n x').map((value) => `to_char(${value}, number_picture)`),
      "to_char(r, '9999.9999')",
    ],
    { unpushed: true, rows: 1000 },
  );
  for (const zone of words(
    'America/New_York Europe/London Europe/Berlin Asia/Kolkata Asia/Shanghai Asia/Kathmandu Australia/Adelaide America/Sao_Paulo Europe/Jersey Asia/Colombo',
  )) {
    agree(
      [
        ['to_char(tz, $)', ['DD HH24:MI', 'HH24 TZ OF FMOF TZH:TZM']],
        "to_timestamp('2024-07-01 12', 'YYYY-MM-DD HH24')",
      ],
      { zone, unpushed: true },
    );
  }

  test('to_char on random number pictures', async () => {
    const digits = (maxLength: number) =>
      fc.string({ unit: fc.constantFrom('9', '9', '0', '9,9'), maxLength, minLength: 1 });
    const signs = fc.constantFrom(['', ''], ['', ''], ['S', ''], ['', 'S'], ['', 'MI'], ['SG', ''], ['', 'PR']);
    const picture = fc
      .tuple(fc.constantFrom('', 'FM'), signs, digits(4), fc.option(digits(3)))
      .map(([mode, [before, after], whole, places]) => `${mode}${before}${whole}${places ? `.${places}` : ''}${after}`);
    const rows = fc.sample(fc.tuple(fc.constantFrom(...(domains.d?.[1] ?? [])), picture), { seed: 4, numRuns: 1500 });
    expectNone(await oracle.check('to_char(d, number_picture)', domains, { unpushed: true }, rows));
  });

  test('to_timestamp and to_date', async () => {
    const rows = pairs(`
      2024-02-29 13:45:56.789|YYYY-MM-DD HH24:MI:SS.MS; 20240229134556|YYYYMMDDHH24MISS; 2024/2/9|YYYY-MM-DD; 05 Dec 2000|DD Mon YYYY; 5 december 99|DD Month YY
      2000    JUN|YYYY MON; 2000JUN|YYYY///MON; 2000//JUN|YYYY/MON; 2000  JUN|FXYYYY MON; 2000y6m1d|yyyy"y"MM"m"DD"d"; 1:05 PM|HH:MI AM; 12:05 a.m.|HH12:MI P.M.; 13|HH
      2024 060|YYYY DDD; 2023 366|YYYY DDD; 060|DDD; 2024-09-4|IYYY-IW-ID; 2021-01|IYYY-IW; 2024 100|IYYY IDDD; 2024 10|YYYY WW; 2024 3 2|YYYY MM W; 2024 10|IYYY MM; 2460370|J
      44 BC|YYYY BC; -44|YYYY; 21 05|CC YY; 20|CC; 5|Y; 520|YYY; 2,024|Y,YYY; 2024 VIII|YYYY RM; 2024 iv|YYYY rm; 3rd 2024|DDth YYYY; Thursday 2024-02-29|Day YYYY-MM-DD; 2024 3|YYYY Q
      2024-02-29 12 +05:30|YYYY-MM-DD HH24 TZH:TZM; 2024-02-29 12 -03|YYYY-MM-DD HH24 TZH; 2024 45296|YYYY SSSS; 2024 1.5|YYYY SS.US; 2024 1.256|YYYY SS.FF2; 2024|YYYY-MM-DD; |YYYY
      2023-02-29|YYYY-MM-DD; 2024-13-01|YYYY-MM-DD; 2024-00-00|YYYY-MM-DD; 2024 24|YYYY HH24; abcd|YYYY; 202|YYYYMM; 2a240229|YYYYMMDD; 2024 Foo|YYYY Mon; 1 2|MM MM; 99999999999|YYYY; 2024-02-29T01|YYYY-MM-DD"T"HH24`);
    for (const name of ['to_timestamp', 'to_date'])
      expectNone(await oracle.check(`${name}(s, picture)`, domains, { unpushed: true }, rows));
  });

  test('to_number', async () => {
    const rows = pairs(`
      12,454.8-|99G999D9S; -34,338,492|99G999G999; <564646.65>|999999.99PR; 0.00001-|9.999999S; 5.01-|FM9.999999MI; .01|FM9.99; 1234|99; 12.345|99.9; $1,234.56|L9,999.99; 42nd|99th
      1234|9,999; + 12|S999; abc|999; 1 2 3|9 9 9; 12345|999V99; 12|; 1,234.5|FM9,999.9; 123.4|99.9; -5|MI9; 12.5|999`);
    expectNone(await oracle.check('to_number(s, picture)', domains, { unpushed: true }, rows));
  });
});
