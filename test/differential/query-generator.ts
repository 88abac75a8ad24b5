import { AGGREGATES, EXPRESSIONS, LITERALS, SORTS, type Sort, WORDS } from './expression-grammar.ts';
import { fixedList, list, NOTHING, optional, type Phrase, phrase, render, replaceable } from './phrase.ts';
import type { Random } from './random.ts';

interface Column {
  readonly sql: Phrase;
  readonly sort: Sort;
}

type Scope = readonly Column[];

/** A FROM item. Rows that agree on `identity` agree on everything. */
interface Source {
  readonly sql: Phrase;
  readonly columns: Scope;
  readonly identity: Scope;
}

interface Relation {
  readonly name: string;
  readonly columns: Readonly<Record<string, Sort>>;
  readonly key?: string;
}

const ITEM: Relation = {
  name: '_.item',
  key: 'id',
  // biome-ignore format: one line
  columns: { id: 'int', k: 'int', m: 'int', i: 'wide', g: 'wide', d: 'decimal', f: 'float', s: 'text', t: 'text', b: 'bool', day: 'date', ts: 'timestamp' },
};
const PART: Relation = {
  name: '_.part',
  key: 'id',
  columns: { id: 'int', item_id: 'int', k: 'int', n: 'int', d: 'decimal', s: 'text', day: 'date' },
};
const TAG: Relation = { name: '_.tag', columns: { k: 'int', s: 'text', b: 'bool' } };
const BLANK: Relation = { name: '_.blank', key: 'id', columns: { id: 'int', k: 'int', s: 'text' } };

const COMMON_SORTS: readonly Sort[] = [...SORTS, 'int', 'int', 'int', 'text', 'text', 'text', 'decimal'];
const JOINS = ['JOIN', 'JOIN', 'JOIN', 'LEFT JOIN', 'LEFT JOIN', 'LEFT JOIN', 'RIGHT JOIN', 'FULL JOIN', 'CROSS JOIN'];
const SET_OPERATIONS = ['UNION', 'UNION ALL', 'UNION ALL', 'INTERSECT', 'INTERSECT ALL', 'EXCEPT', 'EXCEPT ALL'];
const DIRECTIONS = ['', '', ' DESC', ' NULLS FIRST', ' DESC NULLS LAST'];
const PEER_FRAMES = ['', '', ' RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING', ' GROUPS 1 PRECEDING'];
const ROW_FRAMES = [' ROWS 2 PRECEDING', ' ROWS BETWEEN 1 FOLLOWING AND 2 FOLLOWING'];

const columnNames = (sorts: readonly Sort[]): string[] => sorts.map((_, i) => `c${i + 1}`);

/** Writes random queries that have one right answer: wherever the order of rows matters, it is total. */
export class QueryGenerator {
  readonly #random: Random;
  readonly #relations: Relation[] = [ITEM, ITEM, ITEM, ITEM, PART, PART, PART, PART, TAG, TAG, TAG, BLANK];
  #aliases = 0;
  /** How many more subqueries the query may have. */
  #budget: number;

  constructor(random: Random) {
    this.#random = random;
    this.#budget = random.pick([0, 1, 1, 2, 2, 3]);
  }

  statement(): Phrase {
    let prefix = NOTHING;
    if (this.#spend(15)) {
      const sorts: Sort[] = ['int', ...this.#sorts()];
      const materialized = this.#random.pick(['', '', 'MATERIALIZED ']);
      prefix = optional(phrase`WITH w AS ${materialized}(${this.#query(sorts, [])}) `);
      const shared = this.#relationOf('w', sorts);
      this.#relations.push(...this.#relations.map(() => shared));
    }
    return phrase`${prefix}${this.#query(this.#sorts(), [])}`;
  }

  #spend(percent: number): boolean {
    const spent = this.#budget > 0 && this.#random.chance(percent);
    if (spent) this.#budget--;
    return spent;
  }

