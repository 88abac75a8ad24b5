import stringWidth from 'string-width';

const PLAIN = /^[ -~]*$/;
const TAB_STOP = 8;

/** The terminal columns that a printable line takes. */
export const displayWidth = (line: string): number => (PLAIN.test(line) ? line.length : stringWidth(line));

function spelled(character: string): string {
  const code = character.charCodeAt(0);
  const hex = code.toString(16).toUpperCase();
  if (character === '\r') return '\\r';
  return code < 0x80 ? `\\x${hex.padStart(2, '0')}` : `\\u${hex.padStart(4, '0')}`;
}

/** Text as lines that only print: what would move the cursor, command the terminal or reverse the text is spelled. */
export function printableLines(text: string): string[] {
  if (PLAIN.test(text)) return [text];
  return text
    .replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, spelled)
    .split('\n')
    .map((line) =>
      line.split('\t').reduce((done, next) => done + ' '.repeat(TAB_STOP - (displayWidth(done) % TAB_STOP)) + next),
    );
}

export const printable = (text: string): string => printableLines(text).join('\n');
