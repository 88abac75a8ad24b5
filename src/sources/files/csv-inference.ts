import { FarviewError } from '../../types/error.ts';
import { type CsvHead, readLayout } from './csv-layout.ts';
import { csvOptions } from './csv-options.ts';
import { auditFile, isBlank, malformed, wrongEncoding } from './csv-records.ts';
import { aggregatesFor, chooseTypes, favourites, isSettled, plausibleReadings, valueCount } from './csv-types.ts';
import type { StoredFile } from './folder.ts';
import { aboutFile, type Infer, type InferenceContext, measure, sharedColumns } from './inference.ts';
import { type CsvLayout, isBlankRow, reader, type ScanPart, scanSql } from './scan.ts';

const filledCount = (names: readonly string[]): string => `count(*) FILTER (NOT (${isBlankRow(names)}))`;

/** The layout with which the engine reads every row of a file, and drops no field. */
async function provenLayout(file: StoredFile, head: CsvHead, context: InferenceContext): Promise<CsvLayout> {
  const count = async (layout: CsvLayout): Promise<number> => {
    const rows = filledCount(layout.names);
    return Number((await measure(context.ask, reader({ locations: [file.location], layout }), [rows]))(rows));
  };
  // The strict reader may also give up without a word, when the line ends change at the header.
  const strict = await count(head.layout).catch(() => -1);
  if (strict >= head.rows.length) return head.layout;
  context.signal.throwIfAborted();

  const { rows, shortLine } = await auditFile(file, head.layout, context.signal);
  const layout = { ...head.layout, irregular: true };
  const lenient = await count(layout).catch((error: unknown) => {
    throw error instanceof FarviewError && /encod/.test(error.message) ? wrongEncoding(layout.encoding) : error;
  });
  if (lenient !== rows) {
    throw malformed('its quotes can be paired in more than one way', 'Correct them, or set CSV_QUOTE or CSV_ESCAPE.');
  }
  if (shortLine) context.warn(`"${file.key}": line ${shortLine} lacks its last fields, which are read as NULL`);
  return layout;
}

/** Describes CSV files from all their rows. The first rows only decide which types are worth trying. */
export const inferCsv: Infer = async (files, blank, context) => {
  const { ask, warn } = context;
  const options = csvOptions(context.properties);
  const heads: CsvHead[] = [];
  const groups = new Map<string, ScanPart & { locations: string[] }>();
  for (const file of files) {
    const layout = await aboutFile(file, async () => {
      const head = await readLayout(file, options, (message) => warn(`"${file.key}": ${message}`));
      heads.push(heads.length < 10 ? head : { ...head, rows: [] });
      return provenLayout(file, head, context);
    });
    const key = JSON.stringify(layout);
    if (!groups.get(key)?.locations.push(file.location)) groups.set(key, { locations: [file.location], layout });
  }
  const parts = [...groups.values()];
  const names = sharedColumns(
    files,
    heads.map(({ layout }) => layout.names),
    warn,
  );

  const candidates = names.map((name) => {
    const values = heads
      .flatMap(({ layout, rows }) => {
        const position = layout.names.findIndex((own) => own.toLowerCase() === name.toLowerCase());
        return rows.map((cells) => cells[position] ?? '');
      })
      .filter((value) => !isBlank(value) && !options.nulls.includes(value));
    const all = { name, readings: plausibleReadings(values, options) };
    return { all, likely: favourites(all, values) };
  });
  const from = scanSql({ ...blank, parts });
  const totals = ['count(*)', filledCount(names)];
  const first = await measure(ask, from, [...totals, ...candidates.flatMap(({ likely }) => aggregatesFor(likely))]);
  const open = candidates.filter(
    ({ all, likely }) => all.readings.length > 0 && valueCount(all.name, first) > 0 && !isSettled(likely, first),
  );
  const second = await measure(
    ask,
    from,
    open.flatMap(({ all }) => aggregatesFor(all)),
  );
  const measured = (aggregate: string): string | undefined => first(aggregate) ?? second(aggregate);

  // A delimiter at the end of each line makes a column with neither a name nor a value.
  const unnamed = new Set(heads.flatMap((head) => head.unnamed));
  const contests = candidates
    .map((candidate) => (open.includes(candidate) ? candidate.all : candidate.likely))
    .filter(({ name }) => !unnamed.has(name) || valueCount(name, first) > 0);
  const pointIsUsual = heads.every(({ layout }) => layout.delimiter !== ';');
  const columns = chooseTypes(contests, measured, options, pointIsUsual, (message) =>
    warn(`"${blank.entry}": ${message}`),
  );
  const [all = 0, rowCount = 0] = totals.map((total) => Number(first(total)));
  if (all > rowCount && names.length === 1) warn(`"${blank.entry}": ${all - rowCount} empty lines were left out`);
  return { parts, columns, rowCount, blankWhen: all > rowCount ? names : [] };
};
