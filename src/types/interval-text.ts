import { formatTime } from './datetime-text.ts';
import { parseDecimal, pow10, roundedQuotient, roundHalfEven } from './decimal.ts';
import { FarviewError, SqlState } from './error.ts';
import type { Interval } from './value.ts';

export function formatInterval({ months, days, micros }: Interval): string {
  const parts: string[] = [];
  let afterNegative = false;
  for (const [amount, unit] of [
    [Math.trunc(months / 12), 'year'],
    [months % 12, 'mon'],
    [days, 'day'],
  ] as const) {
    if (amount === 0) continue;
    parts.push(`${afterNegative && amount > 0 ? '+' : ''}${amount} ${unit}${amount === 1 ? '' : 's'}`);
    afterNegative = amount < 0;
  }
  if (micros < 0n) parts.push(`-${formatTime(-micros)}`);
  else if (micros > 0n || parts.length === 0) parts.push(`${afterNegative ? '+' : ''}${formatTime(micros)}`);
  return parts.join(' ');
}

type Field = 'months' | 'days' | 'micros';
const UNIT_SPELLINGS: readonly [Field, number, string][] = [
  ['months', 12000, 'millennium millennia millenniums mil mils'],
  ['months', 1200, 'century centuries c cent'],
  ['months', 120, 'decade decades dec decs'],
  ['months', 12, 'year years y yr yrs'],
  ['months', 1, 'month months mon mons'],
  ['days', 7, 'week weeks w'],
  ['days', 1, 'day days d'],
  ['micros', 3600e6, 'hour hours h hr hrs'],
  ['micros', 60e6, 'minute minutes m min mins'],
  ['micros', 1e6, 'second seconds s sec secs'],
  ['micros', 1e3, 'millisecond milliseconds ms msec msecs msecond mseconds'],
  ['micros', 1, 'microsecond microseconds us usec usecs usecond useconds'],
];
const UNITS = new Map(
  UNIT_SPELLINGS.flatMap(([field, size, names]) => names.split(' ').map((name) => [name, { field, size }] as const)),
);

const ISO_DATE_UNITS = ['year', 'month', 'week', 'day', 'hour', 'minute', 'second'];
const AMOUNT = '([+-]?[\\d.]+)';
const ISO = new RegExp(
  `^p(?:${AMOUNT}y)?(?:${AMOUNT}m)?(?:${AMOUNT}w)?(?:${AMOUNT}d)?(?:t(?:${AMOUNT}h)?(?:${AMOUNT}m)?(?:${AMOUNT}s)?)?$`,
);
const ISO_ALTERNATIVE = /^p(\d+)-(\d+)()-(\d+)(?:t(\d+):(\d+):([\d.]+))?$/;
const TERM =
  /\s*([+-]?)\s*(?:(\d+):(\d\d?)(\.\d*|:\d\d?(?:\.\d*)?)?|(\d+)-(\d+)(?![\d-])|(\d+\.?\d*|\.\d+)(?![\d.]*-)\s*([a-z]*)),?/y;

type Term = readonly [amount: string, unit: string];

const overflow = (text: string): FarviewError =>
  new FarviewError(SqlState.intervalFieldOverflow, `interval field value out of range: "${text}"`);

function readTerms(body: string, bareUnit: string): Term[] | undefined {
  const iso = ISO.exec(body) ?? ISO_ALTERNATIVE.exec(body);
  if (iso) return ISO_DATE_UNITS.flatMap((unit, i): Term[] => (iso[i + 1] ? [[iso[i + 1] ?? '', unit]] : []));
  const terms: Term[] = [];
  TERM.lastIndex = 0;
  while (TERM.lastIndex < body.length) {
    const match = TERM.exec(body);
    if (!match) return undefined;
    const [, sign = '', hours, minutes, rest = ':0', years, months, amount, unit] = match;
    // Two fields with a fraction are minutes and seconds.
    const [h, m, s] = rest.startsWith('.') ? ['0', hours, minutes + rest] : [hours, minutes, rest.slice(1)];
    if (Number(m) > 59 || Number(s) >= 61 || Number(months) > 11) throw overflow(body);
    if (hours) terms.push([sign + h, 'hour'], [sign + m, 'minute'], [sign + s, 'second']);
    else if (years) terms.push([sign + years, 'year'], [sign + months, 'month']);
    else terms.push([sign + amount, unit || (TERM.lastIndex < body.length ? 'day' : bareUnit)]);
  }
  return terms;
}

export function checkedInterval(interval: Interval): Interval {
  const { months, days, micros } = interval;
  if ((months | 0) !== months || (days | 0) !== days || BigInt.asIntN(64, micros) !== micros) {
    throw new FarviewError(SqlState.datetimeFieldOverflow, 'interval out of range');
  }
  return { months: months | 0, days: days | 0, micros };
}

/** `bareUnit` is the unit of a closing number that has none, as in `INTERVAL '90' DAY`. */
export function parseInterval(text: string, bareUnit = 'second'): Interval {
  const lower = text.trim().toLowerCase().replace(/^@\s*/, '');
  const ago = lower.endsWith(' ago');
  const terms = readTerms(ago ? lower.slice(0, -4).trim() : lower, bareUnit);
  const invalid = (): FarviewError =>
    new FarviewError(SqlState.invalidDatetimeFormat, `invalid input syntax for type interval: "${text}"`);
  if (!terms?.length) throw invalid();
  let [months, days, micros] = [0, 0, 0n];
  const addDays = (amount: number): void => {
    days += Math.trunc(amount);
    micros += BigInt(Math.round((amount % 1) * 86400e6));
  };
  const used = new Set<string>();
  for (const [written, name] of terms) {
    const unit = UNITS.get(name);
    const amount = Number(written);
    if (!unit || !Number.isFinite(amount) || used.has(unit.field + unit.size)) throw invalid();
    used.add(unit.field + unit.size);
    if (Math.abs(amount) >= 2 ** (unit.field === 'micros' ? 63 : 31)) throw overflow(text);
    if (unit.field === 'micros') {
      const exact = parseDecimal(written);
      micros += roundedQuotient(exact.units * BigInt(unit.size), pow10(exact.scale));
    } else if (unit.field === 'days') addDays(amount * unit.size);
    // A fraction of a year rounds to months; a fraction of a month spills into days.
    else if (unit.size > 1) months += roundHalfEven(amount * unit.size);
    else {
      months += Math.trunc(amount);
      addDays((amount % 1) * 30);
    }
  }
  return checkedInterval(ago ? { months: -months, days: -days, micros: -micros } : { months, days, micros });
}
