import { FarviewError, SqlState } from '../../types/error.ts';
import { checkEscape } from '../text/like.ts';

const TRANSLATIONS: Readonly<Record<string, string>> = {
  '%': '.*',
  _: '.',
  '(': '(?:',
  '\\': '\\\\',
  '.': '\\.',
  '^': '\\^',
  $: '\\$',
};

/** The escaped quotes around the part that SUBSTRING returns. The part before them takes as little as it can. */
const SEPARATORS = ['){1,1}?(', '){1,1}(?:'];

/** The regular expression that means what a SIMILAR TO pattern does. */
export function similarToRegex([pattern, marker = '\\']: readonly [string, string?]): string {
  checkEscape(marker);
  let [regex, escaped, separators, depth] = ['', false, 0, 0];
  /** What has been read of the outermost bracket expression. */
  let bracket = '';
  for (const character of pattern) {
    if (escaped && character === '"' && depth === 0) {
      if (separators === SEPARATORS.length) {
        throw new FarviewError(
          SqlState.invalidUseOfEscapeCharacter,
          'SQL regular expression may not contain more than two escape-double-quote separators',
        );
      }
      regex += SEPARATORS[separators++];
    } else if (escaped) {
      regex += `\\${character}`;
      bracket += character;
    } else if (character !== marker && depth > 0) {
      regex += character === '\\' ? '\\\\' : character;
      if (character === '[') depth++;
      else if (character === ']' && bracket !== '[' && bracket !== '[^') depth--;
      bracket += character;
    } else if (character !== marker) {
      regex += TRANSLATIONS[character] ?? character;
      if (character === '[') [depth, bracket] = [1, character];
    }
    escaped = !escaped && character === marker;
  }
  return `^(?:${regex})$`;
}
