import type { ViewDefinition } from '../bind/environment.ts';
import type { Notes, Properties, TableDescription } from '../plan/table.ts';

/* Entries are stored as JSON, so a change to these types needs a migration in store.ts. Times are in ISO 8601. */

export type StoredSecret = { readonly sealed: string } | { readonly variable: string };

export interface ConnectionEntry {
  readonly kind: 'connection';
  readonly name: string;
  /** Without credentials. */
  readonly address: string;
  readonly user: string | undefined;
  readonly secret: StoredSecret | undefined;
  readonly created: string;
  readonly comment?: string | undefined;
}

export interface VirtualSchema {
  readonly adapter: string;
  /** `CONNECTION_NAME` is the connection's exact name. */
  readonly properties: Properties;
  readonly notes: Notes;
  readonly refreshed: string;
}

export interface SchemaEntry {
  readonly kind: 'schema';
  readonly name: string;
  readonly virtual?: VirtualSchema | undefined;
  readonly comment?: string | undefined;
}

export interface RelationName {
  readonly schema: string;
  readonly name: string;
}

/** Comments made with COMMENT ON. They hide the source's, and outlast a refresh. */
interface Commented {
  readonly comment?: string | undefined;
  readonly columnComments?: readonly { readonly column: string; readonly comment: string }[] | undefined;
}

export interface TableEntry extends RelationName, Commented {
  readonly kind: 'table';
  readonly description: TableDescription;
  /** When a virtual table was last described. */
  readonly refreshed?: string | undefined;
}

export interface ViewEntry extends ViewDefinition, Commented {
  readonly kind: 'view';
  /** The tables and views that its query names. */
  readonly references: readonly RelationName[];
}

export type RelationEntry = TableEntry | ViewEntry;
export type Entry = ConnectionEntry | SchemaEntry | RelationEntry;

/** What tells an entry from every other. Tables and views share their names. */
export const entryKey = (entry: Entry): string =>
  JSON.stringify('schema' in entry ? ['relation', entry.schema, entry.name] : [entry.kind, entry.name]);

export const qualifiedName = ({ schema, name }: RelationName): string => `${schema}.${name}`;
export const sameRelation = (a: RelationName, b: RelationName): boolean => a.schema === b.schema && a.name === b.name;

export const columnsOfEntry = (entry: RelationEntry): ViewEntry['columns'] | TableDescription['columns'] =>
  entry.kind === 'view' ? entry.columns : entry.description.columns;

export const DEFAULT_SCHEMA = 'public';
export const SYSTEM_SCHEMA = 'sys';
