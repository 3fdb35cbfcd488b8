import { expect, test } from 'vitest';
import { RateLimit } from '../../src/core/rate-limit.ts';
import { VirtualClock } from '../../src/core/virtual-clock.ts';

const admitted = (limit) => Array.from({ length: 1000 }).filter(() => limit.admits()).length;

test('a burst passes, then the rate, and a long rest saves up no more than a burst', async () => {
  const clock = new VirtualClock();
  const limit = new RateLimit(10, 50, clock);
  expect(admitted(limit)).toBe(50);
  await clock.advance(1000);
  expect(admitted(limit)).toBe(10);
  await clock.advance(3_600_000);
  expect(admitted(limit)).toBe(50);
});
