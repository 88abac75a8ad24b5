/** Prints the head of a Markdown table, and gives the function that prints a row. */
export function startTable(title: string, header: readonly string[], firstWidth: number): (row: string[]) => void {
  const widths = header.map((name, i) => (i === 0 ? firstWidth : Math.max(name.length, 11)));
  const print = (row: readonly string[]): void => {
    const cells = widths.map((width, i) => (row[i] ?? '')[i === 0 ? 'padEnd' : 'padStart'](width));
    console.log(`| ${cells.join(' | ')} |`);
  };
  console.log(`\n${title}\n`);
  print(header);
  print(widths.map((width, i) => '-'.repeat(width - 1) + (i === 0 ? '-' : ':')));
  return print;
}
