import { quoteText } from './quoting.ts';

export const DIVISION_BY_ZERO = 'division by zero';
export const NUMERIC_OVERFLOW = 'numeric field overflow';
export const INVALID_DATE_IN = 'invalid date in ';

/**
 * An expression that fails where `test` is true, and is NULL where `test` is. A SELECT has no way to raise an error
 * but to overflow, and the message then quotes the expression, with the reason in it.
 */
export const raise = (reason: string, test: string): string =>
  `LENGTH(${quoteText(reason)}) * (${test}) + 9223372036854775807`;

/** The reason given to `raise`, from the message of the overflow. */
export const raisedReason = (message: string): string | undefined =>
  /out of range in '(?:\(|<cache>)*(?:octet_)?length\((?:_utf8mb4)?'(.*?)'\)/is.exec(message)?.[1];

/** Added to a value and taken away again, this overflows a BIGINT exactly when the value is outside the type. */
export const HEADROOM = { int2: 2n ** 63n - 2n ** 15n, int4: 2n ** 63n - 2n ** 31n } as const;
