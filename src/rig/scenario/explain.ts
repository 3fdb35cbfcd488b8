import { describeEvent } from '../../core/describe-event.ts';
import type { Failure } from './result.ts';

/** A failure as lines of text, with its events timed in seconds from `startedAt`. They may hold an agent's words. */
export function explain({ expected, actual, events }: Failure, startedAt: number): string[] {
  const eventLines = events.flatMap((event) => {
    const description = event.type === 'turn' ? event.outcome : describeEvent(event);
    const seconds = ((event.at - startedAt) / 1000).toFixed(3).padStart(8);
    return description === undefined ? [] : `${seconds} s  ${event.type.padEnd(11)} ${description}`;
  });
  return [`expected: ${expected}`, `but:      ${actual}`, ...eventLines];
}
