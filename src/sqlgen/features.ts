import type { Feature } from './dialect.ts';

/** For a dialect that has them all, or all but a few. */
export const ALL_FEATURES: readonly Feature[] = [
  'fullJoin',
  'fullJoinOnAnything',
  'lateral',
  'correlatedDerivedTable',
  'checkedScalarSubquery',
  'expressionsOverGroups',
  'aggregateFilter',
  'groupingSets',
  'window',
  'windowRangeOffset',
  'windowGroups',
  'windowExclude',
  'intersectExcept',
  'intersectExceptAll',
  'cte',
  'materializedCte',
  'recursiveCte',
  'valuesTable',
  'nullsOrder',
  'limitExpression',
];
