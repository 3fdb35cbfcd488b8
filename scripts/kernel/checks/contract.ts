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
    written: (line) => chip.written(line),
    drive: (line, level) => chip.drive(line, level),
    pwm: pwmOutput,
    missingLine: 54,
    missingChannel: 4,
  };
});
