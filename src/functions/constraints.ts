import { FarviewError, SqlState } from '../types/error.ts';
import { INT4, TEXT, varchar } from '../types/sql-type.ts';
import { fitString, unpad } from '../types/text-form.ts';
import type { Value } from '../types/value.ts';
import { type FunctionDefinition, scalar } from './definition.ts';

function requireLength([value, length, type]: [Value, number, string]): Value {
  for (const item of Array.isArray(value) ? value : [value]) {
    if (typeof item === 'string' && fitString(item, varchar(length), true).length < unpad(item).length) {
      throw new FarviewError(SqlState.stringDataRightTruncation, `value too long for type ${type}`);
    }
  }
  return value;
}

/** Checks that the binder adds where a value is stored. */
export const CONSTRAINTS: readonly FunctionDefinition[] = [
  scalar('require length', ['T', INT4, TEXT], 'T', requireLength, { mayFail: true, nulls: 'from arguments' }),
];
