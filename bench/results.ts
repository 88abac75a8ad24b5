export const FARVIEW = 'farview';

export type Measurement =
  | {
      readonly outcome: 'right' | 'wrong';
      readonly seconds: number;
      readonly rowsRead?: number;
      readonly planningMs?: number;
      readonly problem?: string;
    }
  | { readonly outcome: 'timeout'; readonly seconds: number; readonly problem: string }
  | { readonly outcome: 'error'; readonly seconds?: undefined; readonly problem: string };

/** One engine's measurements in one setting. `--json` writes a list of these. */
export interface Series {
  /** The workload, scale, placement and link, in words. Series of one setting are compared with each other. */
  readonly setting: string;
  readonly engine: string;
  readonly version: string;
  /** Timed runs after the warm-up. With none, the first run is timed. */
  readonly runs: number;
  /** By query number. */
  readonly queries: Readonly<Record<string, Measurement>>;
}

/** The series of one setting. */
export interface Comparison {
  readonly setting: string;
  readonly numbers: readonly string[];
  readonly series: readonly Series[];
}

/** Groups series by setting. Of two measurements of one engine and query, the later is kept. */
export function compare(all: readonly Series[]): Comparison[] {
  const settings = new Map<string, Map<string, Series>>();
  for (const each of all) {
    const engines = settings.get(each.setting) ?? new Map<string, Series>();
    engines.set(each.engine, { ...each, queries: { ...engines.get(each.engine)?.queries, ...each.queries } });
    settings.set(each.setting, engines);
  }
  return [...settings].map(([setting, engines]) => {
    const series = [...engines.values()].sort((a, b) => Number(b.engine === FARVIEW) - Number(a.engine === FARVIEW));
    const numbers = [...new Set(series.flatMap((each) => Object.keys(each.queries)))];
    return { setting, series, numbers: numbers.sort((a, b) => Number(a) - Number(b)) };
  });
}

export const sum = (values: readonly number[]): number => values.reduce((a, b) => a + b, 0);
export const geometricMean = (values: readonly number[]): number => Math.exp(sum(values.map(Math.log)) / values.length);

/** The times of these queries, or undefined if one has none. */
export function timesOf(series: Series, numbers: readonly string[]): number[] | undefined {
  const times = numbers.flatMap((number) => series.queries[number]?.seconds ?? []);
  return times.length === numbers.length ? times : undefined;
}

export function formatSeconds(seconds: number): string {
  return seconds.toFixed(seconds < 1 ? 3 : 2);
}
