import { findField } from '../../../functions/datetime/fields.ts';
import type { Spelling } from '../../../sqlgen/dialect.ts';
import { bare, list, named } from '../../../sqlgen/spelling.ts';
import { decimalShape, isNumber, isRounded, QUOTIENT_SCALE } from '../../../types/sql-type.ts';
import type { Server } from '../server.ts';
import { type Spellings, sameName, since } from './builders.ts';

const EVERYWHERE =
  'timezone date_trunc age isfinite justify_days justify_hours justify_interval ' +
  'make_date make_time make_timestamp make_timestamptz make_interval';

/** Version 17 gave intervals a week, and changed the quarter of a negative one. */
const CHANGED_FOR_INTERVALS = ['week', 'quarter'];

const extraction =
  (server: Server, name: string): Spelling =>
  (args, type) => {
    const [written, value] = args;
    const field = typeof written?.constant === 'string' ? findField(written.constant) : undefined;
    if (!field || !value || (value.type.kind === 'interval' && CHANGED_FOR_INTERVALS.includes(field))) return undefined;
    if (name === 'date_part') return `date_part(${list(args)})`;
    const extracted = `EXTRACT(${field} FROM ${bare(value)})`;
    // Before version 14 the result is a double, which is exact only for a whole number.
    if (server.version < 140000) return decimalShape(type)?.scale === 0 ? `CAST(${extracted} AS numeric)` : undefined;
    return isRounded(type) ? `round(${extracted}, ${QUOTIENT_SCALE})` : extracted;
  };

/** TM asks for the names of the server's locale. */
const withPicture =
  (name: string): Spelling =>
  (args, type) => {
    const [value, picture] = args;
    const portable = !picture || (typeof picture.constant === 'string' && !/tm/i.test(picture.constant));
    return value && portable && !(picture && isNumber(value.type)) ? named(name)(args, type) : undefined;
  };

export const datetimeSpellings = (server: Server): Spellings => ({
  ...sameName(...EVERYWHERE.split(' ')),
  ...since(server, 14, sameName('date_bin')),
  ...since(server, 16, sameName('date_add')),
  extract: extraction(server, 'extract'),
  date_part: extraction(server, 'date_part'),
  overlaps: named('pg_catalog.overlaps'),
  to_char: withPicture('to_char'),
  to_date: withPicture('to_date'),
  to_timestamp: withPicture('to_timestamp'),
});
