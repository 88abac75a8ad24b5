/** A piece of generated SQL that knows simpler pieces that could stand in its place. */
export interface Phrase {
  readonly parts: readonly (string | Phrase)[];
  readonly simpler: readonly Phrase[];
}

export function phrase(strings: TemplateStringsArray, ...values: (string | number | Phrase)[]): Phrase {
  const parts = strings.flatMap((text, i) => {
    const value = values[i] ?? '';
    return [text, typeof value === 'number' ? `${value}` : value];
  });
  return { parts, simpler: [] };
}

export const NOTHING: Phrase = { parts: [], simpler: [] };

export function replaceable(whole: Phrase, ...simpler: Phrase[]): Phrase {
  return { parts: whole.parts, simpler: [...simpler, ...whole.simpler] };
}

export function optional(clause: Phrase): Phrase {
  return replaceable(clause, NOTHING);
}

/** Items with commas between them. Any but the last one left may be dropped. */
export function list(items: readonly (string | Phrase)[]): Phrase {
  return {
    parts: items.flatMap((item, i) => (i === 0 ? [item] : [', ', item])),
    get simpler() {
      return items.length > 1 ? items.map((_, i) => list(items.toSpliced(i, 1))) : [];
    },
  };
}

/** Items with commas between them, none of which may be dropped. */
export function fixedList(items: readonly (string | Phrase)[]): Phrase {
  return { parts: list(items).parts, simpler: [] };
}

export function render(piece: string | Phrase): string {
  return typeof piece === 'string' ? piece : piece.parts.map(render).join('');
}

/** Every phrase that is one step simpler, the boldest steps first. Not all are valid SQL. */
function* simplifications(whole: Phrase): Generator<Phrase> {
  yield* whole.simpler;
  for (const [i, part] of whole.parts.entries()) {
    if (typeof part === 'string') continue;
    for (const simpler of simplifications(part)) yield { parts: whole.parts.with(i, simpler), simpler: whole.simpler };
  }
}

/** Simplifies a query for as long as it still fails. */
export async function shrink(query: Phrase, stillFails: (sql: string) => Promise<boolean>): Promise<string> {
  const current = render(query);
  for (const candidate of simplifications(query)) {
    const sql = render(candidate);
    if (sql.length < current.length && (await stillFails(sql))) return shrink(candidate, stillFails);
  }
  return current;
}
