import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { useFolders } from './folder-fixture.ts';

const folder = useFolders();
const read = async (content, properties = {}, name = 't.csv') => (await folder({ [name]: content })).read(properties);

const CLEAN = 'id,name,price,sold\n1,Ann,1234.50,2024-01-31\n2,"Bø, Jr",0.25,2024-02-01\n3,,,\n';
const TABLE = {
  columns: ['id bigint', 'name text', 'price numeric(18,2)', 'sold date'],
  rows: [
    ['1', 'Ann', '1234.50', '2024-01-31'],
    ['2', 'Bø, Jr', '0.25', '2024-02-01'],
    ['3', null, null, null],
  ],
  rowCount: 3,
};

describe('a file as people save it reads like the clean one', () => {
  test.each([
    ['clean', CLEAN],
    ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
    ['CR', CLEAN.replaceAll('\n', '\r')],
    ['one CRLF', CLEAN.replace('\n', '\r\n')],
    ['CRLF after the header only', CLEAN.replaceAll('\n', '\r\n').replace('\r', '')],
    ['a byte-order mark', `\ufeff${CLEAN}`],
    ['no last line end', CLEAN.trimEnd()],
    ['empty rows', `\n${CLEAN.replaceAll('\n', '\n\n,,,\n')}`],
    ['a line of spaces', CLEAN.replace('\n2', '\n  \n2')],
    ['a delimiter after each row', CLEAN.replaceAll('\n', ',\n')],
    ['a delimiter after each row of data', CLEAN.replaceAll('\n', ',\n').replace(',\n', '\n')],
    ['spaces after commas', CLEAN.replace(/,(?! )/g, ', ')],
    ['tabs', CLEAN.replace(/,(?! )/g, '\t')],
    ['bars', CLEAN.replace(/,(?! )/g, '|')],
    ['German', 'id;name;price;sold\n1;Ann;1.234,50;31.01.2024\n2;Bø, Jr;0,25;01.02.2024\n3;;;\n'],
    ['American', 'id,name,price,sold\n1,Ann,"1,234.50",1/31/2024\n2,"Bø, Jr",.25,2/1/2024\n3,,,\n'],
    ['month names', CLEAN.replace('2024-01-31', '31-Jan-2024').replace('2024-02-01', '"February 1, 2024"')],
    [
      'every field quoted',
      '"id","name","price","sold"\r\n"1","Ann","1234.50","2024-01-31"\r\n"2","Bø, Jr","0.25","2024-02-01"\r\n"3","","",""\r\n',
    ],
  ])('%s', async (_, content) => {
    expect(await read(content)).toEqual({ ...TABLE, warnings: [] });
  });

  test.each([
    ['Sales\n', /"Sales" was taken for a title.*row 2.*CSV_SKIP_ROWS/],
    ['Sales,,,\nExported,2024-03-01,,\n,,,\n', /row 4/],
    ['Sales, north, first quarter, final\n\n', /row 3/],
    ['# made by x, v2, a, b\n# units: m\n', /row 3/],
    ['sep=,\r\n', /row 2/],
  ])('under the title %j', async (title, warning) => {
    expect(await read(title + CLEAN)).toEqual({ ...TABLE, warnings: [expect.stringMatching(warning)] });
  });

  test('compressed, and named in capitals', async () => {
    expect(await read(gzipSync(CLEAN), {}, 'T.CSV.GZ')).toMatchObject(TABLE);
  });

  test('short rows are filled with NULL, and named', async () => {
    const warnings = [expect.stringMatching(/line 4 lacks/)];
    expect(await read(CLEAN.replace('3,,,', '3'))).toEqual({ ...TABLE, warnings });
  });
});

test.each([
  ['\n', '2,y\r\n'],
  ['\n', '2,"y"\r\n'],
  ['\n', '2,y\r'],
  ['\r\n', '2,y\n'],
  ['\r\n', '2,"y"\n'],
  ['\r\n', '2,y\r'],
  ['\r', '2,y\n'],
  ['\r', '2,y\r\n'],
  ['\n', ' \n,\n2,y,\n'],
])('lines that end in %j, and %j far down', async (end, odd) => {
  const { rows } = await read(`a,b${end}${`1,x${end}`.repeat(3000)}${odd}3,z${end}`);
  expect([rows.length, ...rows.slice(-3).map(String)]).toEqual([3002, '1,x', '2,y', '3,z']);
});

