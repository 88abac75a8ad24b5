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
  readonly title: string;
  readonly defaultScale: number;
  /** The DuckDB functions that give the data and the query texts. */
  readonly generator: string;
  readonly queries: string;
  /** Column lists, by table. */
  readonly primaryKeys: Readonly<Record<string, string>>;
  readonly indexes: Readonly<Record<string, readonly string[]>>;
  /** The first is the default. */
  readonly placements: readonly Placement[];
}

/** Every table in one PostgreSQL database, whose answers are the right ones. */
export const oraclePlacement: Placement = {
  name: 'oracle',
  shards: () => [{ store: 'postgresql' }],
  secondaryIndexes: true,
};
