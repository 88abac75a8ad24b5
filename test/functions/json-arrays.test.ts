import { describe, test } from 'vitest';
import { typeName } from '../../src/types/sql-type.ts';
import { useOracle } from '../local/oracle.ts';
import { SAMPLES } from '../local/samples.ts';
import { server } from '../servers/index.ts';

const DOCUMENTS = [
  ...['null', '1.50', '"a"', 'true', '[]', '{}', '["a", 1, null, [1.0, 2], {"a": null}]', '[[1]]', '[1]', '1.5'],
  '{"a": {"b": [1, {"c": 2.50}], "n": null},  "0": "é\\u00e9\\n\\"😀", "": [], "e": {}}',
  ...['{"a": 1, "a": -0}', '{"a": 1e25}', '{"a": 12345678901234567890}', '{"a": "x\\ty"}', '{"a": {"b": [1]}}'],
  ...['{"a": false}', '{"a": 0.10}', '{"a": null}', '{"a": 1e400}'],
];
const PATHS = [
  '{}',
  '{a}',
  '{z}',
  '{0}',
  '{-1}',
  '{9}',
  '{-9}',
  '{a,b,1,c}',
  '{a,b,-1}',
  '{a,z,y}',
  '{3,0}',
  '{a,NULL}',
];
const INTEGER_ARRAYS = ['{}', '{1}', '{NULL}', '{1,2,1}', '{2,NULL,3}'];

