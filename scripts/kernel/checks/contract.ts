import { openLinuxPins } from '../../../src/hardware/linux/pins.ts';
import { pinsContract } from '../../../test/contract/pins-contract.ts';
import { addChip, pwmOutput } from '../guest/board.ts';
import { check } from '../guest/check.ts';

pinsContract(check, async (test) => {
  const chip = addChip(test);
  const pins = await openLinuxPins({ chip: 'pinctrl-rp1' });
  test.after(() => pins.close());
  return {
    pins,
    level: (line) => chip.level(line),
    drive: (line, level) => chip.drive(line, level),
    dutyNs: (channel) => pwmOutput(channel)?.dutyNs,
  };
});
