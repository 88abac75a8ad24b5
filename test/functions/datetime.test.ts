import { DATE, FLOAT8, INT4, INTERVAL, TEXT, TIME, TIMESTAMP, TIMESTAMPTZ } from '../../src/types/sql-type.ts';
import { againstPostgres, type Domains, words } from './oracle.ts';

const lines = (text: string) => text.trim().split(/\s*[|\n]\s*/);

const MOMENTS = lines(`
  2024-02-29 13:45:56.789012 | 2023-01-31 00:00:00 | 2021-01-03 23:59:59.999999 | 1969-12-31 23:59:59.5 | 2000-12-31 12:00:00
  2024-03-10 02:30:00 | 2024-11-03 01:30:00 | 2024-03-09 02:30:00 | 0001-01-01 00:00:00 | 0044-03-15 10:00:00.25 BC | 12345-06-07 08:09:10
  infinity | -infinity`);

const domains: Domains = {
  d: [
    DATE,
    lines(
      '2024-02-29 | 2023-01-31 | 2021-01-03 | 2018-12-31 | 1969-12-31 | 2000-01-01 | 0001-01-01 | 0001-12-31 BC | 0101-03-01 BC | infinity | -infinity',
    ),
  ],
  d2: [DATE, lines('2024-03-01 | 1900-02-28 | infinity')],
  ts: [TIMESTAMP, MOMENTS],
  ts2: [TIMESTAMP, MOMENTS.slice(0, 7)],
  tz: [TIMESTAMPTZ, [...MOMENTS, '2024-11-03 05:30:00+00', '2024-11-03 06:30:00+00', '2024-10-27 00:30:00+00']],
  tz2: [TIMESTAMPTZ, MOMENTS.slice(0, 7)],
  t: [TIME, lines('00:00:00 | 13:45:56.789012 | 24:00:00')],
  i: [
    INTERVAL,
    lines(
      `0 | 1 mon | 1 day | -1 year -2 mons +3 days -04:05:06.7 | 1 mon -1 hour | 36 hours | 45 days -50 hours | 1234 years 11 mons 29 days 23:59:59.999999 | -1 mon 35 days | -90 minutes`,
    ),
  ],
  f: [FLOAT8, words('0 1 -1 0.5 0.3 2.75 -7 1e20 NaN')],
  n: [INT4, words('-400 -1 0 1 2 12 29 31')],
  epoch_seconds: [FLOAT8, words('0 -1.5 1700000000.123456 1e20 Infinity NaN')],
  unit: [TEXT, words('YEAR mons hour epoch timezone nonsense')],
  zone: [
    TEXT,
    words(
      'UTC America/New_York europe/berlin Asia/Kathmandu Australia/Lord_Howe EST PDT CET IST MSK UTC+3 +05:30 -8 Etc/GMT+5 Nowhere/City CTT',
    ),
  ],
  written: [
    TEXT,
    lines(`
    2024-02-29 | 2024-2-9 1:2:3 | 2024-02-29T13:45:56.789Z | 2024-02-29 13:45+05:30 | 2024-02-29 13:45:56 -0800 | 2024-02-29 13:45:56+530 | 20240229 | 240229
    20240229T134556 | 20240229 1345 | 2024/02/29 | 02/29/2024 | 2/3/24 | 2/3/70 | 29.02.2024 | 2024.060 | 2024-060 | J2460370 | February 29, 2024 | 29 Feb 2024 | 29-Feb-24
    2024-Feb-29 | Feb-29-2024 | Thu Feb 29 13:45:56 2024 PST | Thursday, 29 February 2024 1:45 PM | Thu, 29 Feb 2024 13:45:56 GMT | Sept 3 2024 12:00 am | 2024-07-01 12:00 CET
    2024-07-01 12:00 Europe/Berlin | 2024-07-01 12:00 America/Port-au-Prince | 2024-07-01 12:00 UTC+3 | 2024-07-01 12:00 EST5EDT | 2024-07-01 24:00:00 | 2024-07-01 23:59:60 | 2024-07-01 00:00:00.0000015
    0044-03-15 BC | March 15, 44 BC | 0044-03-15 12:00:00+00 BC | epoch | 2023-02-29 | 2024-13-01 | 0000-01-01 | 2024-07-01 25:00 | 2024-07-01 13:00 pm | 2024-07-01 12:00+16
    2024-07-01 12:00 Nowhere/City | 2024-07-01 12:00 XYZ | 2024-07 | 2024 | Marchy 3 2024 | 2024-07-01 12:00 13:00 | nonsense`),
  ],
  clock: [
    TEXT,
    lines(
      '13:45 | 1:2:3.5 | 134556 | 1345 | 1:45 PM | 12:00 am | 13:45:56+02 | 13:45 PST | allballs | 2024-02-29 13:45 | 24:00 | 24:01 | 12:60 | 2024-02-29 | 10:20.5 | noon',
    ),
  ],
  span: [
    TEXT,
    lines(`
    1 year 2 months 3 days 4 hours | 1.5 years | 1.5 mons | -1.25 days | 1.5 weeks | 2h30m | @ 3 days ago | 1 day 02:03:04.5 | -1 02:03 | 1-2 | -1-2 3 4:5:6 | 90 | 10:20.5 | 100:00
    P1Y2M3DT4H5M6.5S | P2W | PT-1.5H | P0001-02-03T04:05:06 | 1 mseconds | 3 decades | 1 day 1 day | 1:60 | 1-12 | P | 1 fortnight | day | 3000000000 days | - 3 hours | -0.125 years | 9007199254740993 us | 0.1234567 s`),
  ],
};

