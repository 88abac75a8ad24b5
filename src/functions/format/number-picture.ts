import { FarviewError, SqlState } from '../../types/error.ts';
import { remembered } from '../constant.ts';
import { type PictureItem, pictureReader } from './picture.ts';

const PATTERNS = 'B C D EEEE FM G L MI PL PR RN SG SP S TH V';
const readItems = pictureReader(`(?<key>[,.09]|${`${PATTERNS} ${PATTERNS.toLowerCase()}`.replaceAll(' ', '|')})`);

export interface NumberPicture {
  /** Keys are in upper case, with `.` for D and `,` for G; `text` is as written. */
  readonly items: readonly PictureItem[];
  readonly has: (key: string) => boolean;
  /** The digits before the point, after it, and after V. */
  readonly whole: number;
  readonly places: number;
  readonly shift: number;
  /** Where S puts the sign. */
  readonly anchoredSign: 'before' | 'after' | undefined;
}

export const isDigitPattern = ({ key }: PictureItem): boolean => key === '9' || key === '0';

/** A pattern, and those that may not come before it. */
const CONFLICTS: Readonly<Record<string, string>> = {
  9: 'PR',
  0: 'PR',
  '.': '. V',
  V: '.',
  S: 'S PL MI SG PR',
  MI: 'S',
  PL: 'S',
  SG: 'S',
  PR: 'S PL MI SG',
  EEEE: 'B FM S PR MI PL SG RN V',
};

function check(keys: readonly string[]): void {
  const seen = new Set<string>();
  for (const key of keys) {
    const earlier = ['EEEE', ...(CONFLICTS[key]?.split(' ') ?? [])].find((other) => seen.has(other));
    if (earlier)
      throw new FarviewError(SqlState.syntaxError, `cannot use "${key}" after "${earlier}" in a number format`);
    seen.add(key);
  }
}

export const readNumberPicture = remembered((picture: string): NumberPicture => {
  const items = readItems(picture).map((item) => ({
    ...item,
    key: item.key?.toUpperCase().replace(/^D$/, '.').replace(/^G$/, ','),
  }));
  const keys = items.flatMap(({ key }) => key ?? []);
  check(keys);
  const after = (key: string, counted: RegExp): number =>
    keys.includes(key) ? keys.slice(keys.indexOf(key)).filter((each) => counted.test(each)).length : 0;
  const [places, shift] = [after('.', /\d/), after('V', /9/)];
  const present = new Set(keys);
  return {
    items,
    has: (key) => present.has(key),
    whole: items.filter(isDigitPattern).length - places - shift,
    places,
    shift,
    anchoredSign: present.has('S') ? (after('S', /\d/) > places ? 'before' : 'after') : undefined,
  };
});
