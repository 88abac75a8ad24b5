import { CONSTRUCTORS } from './datetime/construct.ts';
import { EXTRACTION } from './datetime/extract.ts';
import { DATETIME_OPERATORS } from './datetime/operators.ts';
import { PERIODS } from './datetime/periods.ts';
import { PRECISION } from './datetime/precision.ts';
import { TRUNCATION } from './datetime/truncate.ts';
import { ZONES } from './datetime/zones.ts';
import type { FunctionDefinition } from './definition.ts';
import { FORMATTING } from './format/functions.ts';
import { INTEGER_FUNCTIONS } from './number/integers.ts';
import { POWERS } from './number/powers.ts';
import { ROUNDING } from './number/rounding.ts';
import { TRIGONOMETRY } from './number/trigonometry.ts';
import { REGEX } from './regex/functions.ts';
import { SESSION } from './session.ts';
import { BYTES } from './text/bytes.ts';
import { LIKE } from './text/like.ts';
import { OUTPUT } from './text/output.ts';
import { STRINGS } from './text/strings.ts';

/** The functions on text, numbers, dates and the session. */
export const SCALARS: readonly FunctionDefinition[] = [
  ...STRINGS,
  ...LIKE,
  ...ROUNDING,
  ...DATETIME_OPERATORS,
  ...EXTRACTION,
  ...ZONES,
  ...OUTPUT,
  ...BYTES,
  ...REGEX,
  ...POWERS,
  ...TRIGONOMETRY,
  ...INTEGER_FUNCTIONS,
  ...TRUNCATION,
  ...PRECISION,
  ...CONSTRUCTORS,
  ...PERIODS,
  ...FORMATTING,
  ...SESSION,
];
