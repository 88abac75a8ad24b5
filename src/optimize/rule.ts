import type { Plan } from '../plan/plan.ts';
import { mapInputs } from '../plan/traverse.ts';
import type { Planning } from './planning.ts';

/** A rewrite of one node, whose inputs no rule can improve further. It keeps the node's output columns. */
export interface Rule {
  readonly name: string;
  rewrite(node: Plan, planning: Planning): Plan | undefined;
}

/** Applies rules, inputs first, until none matches anywhere. A subtree that has settled is not visited again. */
export function rewriter(
  rules: readonly Rule[],
  planning: Planning,
  onFire?: (rule: Rule) => void,
): (plan: Plan) => Plan {
  const settled = new WeakSet<Plan>();
  const rewrite = (plan: Plan): Plan => {
    for (let node = plan; ; ) {
      if (settled.has(node)) return node;
      const current = mapInputs(node, rewrite);
      let next: Plan | undefined;
      for (const rule of rules) {
        next = rule.rewrite(current, planning);
        if (!next) continue;
        onFire?.(rule);
        break;
      }
      if (!next) settled.add(current);
      node = next ?? current;
    }
  };
  return rewrite;
}

export function partition<T>(items: readonly T[], test: (item: T) => boolean): [passing: T[], failing: T[]] {
  const parts: [T[], T[]] = [[], []];
  for (const item of items) parts[test(item) ? 0 : 1].push(item);
  return parts;
}
