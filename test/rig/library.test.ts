import { expect, onTestFinished, test } from 'vitest';
import { freePort, NodeProcess } from '../../scripts/rigs/processes.ts';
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

test('a refusal that no step expects rejects the next action, or the stop', async () => {
  const rig = await startRig();
  await rig.run({ command: 'self_destruct' });
  await rig.expect({ command: 'self_destruct', ok: false });
  await rig.run({ command: 'set_ligth' });
  await expect(rig.type('hello')).rejects.toThrow('did you mean "set_light"?');
  await rig.run({ command: 'set_fna' });
  await expect(rig.stop()).rejects.toMatchObject({ code: 'step_failed' });
});

test('a turn that fails while the next question waits for it is not missed', async () => {
  const agent = { answers: [{ when: 'stay', reply: 'Staying.' }] };
  const rig = await startRig({ agent });
  await rig.run({ type: 'go' }, { type: 'stay' }, { expect: { reply: 'Staying.' } });
  await expect(rig.stop()).rejects.toThrow(/expected: type "go".*unscripted/s);
});

test.for(['', 'async'])('an %s onEvent that throws spoils no command and no shutdown', async (kind) => {
  const { code, stdout, stderr } = await program(`
    import { startDevice } from 'voxpin';
    const device = await startDevice({
      actuators: { pump: { type: 'switch', write: console.log } },
      onEvent: ${kind} () => { throw new Error('a bug of the host'); },
    });
    await device.ready;
    console.log((await device.command('set_pump', { value: true })).ok);
    await device.stop();`);
  expect({ code, stdout }).toEqual({ code: 0, stdout: 'true\ntrue\nfalse\n' });
  expect(stderr.match(/a bug of the host/g)).toHaveLength(1);
});

test('an actuator that throws on the way out keeps no other from its safe value', async () => {
  const written = [];
  const stuck = (on) => on || JSON.parse('stuck');
  const actuators = { a: { type: 'switch', write: stuck }, b: { type: 'switch', write: (on) => written.push(on) } };
  const device = await startDevice({ actuators });
  for (const name of ['set_a', 'set_b']) await device.command(name, { value: true });
  await device.stop().catch(() => {});
  expect([written, device.state]).toEqual([[true, false], 'offline']);
});

test('a command is refused by a promise that is not a native one', async () => {
  // biome-ignore lint/suspicious/noThenProperty: a query builder's promise is such an object
  const run = () => ({ then: (_, reject) => reject(new Error('no such row')) });
  const device = await stopping(startDevice({ commands: { save: { run } } }));
  expect(await device.command('save')).toMatchObject({ ok: false, error: 'no such row' });
});

test('`ready` and `ask` reject when the device is stopped first', async () => {
  const device = await startDevice({ profile: { broker: `mqtt://127.0.0.1:${await freePort()}` } });
  await device.stop();
  await expect(device.ready).rejects.toMatchObject({ code: 'stopped' });
  await expect(device.ask('hello')).rejects.toMatchObject({ code: 'offline' });
});

test('a crash leaves the outputs of an embedded device safe', async () => {
  const { code, stdout } = await program(`
    import { startDevice } from 'voxpin';
    const device = await startDevice({ actuators: { pump: { type: 'switch', write: console.log } } });
    await device.command('set_pump', { value: true });
    throw new Error('crash');`);
  expect({ code, stdout }).toEqual({ code: 1, stdout: 'true\nfalse\n' });
});

test('a stopped rig lets the process end', async () => {
  const { code, stdout } = await program(`
    import { startRig } from 'voxpin';
    const rig = await startRig();
    await rig.run({ fault: { broker: 'restart', for: '10min' } }, { type: 'hello' });
    await rig.stop();`);
  expect({ code, stdout }).toEqual({ code: 0, stdout: '' });
});
