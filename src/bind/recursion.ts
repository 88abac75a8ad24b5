import type { Plan } from '../plan/plan.ts';
import { outerCtes } from '../plan/properties.ts';
import { inputsOf } from '../plan/traverse.ts';
import { FarviewError, SqlState } from '../types/error.ts';

/** What stands above a node's input that needs all its rows at once, where a recursion gives them a round at a time. */
function obstacle(node: Plan, input: number): string | undefined {
  switch (node.kind) {
    case 'aggregate':
      return node.calls.length > 0 ? 'an aggregate' : undefined;
    case 'join':
    case 'apply':
      if (node.type === 'full' || (node.type === 'left' && input === 1)) return 'an outer join';
      return node.type !== 'inner' && input === 1 ? 'a subquery' : undefined;
    case 'setOperation':
      return node.operator !== 'union' && (node.all || (node.operator === 'except' && input === 1))
        ? node.operator.toUpperCase()
        : undefined;
    default:
      return undefined;
  }
}

/** Refuses a recursive term that scans its own query where PostgreSQL does not allow it. */
export function checkRecursiveTerm(step: Plan, cte: number, name: string): void {
  for (const [i, input] of inputsOf(step).entries()) {
    if (!outerCtes(input).has(cte)) continue;
    const place = obstacle(step, i);
    if (place) {
      const message = `recursive reference to query "${name}" must not appear within ${place}`;
      throw new FarviewError(SqlState.invalidRecursion, message);
    }
    checkRecursiveTerm(input, cte, name);
  }
}
