import type { SourceCosts } from '../adapter/adapter.ts';
import type { Column, ColumnId } from '../plan/expr.ts';
import { equatedColumns } from '../plan/keys.ts';
import type { Plan, Scan } from '../plan/plan.ts';
import { outputsOf } from '../plan/properties.ts';
import { inputsOf, nodesOf } from '../plan/traverse.ts';
import { asColumnTest } from './column-tests.ts';
import { estimate } from './estimate.ts';

/** A database server nearby, in microseconds. */
export const DEFAULT_COSTS: SourceCosts = {
  scanRow: 0.08,
  seekRow: 1.5,
  processRow: 0.15,
  transferValue: 0.1,
  transferByte: 0.004,
  key: 1.5,
  roundTrip: 1000,
  maxKeys: 100_000,
  parallelRequests: 1,
  estimatesPatterns: true,
};

/** Whether some table of the plan has an index that starts with one of these columns. */
export function isIndexed(plan: Plan, ids: ReadonlySet<ColumnId>): boolean {
  const leads = ({ table, reads }: Scan): boolean =>
    reads.some(({ column, source }) => ids.has(column.id) && table.indexes?.some(([first]) => first === source.name));
  return nodesOf(plan).some((node) => node.kind === 'scan' && leads(node));
}

/** The work of a source in running a plan. It is taken to use an index where that is cheaper than a scan. */
export function sourceWork(plan: Plan, costs: SourceCosts): number {
  const { rows } = estimate(plan);
  const inputs = inputsOf(plan);
  const work = (input: Plan): number => sourceWork(input, costs);
  switch (plan.kind) {
    case 'scan':
      return rows * costs.scanRow;
    case 'filter': {
      const tested = new Set(plan.conditions.flatMap((test) => asColumnTest(test)?.column.id ?? []));
      const seeks = plan.input.kind === 'scan' && isIndexed(plan.input, tested);
      return Math.min(work(plan.input), seeks ? rows * costs.seekRow : Infinity);
    }
    case 'project':
    case 'limit':
      return work(plan.input);
    case 'join': {
      const [left, right] = [work(plan.left), work(plan.right)];
      const probing = (outer: Plan, inner: Plan): number =>
        isIndexed(inner, equatedColumns(plan.conditions, inner, outer))
          ? Math.max(rows, estimate(outer).rows) * costs.seekRow
          : Infinity;
      const hashed = left + right + (estimate(plan.left).rows + estimate(plan.right).rows) * costs.processRow;
      return Math.min(
        hashed,
        left + probing(plan.left, plan.right),
        plan.type === 'inner' ? right + probing(plan.right, plan.left) : Infinity,
      );
    }
    default:
      return inputs.reduce((sum, input) => sum + work(input) + estimate(input).rows * costs.processRow, 0);
  }
}

/** The cost of bringing a plan's rows from its source. */
export function transferCost(plan: Plan, costs: SourceCosts, wanted: readonly Column[] = outputsOf(plan)): number {
  const { rows, columns } = estimate(plan);
  // A row costs about as much as two more values.
  const values = (wanted.length + 2) * costs.transferValue;
  return rows * wanted.reduce((sum, { id }) => sum + (columns.get(id)?.width ?? 0) * costs.transferByte, values);
}