describe('types', () => {
  const column = async (values, properties = {}, delimiter = '|') => {
    const content = [`k${delimiter}v`, ...values.map((value) => `x${delimiter}${value}`)].join('\n');
    const { columns, rows, warnings } = await read(content, properties);
    return [columns[1].slice(2), rows.map((row) => row[1]), ...warnings];
  };

  test.each([
    [['007', '12'], 'text', ['007', '12']],
    [['+4930123456', '+15551234567'], 'text', ['+4930123456', '+15551234567']],
    [['12E3', '40E1'], 'text', ['12E3', '40E1']],
    [['-9223372036854775808', ' 5 '], 'bigint', ['-9223372036854775808', '5']],
    [['9223372036854775808'], 'numeric(38,0)', ['9223372036854775808']],
    [['0.10000000000000000001', '-3'], 'numeric(38,20)', ['0.10000000000000000001', '-3.00000000000000000000']],
    [['1.234'], 'numeric(18,3)', ['1.234']],
    [['1 234', '\u22125'], 'bigint', ['1234', '-5']],
    [['(1,200.50)', '3.25-', '4'], 'numeric(18,2)', ['-1200.50', '-3.25', '4.00']],
    [['1e-07', '2.5', 'NaN'], 'double precision', ['1e-07', '2.5', 'NaN']],
    [['TRUE', 'false'], 'boolean', ['t', 'f']],
    [['t', 'f'], 'boolean', ['t', 'f']],
    [['f', 'f'], 'text', ['f', 'f']],
    [['9:05:00', '23:59:59.5'], 'time without time zone', ['09:05:00', '23:59:59.5']],
    [['2024-01-31T10:00', '2024-02-01'], 'timestamp without time zone', ['2024-01-31 10:00:00', '2024-02-01 00:00:00']],
    [['2024-01-31 10:00:00+05:30'], 'timestamp with time zone', ['2024-01-31 04:30:00+00']],
    [
      ['1/31/2024 1:05 PM', '2/1/2024 13:05:09.5', '1 OCT 2024'],
      'timestamp without time zone',
      ['2024-01-31 13:05:00', '2024-02-01 13:05:09.5', '2024-10-01 00:00:00'],
    ],
    [['01/02/2024', '13/02/2024', '2024-03-04'], 'date', ['2024-02-01', '2024-02-13', '2024-03-04']],
    [['2024-01-31 10:00:00.123456789'], 'text', ['2024-01-31 10:00:00.123456789']],
    [['""', ''], 'text', ['', null]],
  ])('%j is %s', async (values, type, expected) => {
    expect(await column(values)).toEqual([type, expected]);
  });

  test.each([
    ['01/02/2024', { CSV_DATE_ORDER: 'dmy' }, '2024-02-01'],
    ['01/02/2024', { CSV_DATE_ORDER: 'MDY' }, '2024-01-02'],
    ['31/01/24', { CSV_DATE_ORDER: 'dmy' }, '2024-01-31'],
    ['1.234', { CSV_DECIMAL_MARK: ',' }, '1234'],
    ['1,234', { CSV_DECIMAL_MARK: ',' }, '1.234'],
    ['1,234', { CSV_DECIMAL_MARK: '.' }, '1234'],
  ])('%s stays text until %j settles it', async (value, properties, settled) => {
    const [property] = Object.keys(properties);
    expect(await column([value], {}, ';')).toEqual(['text', [value], expect.stringContaining(`set ${property}`)]);
    expect((await column([value], properties, ';')).slice(1)).toEqual([[settled]]);
  });

  test('numbers with units stay text, and are pointed out', async () => {
    expect(await column(['$5', '6 kg'])).toEqual(['text', ['$5', '6 kg'], expect.stringContaining('carry a unit')]);
  });

  test('one column settles another', async () => {
    const { rows, warnings } = await read('a;b;c;d\n01/02/2024;01/13/2024;1.234;0,5\n');
    expect([rows, warnings]).toEqual([[['2024-01-02', '2024-01-13', '1234', '0.5']], []]);
  });

  test('values deep in the file count', async () => {
    const content = `a,b,c,d,e\n${'1,1,01/02/2024,,2024-01-01\n'.repeat(40_000)}n/a,0.125,13/02/2024,7,2024-02-30\n`;
    const { columns, rows, warnings } = await read(content);
    expect(columns).toEqual(['a text', 'b numeric(18,3)', 'c date', 'd bigint', 'e text']);
    expect(rows.at(-1)).toEqual(['n/a', '0.125', '2024-02-13', '7', '2024-02-30']);
    expect(warnings).toEqual([expect.stringMatching(/"a".*"n\/a".*CSV_NULL/), expect.stringMatching(/"2024-02-30"/)]);
  });

  test('properties name NULLs and switch inference off', async () => {
    expect(await column(['1', 'NA', '-'], { CSV_NULL: 'NA, -' })).toEqual(['bigint', ['1', null, null]]);
    expect((await read('v\n1\nNA\n', { CSV_NULL: 'NA' })).rows).toEqual([['1'], [null]]);
    expect(await column(['1.50'], { CSV_INFER_TYPES: 'false' })).toEqual(['text', ['1.50']]);
  });
});