const FIELDS = words(`
  microseconds milliseconds second minute hour day week month quarter year decade century millennium
  dow isodow doy isoyear julian epoch timezone timezone_hour timezone_minute Years`);
const UNITS = words(
  'microseconds milliseconds second minute hour day week month quarter year decade century millennium DAYS',
);

againstPostgres('dates, times and intervals', domains, (agree) => {
  agree([
    ...['+', '-'].flatMap((sign) =>
      ['d ? n', 'd ? i', 'ts ? i', 'tz ? i', 't ? i', 'i ? i', "ts ? interval '1 mon 1 day'"].map((each) =>
        each.replace('?', sign),
      ),
    ),
    'n + d',
    'i + ts',
    'i + d',
    'd + t',
    't + d',
    'd - d2',
    'ts - ts2',
    'tz - tz2',
    'ts - d2',
    "t - time '12:00'",
    '- i',
    'i * f',
    'n * i',
    'i / f',
    "ts + '1 day'",
    "d - '2020-01-01'",
    ...words('d ts2 tz t').flatMap((value) => [[`extract($ from ${value})`, FIELDS] as const]),
    ['extract($ from ts)', words('year isoyear century month second epoch')],
    ['extract($ from i)', FIELDS.filter((field) => !['quarter', 'week'].includes(field))],
    ...words('d ts').map(
      (value) => [`date_part($, ${value})`, words('second milliseconds hour dow year epoch')] as const,
    ),
    ['date_part($, i)', words('second hour year epoch')],
    ...words('ts tz i').map((value) => [`date_trunc($, ${value})`, UNITS] as const),
    "date_trunc('month', d)",
    "date_trunc(nullif(unit, 'epoch'), ts2)",
    ['date_trunc($, tz2, zone)', words('hour day')],
    "date_bin(i, ts, '2001-01-01 00:07')",
    "date_bin('15 min', tz, tz2)",
    'age(ts2, ts2 - i)',
    "age(tz2, '2023-03-31 12:00')",
    'justify_days(i)',
    'justify_hours(i)',
    'justify_interval(i)',
    'isfinite(d)',
    'isfinite(ts)',
    'isfinite(i)',
    'make_date(2023, n, 29)',
    'make_date(n, 2, 3)',
    'make_time(n, 30, f)',
    'make_timestamp(2024, 2, n, 1, 2, 3.5)',
    'make_timestamptz(2024, 7, 1, 1, 2, 3.5, zone)',
    'make_interval(n, 2, 3, n, 5, n, 1.5)',
    'make_interval(days => n)',
    'make_interval()',
    'to_timestamp(epoch_seconds)',
    'date(ts)',
    "(ts, ts2) OVERLAPS (d2, timestamp '2023-01-31')",
    "(d, i) OVERLAPS (d2, interval '1 year')",
    "(t, i) OVERLAPS (time '13:00', time '14:00')",
    'tz2 AT TIME ZONE zone',
    'ts2 AT TIME ZONE zone',
    ['ts AT TIME ZONE $', words('UTC PST UTC-2 America/New_York')],
    ['tz AT TIME ZONE $', words('UTC JST Europe/Paris')],
    'tz2 AT TIME ZONE i',
    "d2 AT TIME ZONE 'Asia/Tokyo'",
    'written::date',
    'written::timestamp',
    'written::timestamptz',
    'clock::time',
    'span::interval',
  ]);
  agree(['date_part(unit, tz2)', 'extract(quarter from i)', 'extract(nonsense from d)'], { unpushed: true });

  for (const zone of ['America/New_York', 'Europe/Berlin']) {
    agree(
      [
        "tz2 - interval '0'",
        ['tz2 + interval $', ['1 day', '1 mon 1 day 1 hour', '2 hours']],
        ['extract($ from tz)', words('hour day epoch')],
        ['date_trunc($, tz)', words('hour day month')],
        "age(tz2, tz2 - interval '40 days')",
        'date(tz)',
        'd2::timestamptz',
        'make_timestamptz(2024, 7, 1, 12, 0, 0)',
      ],
      { zone },
    );
    agree(
      [
        'tz + i',
        'tz - i',
        ['extract($ from tz)', words('timezone timezone_hour')],
        'date_part(unit, tz2)',
        'tz::text',
        'written::timestamptz',
      ],
      { zone, unpushed: true },
    );
  }
});
