import type { SourceCosts } from '../adapter/adapter.ts';
import { describeExpr } from '../plan/describe.ts';
import { columnsOf, type Expr } from '../plan/expr.ts';
import { fingerprint } from '../plan/expr-properties.ts';
import type { Plan, Remote } from '../plan/plan.ts';
import { derived } from '../plan/properties.ts';
import type { Site } from '../plan/table.ts';
import { nodesOf } from '../plan/traverse.ts';
import { isIndexed, sourceWork, transferCost } from './cost.ts';
import { estimate, estimateExpr, surviving } from './estimate.ts';
import { type KeyFlow, type KeySource, keyFlows } from './key-flow.ts';
import type { Planning } from './planning.ts';
import { WORTH_SPLITTING } from './range-reads.ts';
import type { SwitchValue } from './switches.ts';

/** An optional filter on a fragment: `target IN (the values of source)`. Dropping it never changes the answer. */
export interface Reducer {
  readonly source: KeySource;
  readonly target: Expr;
  /** How many different values the target has. */
  readonly domain: number;
  readonly estimatedKeys: number;
}

export const remotesOf: (plan: Plan) => readonly Remote[] = derived((plan) => [
  ...new Map(nodesOf(plan).flatMap((node) => (node.kind === 'remote' ? [[node.fragment, node]] : []))).values(),
]);

/** Finding a key set in the local engine, and waiting for it, in microseconds. */
const KEY_SET_OVERHEAD = 1500;
/** A key set that keeps more of the rows than this is not sent, whatever the costs say. */
const MAX_SHARE = 0.6;
const MAX_BATCHES = 10;
/** Orders of fragments that the search keeps at each step. */
const BEAM_WIDTH = 6;
/** With more fragments than this, it keeps one order and tries only so many as the next, in the order of the plan. */
const WIDE_SEARCH = 16;

/** A fragment's cost under key sets. It is asked while planning, with estimated counts, and at run time, with true ones. */
export class FragmentCost {
  readonly #plan: Plan;
  readonly #costs: SourceCosts;
  readonly #work: number;
  readonly #transfer: number;
  readonly #forced: boolean;
  readonly #parallel: SwitchValue;

  constructor({ plan, site, columns }: Remote, planning: Planning) {
    this.#plan = plan;
    this.#costs = planning.costs(site);
    this.#work = sourceWork(plan, this.#costs);
    this.#transfer = transferCost(plan, this.#costs, columns);
    this.#forced = planning.switch('enable_key_passing') === 'force';
    this.#parallel = planning.switch('enable_parallel_reads');
  }

