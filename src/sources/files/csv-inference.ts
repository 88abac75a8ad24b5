import { FarviewError } from '../../types/error.ts';
import { type CsvHead, readLayout } from './csv-layout.ts';
import { csvOptions } from './csv-options.ts';
import { hasUnit } from './csv-readings.ts';
import { auditFile, hasLoneReturn, isBlank, lenientLayout, malformed, wrongEncoding } from './csv-records.ts';
import { aggregatesFor, chooseTypes, favourites, isSettled, plausibleReadings, valueCount } from './csv-types.ts';
import type { StoredFile } from './folder.ts';
import { aboutFile, type Infer, type InferenceContext, measure, sharedColumns } from './inference.ts';
import { type CsvLayout, holdsSomething, reader, type ScanPart, scanSql } from './scan.ts';

/** The layout with which the engine reads every row of a file, and drops no field. */
async function provenLayout(file: StoredFile, head: CsvHead, context: InferenceContext): Promise<CsvLayout> {
  const { ask, signal, warn } = context;
  const count = async (layout: CsvLayout): Promise<{ filled: number; layout: CsvLayout }> => {
    const totals = ['count(*)', `count(*) FILTER (${holdsSomething(layout.names)})`];
    const measured = await measure(ask, reader({ locations: [file.location], layout }), totals);
    const [all = 0, filled = 0] = totals.map((total) => Number(measured(total)));
    // With one column, an empty line could also be a NULL.
    if (all > filled && layout.names.length === 1 && !layout.irregular)
      warn(`"${file.key}": its empty lines were left out`);
    return { filled, layout: { ...layout, blankRows: all > filled } };
  };
  // The strict reader may also give up without a word, when the line ends change at the header.
  const mixed = head.text.includes('\r\n') && (await hasLoneReturn(file, head.layout.encoding, signal));
  const strict = mixed ? undefined : await count(head.layout).catch(() => undefined);
  if (strict && strict.filled >= head.rows.length) return strict.layout;
  signal.throwIfAborted();

  const { rows, shortLine } = await auditFile(file, head.layout, signal);
  const lenient = await count(lenientLayout(head.text, head.layout)).catch((error: unknown) => {
    throw error instanceof FarviewError && /encod/.test(error.message) ? wrongEncoding(head.layout.encoding) : error;
  });
  if (lenient.filled !== rows) {
    throw malformed('its quotes can be paired in more than one way', 'Correct them, or set CSV_QUOTE or CSV_ESCAPE.');
  }
  if (shortLine) warn(`"${file.key}": line ${shortLine} lacks its last fields, which are read as NULL`);
  return lenient.layout;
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
      heads.push(heads.length < 10 ? head : { ...head, text: '', rows: [] });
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
      .filter((value) => !isBlank(value) && !options.nulls.includes(value.trim()));
    if (options.inferTypes && values.length > 0 && values.every(hasUnit)) {
      warn(`"${blank.entry}": column "${name}" is text: its numbers carry a unit, as in "${values[0]}"`);
    }
    const all = { name, readings: plausibleReadings(values, options) };
    return { all, likely: favourites(all, values) };
  });
  const from = scanSql({ ...blank, parts });
  const first = await measure(ask, from, ['count(*)', ...candidates.flatMap(({ likely }) => aggregatesFor(likely))]);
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
  return { parts, columns, rowCount: Number(first('count(*)')) };
};
