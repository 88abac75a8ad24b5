import type { StatementContext } from '../functions/definition.ts';
import type { Relation } from '../plan/plan.ts';
import type { Table } from '../plan/table.ts';
import type { SqlType } from '../types/sql-type.ts';

export interface ViewDefinition {
  readonly schema: string;
  readonly name: string;
  /** The text of its query. */
  readonly query: string;
  /** The search path under which the query's names are read. */
  readonly searchPath: readonly string[];
  /** Its columns when it was made. They are found in the query by name, so a source's new column changes nothing. */
  readonly columns: readonly { readonly name: string; readonly queryName: string; readonly type: SqlType }[];
}

export type CatalogRelation =
  | { readonly kind: 'table'; readonly table: Table }
  | { readonly kind: 'view'; readonly view: ViewDefinition }
  /** A system table. Each call of `build` gives new columns. */
  | { readonly kind: 'computed'; readonly schema: string; readonly name: string; build(): Relation };

/** One unchanging version of the catalog, by exact names. Matching a written name is the binder's job. */
export interface CatalogView {
  /** Searched after the search path, whatever that is. */
  readonly implicitSchemas?: readonly string[];
  schemaNames(): readonly string[];
  relationNames(schema: string): readonly string[];
  relation(schema: string, name: string): CatalogRelation | undefined;
}

/** All that binding a query depends on. */
export interface BindEnvironment {
  readonly catalog: CatalogView;
  readonly statement: StatementContext;
  /** The IMPORT and EXPLAIN VIRTUAL subqueries of the statement, by the names that stand in for them. */
  readonly embedded?: ReadonlyMap<string, Relation> | undefined;
  /** Types that the client gave for parameters. The others are inferred. */
  readonly parameterTypes?: readonly (SqlType | undefined)[] | undefined;
}

/** A bound query. `columns` may repeat a column; `names` are the result's column names. */
export interface BoundQuery extends Relation {
  readonly names: readonly string[];
  /** The tables and views that it names itself, not through a view. */
  readonly references: readonly { readonly schema: string; readonly name: string }[];
}
