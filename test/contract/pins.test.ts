import { test } from 'vitest';
import { systemClock } from '../../src/core/clock.ts';
import { VirtualPins } from '../../src/hardware/virtual/pins.ts';
import { pinsContract } from './pins-contract.ts';

// scripts/kernel/checks/contract.ts runs the same suite on the Linux implementation.
pinsContract(test, ({ onTestFinished }) => {
  const pins = new VirtualPins(systemClock, 54);
  onTestFinished(() => pins.close());
  return {
    pins,
    level: (line) => pins.level(line),
    drive: (line, level) => pins.drive(line, level),
    dutyNs: (channel) => pins.dutyNs(channel),
  };
});
