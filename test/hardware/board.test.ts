import { expect, test } from 'vitest';
import { VirtualClock } from '../../src/core/virtual-clock.ts';
import { VirtualPins } from '../../src/hardware/virtual/pins.ts';
import { ramp, virtualDevice } from '../support/virtual-device.ts';

const levels = (rig, line) => rig.events.of('pin', { line }).map(({ at, level }) => [at, level]);
const mixes = [false, true].flatMap((activeLow) => [false, true].map((initial) => ({ activeLow, initial })));

test('an active-low output never shows its active level during start, reconnect or stop', async () => {
  const rig = await virtualDevice({
    actuators: { relay: { type: 'switch', line: 5, activeLow: true, safeOnLinkLoss: true } },
  });
  rig.link.cut();
  rig.link.restore();
  await rig.clock.advance(1000);
  await rig.device.stop();
  expect(levels(rig, 5).map(([, level]) => level)).toEqual([1, 1, 1]);
});

test.for(mixes)('the state is the logical one with %j', async (mix) => {
  const rig = await virtualDevice({ actuators: { relay: { type: 'switch', line: 5, ...mix } } });
  for (const value of [mix.initial, !mix.initial]) {
    if (value !== mix.initial) await rig.command('set_relay', { value });
    expect((await rig.command('get_state')).result.state).toEqual({ relay: value, volume: 100 });
    expect(rig.pins.level(5)).toBe(Number(value !== mix.activeLow));
  }
});

test('maxOnMs counts from the first "on", however often it is repeated', async () => {
  const rig = await virtualDevice({ actuators: { heater: { type: 'switch', line: 5, maxOnMs: 1000 } } });
  for (let times = 0; times < 3; times++) {
    await rig.command('set_heater', { value: 'on' });
    await rig.clock.advance(400);
  }
  expect(rig.events.of('actuator')).toMatchObject([
    { value: true, at: 0 },
    { value: false, at: 1000 },
  ]);
});

test('maxOnMs also holds for an initial value, a dimmer and a longer forMs', async () => {
  const rig = await virtualDevice({
    actuators: {
      pump: { type: 'switch', line: 5, initial: 'on', maxOnMs: 300 },
      glow: { type: 'dimmer', pwm: 1, maxOnMs: 500 },
    },
    commands: { flare: { set: 'glow', to: 80, forMs: 2000 } },
  });
  await rig.command('flare');
  await rig.clock.advance(5000);
  expect(rig.events.of('actuator')).toMatchObject([
    { name: 'glow', value: 80, at: 0 },
    { name: 'pump', value: false, at: 300 },
    { name: 'glow', value: 0, at: 500 },
  ]);
});

test('a timed "off" does not turn an output back on after its maxOnMs or a later command', async () => {
  const rig = await virtualDevice({ commands: { pause: { set: 'fan', to: 'off', forMs: 1000 } } });
  await rig.command('set_fan', { value: true });
  await rig.command('pause');
  await rig.clock.advance(1000);
  expect(rig.device.read().fan).toBe(true);
  await rig.command('pause');
  await rig.command('set_fan', { value: false });
  await rig.clock.advance(5000);
  expect(rig.device.read().fan).toBe(false);
});

test('a pulse and a timed command end by themselves', async () => {
  const rig = await virtualDevice({
    actuators: {
      strike: { type: 'pulse', line: 6, activeLow: true, pulseMs: 200 },
      door: { type: 'switch', line: 22 },
    },
    commands: { open_door: { set: 'door', to: 'on', forMs: 500 } },
  });
  await rig.command('set_strike', { value: 'on' });
  await rig.command('open_door');
  await rig.clock.advance(1000);
  expect(levels(rig, 6)).toEqual([
    [0, 1],
    [0, 0],
    [200, 1],
  ]);
  expect(levels(rig, 22)).toEqual([
    [0, 0],
    [0, 1],
    [500, 0],
  ]);
  expect((await rig.command('open_door', { value: 'off' })).error.message).toMatch(/takes none/);
});

test('a servo gets no pulses until it is set, and none after stop', async () => {
  const rig = await virtualDevice({ actuators: { blind: { type: 'servo', pwm: 1 } } });
  expect(rig.device.read()).toEqual({ volume: 100 });
  for (const value of [0, '90°', '100%']) await rig.command('set_blind', { value });
  expect((await rig.command('set_blind', { value: 181 })).error.message).toMatch(/takes 0 to 180/);
  await rig.device.stop();
  expect(rig.events.of('pwm').map(({ dutyNs }) => dutyNs)).toEqual([0, 1_000_000, 1_500_000, 2_000_000, 0]);
});

test('an active-low dimmer inverts its duty', async () => {
  const rig = await virtualDevice({
    actuators: { glow: { type: 'dimmer', pwm: 0, activeLow: true, frequencyHz: 2000 } },
  });
  await rig.command('set_glow', { value: 25 });
  expect(rig.events.of('pwm')).toMatchObject([{ periodNs: 500_000, dutyNs: 500_000 }, { dutyNs: 375_000 }]);
});

