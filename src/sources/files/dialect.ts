import type { FragmentPlanner } from '../../adapter/adapter.ts';
import { sqlPlanner } from '../../adapter/sql-planner.ts';
import { usesCallbacks } from '../../local/callbacks.ts';
import { localDialect, storageType } from '../../local/dialect.ts';
import { raise } from '../../local/engine-error.ts';
import type { Dialect } from '../../sqlgen/dialect.ts';
import { SqlGenerator } from '../../sqlgen/generator.ts';
import { SqlState } from '../../types/error.ts';
import { prepared, READINGS } from './csv-readings.ts';
import { conversionOf } from './engine-types.ts';
import { type Scan, scanSql, trimmed } from './scan.ts';

/** The local engine's dialect, with files for tables. */
const filesDialect: Dialect = {
  ...localDialect,
  table: ({ notes }) => scanSql(JSON.parse(String(notes?.scan)) as Scan),
  column({ text }, { type, nativeType, notes }) {
    const storage = storageType(type);
    if (typeof notes?.unreadable === 'string') {
      return `CAST(CASE WHEN ${text} IS NOT NULL THEN ${raise(SqlState.numericValueOutOfRange, notes.unreadable, type)} END AS ${storage})`;
    }
    const reading = READINGS[String(notes?.reading)];
    if (reading) {
      const careful = `CAST(${prepared(reading, trimmed(text))} AS ${storage})`;
      // Trimming costs more than the cast, and few values need it.
      return reading.prepare ? careful : `coalesce(TRY_CAST(${text} AS ${storage}), ${careful})`;
    }
    return nativeType === undefined ? text : conversionOf(nativeType, notes?.wholeMicros === true).apply(text);
  },
};

/** The engine reads files where they lie, and narrows them by join keys on its own. */
const IN_PLACE = { scanRow: 0.01, processRow: 0.01, transferValue: 0, transferByte: 0, maxKeys: 0 };

/**
 * A call back into Farview is numbered by the process that spelled it, so a request with one could not be pasted
 * into another. Such work stays local, which costs nothing: the engine runs both parts as one query.
 */
export function filesPlanner(): FragmentPlanner {
  const planner = sqlPlanner(filesDialect, IN_PLACE);
  const trial = new SqlGenerator(filesDialect);
  return {
    ...planner,
    judge(fragment) {
      const verdict = planner.judge(fragment);
      if (verdict.exactness === 'no' || fragment.plan.kind === 'scan') return verdict;
      const standalone = !usesCallbacks(trial.statement(fragment).sql);
      return standalone ? verdict : { exactness: 'no', reason: 'it needs a function that Farview itself computes' };
    },
  };
}
