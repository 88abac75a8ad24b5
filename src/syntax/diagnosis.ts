import { distance } from 'fastest-levenshtein';
import { type FarviewError, SqlState } from '../types/error.ts';
import { holdsSecret, type ScriptStatement } from './script.ts';
import { indexOfByte, type Token, tokenize } from './tokens.ts';

const KEYWORDS = `select from where group order having limit offset join inner left right full outer cross union except
  intersect distinct between values insert update delete truncate create alter drop table tables view virtual schema
  connection explain analyze import into using with refresh identified statement returning comment rename replace
  cascade restrict begin commit rollback prepare execute case when then else partition over lateral recursive primary
  unique default null like ilike exists user show reset context`.split(/\s+/);

const letters = (word: string): string => [...word].sort().join('');

/** The keyword that a word is one slip of the hand away from. */
function nearKeyword({ kind, text }: Token): string | undefined {
  if (kind !== 'word' || text.length < 3 || text.length > 12 || KEYWORDS.includes(text)) return undefined;
  if (['and', 'all', 'not', 'set', 'end', 'for'].includes(text)) return undefined;
  return (
    KEYWORDS.find((keyword) => distance(text, keyword) === 2 && letters(text) === letters(keyword)) ??
    KEYWORDS.find((keyword) => distance(text, keyword) === 1)
  );
}

/** Statements of other databases that people reach for first. */
const HABITS: readonly (readonly [RegExp, string])[] = [
  [/^show\s+tables$/i, 'Run SELECT * FROM sys.exa_all_tables.'],
  [/^show\s+(schemas|databases)$/i, 'Run SELECT * FROM sys.exa_all_schemas.'],
  [/^(desc|describe|show\s+columns)\s/i, "Run SELECT * FROM sys.exa_all_columns WHERE column_table = '…'."],
  [/^(use|open\s+schema)\s/i, 'Run SET search_path = ….'],
];

/** A hint about the way of writing, from the tokens up to the one that the error points at. */
function writingHint(tokens: readonly Token[], code: string): string | undefined {
  const suspects = code === SqlState.syntaxError ? tokens : tokens.slice(-1);
  const has = (pattern: RegExp): boolean =>
    suspects.some(({ kind, text }) => (kind === 'word' || kind === 'symbol') && pattern.test(text));
  if (has(/[‘’“”„‚´]/)) return `Replace the typographic quotes with plain ones: ' around text, " around a name.`;
  if (has(/`/)) return 'Quote a name with double quotes, not backticks.';
  if (has(/[\u00a0\u2000-\u200b\u202f\u3000\ufeff]/)) {
    return 'There is an invisible character here, such as a no-break space. Replace it with a plain space.';
  }
  if (code !== SqlState.syntaxError) return undefined;
  // A misspelt keyword is often read as an alias, so the parser stops one word later.
  const keyword = tokens.slice(-2).reverse().map(nearKeyword).find(Boolean);
  return keyword && `Did you mean ${keyword.toUpperCase()}?`;
}

/**
 * Completes an error of one statement of a script: its position in characters from the script's start, and a hint
 * where the way of writing is to blame. If the script may hold a secret, a syntax error loses what it quotes.
 */
export function diagnose(error: FarviewError, script: string, { text, start }: ScriptStatement): FarviewError {
  if (error.code === SqlState.syntaxError && holdsSecret(script)) {
    const message = error.message.replace(/ at or near ".*/s, '');
    error.stack = error.stack?.replace(error.message, message);
    error.message = message;
  }
  error.hint = HABITS.find(([habit]) => habit.test(text))?.[1] ?? error.hint;
  if (error.offset === undefined || error.offset < 0) return error;
  const index = indexOfByte(text, error.offset);
  error.position = Array.from(script.slice(0, start + index)).length + 1;
  if (error.code.startsWith('42')) {
    const tokens = [...tokenize(text)].filter((token) => token.start <= index);
    const hint = writingHint(tokens, error.code);
    error.hint = hint?.startsWith('Did') ? (error.hint ?? hint) : (hint ?? error.hint);
  }
  return error;
}
