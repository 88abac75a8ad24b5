import type { TableFunction } from '../plan/plan.ts';
import type { Sql } from '../sqlgen/dialect.ts';
import { bare, list } from '../sqlgen/spelling.ts';
import { required } from '../types/error.ts';
import { arrayOf, type SqlType, TEXT } from '../types/sql-type.ts';
import { UTC } from '../types/time-zone.ts';
import type { Interval } from '../types/value.ts';
import { type Callback, callBack } from './callbacks.ts';
import { castTo } from './casts.ts';
import { spellLiteral } from './literals.ts';
import { slowPath } from './spellings/fast-path.ts';

/** The arrays are computed once, below the select list that walks them side by side. */
function unnested(arrays: readonly string[], ordinality: boolean): string {
  const names = arrays.map((_, i) => `a${i}`);
  const positions = `range(1, greatest(0, ${names.map((name) => `len(${name})`).join(', ')}) + 1)`;
  const items = [...names, ...(ordinality ? [positions] : [])].map((name) => `unnest(${name})`);
  return `SELECT ${items.join(', ')} FROM (SELECT ${arrays.map((array, i) => `${array} AS ${names[i]}`).join(', ')}) arrays`;
}

function nativeSeries(args: readonly Sql[], type: SqlType, ordinality: boolean): string {
  const rows = `generate_series(${list(args)})${ordinality ? ' WITH ORDINALITY series(n, i)' : ' series(n)'}`;
  return `SELECT ${castTo('n', type)}${ordinality ? ', i' : ''} FROM ${rows}`;
}

function pointsOneWay({ months, days, micros }: Interval): boolean {
  const fields = [months, days, Number(micros)];
  return fields.some((field) => field > 0) !== fields.some((field) => field < 0);
}

const ONE_WAY_STEP: Callback = {
  strict: true,
  evaluate: ([step = null]) => (pointsOneWay(step as Interval) ? step : null),
};

/** DuckDB steps only by intervals whose fields agree in sign. For any other, the series is computed as an array. */
function series(args: readonly Sql[], type: SqlType, ordinality: boolean): string {
  const [bounds, step] = [args.slice(0, 2), required(args[2])];
  if (step.type.kind !== 'interval' || (step.constant && pointsOneWay(step.constant as Interval))) {
    return nativeSeries(args, type, ordinality);
  }
  const zone: Sql = { text: spellLiteral(UTC, TEXT), type: TEXT, nullable: false };
  const computed = slowPath('series_in_zone', [...args, zone], arrayOf(type));
  if (step.constant !== undefined || step.volatile) return unnested([computed], ordinality);
  // For each step, one of the two branches has no rows.
  const oneWay: Sql = { text: callBack(ONE_WAY_STEP, [step], step.type), type: step.type, nullable: true };
  const others = unnested([`CASE WHEN ${oneWay.text} IS NULL THEN ${computed} END`], ordinality);
  return `${nativeSeries([...bounds, oneWay], type, ordinality)} UNION ALL ${others}`;
}

export function tableFunction(
  node: TableFunction,
  args: readonly Sql[],
  alias: string,
  names: readonly string[],
): string {
  const ordinality = node.ordinality !== undefined;
  const rows =
    node.name === 'generate_series'
      ? series(args, required(node.columns[0]).type, ordinality)
      : unnested(args.map(bare), ordinality);
  return `(${rows}) ${alias}(${names.join(', ')})`;
}
