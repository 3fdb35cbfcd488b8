import { expect, onTestFinished, test, vi } from 'vitest';
import { VirtualPins } from '../../src/hardware/virtual/pins.ts';
import { startDevice } from '../../src/index.ts';

const ABSENT = { broker: 'mqtt://127.0.0.1:1' };

test.each([
  { maxOnMs: 30 * 86_400_000 },
  { maxOnMs: Number.POSITIVE_INFINITY },
  { maxOnMs: '720h' },
  { maxOnMs: 0 },
  { maxOnMs: null },
  { minOffMs: Number.POSITIVE_INFINITY },
  { minOffMs: 'a while' },
])('an actuator of the program with %o, which no timer could keep, is refused', async (limit) => {
  const pump = { type: 'switch', write() {}, ...limit };
  await expect(startDevice({ profile: ABSENT, actuators: { pump } })).rejects.toThrow(
    `the ${Object.keys(limit)} of pump must be`,
  );
});

test('a device that cannot be assembled releases its pins', async () => {
  const close = vi.spyOn(VirtualPins.prototype, 'close');
  onTestFinished(() => close.mockRestore());
  const audio = { listen: 'wake', wakePhrase: 'hey qzxqzx', mic: { command: ['true'] } };
  await expect(startDevice({ profile: { ...ABSENT, audio } })).rejects.toThrow('qzxqzx');
  expect(close).toHaveBeenCalledOnce();
});