  /** Whether the source finds the rows of each key through an index, so that a set can be sent in batches. */
  seeks({ target }: Reducer): boolean {
    return isIndexed(this.#plan, columnsOf(target));
  }

  /** The most keys that can be of use. */
  maxKeys(reducer: Reducer): number {
    const sendable = this.#costs.maxKeys * (this.seeks(reducer) ? MAX_BATCHES : 1);
    return Math.min(sendable, this.#forced ? Infinity : Math.ceil(reducer.domain * MAX_SHARE));
  }

  batchesNeeded(keys: number): number {
    return Math.ceil(keys / this.#costs.maxKeys);
  }

  /** Into how many requests so much work is best divided. */
  parallelBatches(work: number): number {
    if (this.#parallel === 'force') return 2;
    return this.#parallel === 'on' && work >= WORTH_SPLITTING ? this.#costs.parallelRequests : 1;
  }

  /** The most requests that these reducers are likely to call for. Estimates are given a wide margin. */
  mostBatches(reducers: readonly Reducer[]): number {
    const offers = reducers.map((reducer) => ({ reducer, keys: reducer.estimatedKeys }));
    const large = offers.some(({ keys }) => this.batchesNeeded(keys * 4) > 1);
    return large ? MAX_BATCHES : this.parallelBatches(this.choose(offers).work * 2);
  }

  /** Picks the key sets that pay, the most selective first. */
  choose<T extends { readonly reducer: Reducer; readonly keys: number }>(
    offers: readonly T[],
  ): { chosen: T[]; cost: number; work: number; share: number } {
    const { seekRow, scanRow, key, roundTrip } = this.#costs;
    const shareOf = ({ reducer, keys }: T): number => Math.min(1, keys / reducer.domain);
    let state = { work: this.#work, share: 1, overhead: roundTrip };
    const total = ({ work, share, overhead }: typeof state): number => work + this.#transfer * share + overhead;
    const chosen: T[] = [];
    for (const offer of offers
      .filter(({ reducer, keys }) => keys <= this.maxKeys(reducer))
      .sort((a, b) => shareOf(a) - shareOf(b))) {
      const share = shareOf(offer);
      // Through an index the source reads only the keys' rows. Without one it still spares the work above the scan.
      const seeking = this.seeks(offer.reducer) ? (share * seekRow) / scanRow / 4 : 1;
      const next = {
        work: state.work * Math.min(seeking, (1 + share) / 2),
        share: state.share * share,
        overhead: state.overhead + KEY_SET_OVERHEAD + roundTrip + offer.keys * key,
      };
      if (total(next) >= total(state) && !this.#forced) continue;
      state = next;
      chosen.push(offer);
    }
    return { chosen, cost: total(state), work: state.work, share: state.share };
  }
}

/** Some of the fragments, in the order in which they can run. */
interface Schedule {
  readonly cost: number;
  /** The reducers of each fragment so far. */
  readonly placed: ReadonlyMap<number, readonly Reducer[]>;
}

/** With `EXPORT_KEYS='false'`, no value of a schema reaches another source. */
export const mayExport = (from: Site, to: Site): boolean =>
  from.properties.EXPORT_KEYS?.toLowerCase() !== 'false' || from.connection === to.connection;

const mayTravel = ({ plan }: KeySource, to: Remote): boolean =>
  remotesOf(plan).every(({ site }) => mayExport(site, to.site));

/** The narrowest key set that each flow can offer once the scheduled fragments have arrived. One for each target. */
function offersFor(flows: readonly KeyFlow[], { placed }: Schedule): { reducer: Reducer; keys: number }[] {
  const best = new Map<string, { reducer: Reducer; keys: number }>();
  for (const { target, sources } of flows) {
    const wanted = estimateExpr(target.expr, estimate(target.remote));
    for (const source of sources) {
      const inputs = remotesOf(source.plan);
      if (!inputs.every(({ fragment }) => placed.has(fragment))) continue;
      const input = estimate(source.plan);
      const offered = estimateExpr(source.expr, input);
      // The estimate of a join already counts what its own fragments' keys do to each other.
      const isOutside = ({ source: from }: Reducer): boolean =>
        !remotesOf(from.plan).some((remote) => inputs.includes(remote));
      const outside = inputs.flatMap(({ fragment }) => placed.get(fragment) ?? []).filter(isOutside);
      const share = Math.min(1, ...outside.map(({ estimatedKeys, domain }) => estimatedKeys / domain));
      const keys = Math.min(input.rows, surviving(offered.distinct, input.rows, share));
      const known = best.get(fingerprint(target.expr));
      // A simpler source comes later, and wins unless the larger one is clearly narrower.
      if (known && known.keys < keys * 0.8) continue;
      const reducer = {
        source,
        target: target.expr,
        domain: Math.max(wanted.domain, offered.domain),
        estimatedKeys: keys,
      };
      best.set(fingerprint(target.expr), { reducer, keys });
    }
  }
  return [...best.values()];
}

/**
 * Decides which fragments wait for keys from which. It searches the orders in which the fragments could run, each
 * taking the key sets that pay from those before it. A fragment that takes none starts at once.
 */
export function passKeys(plan: Plan, planning: Planning): ReadonlyMap<number, readonly Reducer[]> {
  const flows = keyFlows(plan).map((flow) => ({
    ...flow,
    sources: flow.sources.filter((source) => mayTravel(source, flow.target.remote)),
  }));
  if (flows.length === 0) return new Map();
  const fragments = remotesOf(plan).map((remote) => ({
    id: remote.fragment,
    cost: new FragmentCost(remote, planning),
    flows: flows.filter(
      ({ target }) => target.remote.fragment === remote.fragment && planning.costs(remote.site).maxKeys > 0,
    ),
  }));
  let beam: Schedule[] = [{ cost: 0, placed: new Map() }];
  for (const _ of fragments) {
    const next = new Map<string, Schedule>();
    for (const schedule of beam) {
      const waiting = fragments.filter((each) => !schedule.placed.has(each.id));
      for (const { id, cost, flows: incoming } of waiting.slice(0, WIDE_SEARCH)) {
        const { chosen, cost: spent } = cost.choose(offersFor(incoming, schedule));
        const placed = new Map(schedule.placed).set(
          id,
          chosen.map(({ reducer }) => reducer),
        );
        const key = [...placed.keys()].sort().join();
        if (schedule.cost + spent < (next.get(key)?.cost ?? Infinity))
          next.set(key, { cost: schedule.cost + spent, placed });
      }
    }
    beam = [...next.values()].sort((a, b) => a.cost - b.cost).slice(0, fragments.length > WIDE_SEARCH ? 1 : BEAM_WIDTH);
  }
  const best = beam[0] ?? { cost: 0, placed: new Map() };
  for (const { id, flows: incoming } of fragments) {
    const taken = new Set(best.placed.get(id)?.map(({ target }: Reducer) => fingerprint(target)));
    for (const { reducer, keys } of offersFor(incoming, best).filter(
      (offer) => !taken.has(fingerprint(offer.reducer.target)),
    )) {
      planning.rejected(
        () =>
          `sending about ${Math.round(keys)} of ${Math.round(reducer.domain)} keys of ${describeExpr(reducer.target)} to request ${id}`,
      );
    }
  }
  return best.placed;
}
