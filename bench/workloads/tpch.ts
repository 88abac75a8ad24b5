import type { Placement, Shard, Workload } from '../workload.ts';

function inPostgres(...tables: string[]): Placement['shards'] {
  return (table) => [{ store: tables.includes(table) ? 'postgresql' : 'mariadb' }];
}

const standard = inPostgres('orders', 'lineitem');

const lineitemByDate: readonly Shard[] = [
  { store: 'postgresql', where: "l_shipdate >= DATE '1996-01-01'" },
  { store: 'parquet', where: "l_shipdate < DATE '1996-01-01'" },
];

export const tpch: Workload = {
  name: 'tpch',
  title: 'TPC-H',
  defaultScale: 1,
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