  #sorts(): Sort[] {
    return this.#random.several(1, 3, () => this.#random.pick(COMMON_SORTS));
  }

  #maybe(percent: number, clause: () => Phrase): Phrase {
    return this.#random.chance(percent) ? optional(clause()) : NOTHING;
  }

  /** A query with columns c1, c2 … of the given sorts, which may refer to `outer`. */
  #query(sorts: readonly Sort[], outer: Scope, limit?: number): Phrase {
    const random = this.#random;
    let body = this.#select(sorts, outer);
    while (this.#spend(12)) {
      const other = this.#select(sorts, outer);
      body = replaceable(phrase`(${body}) ${random.pick(SET_OPERATIONS)} (${other})`, body, other);
    }
    if (limit === undefined && !random.chance(25)) return body;
    const order = columnNames(sorts).map((name) => name + random.pick(DIRECTIONS));
    const offset = this.#maybe(25, () => phrase` OFFSET ${random.below(4)}`);
    return phrase`${body}${optional(phrase` ORDER BY ${fixedList(order)}${offset} LIMIT ${limit ?? random.below(9)}`)}`;
  }

  #select(sorts: readonly Sort[], outer: Scope): Phrase {
    const random = this.#random;
    const from = this.#from(outer);
    const scope = [...from.columns, ...outer.filter(() => random.chance(15))];
    const conditions = [
      ...(outer.length > 0 && random.chance(80) ? [this.#link(from.columns, outer)] : []),
      ...random.several(0, 1, () => this.#predicate(scope)),
    ];
    const where = conditions.length > 0 ? optional(phrase` WHERE ${this.#conjunction(conditions)}`) : NOTHING;
    const distinct = this.#maybe(12, () => phrase`DISTINCT `);
    const select = (item: (sort: Sort) => Phrase, rest: Phrase): Phrase => {
      const items = sorts.map((sort, i) => phrase`${item(sort)} AS c${i + 1}`);
      return phrase`SELECT ${distinct}${list(items)} FROM ${from.sql}${where}${rest}`;
    };

    if (random.chance(35)) {
      const keys = random.several(0, 2, (i) => this.#groupKey(sorts[i] ?? 'int', from.columns));
      const item = (sort: Sort): Phrase => {
        const key = keys.find((each) => each.sort === sort);
        return key && random.chance(60) ? key.sql : this.#aggregate(sort, from.columns);
      };
      const having = this.#maybe(25, () => phrase` HAVING ${item('int')} ${this.#word('compare')} ${random.below(4)}`);
      return select(item, phrase`${this.#groupBy(keys)}${having}`);
    }
    // Two windows could number identical rows in different orders, so there is at most one.
    let windows = random.chance(18) ? 1 : 0;
    return select((sort) => {
      if (windows-- > 0) return this.#window(sort, from);
      return this.#spend(15) ? this.#scalarSubquery(sort, scope) : this.#expression(sort, scope, random.below(3));
    }, NOTHING);
  }

  #groupKey(sort: Sort, scope: Scope): Column {
    const usable = scope.some((column) => column.sort === sort);
    if (!usable) return this.#random.pick(scope);
    const column = this.#random.pick(scope.filter((each) => each.sort === sort));
    // Rendered once and not simplified, because the select list must repeat it exactly.
    const computed = phrase`coalesce(${column.sql}, ${render(this.#expression(sort, scope, 1))})`;
    return this.#random.chance(75) ? column : { sort, sql: computed };
  }

  #groupBy(keys: Scope): Phrase {
    if (keys.length === 0) return NOTHING;
    const all = list(keys.map((key) => key.sql));
    const sets = [phrase`ROLLUP (${all})`, phrase`CUBE (${all})`, phrase`GROUPING SETS (${all}, ())`];
    return optional(phrase` GROUP BY ${this.#random.chance(20) ? replaceable(this.#random.pick(sets), all) : all}`);
  }

  #from(outer: Scope): Source {
    const random = this.#random;
    let left = this.#source(outer);
    for (let joins = random.pick(outer.length > 0 ? [0, 0, 0, 1] : [0, 0, 1, 1, 1, 2]); joins > 0; joins--) {
      const lateral = this.#spend(12);
      const right = lateral ? this.#derived('LATERAL ', left.columns) : this.#source(outer);
      const kind = random.pick(lateral ? ['JOIN', 'LEFT JOIN', 'CROSS JOIN'] : JOINS);
      const columns = [...left.columns, ...right.columns];
      // PostgreSQL runs a full join only on an equality.
      const link = this.#link(right.columns, left.columns, kind === 'FULL JOIN' ? '=' : undefined);
      const conditions = [link, ...(random.chance(35) ? [this.#expression('bool', columns, 1)] : [])];
      const on = kind === 'CROSS JOIN' ? NOTHING : phrase` ON ${this.#conjunction(conditions)}`;
      const sql = replaceable(phrase`${left.sql} ${kind} ${right.sql}${on}`, left.sql, right.sql);
      left = { sql, columns, identity: [...left.identity, ...right.identity] };
    }
    return left;
  }

  #source(outer: Scope): Source {
    if (this.#spend(25)) return this.#derived('', this.#random.chance(20) ? outer : []);
    const relation = this.#random.pick(this.#relations);
    return this.#aliased(phrase`${relation.name}`, relation);
  }

  #derived(prefix: string, outer: Scope): Source {
    const sorts: Sort[] = ['int', ...this.#sorts()];
    return this.#aliased(phrase`${prefix}(${this.#query(sorts, outer)})`, this.#relationOf('', sorts));
  }

  #relationOf(name: string, sorts: readonly Sort[]): Relation {
    return { name, columns: Object.fromEntries(sorts.map((sort, i) => [`c${i + 1}`, sort])) };
  }

  #aliased(sql: Phrase, relation: Relation): Source {
    const alias = `t${++this.#aliases}`;
    const column = ([name, sort]: [string, Sort]): Column => ({ sql: phrase`${alias}.${name}`, sort });
    const columns = Object.entries(relation.columns).map(column);
    return {
      sql: phrase`${sql} ${alias}`,
      columns,
      identity: relation.key ? [column([relation.key, 'int'])] : columns,
    };
  }

  /** A comparison between two sides, most often an equality of columns. */
  #link(left: Scope, right: Scope, operator?: string): Phrase {
    const random = this.#random;
    const shared = COMMON_SORTS.filter((sort) => [left, right].every((side) => side.some((c) => c.sort === sort)));
    const sort = random.pick(shared.length > 0 ? shared : COMMON_SORTS);
    const side = (scope: Scope): Phrase => this.#expression(sort, scope, random.chance(15) ? 1 : 0);
    return phrase`${side(left)} ${operator ?? (random.chance(80) ? '=' : this.#word('compare'))} ${side(right)}`;
  }

  #conjunction(conditions: readonly Phrase[]): Phrase {
    return conditions.reduce((a, b) => replaceable(phrase`${a} AND ${b}`, a, b));
  }

  #predicate(scope: Scope): Phrase {
    const random = this.#random;
    const plain = this.#expression('bool', scope, 1 + random.below(2));
    if (!this.#spend(70)) return plain;
    const test = this.#subqueryTest(scope);
    return random.chance(25)
      ? replaceable(phrase`(${plain} ${random.pick(['OR', 'AND'])} ${test})`, plain, test)
      : test;
  }

  #subqueryTest(scope: Scope): Phrase {
    const random = this.#random;
    const { sort, sql } = random.pick(scope);
    const other = random.pick(scope);
    const outer = random.chance(50) ? scope : [];
    return random.pick([
      () => phrase`(${this.#word('not')}EXISTS (${this.#query(['int'], scope)}))`,
      () => phrase`(${this.#word('not')}EXISTS (${this.#query(['int'], scope)}))`,
      () => phrase`(${sql} ${this.#word('not')}IN (${this.#query([sort], outer)}))`,
      () => phrase`((${sql}, ${other.sql}) ${this.#word('not')}IN (${this.#query([sort, other.sort], outer)}))`,
      () => phrase`(${sql} ${this.#word('order')} ${random.pick(['ANY', 'ALL'])} (${this.#query([sort], outer)}))`,
      () => phrase`(${sql} ${this.#word('compare')} ${this.#scalarSubquery(sort, outer)})`,
    ])();
  }

  #scalarSubquery(sort: Sort, outer: Scope): Phrase {
    if (sort === 'bool' && outer.length > 0) return this.#subqueryTest(outer);
    if (this.#random.chance(30)) return phrase`(${this.#query([sort], outer, 1)})`;
    const from = this.#from(outer);
    const where = outer.length > 0 ? optional(phrase` WHERE ${this.#link(from.columns, outer)}`) : NOTHING;
    return phrase`(SELECT ${this.#aggregate(sort, from.columns)} FROM ${from.sql}${where})`;
  }

  #aggregate(sort: Sort, scope: Scope, over?: Phrase): Phrase {
    const filter = this.#maybe(15, () => phrase` FILTER (WHERE ${this.#expression('bool', scope, 1)})`);
    const template = this.#random.pick(AGGREGATES[sort]);
    const fixed = { over: phrase`${filter}${over ?? NOTHING}`, ...(over && { distinct: NOTHING }) };
    return this.#fill(template, sort, scope, this.#random.below(2), fixed);
  }

  #window(sort: Sort, { columns, identity }: Source): Phrase {
    const random = this.#random;
    const partition = this.#maybe(60, () => phrase`PARTITION BY ${random.pick(columns).sql} `);
    const key = phrase`${random.pick(columns).sql}${random.pick(DIRECTIONS)}`;
    const over = (order: Phrase, frame = ''): Phrase => phrase` OVER (${partition}ORDER BY ${order}${frame})`;
    const total = fixedList([key, ...identity.map((column) => column.sql)]);
    const value = this.#expression(sort, columns, 0);
    const numbering = [
      () => phrase`${random.pick(['rank()', 'dense_rank()'])}${over(key)}`,
      () => phrase`${random.pick(['row_number()', 'ntile(3)'])}${over(total)}`,
    ];
    return random.pick([
      () => this.#aggregate(sort, columns, phrase` OVER (${partition})`),
      () => this.#aggregate(sort, columns, over(key, random.pick(PEER_FRAMES))),
      () => this.#aggregate(sort, columns, over(total, random.pick(ROW_FRAMES))),
      () => phrase`${random.pick(['lag', 'lead', 'first_value', 'last_value'])}(${value})${over(total)}`,
      ...(sort === 'int' ? [...numbering, ...numbering] : []),
    ])();
  }

  #word(kind: string): string {
    return this.#random.pick(WORDS[kind] ?? []);
  }

  #expression(sort: Sort, scope: Scope, depth: number): Phrase {
    const random = this.#random;
    const columns = scope.filter((column) => column.sort === sort);
    const leaf =
      columns.length > 0 && random.chance(90) ? random.pick(columns).sql : phrase`${random.pick(LITERALS[sort])}`;
    if (depth <= 0) return leaf;
    const template = random.pick(EXPRESSIONS[random.chance(sort === 'bool' ? 5 : 25) ? 'any' : sort]);
    return replaceable(this.#fill(template, sort, scope, depth - 1, {}), leaf);
  }

  #fill(template: string, result: Sort, scope: Scope, depth: number, fixed: Readonly<Record<string, Phrase>>): Phrase {
    const random = this.#random;
    const other = scope.length > 0 ? random.pick(scope).sort : 'int';
    const simpler: Phrase[] = [];
    // Splitting on a capture group leaves the holes at the odd positions.
    const parts = template.split(/\{(\w+)\}/).map((piece, i) => {
      if (i % 2 === 0) return piece;
      if (piece === 'u') return random.pick(LITERALS[other]);
      const sort = piece === 'T' ? result : piece === 'U' ? other : SORTS.find((each) => each === piece);
      if (sort === undefined) return fixed[piece] ?? this.#word(piece);
      // A condition at the last level is still a comparison, since few columns are boolean.
      const operand = this.#expression(sort, scope, sort === 'bool' && random.chance(70) ? depth || 1 : depth);
      if (sort === result) simpler.push(operand);
      return operand;
    });
    return { parts, simpler };
  }
}
