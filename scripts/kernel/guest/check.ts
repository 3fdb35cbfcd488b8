import { type TestContext, test } from 'node:test';
import { setTimeout } from 'node:timers/promises';

/** The guest is emulated in software, some twenty times slower than its host. This only bounds a hang. */
export const PATIENCE_MS = 120_000;

export function check(name: string, body: (test: TestContext) => Promise<void>): void {
  test(name, { timeout: 3 * PATIENCE_MS }, body);
}

/** For what the kernel shows in a file and announces by no event. */
export async function until(condition: () => boolean): Promise<void> {
  const signal = AbortSignal.timeout(PATIENCE_MS);
  while (!condition()) await setTimeout(20, undefined, { signal });
}
