import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { stringify } from 'yaml';
import { addChip } from '../guest/board.ts';
import { check, until } from '../guest/check.ts';
import { start } from '../guest/product.ts';

const EXAMPLES = '/app/device/scenarios';

function writeScenario(steps, wires = {}) {
  const file = `/tmp/${randomUUID()}.yaml`;
  writeFileSync(file, stringify({ profile: `${EXAMPLES}/profiles/hall.yaml`, wires, steps }));
  return file;
}

async function verdicts(program) {
  const { stderr } = await program.exited;
  assert.equal(stderr, '');
  return program.events.of('scenario').map(({ outcome, actual }) => (actual ? `${outcome}: ${actual}` : outcome));
}

const lightOn = { command: { name: 'set_light', params: { value: true } } };

check('an example scenario runs unchanged on real lines, with jumpers to spare ones', async (test) => {
  const chip = addChip(test);
  chip.wire([17, 5], [6, 13], [16, 24]);
  const program = start(test, ['test', `${EXAMPLES}/jumpers.yaml`, '--board']);
  assert.deepEqual(await verdicts(program), ['passed']);
  assert.deepEqual(chip.written(17), [0, 1, 0]);
  assert.deepEqual(chip.written(6), [1, 0, 1, 1]);
});

check('speech moves a real pin, seen on the line that --wire names', async (test) => {
  addChip(test).wire([27, 5]);
  const steps = [{ say: 'turn on the fan' }, { expect: { pin: 27, level: 'high', within: '60s' } }];
  const program = start(test, ['test', writeScenario(steps), '--board', '--wire', 'fan=5']);
  assert.deepEqual(await verdicts(program), ['passed']);
});

check('a loose jumper fails a pin expectation, none at all is an error, and the output ends safe', async (test) => {
  const chip = addChip(test);
  const steps = [lightOn, { expect: { pin: 17, level: 'high', within: '3s' } }];
  const program = start(test, ['test', writeScenario(steps, { light: 5 }), writeScenario(steps), '--board']);
  const [loose, unwired] = await verdicts(program);
  assert.match(loose, /^failed: it did not come/);
  assert.match(unwired, /^error: nothing here can see pin 17/);
  assert.deepEqual(chip.written(17), [0, 1, 0, 0, 0]);
});

check('a signal in the middle of a scenario leaves the outputs safe', async (test) => {
  const chip = addChip(test);
  const program = start(test, ['test', writeScenario([lightOn, { wait: '10min' }]), '--board']);
  await until(() => chip.level(17) === 1);
  program.child.kill('SIGTERM');
  assert.deepEqual(await verdicts(program), ['error: the run was stopped']);
  assert.deepEqual(chip.written(17), [0, 1, 0]);
});
