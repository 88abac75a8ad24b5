import { AGGREGATES } from './aggregates.ts';
import { ARITHMETIC } from './arithmetic.ts';
import { CONSTRAINTS } from './constraints.ts';
import type { FunctionDefinition } from './definition.ts';
import { LOGIC } from './logic.ts';
import { SCALARS } from './scalars.ts';
import { SERIES } from './series.ts';

/** Every function and operator that a query can name. */
export const FUNCTIONS: readonly FunctionDefinition[] = [
  ...LOGIC,
  ...CONSTRAINTS,
  ...ARITHMETIC,
  ...AGGREGATES,
  ...SERIES,
  ...SCALARS,
];

const byName = new Map<string, FunctionDefinition[]>();
for (const definition of FUNCTIONS) byName.set(definition.name, [...(byName.get(definition.name) ?? []), definition]);

export const overloadsOf = (name: string): readonly FunctionDefinition[] => byName.get(name) ?? [];

export const functionNames = (): string[] => [...byName.keys()].filter((name) => /^\w+$/.test(name));
