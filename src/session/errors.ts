import { tooComplex } from '../syntax/parse.ts';
import { FarviewError, SqlState } from '../types/error.ts';

/** Whatever a statement threw, as the one kind of error that callers see. */
export function asFarviewError(error: unknown): FarviewError {
  if (error instanceof FarviewError) return error;
  if (error instanceof RangeError && /call stack/.test(error.message)) return tooComplex();
  const { message = String(error), syscall } = (error ?? {}) as NodeJS.ErrnoException;
  if (syscall) return new FarviewError(SqlState.ioError, message, { cause: error });
  return new FarviewError(SqlState.internalError, `internal error: ${message}`, {
    cause: error,
    hint: 'This is a fault in Farview. Please report it with the statement.',
  });
}

/** A copy of an error with each of these texts blanked where it stands as a word, and without the driver's own error. */
export function withoutSecrets(error: FarviewError, hidden: readonly string[]): FarviewError {
  const texts = hidden.filter(Boolean).sort((a, b) => b.length - a.length);
  if (texts.length === 0) return error;
  const escaped = texts.map((text) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
  const pattern = new RegExp(`(?<!\\w)(?:${escaped.join('|')})(?!\\w)`, 'g');
  const blank = (text: string): string => text.replace(pattern, '***');
  const { code, message, hint, detail, offset, source } = error;
  return new FarviewError(code, blank(message), {
    hint: hint && blank(hint),
    detail: detail && blank(detail),
    offset,
    source,
  });
}
