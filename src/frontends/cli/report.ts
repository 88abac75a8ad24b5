import type { Warning } from '../../execute/outcome.ts';
import { holdsSecret } from '../../syntax/script.ts';
import { FarviewError, SqlState } from '../../types/error.ts';
import { displayWidth, printable } from './terminal-text.ts';

/** The most characters shown on either side of the caret. */
const REACH = 50;

/** The line of the statement that `position` is in, and a caret under that character. */
function pointer(statement: string, position: number): string[] {
  const characters = Array.from(statement.replaceAll('\t', ' '));
  const above = characters
    .slice(0, position - 1)
    .join('')
    .split(/\r\n?|\n/);
  const before = Array.from(above.at(-1) ?? '');
  const after = Array.from(
    characters
      .slice(position - 1, position + REACH)
      .join('')
      .split(/[\r\n]/)[0] ?? '',
  );
  const left = printable(`LINE ${above.length}: ${before.length > REACH ? '...' : ''}${before.slice(-REACH).join('')}`);
  return [
    left + after.slice(0, REACH).join('') + (after.length > REACH ? '...' : ''),
    `${' '.repeat(displayWidth(left))}^`,
  ];
}

/** An error as psql shows it, with its SQLSTATE. `place` is the script and line, if there is one. */
export function errorReport(thrown: unknown, statement?: string, place = ''): string {
  const reason = thrown instanceof Error ? thrown.message : String(thrown);
  const { code, message, position, detail, hint } =
    thrown instanceof FarviewError ? thrown : new FarviewError(SqlState.internalError, reason);
  const lines = [
    `${place}ERROR:  ${code}: ${message}`,
    ...(position && statement && !holdsSecret(statement) ? pointer(statement, position) : []),
    detail && `DETAIL:  ${detail}`,
    hint && `HINT:  ${hint}`,
  ];
  return `${printable(lines.filter(Boolean).join('\n'))}\n`;
}

export const warningReport = ({ code, message }: Warning, place = ''): string =>
  `${printable(`${place}${code.startsWith('00') ? 'NOTICE' : 'WARNING'}:  ${message}`)}\n`;
