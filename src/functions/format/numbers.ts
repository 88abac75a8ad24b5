import { Decimal as Real } from 'decimal.js';
import { formatDecimal, parseDecimal, rescale } from '../../types/decimal.ts';
import { FarviewError, SqlState, unsupported } from '../../types/error.ts';
import { isDigitPattern, type NumberPicture, readNumberPicture } from './number-picture.ts';
import { ordinalSuffix, roman } from './picture.ts';

/** What each digit pattern and the point turn into, with the sign attached where it floats. */
function cellsOf(picture: NumberPicture, digits: string, negative: boolean): { text: string; shown: boolean }[] {
  const { has, places, anchoredSign } = picture;
  const slots = picture.items.filter((item) => isDigitPattern(item) || item.key === '.');
  const fill = has('FM');
  const blanks = picture.whole + picture.shift - (digits.includes('.') ? digits.indexOf('.') : digits.length);
  const zeroAt = slots.findIndex(({ key }) => key !== '9');
  const firstZero = slots[zeroAt]?.key === '0' ? zeroAt : Infinity;
  // FM drops the zeros that end the fraction, unless the picture asks for them.
  const significant = fill && digits.includes('.') ? digits.replace(/0+$/, '').length : digits.length;
  const last = Math.max(
    blanks + significant - 1,
    slots.findLastIndex(({ key }) => key === '0'),
  );
  // A lone zero before the point is left out, unless FM would leave no digit at all.
  const hidesZero =
    firstZero === Infinity && places > 0 && digits.startsWith('0') && !(fill && digits[last - blanks] === '.');
  const first = Math.min(firstZero, blanks + (hidesZero ? 1 : 0));
  const cells = slots.map((_, i) => {
    if (i < first) return { text: fill ? '' : ' ', shown: false };
    const text = i < blanks ? '0' : i > last ? '' : (digits[i - blanks] ?? '');
    return { text, shown: /[^.]/.test(text) };
  });

  const blank = fill ? '' : ' ';
  const explicit = negative ? '-' : '+';
  let [before, after] = [negative ? '-' : blank, ''];
  if (has('MI') || has('SG')) before = '';
  else if (anchoredSign) [before, after] = anchoredSign === 'before' ? [explicit, ''] : ['', explicit];
  else if (has('PR')) [before, after] = negative ? ['<', '>'] : [blank, blank];
  const [opening, closing] = [cells[first], cells.at(-1)];
  if (opening) opening.text = before + opening.text;
  if (closing) closing.text += after;
  return cells;
}

/** `number` is already rounded and shifted. */
function layOut(picture: NumberPicture, number: string): string {
  const negative = number.startsWith('-');
  const unsigned = number.replace('-', '');
  const room = picture.whole + picture.shift;
  const fits = (unsigned.split('.')[0] ?? '').length <= room;
  const digits = fits ? unsigned : `${'#'.repeat(room)}.${'#'.repeat(picture.places)}`;
  const cells = cellsOf(picture, digits, negative);
  const blank = picture.has('FM') ? '' : ' ';
  const signs: Record<string, string> = {
    MI: negative ? '-' : blank,
    PL: negative ? blank : '+',
    SG: negative ? '-' : '+',
    L: ' ',
  };
  let [next, started] = [0, false];
  const pieces = picture.items.map((item) => {
    const { key, text } = item;
    if (key === undefined) return text;
    if (key === ',') return started ? ',' : blank;
    if (key === 'TH') return negative || !/^\d+$/.test(digits) || picture.has('.') ? '' : ordinalSuffix(digits, text);
    if (key !== '.' && !isDigitPattern(item)) return signs[key] ?? '';
    const cell = cells[next++];
    started = cell?.shown === true;
    return cell?.text ?? '';
  });
  return pieces.join('');
}

const ROMAN_WIDTH = 15;

function inRomanNumerals({ items, has }: NumberPicture, n: number): string {
  const numerals = (n >= 1 && n <= 3999 ? roman(n) : '#'.repeat(ROMAN_WIDTH)).padStart(has('FM') ? 0 : ROMAN_WIDTH);
  return items
    .map(({ key, text }) => (key === 'RN' ? (text === 'rn' ? numerals.toLowerCase() : numerals) : key ? '' : text))
    .join('');
}

function scientific({ whole, places }: NumberPicture, value: Real, rounding: Real.Rounding): string {
  if (!value.isFinite()) return ` ${'#'.repeat(whole)}.${'#'.repeat(places + 4)}`;
  const text = value.toExponential(places, rounding).replace(/e([+-])(\d)$/, 'e$10$2');
  return text.startsWith('-') ? text : ` ${text}`;
}

