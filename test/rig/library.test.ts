import { expect, onTestFinished, test } from 'vitest';
import { NodeProcess } from '../../scripts/rigs/processes.ts';
import { packageFile } from '../../src/core/package-file.ts';
import { startDevice, startRig } from '../../src/index.ts';
import { folderOf } from '../support/scenarios.ts';

async function stopping(starting) {
  const started = await starting;
  onTestFinished(() => started.stop());
  return started;
}

/** A program that imports the package by its name. */
const program = (code) => new NodeProcess(['--input-type=module', '-e', code], { cwd: packageFile('') }).exited;

test('a rig is spoken to, and a step that fails says why', async () => {
  const rig = await stopping(startRig());
  await rig.say('turn on the light');
  await rig.expect({ actuator: 'light', value: 'on' });
  await rig.never({ actuator: 'fan', for: '1min' });
  expect(await rig.read()).toMatchObject({ light: true, fan: false });
  expect(rig.events).toContainEqual(expect.objectContaining({ type: 'heard', text: 'turn on the light' }));

  await expect(rig.expect({ actuator: 'fan', value: 'on', within: '1s' })).rejects.toMatchObject({
    code: 'step_failed',
    message: expect.stringMatching(/expected: fan on within 1 s.*light is on/s),
  });
  await expect(rig.never({ actuator: 'fna' })).rejects.toThrow('did you mean "fan"?');
  await expect(rig.run({ wait: 'soon' })).rejects.toMatchObject({ code: 'usage' });
});

test("actuators and commands from code are announced, run by a profile's rules and made safe", async () => {
  const written = [];
  const folder = folderOf({ 'p.yaml': { instructions: [{ when: { do: 'ring' }, run: 'ring' }] } });
  const ring = () => new Promise((resolve) => setTimeout(resolve, 20, { rung: true }));
  const rig = await startRig({
    profile: `${folder}/p.yaml`,
    actuators: { lamp: { type: 'dimmer', write: (percent) => written.push(percent) } },
    commands: { ring: { phrases: ['ring the bell'], run: ring } },
  });
  await rig.run(
    { type: 'set the lamp to 40 percent' },
    { expect: { actuator: 'lamp', value: 40 } },
    { type: 'ring the bell' },
    { expect: { command: 'ring' } },
    { instruction: { do: 'ring' } },
    { expect: { command: 'ring' } },
  );
  await rig.stop();
  expect(written).toEqual([40, 0]);
});

test('code may not take a name that the profile has', () =>
  expect(startRig({ actuators: { light: { type: 'switch', write() {} } } })).rejects.toThrow('"set_light" already'));

test('stopping a rig ends the step under way', async () => {
  const rig = await startRig({ realTime: true });
  const waiting = expect(rig.run({ wait: '10min' })).rejects.toThrow('stopped');
  await rig.stop();
  await waiting;
});

test('an embedded device answers and obeys', async () => {
  const types = new Set();
  const commands = { count: { run: ({ upTo }) => ({ counted: upTo, note: 'left out' }) } };
  const device = await stopping(startDevice({ commands, onEvent: ({ type }) => types.add(type) }));
  await device.ready;
  expect(await device.ask('打开风扇')).not.toBe('');
  expect(device.read().fan).toBe(true);
  expect(await device.command('count', { upTo: 3 })).toEqual({ ok: true, state: { counted: 3 } });
  expect([...types]).toEqual(expect.arrayContaining(['pin', 'state', 'reply']));
});

test('a crash leaves the outputs of an embedded device safe', async () => {
  const { code, stdout } = await program(`
    import { startDevice } from 'voxpin';
    const device = await startDevice({ actuators: { pump: { type: 'switch', write: console.log } } });
    await device.command('set_pump', { value: true });
    throw new Error('crash');`);
  expect({ code, stdout }).toEqual({ code: 1, stdout: 'true\nfalse\n' });
});

test('importing the package loads no dependency, and a stopped rig lets the process end', async () => {
  const { code, stdout } = await program(`
    import { createRequire } from 'node:module';
    import { startRig } from 'voxpin';
    console.log(Object.keys(createRequire(import.meta.url).cache).length);
    const rig = await startRig();
    await rig.run({ fault: { broker: 'restart', for: '10min' } }, { type: 'hello' });
    await rig.stop();`);
  expect({ code, stdout }).toEqual({ code: 0, stdout: '0\n' });
});
