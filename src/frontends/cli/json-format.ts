import { keysOf } from '../../session/rows.ts';
import { valueReader } from '../../types/batch.ts';
import { required } from '../../types/error.ts';
import { isFloat, isInteger, type SqlType } from '../../types/sql-type.ts';
import { formatValue } from '../../types/text-form.ts';
import type { Value } from '../../types/value.ts';
import type { ResultFormat } from './result-format.ts';

/** A value is a JSON number only if a reader that parses into doubles keeps it whole. */
function jsonValue(value: Value, type: SqlType, timeZone: string): string {
  if (value === null || type.kind === 'bool') return String(value);
  if (type.kind === 'array') {
    return `[${(value as readonly Value[]).map((item) => jsonValue(item, type.element, timeZone)).join(',')}]`;
  }
  const text = formatValue(value, type, timeZone);
  const bare = isInteger(type) ? Number.isSafeInteger(Number(value)) : isFloat(type) && Number.isFinite(value);
  return bare ? text : JSON.stringify(text);
}

/** An array of objects, one on each line. */
export const jsonFormat: ResultFormat = async function* ({ columns, batches, timeZone }) {
  const keys = keysOf(columns).map((key) => JSON.stringify(key));
  let started = false;
  for await (const { length, columns: vectors } of batches) {
    const members = columns.map(({ type }, i) => {
      const read = valueReader(required(vectors[i]));
      return (row: number): string => `${keys[i]}:${jsonValue(read(row), type, timeZone)}`;
    });
    let text = '';
    for (let row = 0; row < length; row++) {
      text += `${started ? ',' : '['}\n{${members.map((member) => member(row)).join(',')}}`;
      started = true;
    }
    yield text;
  }
  yield started ? '\n]\n' : '[]\n';
};
