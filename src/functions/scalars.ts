import { EXTRACTION } from './datetime/extract.ts';
import { DATETIME_OPERATORS } from './datetime/operators.ts';
import { ZONES } from './datetime/zones.ts';
import type { FunctionDefinition } from './definition.ts';
import { ROUNDING } from './number/rounding.ts';
import { SESSION } from './session.ts';
import { LIKE } from './text/like.ts';
import { STRINGS } from './text/strings.ts';

/** The functions on text, numbers, dates and the session. */
export const SCALARS: readonly FunctionDefinition[] = [
  ...STRINGS,
  ...LIKE,
  ...ROUNDING,
  ...DATETIME_OPERATORS,
  ...EXTRACTION,
  ...ZONES,
  ...SESSION,
];
