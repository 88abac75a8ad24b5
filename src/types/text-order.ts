export const order = <T>(a: T, b: T): number => (a < b ? -1 : a > b ? 1 : 0);

/** Orders text by code point, as the C.UTF-8 collation does. JavaScript's `<` misplaces surrogate pairs. */
export function compareText(a: string, b: string): number {
  const shared = Math.min(a.length, b.length);
  for (let i = 0; i < shared; i++) {
    if (a.charCodeAt(i) !== b.charCodeAt(i)) return order(a.codePointAt(i), b.codePointAt(i));
  }
  return order(a.length, b.length);
}
