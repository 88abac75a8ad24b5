import Libsql from 'libsql';
import type { FragmentPlanner, Verdict } from '../../adapter/adapter.ts';
import { reasonOf } from '../../adapter/source-error.ts';
import { sqlPlanner } from '../../adapter/sql-planner.ts';
import { readsAny } from '../../plan/expr.ts';
import type { Plan, Relation } from '../../plan/plan.ts';
import { outerColumns } from '../../plan/properties.ts';
import type { Site, TableColumn } from '../../plan/table.ts';
import { exprsOf, nodesOf, somePlan } from '../../plan/traverse.ts';
import { SqlGenerator } from '../../sqlgen/generator.ts';
import { quoteIdentifier } from '../../sqlgen/spelling.ts';
import { Comparisons } from './comparison.ts';
import { fetchingStatement } from './database.ts';
import { sqliteDialect } from './dialect.ts';
import { indexable } from './join-index.ts';
import { withRowidComment } from './rowid.ts';
import { checked, isStoredAsIs, notesOf } from './stored-value.ts';

const MOST_TABLES = 64;
const MOST_COLUMNS = 2000;

/**
 * A search by index passes over the values that sort elsewhere, and would find no row and no error in a DATE column
 * full of Unix times. Values of the wrong storage class sort first or last, so the ends of the column are checked.
 */
function endChecks(column: TableColumn): string[] {
  const ends = isStoredAsIs(column) && column.type.kind !== 'bytea' ? ['max'] : ['min', 'max'];
  const [name, table] = [column.name, notesOf(column).table].map(quoteIdentifier);
  return ends.map(
    (end) => `(SELECT count(${checked('v', column)}) FROM (SELECT ${end}(t0.${name}) AS v FROM ${table} t0))`,
  );
}

/** SQLite does not let a subquery's ORDER BY read a column of the enclosing query, even through its select list. */
function sortsByOuterColumn(sort: Plan): boolean {
  const outer = outerColumns(sort);
  const computesFromOuter = (node: Plan): boolean => {
    if (node.kind === 'filter' || node.kind === 'join') return false;
    const inSubquery = node.kind === 'apply' && [...outerColumns(node.right)].some((id) => outer.has(id));
    return inSubquery || exprsOf(node).some((expr) => readsAny(expr, outer));
  };
  return sort.kind === 'sort' && outer.size > 0 && somePlan(sort, computesFromOuter);
}

let emptyDatabase: Libsql.Database | undefined;

/** SQLite's parser has a small stack, and other limits too. A statement that passes them fails only on its names. */
function parserComplaint(query: string): string | undefined {
  emptyDatabase ??= new Libsql(':memory:');
  try {
    emptyDatabase.prepare(fetchingStatement(query, 1).replace('farview_rows(c1)', 'farview_rows'));
    return undefined;
  } catch (error) {
    return /^no such (table|column)/.test(reasonOf(error)) ? undefined : reasonOf(error);
  }
}

const shaped = ({ plan, columns }: Relation): Relation => ({ plan: indexable(plan), columns });

export function sqlitePlanner({ notes }: Site): FragmentPlanner {
  const trial = sqlPlanner(sqliteDialect(new Comparisons(notes.encoding)));
  const translate = (fragment: Relation): string => {
    const comparisons = new Comparisons(notes.encoding);
    const { sql } = new SqlGenerator(sqliteDialect(comparisons)).statement(shaped(fragment));
    const checks = [...comparisons.searched].flatMap(endChecks);
    // A LIMIT is computed before any row is, and -1 is none.
    const guarded = checks.length > 0 ? `SELECT * FROM (${sql}) LIMIT min(-1, ${checks.join(', ')})` : sql;
    return withRowidComment(guarded, fragment.plan);
  };
  const beyondLimits = (fragment: Relation): string | undefined => {
    if (fragment.columns.length > MOST_COLUMNS) return 'too many columns';
    if (nodesOf(fragment.plan).filter(({ kind }) => kind === 'scan').length > MOST_TABLES) return 'too many tables';
    if (somePlan(fragment.plan, sortsByOuterColumn)) return 'a subquery ordered by an outer column';
    return parserComplaint(translate(fragment));
  };
  return {
    judge(fragment): Verdict {
      const verdict = trial.judge(shaped(fragment));
      const complaint = verdict.exactness === 'no' ? undefined : beyondLimits(fragment);
      return complaint ? { exactness: 'no', reason: `SQLite would reject the statement: ${complaint}` } : verdict;
    },
    translate,
  };
}
