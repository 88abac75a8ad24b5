import {
  type Comparison,
  FARVIEW,
  formatSeconds,
  geometricMean,
  type Measurement,
  type Series,
  sum,
  timesOf,
} from './results.ts';
import { startTable } from './table.ts';

type Total = (times: readonly number[]) => number;

const TOTALS: Readonly<Record<string, Total>> = { sum, 'geometric mean': geometricMean };

const formatRatio = (ratio: number): string => `${ratio.toFixed(2)}×`;

/** PostgreSQL alone is a yardstick and no peer, because it federates nothing. */
const peersOf = ({ series }: Comparison): Series[] =>
  series.filter(({ engine }) => engine !== FARVIEW && engine !== 'postgresql');

function timeCell(measurement: Measurement | undefined): string {
  if (measurement === undefined) return '';
  if (measurement.outcome === 'error') return 'failed';
  const time = formatSeconds(measurement.seconds);
  return { right: time, wrong: `${time} (wrong)`, timeout: `> ${time}` }[measurement.outcome];
}

function totalCell(series: Series, numbers: readonly string[], total: Total): string {
  const times = timesOf(series, numbers);
  const isLowerBound = numbers.some((number) => series.queries[number]?.outcome === 'timeout');
  return times ? `${isLowerBound ? '> ' : ''}${formatSeconds(total(times))}` : '';
}

/** The peer against which Farview does worst. Each is compared on the queries for which both have a time. */
function closestPeer(
  farview: Series,
  peers: readonly Series[],
  numbers: readonly string[],
  total: Total,
): { engine: string; ratio: number; queries: number } | undefined {
  const ratios = peers.flatMap((peer) => {
    const shared = numbers.filter((number) => timesOf(peer, [number]) && timesOf(farview, [number]));
    const ratio = total(timesOf(peer, shared) ?? []) / total(timesOf(farview, shared) ?? []);
    return shared.length > 0 ? [{ engine: peer.engine, ratio, queries: shared.length }] : [];
  });
  return ratios.sort((a, b) => a.ratio - b.ratio)[0];
}

function printTable(comparison: Comparison, farview: Series | undefined): void {
  const { setting, numbers, series } = comparison;
  const peers = peersOf(comparison);
  const rowsRead = (some: readonly string[]): string => {
    const counts = some.map((number) => farview?.queries[number]).map((m) => (m && 'rowsRead' in m ? m.rowsRead : NaN));
    const count = sum(counts.map(Number));
    return Number.isNaN(count) ? '' : count.toLocaleString('en');
  };
  const ratio = (some: readonly string[], total: Total): string[] => {
    const closest = farview && closestPeer(farview, peers, some, total);
    return peers.length > 0 ? [closest ? formatRatio(closest.ratio) : ''] : [];
  };

  const header = [
    'query',
    ...series.map(({ engine }) => `${engine}, s`),
    ...(farview ? [...(peers.length > 0 ? ['best peer / farview'] : []), 'rows read', 'planning, ms'] : []),
  ];
  const printRow = startTable(setting, header, 14);
  for (const number of numbers) {
    const own = farview?.queries[number];
    const planning = own && 'planningMs' in own ? own.planningMs?.toFixed(1) : undefined;
    const times = series.map(({ queries }) => timeCell(queries[number]));
    printRow([number, ...times, ...ratio([number], sum), rowsRead([number]), planning ?? '']);
  }
  for (const [name, total] of Object.entries(TOTALS)) {
    const times = series.map((each) => totalCell(each, numbers, total));
    printRow([name, ...times, ...ratio(numbers, total), total === sum ? rowsRead(numbers) : '']);
  }
}

function verdicts(comparison: Comparison, farview: Series): string[] {
  const { numbers } = comparison;
  const peers = peersOf(comparison);
  const right = numbers.filter((number) => farview.queries[number]?.outcome === 'right');
  const answers = `Farview's answer is right for ${right.length} of ${numbers.length} queries.`;
  if (peers.length === 0) return [answers];

  const totals = Object.entries(TOTALS).flatMap(([name, total]) => {
    const closest = closestPeer(farview, peers, numbers, total);
    if (closest === undefined) return [];
    const { engine, ratio, queries } = closest;
    return [`By ${name}, the fastest peer is ${engine}: ${formatRatio(ratio)} Farview's time over ${queries} queries.`];
  });
  const losses = numbers.flatMap((number) => {
    const closest = closestPeer(farview, peers, [number], sum);
    return closest && closest.ratio < 1 ? [`${number} (${formatRatio(1 / closest.ratio)} ${closest.engine})`] : [];
  });
  return [answers, ...totals, `Queries that Farview loses: ${losses.join(', ') || 'none'}.`];
}

/** Prints a Markdown table and the notes that belong to it. */
export function printReport(comparison: Comparison): void {
  const farview = comparison.series.find(({ engine }) => engine === FARVIEW);
  printTable(comparison, farview);
  const notes = [
    ...comparison.series.map(
      ({ engine, version, runs }) => `${engine} ${version}: ${runs === 0 ? 'first run' : `best of ${runs + 1} runs`}.`,
    ),
    ...(farview ? verdicts(comparison, farview) : []),
    ...comparison.series.flatMap(({ engine, queries }) =>
      Object.entries(queries).flatMap(([number, { outcome, problem }]) => {
        const kind = outcome === 'wrong' ? 'wrong answer: ' : '';
        return problem ? [`${engine}, query ${number}: ${kind}${problem.split('\n')[0]?.slice(0, 160)}`] : [];
      }),
    ),
  ];
  console.log(`\n${notes.map((note) => `- ${note}`).join('\n')}`);
}