export function decimalToChar([written, format]: readonly [string | number | bigint, string]): string {
  const [picture, value] = [readNumberPicture(format), new Real(String(written))];
  if (picture.has('RN')) return inRomanNumerals(picture, value.round().toNumber());
  if (picture.has('EEEE')) return scientific(picture, value, Real.ROUND_HALF_UP);
  if (!value.isFinite()) return layOut(picture, String(written));
  return layOut(picture, formatDecimal(rescale(parseDecimal(`${written}e${picture.shift}`), picture.places)));
}

/** C rounds a double's exact binary value, and its halves to even. */
const exactly = (x: number): Real =>
  new Real(Number.isFinite(x) ? `${x < 0 ? '-' : ''}0b${Math.abs(x).toString(2)}` : x);

/** `precision` is the number of digits that the type is sure of, past which no decimals are shown. */
export const floatToChar =
  (precision: number) =>
  ([x, format]: readonly [number, string]): string => {
    const picture = readNumberPicture(format);
    if (picture.has('RN'))
      return inRomanNumerals(picture, exactly(x).toDecimalPlaces(0, Real.ROUND_HALF_EVEN).toNumber());
    if (picture.has('EEEE')) return scientific(picture, exactly(x), Real.ROUND_HALF_EVEN);
    const value = exactly(x * 10 ** picture.shift);
    const whole = value.abs().toFixed(0, Real.ROUND_HALF_EVEN).length;
    const places = Math.max(0, Math.min(picture.places, precision - whole));
    const digits = value.abs().toFixed(places, Real.ROUND_HALF_EVEN);
    return layOut({ ...picture, places }, (x < 0 || Object.is(x, -0) ? '-' : '') + digits);
  };

export function toNumber([text, format]: readonly [string, string]): string | null {
  if (format === '') return null;
  const picture = readNumberPicture(format);
  const { has, anchoredSign } = picture;
  if (has('RN') || has('EEEE')) throw unsupported('RN or EEEE in to_number');
  const input = Array.from(text);
  let [position, sign, digits] = [0, '', ''];
  const isDigit = (at: number): boolean => /\d/.test(input[at] ?? '');
  const takeSign = (at: number, signs: string): boolean => {
    const found = signs.includes(input[at] ?? 'none');
    if (found) sign = input[at] === '+' ? '+' : '-';
    return found;
  };
  const skipSymbols = (count: number): void => {
    for (let n = 0; n < count && !/[\d.,+-]/.test(input[position] ?? '0'); n++) position++;
  };
  const readDigit = (): void => {
    const started = /\d/.test(digits);
    const [, fraction] = digits.split('.');
    if (isDigit(position) && fraction?.length === picture.places) return;
    const taken = isDigit(position) || (input[position] === '.' && has('.') && fraction === undefined);
    if (taken) digits += input[position];
    if (sign || !(started || isDigit(position))) return;
    if (anchoredSign && taken && takeSign(position + 1, '+-')) position++;
    else if (!taken && (has('MI') || has('PL') || has('SG'))) takeSign(position, '+-');
  };
  for (const item of picture.items) {
    const { key } = item;
    if (position >= input.length) break;
    if (key === '.' || isDigitPattern(item)) {
      if (input[position] === ' ') position++;
      if (key !== '.' && !sign && !/\d/.test(digits) && takeSign(position, has('PR') ? '+-<' : '+-')) position++;
      readDigit();
      position++;
    } else if (key === undefined || (key === ',' && input[position] === ',' && !has('FM'))) position++;
    else if (key === 'L' || (key === 'TH' && !has('.'))) skipSymbols(key.length);
    else if (key === 'MI' || key === 'PL' || key === 'SG') {
      if (takeSign(position, key === 'MI' ? '-' : key === 'PL' ? '+' : '+-')) position++;
      else skipSymbols(1);
    }
  }
  if (!/\d/.test(digits)) {
    throw new FarviewError(SqlState.invalidTextRepresentation, `invalid input syntax for type numeric: "${text}"`);
  }
  if (digits.replace(/^0+|\..*/g, '').length > picture.whole + picture.shift) {
    throw new FarviewError(SqlState.numericValueOutOfRange, 'numeric field overflow');
  }
  return formatDecimal(parseDecimal(`${sign}${digits}e-${picture.shift}`));
}
