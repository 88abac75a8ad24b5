import type { Expr } from '../../plan/expr.ts';
import {
  computedNumeric,
  DATE,
  FLOAT4,
  FLOAT8,
  INT4,
  INT8,
  INTERVAL,
  MAX_PRECISION,
  NUMERIC,
  QUOTIENT_SCALE,
  TEXT,
  TIMESTAMP,
  TIMESTAMPTZ,
} from '../../types/sql-type.ts';
import { UTC } from '../../types/time-zone.ts';
import { callOf, checkedBy, constantText, PARTIAL, remembered } from '../constant.ts';
import { NO_TIME } from '../datetime/operators.ts';
import { acrossZone, sessionZone, zoneAt, zoned } from '../datetime/zones.ts';
import { type FunctionDefinition, macro, scalar } from '../definition.ts';
import { readDatetimePicture } from './datetime-picture.ts';
import { readNumberPicture } from './number-picture.ts';
import { decimalToChar, floatToChar, toNumber } from './numbers.ts';
import { toDate, toTimestamp } from './read-datetime.ts';
import { intervalToChar, timestampToChar } from './write-datetime.ts';

/** Whether a picture may have a field for the time zone. */
function mentionsZone(picture: Expr): boolean {
  const text = constantText(picture);
  return text === undefined || readDatetimePicture(text).some(({ key = '' }) => /^(?:TZ|OF)/i.test(key));
}

const NUMBER_FORMAT = checkedBy([1], ([picture]: [string]) => readNumberPicture(picture));

const TO_NUMBER = scalar('to_number', [TEXT, TEXT], NUMERIC, toNumber, { mayFail: true });

/** The local engine gives a numeric of unknown scale the places of a quotient, and some pictures have more. */
const toNumberAt = remembered((scale: number) => ({ ...TO_NUMBER, returns: computedNumeric(MAX_PRECISION, scale) }));

export const FORMATTING: readonly FunctionDefinition[] = [
  ...zoned(
    scalar('to_char', [TIMESTAMPTZ, TEXT], TEXT, (args: [bigint, string]) => timestampToChar([...args, UTC])),
    ([value, picture]: [Expr, Expr], b) =>
      mentionsZone(picture)
        ? b.call('to_char_in_zone', value, picture, sessionZone(b))
        : b.call('to_char', acrossZone(value, b), picture),
  ),
  scalar(
    'to_char_in_zone',
    [TIMESTAMPTZ, TEXT, TEXT],
    TEXT,
    (args: [bigint, string, string]) => timestampToChar(args),
    {
      mayFail: zoneAt(2).mayFail,
    },
  ),
  scalar('to_char', [TIMESTAMP, TEXT], TEXT, (args: [bigint, string]) => timestampToChar(args)),
  scalar('to_char', [INTERVAL, TEXT], TEXT, intervalToChar, {
    mayFail: checkedBy([1], ([picture]: [string]) => intervalToChar([NO_TIME, picture])).mayFail,
  }),
  ...[INT4, INT8, NUMERIC].map((type) => scalar('to_char', [type, TEXT], TEXT, decimalToChar, NUMBER_FORMAT)),
  scalar('to_char', [FLOAT4, TEXT], TEXT, floatToChar(6), NUMBER_FORMAT),
  scalar('to_char', [FLOAT8, TEXT], TEXT, floatToChar(15), NUMBER_FORMAT),
  macro('to_number', TO_NUMBER.params, ([text, picture]: [Expr, Expr]) => {
    const { places, shift } = readNumberPicture(constantText(picture) ?? '');
    return callOf(places + shift > QUOTIENT_SCALE ? toNumberAt(places + shift) : TO_NUMBER, text, picture);
  }),
  TO_NUMBER,
  scalar('to_date', [TEXT, TEXT], DATE, toDate, PARTIAL),
  ...zoned(
    scalar('to_timestamp', [TEXT, TEXT], TIMESTAMPTZ, (args: [string, string]) => toTimestamp(args), PARTIAL),
    (args: Expr[], b) => b.call('to_timestamp_in_zone', ...args, sessionZone(b)),
  ),
  scalar(
    'to_timestamp_in_zone',
    [TEXT, TEXT, TEXT],
    TIMESTAMPTZ,
    (args: [string, string, string]) => toTimestamp(args),
    PARTIAL,
  ),
];
