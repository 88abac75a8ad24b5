/** A pattern of a picture, or one character that stands for itself. */
export interface PictureItem {
  /** The pattern as written, or nothing for a literal character. */
  readonly key: string | undefined;
  readonly text: string;
  /** The character was in double quotes. */
  readonly quoted?: boolean;
  /** `FM`: no padding. */
  readonly fill?: boolean;
  /** `TH` or `th`. */
  readonly ordinal?: string | undefined;
}

/** A reader of pictures whose patterns match `pattern`, which has the group `key` and perhaps `prefix` and `suffix`. */
export function pictureReader(pattern: string): (picture: string) => PictureItem[] {
  const token = new RegExp(`${pattern}|"(?<quoted>(?:[^"\\\\]|\\\\.?)*)"?|\\\\(?<quote>")|(?<plain>.)`, 'gsu');
  return (picture) =>
    Array.from(picture.matchAll(token)).flatMap(({ groups = {} }): PictureItem[] => {
      const { key, prefix = '', suffix, quoted, quote, plain } = groups;
      if (key)
        return [
          { key, text: key, fill: /[FT]M/i.test(prefix), ordinal: /^th$/i.test(suffix ?? '') ? suffix : undefined },
        ];
      const literal = quoted?.replace(/\\(.)/gsu, '$1') ?? quote ?? plain ?? '';
      return Array.from(literal, (text) => ({ key: undefined, text, quoted: quoted !== undefined }));
    });
}

/** `st`, `nd`, `rd` or `th` for a number's digits, in the case of `like`. */
export function ordinalSuffix(digits: string, like: string): string {
  const suffix = (digits.at(-2) !== '1' && ['th', 'st', 'nd', 'rd'][Number(digits.at(-1))]) || 'th';
  return like === 'TH' ? suffix.toUpperCase() : suffix;
}

const NUMERALS = Object.entries({
  M: 1000,
  CM: 900,
  D: 500,
  CD: 400,
  C: 100,
  XC: 90,
  L: 50,
  XL: 40,
  X: 10,
  IX: 9,
  V: 5,
  IV: 4,
  I: 1,
});

export function roman(n: number): string {
  const [numeral, value = 0] = NUMERALS.find(([, each]) => each <= n) ?? [];
  return numeral ? numeral + roman(n - value) : '';
}
