import { type Dialect, Refusal } from '../sqlgen/dialect.ts';
import { SqlGenerator } from '../sqlgen/generator.ts';
import type { FragmentPlanner, SourceCosts } from './adapter.ts';

/** The planner of any source that speaks SQL: it can run what can be written exactly in its dialect. */
export function sqlPlanner(dialect: Dialect, costs?: Partial<SourceCosts>): FragmentPlanner {
  const trial = new SqlGenerator(dialect);
  return {
    costs,
    judge(fragment) {
      try {
        return { exactness: trial.statement(fragment).superset ? 'superset' : 'exact' };
      } catch (error) {
        if (error instanceof Refusal) return { exactness: 'no', reason: error.reason };
        throw error;
      }
    },
    // A generator of its own numbers the aliases from 1, so equal fragments give equal text.
    translate: (fragment) => new SqlGenerator(dialect).statement(fragment).sql,
  };
}
