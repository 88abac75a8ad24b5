import { DESCRIBING } from './describing.ts';
import { PUSHDOWN } from './pushdown.ts';
import { READING } from './reading.ts';
import type { Check } from './subject.ts';

export type { Fixture, KitColumn, KitSource, KitTable, KitView } from './fixture.ts';
export { type Check, Subject } from './subject.ts';

/**
 * What every adapter must do, for any test framework:
 *
 * ```ts
 * const subject = await Subject.create(adapter, fixture);
 * for (const check of CHECKS) await check.run(subject);
 * await subject.close();
 * ```
 */
export const CHECKS: readonly Check[] = [...DESCRIBING, ...READING, ...PUSHDOWN];
