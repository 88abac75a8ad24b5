import pg from 'pg';
import { type Answer, difference } from '../test/differential/answer.ts';
import type { TextRow } from '../test/servers/client.ts';

/** How far a number may lie from PostgreSQL's. */
export type Tolerance = (expected: string, actual: string) => number;

const { NUMERIC, FLOAT8, FLOAT4 } = pg.types.builtins;
const FRACTIONAL: readonly number[] = [NUMERIC, FLOAT8, FLOAT4];

const placesOf = (number: string): number => /\.(\d*)$/.exec(number)?.[1]?.length ?? 0;

/**
 * Farview rounds each quotient to 16 places and PostgreSQL to at least 16 digits, so what is computed from quotients
 * can differ in its last places. Every other number must be equal.
 */
export const quotientTolerance: Tolerance = (expected) =>
  placesOf(expected) >= 16 ? 1e-14 * Math.max(1, Math.abs(Number(expected))) : 0;

/** Other engines divide in floating point, or round or cut a quotient to a few places. */
export const peerTolerance: Tolerance = (expected, actual) =>
  Math.max(1e-9 * Math.abs(Number(expected)), placesOf(actual) > 0 ? 10 ** -placesOf(actual) : 0);

/** Says how `rows` differ from the answer, or gives undefined if they are an answer too. */
export function check(answer: Answer, rows: readonly TextRow[], tolerance: Tolerance): string | undefined {
  if (difference(answer, rows) === undefined) return undefined;

  const isNear = (expected: TextRow, actual: TextRow): boolean =>
    expected.length === actual.length &&
    answer.columns.every(({ oid }, i) => {
      const [a, b] = [expected[i], actual[i]];
      if (a === b || !a || !b || !FRACTIONAL.includes(oid)) return a === b;
      return Math.abs(Number(a) - Number(b)) <= tolerance(a, b);
    });
  // Each row stands for the expected row that it is near; counts and order are then judged as strictly as ever.
  const unused = [...answer.rows];
  const substituted = rows.map((row) => {
    const at = unused.findIndex((expected) => isNear(expected, row));
    return (at >= 0 && unused.splice(at, 1)[0]) || row;
  });
  return difference(answer, substituted);
}
