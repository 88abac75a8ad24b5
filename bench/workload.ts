export type Store = 'postgresql' | 'mariadb' | 'parquet';

/** Rows of a table that lie in one store. A table of several shards is their UNION ALL. */
export interface Shard {
  readonly store: Store;
  readonly where?: string;
}

/** Where a workload's tables lie. */
export interface Placement {
  readonly name: string;
  shards(table: string): readonly Shard[];
  readonly secondaryIndexes: boolean;
}

export interface Workload {
  readonly name: string;
  /** The DuckDB functions that give the data and the query texts. */
  readonly generator: string;
  readonly queries: string;
  /** Column lists, by table. */
  readonly primaryKeys: Readonly<Record<string, string>>;
  readonly indexes: Readonly<Record<string, readonly string[]>>;
  /** The first is the default. */
  readonly placements: readonly Placement[];
}

function inPostgres(...tables: string[]): Placement['shards'] {
  return (table) => [{ store: tables.includes(table) ? 'postgresql' : 'mariadb' }];
}

const standard = inPostgres('orders', 'lineitem');

const lineitemByDate: readonly Shard[] = [
  { store: 'postgresql', where: "l_shipdate >= DATE '1996-01-01'" },
  { store: 'parquet', where: "l_shipdate < DATE '1996-01-01'" },
];

const tpch: Workload = {
  name: 'tpch',
  generator: 'dbgen',
  queries: 'tpch_queries',
  primaryKeys: {
    customer: 'c_custkey',
    lineitem: 'l_orderkey, l_linenumber',
    nation: 'n_nationkey',
    orders: 'o_orderkey',
    part: 'p_partkey',
    partsupp: 'ps_partkey, ps_suppkey',
    region: 'r_regionkey',
    supplier: 's_suppkey',
  },
  indexes: {
    customer: ['c_nationkey'],
    lineitem: ['l_partkey, l_suppkey', 'l_suppkey'],
    orders: ['o_custkey'],
    partsupp: ['ps_suppkey'],
    supplier: ['s_nationkey'],
  },
  placements: [
    { name: 'standard', shards: standard, secondaryIndexes: true },
    { name: 'apart', shards: inPostgres('lineitem'), secondaryIndexes: true },
    {
      name: 'split',
      shards: (table) => (table === 'lineitem' ? lineitemByDate : standard(table)),
      secondaryIndexes: true,
    },
    { name: 'unindexed', shards: standard, secondaryIndexes: false },
  ],
};

export const workloads: readonly Workload[] = [tpch];

/** Every table in one PostgreSQL database, whose answers are the right ones. */
export const oraclePlacement: Placement = {
  name: 'oracle',
  shards: () => [{ store: 'postgresql' }],
  secondaryIndexes: true,
};