describe.skipIf(!server('postgresql'))('beside postgresql', () => {
  const { agree, agreeOnRows, setZone } = useOracle(
    {
      ...Object.fromEntries(
        ['json', 'jsonb'].flatMap((type) => [
          [`${type}_docs`, { j: [type, DOCUMENTS] }],
          [`${type}_keys`, { j: [type, DOCUMENTS], k: ['text', ['a', '0', '']], i: ['int', ['0', '-1', '4', '-6']] }],
          [`${type}_paths`, { j: [type, DOCUMENTS], p: ['text[]', PATHS] }],
        ]),
      ),
      pairs: { j: ['jsonb', DOCUMENTS], k: ['jsonb', DOCUMENTS] },
      ...Object.fromEntries(SAMPLES.map(([type, values], i) => [`one${i}`, { v: [typeName(type), values] }])),
      lists: { l: ['int[]', INTEGER_ARRAYS], m: ['int[]', INTEGER_ARRAYS], i: ['int', ['-1', '0', '1', '2', '9']] },
      prices: { l: ['numeric[]', ['{}', '{1.5,NULL,2.0}']], v: ['numeric(6,3)', ['1.5', '0.125']] },
      words: { s: ['varchar(9)', ['', 'a,b,,c', ',', 'é😀,x']], t: ['text', ['', ',', 'x', ',,']] },
      points: { x: ['float8', ['1', '2.5', '-4']], y: ['float8', ['3', '0.5', '7', 'NaN', 'Infinity']] },
    },
    "CREATE TYPE mood AS ENUM ('sad', 'it''s ok', 'happy')",
  );

  describe.each(['json', 'jsonb'])('%s', (json) => {
    test.each([
      ...['j -> k', 'j ->> k', 'j -> i', 'j ->> i', `${json}_extract_path(j, k, 'b')`].map((each) => ['keys', each]),
      ...['j #> p', 'j #>> p'].map((each) => ['paths', each]),
      ...["j ->> 'a'", "j ->> '0'", "j -> 'a' ->> 'b'", `${json}_extract_path_text(j, 'a')`].map((each) => [
        'docs',
        each,
      ]),
      ...['typeof', 'array_length', 'strip_nulls'].map((name) => ['docs', `${json}_${name}(j)`]),
    ])('%s: %s', (table, expression) => agreeOnRows(`${json}_${table}`, expression));

    test.each([
      ...['each', 'each_text', 'object_keys'].map((name) => [name, 'object']),
      ...['array_elements', 'array_elements_text'].map((name) => [name, 'array']),
    ])('%s', async (name, kind) => {
      const from = `FROM ${json}_docs, ${json}_${name}(j) WITH ORDINALITY e`;
      await agree(`SELECT id, e.* ${from} WHERE ${json}_typeof(j) = '${kind}' OR j IS NULL`);
      await agree(`SELECT e.* ${from} WHERE id = 2`);
    });

    test.each(SAMPLES.map(([type], i) => [typeName(type), i]))('is made of %s', async (name, i) => {
      // An unconstrained numeric's trailing zeros are not promised.
      const from = `FROM one${i}${name === 'numeric' ? ' WHERE id > 2 AND v IS NOT NULL' : ''}`;
      await agree(`SELECT to_${json}(v), to_${json}(ARRAY[v, nullif(v, v)]), ${json}_build_array(v, 1, NULL),
        ${json}_build_object('b', v, 'a', id, 'b', 'c') ${from}`);
      await agree(`SELECT ${json}_agg(v ORDER BY id), ${json}_object_agg(id, v ORDER BY id) ${from}`);
      await agree(`SELECT ${json}_build_object(v, 1) ${from.includes('WHERE') ? from : `${from} WHERE v IS NOT NULL`}`);
    });

    test.each([
      `SELECT ${json}_build_array(), ${json}_build_object(), to_${json}(1.0 / 3 * 3 = 1)`,
      `SELECT ${json}_build_object('a') FROM one0`,
      `SELECT to_${json}(t), row_to_json(t), row_to_json(ROW(1, 'a')), array_to_json(ARRAY[id]) FROM one1 t`,
      `SELECT ${json}_agg(t ORDER BY id), ${json}_agg(ARRAY[v] ORDER BY id), ${json}_agg(v) FILTER (WHERE false) FROM one1 t`,
      `SELECT ${json}_agg(DISTINCT s ORDER BY s), ${json}_object_agg(s, t ORDER BY id) FILTER (WHERE s <> '') FROM words`,
      `SELECT id, ${json}_agg(v) OVER (ORDER BY id) FROM one1`,
      `SELECT e, e ->> 'a' FROM ${json}_array_elements('[{"a": 1}, 2]') e`,
      `SELECT ${json}_array_elements_text(j) FROM ${json}_docs WHERE id = 6`,
    ])('%s', agree);

    test("shows instants in the session's zone", async () => {
      await setZone('Asia/Kolkata');
      await agree(`SELECT to_${json}(v), ${json}_build_object('at', ARRAY[v]), array_to_string(ARRAY[v], ','), row_to_json(t),
        ${json}_agg(v) OVER (ORDER BY id) FROM one17 t WHERE id < 2`).finally(() => setZone('UTC'));
    });
  });

  test.each([
    ...['j @> k', 'j <@ k', 'j || k', 'j < k', 'j = k'].map((each) => ['pairs', each]),
    ...['j ? k', 'j - k', 'j - i', 'jsonb_exists(j, k)'].map((each) => ['jsonb_keys', each]),
    ...['j ?| p', 'j ?& p', 'j - p', 'j #- p', "jsonb_set(j, p, '[7]')", "jsonb_set(j, p, '7', false)"]
      .concat(["jsonb_insert(j, p, '7')", "jsonb_insert(j, p, '7', true)"])
      .map((each) => ['jsonb_paths', each]),
    ...['jsonb_pretty(j)', "j['a']['b'][0]", "j - 'a'", 'j @> \'{"a": {}}\''].map((each) => ['jsonb_docs', each]),
    ...['l[i]', 'l[i:2]', 'l[2:i]', 'l[:i]', 'l || m', 'l || i', 'i || l', "l || '{4}'", 'l @> m', 'l <@ m', 'l && m']
      .concat(['array_length(l, i)', 'array_length(l, 1)', 'array_lower(l, i)', 'array_upper(l, 1)', 'array_ndims(l)'])
      .concat([
        'array_dims(l)',
        'cardinality(l)',
        'array_position(l, i)',
        'array_position(l, 1, i)',
        'trim_array(l, i)',
      ])
      .concat(['array_positions(l, i)', 'array_remove(l, i)', 'array_replace(l, i, 7)', 'array_replace(l, 1, i)'])
      .concat(["array_to_string(l, ', ')", "array_to_string(l, '', i::text)", 'array_cat(l, m)', 'i = ANY(l)'])
      .map((each) => ['lists', each]),
    ...['array_position(l, v)', 'l @> ARRAY[v]', '(l || v)[4]', 'cardinality(array_remove(l, v))'].map((each) => [
      'prices',
      each,
    ]),
    ...[
      'string_to_array(s, t)',
      "string_to_array(s, ',')",
      "string_to_array(s, ',', t)",
      'array_append(ARRAY[t], s::text)',
    ]
      .concat(['array_to_string(ARRAY[s, t], t, s)'])
      .map((each) => ['words', each]),
  ])('%s: %s', (table, expression) => agreeOnRows(table, expression));

  const DISPERSION = (x) => ['var_pop', 'variance', 'stddev_pop', 'stddev'].map((name) => `${name}(${x})`);
  // PostgreSQL takes the root of a rounded variance, so its last digit may be off.
  const rounded = (x) => DISPERSION(x).map((call) => `round(${call}, 14)`);
  const REGRESSION = ['corr', 'covar_pop', 'covar_samp']
    .concat(['count', 'avgx', 'avgy', 'sxx', 'syy', 'sxy', 'slope', 'intercept', 'r2'].map((name) => `regr_${name}`))
    .map((name) => `${name}(y, x)`);

  test.each([1, 2, 3, 6, 7, 8, 9, 10])('dispersions of the numbers of sample %i', async (i) => {
    await agree(`SELECT ${rounded('v')} FROM one${i} WHERE v BETWEEN -10 AND 10`);
    await agree(`SELECT id, ${DISPERSION('v').map((call) => `round(${call} OVER (ORDER BY id))`)} FROM one${i}`);
    await agree(`SELECT ${rounded('DISTINCT v')} FROM one${i}, one0 o(n, b) WHERE v BETWEEN -10 AND 10`);
  });

  test.each([
    'SELECT id, p FROM words, string_to_table(s, t) p',
    'SELECT id, n, o FROM lists, generate_subscripts(l, i, id % 2 = 0) WITH ORDINALITY g(n, o)',
    'SELECT generate_subscripts(l, 1) FROM lists',
    'SELECT id, g FROM prices, generate_series(0, 1.01, v) g',
    'SELECT g FROM generate_series(1.5, -1, -0.5) g',
    'SELECT g FROM generate_series(1.5, 1) g',
    'SELECT g FROM generate_series(1.5, 2, 0) g',
    "SELECT t, string_agg(s, ',' ORDER BY s DESC), string_agg(s, NULL ORDER BY s), string_agg(DISTINCT s, '' ORDER BY s) FROM words GROUP BY t",
    "SELECT string_agg(s, t ORDER BY id DESC), string_agg(s, t ORDER BY id) FILTER (WHERE s > ',') FROM words",
    'SELECT id, string_agg(s, t) OVER (ORDER BY id ROWS 2 PRECEDING) FROM words',
    ...[1, 2, 3].map((i) => `SELECT id % 2, bit_and(v), bit_or(v), bit_xor(v) FROM one${i} GROUP BY 1`),
    `SELECT y, ${DISPERSION('x')}, ${DISPERSION('y')} FROM points GROUP BY y`,
    `SELECT y, ${REGRESSION} FROM points GROUP BY y`,
    `SELECT x, ${REGRESSION} FROM points WHERE y < 9 GROUP BY x`,
    `SELECT id % 5, ${REGRESSION} FROM points WHERE y < 9 OR y IS NULL GROUP BY 1`,
    `SELECT ${REGRESSION} FROM points`,
    `SELECT ${REGRESSION}, ${DISPERSION('x')} FROM points WHERE id < 0`,
    ...['0', '0.3', '0.5', '1', 'NULL::float8', '1.5', 'ARRAY[0.25, NULL, 1]'].map(
      (fraction) => `SELECT x, percentile_cont(${fraction}) WITHIN GROUP (ORDER BY y),
        percentile_cont(${fraction}) WITHIN GROUP (ORDER BY id DESC) FILTER (WHERE x > 0),
        percentile_disc(${fraction}) WITHIN GROUP (ORDER BY y DESC) FROM points GROUP BY x`,
    ),
    'SELECT percentile_cont(0.3) WITHIN GROUP (ORDER BY v), percentile_cont(0.5) WITHIN GROUP (ORDER BY 3) FROM one18 WHERE id NOT IN (2, 3)',
    'SELECT v, percentile_disc(v / 2) WITHIN GROUP (ORDER BY id) FROM prices GROUP BY v',
    'SELECT l, mode() WITHIN GROUP (ORDER BY abs(i)), mode() WITHIN GROUP (ORDER BY i DESC) FROM lists GROUP BY l',
    'SELECT mode() WITHIN GROUP (ORDER BY s), percentile_disc(ARRAY[0.5]) WITHIN GROUP (ORDER BY s) FROM words WHERE id < 0',
  ])('%s', agree);
});