test('outputs go to their safe values on stop, those that ask for it on loss of the link, and then stay there', async () => {
  const rig = await virtualDevice({
    actuators: {
      lamp: { type: 'switch', line: 1, initial: 'on' },
      valve: { type: 'switch', line: 2, initial: 'on', safeOnLinkLoss: true },
      exit: { type: 'switch', line: 3, safe: 'on' },
    },
  });
  rig.link.cut();
  expect(rig.device.read()).toMatchObject({ lamp: true, valve: false, exit: false });
  await rig.device.stop();
  expect(await rig.device.run({ name: 'set_lamp', params: { value: true } })).toMatchObject({
    ok: false,
    code: 'stopping',
  });
  expect([1, 2, 3].map((line) => rig.pins.level(line))).toEqual([0, 0, 1]);
});

test('a claim that fails leaves the earlier outputs at their safe values', async () => {
  const pins = new VirtualPins(new VirtualClock(), 8);
  const actuators = { lamp: { type: 'switch', line: 1, initial: 'on' }, ghost: { type: 'switch', line: 99 } };
  await expect(virtualDevice({ actuators }, { pins })).rejects.toMatchObject({ code: 'no_such_line' });
  expect(pins.level(1)).toBe(0);
});

test('a cut-off that cannot be written is tried until it can', async () => {
  let broken = false;
  const write = () => {
    if (broken) throw new Error('bus error');
  };
  const rig = await virtualDevice(
    {},
    { actuators: [{ name: 'kettle', initial: false, safe: false, maxOnMs: 100, write }] },
  );
  await rig.command('set_kettle', { value: true });
  broken = true;
  await rig.clock.advance(500);
  expect(rig.events.of('error')).toMatchObject([{ message: 'bus error' }]);
  broken = false;
  await rig.clock.advance(1000);
  expect(rig.device.read().kettle).toBe(false);
});

test('buttons talk, interrupt, mute, send a text and run a command; a sensor is read', async () => {
  const button = (line, action, more) => ({ type: 'button', line, action, ...more });
  const rig = await virtualDevice({
    inputs: {
      talk: button(1, 'talk'),
      stop: button(2, 'interrupt'),
      mute: button(3, 'mute'),
      hello: button(4, 'text', { text: 'good morning' }),
      flip: button(5, 'command', { run: 'set_light', with: { value: 'toggle' } }),
      window: { type: 'sensor', line: 6 },
    },
  });
  const hold = async (line, heldMs = 50) => {
    rig.pins.drive(line, 0);
    await rig.clock.advance(heldMs);
    rig.pins.drive(line, 1);
    await rig.clock.advance(50);
  };
  rig.microphone.speak(ramp(16_000));
  await hold(1, 500);
  expect(rig.device.state).toBe('thinking');
  await hold(2);
  expect(rig.device.state).toBe('idle');
  await hold(3);
  expect(rig.device.muted).toBe(true);
  await hold(4);
  expect(rig.sent('textTalk')).toMatchObject([{ text: 'good morning' }]);
  await hold(5, 5);
  expect(rig.device.read().light).toBe(false);
  rig.pins.drive(6, 1);
  await hold(5);
  expect(rig.device.read()).toMatchObject({ light: true, window: true });
});

test('the status LED follows the state, and is off after stop', async () => {
  const rig = await virtualDevice({ statusLed: { line: 26 } });
  expect(rig.pins.level(26)).toBe(0);
  rig.device.press();
  expect(rig.pins.level(26)).toBe(1);
  rig.ask();
  await rig.clock.advance(350);
  expect(levels(rig, 26).slice(-4)).toEqual([
    [0, 1],
    [100, 0],
    [200, 1],
    [300, 0],
  ]);
  await rig.device.stop();
  await rig.clock.advance(5000);
  expect(levels(rig, 26).at(-1)).toEqual([350, 0]);
});

test('a status LED that cannot be written does not keep the device from stopping', async () => {
  const pins = new VirtualPins(new VirtualClock());
  const claim = pins.claimOutput.bind(pins);
  let isGone = false;
  pins.claimOutput = async (line, initial) => {
    const { write } = await claim(line, initial);
    return { write: (level) => (isGone && line === 26 ? expect.unreachable('the chip is gone') : write(level)) };
  };
  const { device, link, events } = await virtualDevice({ statusLed: { line: 26 } }, { pins });
  isGone = true;
  await device.stop();
  expect(link.connected).toBe(false);
  expect(events.of('error')).toMatchObject([{ message: expect.stringContaining('the chip is gone') }]);
});

test('a servo whose pulses have stopped has no value, so a timed move does not return to a stale angle', async () => {
  const rig = await virtualDevice({
    actuators: { flap: { type: 'servo', pwm: 1, safeOnLinkLoss: true } },
    commands: { feed: { set: 'flap', to: 180, forMs: 500 } },
  });
  await rig.command('set_flap', { value: 0 });
  rig.link.cut();
  rig.link.restore();
  for (let round = 0; round < 2; round++) {
    await rig.command('feed');
    await rig.clock.advance(500);
  }
  expect(rig.events.of('pwm').map(({ dutyNs }) => dutyNs / 1000)).toEqual([0, 1000, 0, 2000, 0, 2000, 0]);
  expect(rig.device.read()).toEqual({ volume: 100 });
});
