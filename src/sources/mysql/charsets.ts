export const charsetOf = (collation: string): string => collation.slice(0, collation.indexOf('_'));

/** Character sets with several codes for one Unicode character: text that Farview finds equal may differ there. */
const AMBIGUOUS = new Set(['armscii8', 'big5', 'cp932', 'eucjpms', 'sjis', 'tis620', 'ujis']);

export const isAmbiguous = (collation: string): boolean => AMBIGUOUS.has(charsetOf(collation));

/** Whether the collation finds `text` equal to every stored value that arrives in Farview as `text`. */
export function canFind(collation: string, text: string): boolean {
  if (/^(utf|ucs|latin1_)/.test(collation)) return true;
  // A code with no counterpart in Unicode arrives as a question mark.
  return isAmbiguous(collation) ? /^[\w @:/+#%]*$/.test(text) : !text.includes('?');
}
