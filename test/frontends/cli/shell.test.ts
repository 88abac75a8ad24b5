import { mkdtempSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { CommandBuffer } from '../../../src/frontends/cli/command-buffer.ts';
import { complete, readNames } from '../../../src/frontends/cli/completion.ts';
import { History } from '../../../src/frontends/cli/history.ts';
import { errorReport } from '../../../src/frontends/cli/report.ts';
import { FarviewError, open } from '../../../src/index.ts';

test('input gives the same commands whole and line by line', () => {
  const script = "-- a;\nSELECT ';\n\\q' ; \\d it's\n/* ;\n*/ SELECT 2;;\n\n\\timing on\nSELECT\n3";
  for (const pieces of [[script], script.split(/(?<=\n)/)]) {
    const buffer = new CommandBuffer();
    expect([...pieces.flatMap((piece) => buffer.push(piece)), ...buffer.end()]).toEqual([
      { text: "SELECT ';\n\\q'", line: 2 },
      { text: "\\d it's", line: 3 },
      { text: 'SELECT 2', line: 5 },
      { text: '\\timing on', line: 7 },
      { text: 'SELECT\n3', line: 8 },
    ]);
  }
});

test('a comment that spans lines does not hold back the next command', () => {
  const buffer = new CommandBuffer();
  expect(['/* a\n', '*/\n', '\\q\n'].flatMap((line) => buffer.push(line))).toEqual([{ text: '\\q', line: 3 }]);
});

test('the history is private, and keeps no secret', () => {
  const folder = mkdtempSync(join(tmpdir(), 'farview-history-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const path = join(folder, 'state', 'history');
  const history = new History(path, expect.unreachable);
  history.add("SELECT 1, -- one\n  'a\nb';\n");
  history.add("CREATE CONNECTION c TO 'postgresql://h/d' USER 'u' IDENTIFIED BY\n'hunter2';\n");
  history.add("CREATE CONNECTION c TO 'postgresql://u:hunter2@h/d';\n");
  expect(history.entries).toEqual(["SELECT 1, 'a\nb';"]);
  expect(new History(path, expect.unreachable).entries).toEqual(history.entries);
  expect(readFileSync(path, 'utf8')).not.toContain('hunter2');
  expect(statSync(path).mode & 0o777).toBe(0o600);
});

test('completion knows keywords, schemas, tables, columns and aliases', async () => {
  const db = await open();
  onTestFinished(() => db.close());
  await db.query(
    'CREATE SCHEMA shop; CREATE TABLE shop.orders (total int, "Tax rate" int); CREATE TABLE items (title text)',
  );
  const known = await readNames(db);
  const options = (before, after = '') => complete(before, after, known)[0];
  expect(options('sel')).toEqual(['select']);
  expect(options('SELECT 1 FROM sh')).toEqual(['shop']);
  expect(options('SELECT 1\nFROM shop.')).toEqual(['orders']);
  expect(options('SELECT o.t', ' FROM shop.orders AS o')).toEqual(['"Tax rate"', 'total']);
  expect(options('SELECT * FROM items WHERE ti')).toEqual(['title']);
  expect(options('\\ti')).toEqual(['\\timing']);
  expect([options("SELECT 'sh"), options('SELECT\n')]).toEqual([[], []]);
});

test('the caret stands under the character, and no line with a secret is shown', () => {
  const at = (statement, part) => {
    const position = Array.from(statement.slice(0, statement.indexOf(part))).length + 1;
    return errorReport(
      Object.assign(new FarviewError('42601', 'bad \x1b', { hint: 'Mend it.' }), { position }),
      statement,
    );
  };
  expect(at("SELECT\n'日本'\toops", 'oops')).toBe(
    "ERROR:  42601: bad \\x1B\nLINE 2: '日本' oops\n               ^\nHINT:  Mend it.\n",
  );
  expect(at(`${'a'.repeat(500)}!${'b'.repeat(500)}`, '!')).toMatch(/\nLINE 1: \.{3}a{50}!b{49}\.{3}\n {61}\^\n/);
  expect(at("CREATE CONNECTION c TO 'x' IDENTIFIED BY\n'hunter2' oops", 'oops')).not.toContain('hunter2');
});
