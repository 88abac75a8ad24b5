import pg from 'pg';
import { expect, test } from 'vitest';
import { check, peerTolerance, quotientTolerance } from '../../bench/check.ts';

const { INT8, NUMERIC } = pg.types.builtins;
const answerOf = (...rows: string[][]) => ({
  columns: [
    { name: 'id', oid: INT8 },
    { name: 'value', oid: NUMERIC },
  ],
  rows,
  rowCount: rows.length,
  ordered: [0],
});

test.each([
  ['0.78793832399080781397', '0.7879383239908079', true, true],
  ['0.78793832399080781397', '0.787938323990', false, true],
  ['0.78793832399080781397', '0.78', false, true],
  ['0.78793832399080781397', '0.77', false, false],
  ['0.78793832399080781397', '1', false, false],
  ['1234567890123.45', '1234567890123.46', false, true],
  ['12.50', null, false, false],
])('%s given as %s: right of Farview %s, of a peer %s', (expected, actual, ofFarview, ofPeer) => {
  const answer = answerOf(['1', expected]);
  expect(check(answer, [['1', actual]], quotientTolerance) === undefined).toBe(ofFarview);
  expect(check(answer, [['1', actual]], peerTolerance) === undefined).toBe(ofPeer);
});

test('near numbers excuse no missing, repeated or misplaced row', () => {
  const answer = answerOf(['1', '0.333'], ['2', '0.333']);
  const fault = (...ids: string[]) =>
    check(
      answer,
      ids.map((id) => [id, '0.33']),
      peerTolerance,
    );
  expect(fault('1', '2')).toBeUndefined();
  expect(fault('1')).toMatch('1 rows, expected 2');
  expect(fault('1', '1')).toMatch('unexpected');
  expect(fault('2', '1')).toMatch('out of order');
});
