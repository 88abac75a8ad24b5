import { type Comparison, FARVIEW, formatSeconds, type Series, sum, timesOf } from './results.ts';

const WIDTH = 880;
const [LEFT, RIGHT] = [56, WIDTH - 24];
const LABEL_WIDTH = 170;
const BAR_STEP = 26;
const PLOT_HEIGHT = 220;
const [INK, MUTED, RULE] = ['#1f2328', '#656d76', '#e3e6ea'];

const ENGINES: Readonly<Record<string, { readonly label: string; readonly colour: string }>> = {
  [FARVIEW]: { label: 'Farview', colour: '#0b62d6' },
  trino: { label: 'Trino', colour: '#c9799f' },
  clickhouse: { label: 'ClickHouse', colour: '#e3a82b' },
  duckdb: { label: 'DuckDB', colour: '#4fa88b' },
  postgresql: { label: 'PostgreSQL', colour: '#9aa4af' },
};

type Attributes = Readonly<Record<string, string | number>>;

function element(name: string, attributes: Attributes, text?: string): string {
  const written = Object.entries(attributes).map(
    ([key, value]) => ` ${key}="${typeof value === 'number' ? Number(value.toFixed(1)) : value}"`,
  );
  const content = text?.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
  return `<${name}${written.join('')}${content === undefined ? '/>' : `>${content}</${name}>`}`;
}

const colourOf = ({ engine }: Series): string => ENGINES[engine]?.colour ?? MUTED;

/** A bar for each engine's total, which is also the legend. */
function totals(series: readonly Series[], numbers: readonly string[], top: number): string[] {
  const totalOf = (each: Series): number => sum(timesOf(each, numbers) ?? []);
  const scale = (RIGHT - LEFT - LABEL_WIDTH - 80) / Math.max(...series.map(totalOf), Number.EPSILON);
  return series.flatMap((each, i) => {
    const [x, y, width] = [LEFT + LABEL_WIDTH, top + i * BAR_STEP, totalOf(each) * scale];
    const font = { y: y + 14, fill: INK, 'font-weight': each.engine === FARVIEW ? 'bold' : 'normal' };
    const bound = numbers.some((number) => each.queries[number]?.outcome === 'timeout') ? 'over ' : '';
    return [
      element('text', { x: LEFT, ...font }, `${ENGINES[each.engine]?.label ?? each.engine} ${each.version}`),
      element('rect', { x, y, width, height: 18, rx: 2, fill: colourOf(each) }),
      element('text', { x: x + width + 8, ...font }, `${bound}${formatSeconds(totalOf(each))} s`),
    ];
  });
}

/** A dot for each engine and query, on a logarithmic scale. A timeout or a wrong answer is hollow. */
function dots({ series, numbers }: Comparison, top: number): string[] {
  const logs = series.flatMap((each) => numbers.flatMap((number) => timesOf(each, [number]) ?? []).map(Math.log10));
  const low = Math.floor(Math.min(0, ...logs));
  const high = Math.max(low + 1, Math.ceil(Math.max(...logs)));
  const yOf = (log: number): number => top + (PLOT_HEIGHT * (high - log)) / (high - low);
  const step = (RIGHT - LEFT) / numbers.length;
  const small = { fill: MUTED, 'font-size': 11 };

  const grid = Array.from({ length: high - low + 1 }, (_, i) => low + i).flatMap((log) => [
    element('line', { x1: LEFT, x2: RIGHT, y1: yOf(log), y2: yOf(log), stroke: RULE }),
    element('text', { x: LEFT - 8, y: yOf(log) + 4, 'text-anchor': 'end', ...small }, `${Number(`1e${log}`)}`),
  ]);
  const columns = numbers.flatMap((number, i) => {
    const x = LEFT + (i + 0.5) * step;
    const marks = series.toReversed().flatMap((each) => {
      const { seconds, outcome } = each.queries[number] ?? {};
      if (seconds === undefined) return [];
      const paint = { fill: outcome === 'right' ? colourOf(each) : '#fff', stroke: colourOf(each) };
      return [element('circle', { cx: x, cy: yOf(Math.log10(seconds)), r: Math.min(4.5, step / 3), ...paint })];
    });
    const label = element('text', { x, y: top + PLOT_HEIGHT + 18, 'text-anchor': 'middle', ...small }, number);
    const guide = element('line', { x1: x, x2: x, y1: top, y2: top + PLOT_HEIGHT, stroke: '#f1f3f5' });
    return [guide, ...marks, ...(i % Math.ceil(20 / step) === 0 ? [label] : [])];
  });
  return [...grid, ...columns];
}

/** An SVG image with a panel for each setting. */
export function chart(comparisons: readonly Comparison[]): string {
  const parts: string[] = [];
  let top = 0;
  for (const comparison of comparisons) {
    const { setting, series, numbers } = comparison;
    const shared = numbers.filter((number) => series.every((each) => timesOf(each, [number])));
    const caption = (y: number, text: string): string => element('text', { x: LEFT, y, fill: MUTED }, text);
    const plotTop = top + 120 + series.length * BAR_STEP;
    const which = shared.length < numbers.length ? ' that every engine can run' : '';
    const isFlawed = series.some(({ queries }) => Object.values(queries).some((m) => m.seconds && m.problem));
    const hollow = isFlawed ? '. Hollow: out of time, or a different answer' : '';
    parts.push(
      element('text', { x: LEFT, y: top + 36, fill: INK, 'font-size': 17, 'font-weight': 'bold' }, setting),
      caption(top + 62, `Total time of the ${shared.length} queries${which}`),
      ...totals(series, shared, top + 74),
      caption(plotTop - 16, `Seconds for each query, on a logarithmic scale${hollow}`),
      ...dots(comparison, plotTop),
    );
    top = plotTop + PLOT_HEIGHT + 40;
  }
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${top}" viewBox="0 0 ${WIDTH} ${top}" role="img" font-family="Helvetica, Arial, sans-serif" font-size="13">`,
    element('title', {}, 'Query times by engine'),
    element('rect', { width: WIDTH, height: top, fill: '#fff' }),
    ...parts,
    '</svg>\n',
  ].join('\n');
}