describe('headers', () => {
  test('repeated and blank names become distinct', async () => {
    const { columns, rows, warnings } = await read(',x,X,x_2,"a""\n\'b"\n1,a,b,c,d\n');
    expect(columns).toEqual(['column1 bigint', 'x text', 'X_3 text', 'x_2 text', 'a" \'b text']);
    expect([rows, warnings]).toEqual([[['1', 'a', 'b', 'c', 'd']], [expect.stringContaining('repeats "X"')]]);
  });

  test('a first row of data is kept', async () => {
    expect(await read('1,a\n2,b\n')).toMatchObject({ rowCount: 2, warnings: [expect.stringContaining('CSV_HEADER')] });
    expect((await read('1,a\n2,b\n', { CSV_HEADER: 'true' })).columns).toEqual(['1 bigint', 'a text']);
  });

  test.each([
    ['land,2023,2024\nx,5,6\n', ['land text', '2023 bigint', '2024 bigint'], [['x', '5', '6']]],
    ['a,\n1,x\n', ['a bigint', 'column2 text'], [['1', 'x']]],
    ['t,true\n1,2\n', ['t bigint', 'true bigint'], [['1', '2']]],
    ['a,b\n', ['a text', 'b text'], []],
    ['price\n1,5\n2,25\n', ['price numeric(18,2)'], [['1.50'], ['2.25']]],
    ['size,note\n5" disk,x\n', ['size text', 'note text'], [['5" disk', 'x']]],
  ])('%j', async (content, columns, rows) => {
    expect(await read(content)).toMatchObject({ columns, rows, warnings: [] });
  });
});

describe('a file that cannot be read is an error with a remedy', () => {
  const deep = `a,b\n${'1,x\n'.repeat(100_000)}`;
  test.each([
    [Buffer.from('a,b\n1,é\n', 'latin1'), /not UTF-8/, /CSV_ENCODING/],
    [Buffer.from(`${deep}1,é\n`, 'latin1'), /not UTF-8/, /CSV_ENCODING/],
    [Buffer.from('a,b\n1,x\n', 'utf16le'), /not UTF-8/, /CSV_ENCODING/],
    ['a,b\n1,"x\ny"\n2,y\n3,y,z\n', /line 5 has 3 fields/, /CSV_DELIMITER/],
    ['a,b\n1,2,5\n2,3,5\n', /line 2 has 3 fields/, /quotes/],
    ['a,b\n1,x\n2,"y"z\n', /line 3 has text after a closing quote/, /CSV_QUOTE/],
    ['a,b\n1,x\n2,"y\n3,z\n', /quote in line 3 is never closed/, /CSV_QUOTE/],
    [`${deep}2,"y\n3,z\n`, /quote in line 100002 is never closed/, /CSV_QUOTE/],
    [`${deep}2,y,z\n`, /line 100002 has 3 fields/, /quotes/],
    ['a;b,c\nx;y,z\n', /both "," and ";"/, /CSV_DELIMITER/],
    [`a,b\n1,${'x'.repeat(2_100_000)}\n`, /line 2 is longer than 2 MB/, /Parquet/],
    ['', /no rows/, /UNREADABLE_FILES/],
  ])('%#', async (content, message, hint) => {
    const error = await read(content).catch((thrown) => thrown);
    expect(error.message).toMatch(/^connection "disk": cannot read "t.csv"/);
    expect([error.message, error.hint]).toEqual([expect.stringMatching(message), expect.stringMatching(hint)]);
  });

  test.each([
    [Buffer.from('é,b\né,x\n', 'latin1'), { CSV_ENCODING: 'latin-1' }, ['é', 'x']],
    [Buffer.from('\ufeffa\tb\r\né\tx\r\n', 'utf16le'), { CSV_ENCODING: 'utf-16' }, ['é', 'x']],
    ['a,b\n"q\\"r",x\n', { CSV_ESCAPE: '\\' }, ['q"r', 'x']],
    ['a,b\n"q,x\n', { CSV_QUOTE: 'none' }, ['"q', 'x']],
    ['a;b,c\nx;y,z\n', { CSV_DELIMITER: ';' }, ['x', 'y,z']],
    ['p,q\na,b\nx,y\n', { CSV_SKIP_ROWS: '1' }, ['x', 'y']],
  ])('and the property works: %#', async (content, properties, row) => {
    expect((await read(content, properties)).rows).toEqual([row]);
  });
});

test('any text comes back as it was written', async () => {
  const text = fc.string({ unit: fc.constantFrom(...'a é😀",;\t|\n\r\\#'), maxLength: 6 });
  const ending = fc.constantFrom('\n', '\r\n', '\r', '\n\n', '\r\n\r\n', '\r\r\n');
  const rows = fc.array(fc.tuple(text, text, ending), { minLength: 1, maxLength: 5 });
  await fc.assert(
    fc.asyncProperty(rows, fc.constantFrom(',', ';', '\t'), ending, async (written, delimiter, first) => {
      const quoted = (cell) => (/^[^\s",;|]+$/.test(cell) ? cell : `"${cell.replaceAll('"', '""')}"`);
      const lines = written.map(([a, b, end], i) => [i, quoted(a), quoted(b)].join(delimiter) + end);
      const { rows: actual } = await read(['k', 'a', 'b'].join(delimiter) + first + lines.join(''));
      expect(actual).toEqual(written.map(([a, b], i) => [String(i), a, b]));
    }),
    { seed: 7, numRuns: 150 },
  );
});
