import type { ViewStmt } from 'libpg-query';
import { bindQuery } from '../bind/query.ts';
import { viewProblem } from '../catalog/catalog-view.ts';
import { qualifiedName, type RelationName, sameRelation, type ViewEntry } from '../catalog/entries.ts';
import { type Draft, dependentViews } from '../catalog/snapshot.ts';
import { renameRelations } from '../syntax/relation-names.ts';
import { findOutsideBrackets, tokenize } from '../syntax/tokens.ts';
import { nodeAs, stringsOf } from '../syntax/tree.ts';
import { FarviewError, required, SqlState } from '../types/error.ts';
import type { Execution, Result } from './execution.ts';
import { claimName, placeOfNew, refuseClauses, resolveRelation, withAliases } from './lookup.ts';

/** Makes a change to these relations, and fails if that breaks a view that worked. `moved` gives a view's new name. */
export function keepingViews(
  run: Execution,
  draft: Draft,
  changed: readonly RelationName[],
  change: () => void,
  moved?: (view: RelationName) => RelationName | undefined,
): void {
  const working = dependentViews(draft, changed).filter((view) => !viewProblem(draft, view, run.statement));
  change();
  for (const { schema, name } of working.map((view) => moved?.(view) ?? view)) {
    const view = draft.relationsIn(schema).get(name);
    const problem = view?.kind === 'view' && viewProblem(draft, view, run.statement);
    if (!problem) continue;
    throw new FarviewError(SqlState.dependentObjectsStillExist, `the change would break view ${qualifiedName(view)}`, {
      detail: problem,
      hint: 'Replace or drop that view first.',
    });
  }
}

function queryText(statement: string): string {
  const tokens = [...tokenize(statement)];
  const as = findOutsideBrackets(tokens, 0, ({ text }) => text === 'as');
  return statement.slice(required(tokens[as + 1]).start);
}

function defineView(run: Execution, place: RelationName, { query, aliases }: ViewStmt): ViewEntry {
  const bound = bindQuery(required(nodeAs(query, 'SelectStmt')), run.environment);
  const names = withAliases(bound.names, stringsOf(aliases));
  return {
    kind: 'view',
    ...place,
    // With every name qualified, a table made later in a schema earlier on the path cannot change what the view means.
    query: renameRelations(queryText(run.parsed.text), (written) => resolveRelation(run, written)),
    searchPath: run.statement.searchPath,
    columns: bound.columns.map(({ type }, i) => ({
      name: required(names[i]),
      queryName: required(bound.names[i]),
      type,
    })),
    references: bound.references.filter((each, i, all) => all.findIndex((other) => sameRelation(each, other)) === i),
  };
}

export async function createView(run: Execution, statement: ViewStmt): Promise<Result> {
  const written = required(statement.view);
  refuseClauses({
    'WITH CHECK OPTION': statement.withCheckOption !== 'NO_CHECK_OPTION',
    'an option on a view': statement.options,
    'IMPORT or EXPLAIN VIRTUAL in a view': run.parsed.embedded.size > 0,
    'a parameter in a view': run.parsed.parameterCount > 0,
    'CONTEXT in a view': run.parsed.context.length > 0,
    'CREATE RECURSIVE VIEW, unlike WITH RECURSIVE in a view,': [...tokenize(run.parsed.text)]
      .slice(0, 5)
      .some(({ text }, i, all) => text === 'recursive' && all[i + 1]?.text === 'view'),
  });
  await run.change((draft) => {
    const place = placeOfNew(run, written);
    const old = draft.relationsIn(place.schema).get(place.name);
    if (!statement.replace) claimName(run, place, written.location);
    if (old?.kind === 'table')
      throw new FarviewError(SqlState.wrongObjectType, `"${old.name}" is not a view`, { offset: written.location });
    const view = defineView(run, place, statement);
    const above = [place, ...dependentViews(draft, [place])];
    if (view.references.some((reference) => above.some((each) => sameRelation(each, reference)))) {
      throw new FarviewError(SqlState.invalidObjectDefinition, `view "${place.name}" would depend on itself`, {
        offset: written.location,
      });
    }
    const columnComments = old?.columnComments?.filter(({ column }) =>
      view.columns.some(({ name }) => name === column),
    );
    keepingViews(run, draft, [place], () => draft.put({ ...view, comment: old?.comment, columnComments }));
    // The stored text must mean what the written one did. Views nested past the binder's limit are also caught here.
    const problem = viewProblem(draft, view, run.statement);
    if (problem)
      throw new FarviewError(SqlState.invalidObjectDefinition, `view "${place.name}" cannot be used: ${problem}`);
  });
  return { command: 'CREATE VIEW' };
}
