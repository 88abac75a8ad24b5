export const quoteName = (name: string): string => `\`${name.replaceAll('`', '``')}\``;

export const quotePath = (path: readonly string[]): string => path.map(quoteName).join('.');

/** Quotes and backslashes are doubled, so the text cannot end the literal early in any SQL mode. */
export const quoteText = (text: string): string => `'${text.replace(/['\\]/g, '$&$&').replaceAll('\0', '\\0')}'`;
