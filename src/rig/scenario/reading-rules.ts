import * as z from 'zod';
import { describeValue } from '../../core/describe-event.ts';
import type { ActuatorValue, Reading } from '../../core/events.ts';

const UNKNOWN = 'unknown';

/** What a `sensor` step sets. */
export const readingSchema = z
  .union([z.number(), z.literal(UNKNOWN), z.null()], `must be a number or ${UNKNOWN}`)
  .transform((written): Reading => (written === UNKNOWN ? null : written));

export interface ReadingRule {
  readonly value?: boolean | number | string;
  readonly above?: number;
  readonly below?: number;
}

/** An unknown reading fits only where it is asked for, or where nothing is. */
export function readingFits({ value, above, below }: ReadingRule, actual: ActuatorValue | Reading): boolean {
  if (value === undefined && above === undefined && below === undefined) return true;
  if (typeof actual !== 'number') return actual === null && value === UNKNOWN;
  return (value ?? actual) === actual && actual > (above ?? -Infinity) && actual < (below ?? Infinity);
}

/** Why no reading could ever fit the rule. */
export function faultOfReadingRule(rule: ReadingRule): string | undefined {
  const { value, above = -Infinity, below = Infinity } = rule;
  if (value !== undefined && value !== UNKNOWN && typeof value !== 'number') {
    return `its value must be a number or ${UNKNOWN}`;
  }
  const possible =
    value === undefined
      ? above < below
      : readingFits({ above: rule.above, below: rule.below }, readingSchema.parse(value));
  return possible ? undefined : 'its value, above and below rule each other out, so nothing could fit';
}

export function describeReadings(readings: Readonly<Record<string, Reading>>): string {
  return Object.entries(readings)
    .map(([name, value]) => `${name} ${describeValue(value)}`)
    .join(', ');
}
