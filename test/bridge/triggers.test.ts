import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { sleep } from '../../src/core/clock.ts';
import { defineProfile } from '../../src/profile/profile.ts';
import { virtualDevice } from '../support/virtual-device.ts';

const actuators = {
  pump: { type: 'switch', line: 1 },
  heater: { type: 'switch', line: 2 },
  cooler: { type: 'switch', line: 3 },
  fan: { type: 'dimmer', pwm: 0 },
};
const inputs = { float: { type: 'sensor', line: 9, debounceMs: 0 } };
const sensors = { air: { type: 'mock', unit: '°C' }, soil: { type: 'mock' } };
const set = (when, output, value, more) => ({ when, run: `set_${output}`, with: { value }, ...more });
const air = (limits) => ({ sensor: 'air', ...limits });
const cutOut = set({ input: 'float' }, 'pump', 'off');
const watering = set({ sensor: 'soil', below: 30 }, 'pump', 'on');
const thermostat = [set(air({ below: 10 }), 'heater', 'on'), set(air({ above: 15 }), 'heater', 'off')];

async function rig(triggers, more, parts) {
  const parted = await virtualDevice({ actuators, inputs, sensors, triggers, ...more }, parts);
  const { device, clock, pins, events } = parted;
  return {
    ...parted,
    fired: () => events.of('command', { source: 'trigger' }).map(({ name, error }) => error ?? name),
    turn: (name, value, forMs) => device.run({ name: `set_${name}`, params: { value, forMs } }),
    async read(name, ...values) {
      for (const value of values) {
        device.sensors.set(name, value);
        await clock.advance(10);
      }
    },
    async float(level) {
      pins.drive(9, level);
      await clock.advance(10);
    },
  };
}

test('a threshold fires once for each crossing, and hysteresis rides out noise, also offline', async () => {
  const { read, fired, link, turn, device } = await rig([set(air({ above: 30, hysteresis: 2 }), 'cooler', 'on')]);
  link.cut();
  await read('air', 29, 30);
  expect(fired()).toEqual([]);
  await read('air', 30.1);
  expect(device.read().cooler).toBe(true);
  await turn('cooler', 'off');
  await read('air', 29, 31, 28.1, 35);
  expect([fired().length, device.read().cooler]).toEqual([1, false]);
  await read('air', 28, 31);
  expect(fired()).toHaveLength(2);
});

test('conditions that hold at the start fire then, and a hold comes before what it forbids', async () => {
  const { device, events } = await rig([watering, set({ input: 'float', is: 'off' }, 'pump', 'off'), ...thermostat], {
    sensors: { air: { type: 'mock', initial: 5 }, soil: { type: 'mock', initial: 5 } },
  });
  expect(device.read()).toMatchObject({ heater: true, pump: false });
  expect(events.of('actuator', { name: 'pump' })).toEqual([]);
});

test('a float switch stops the pump and keeps it off, until it clears', async () => {
  const { float, turn, device, clock } = await rig([cutOut]);
  await turn('pump', 'on');
  await turn('pump', 'off', 5000);
  await float(1);
  for (const value of ['on', 'toggle']) {
    expect(await turn('pump', value)).toMatchObject({ code: 'held', error: 'pump is held off: float is on' });
  }
  expect((await turn('pump', 'off')).ok).toBe(true);
  await float(0);
  await clock.advance(60_000);
  expect(device.read().pump).toBe(false);
  expect((await turn('pump', 'on')).ok).toBe(true);
});

test('without hold, and on a button, a trigger only acts', async () => {
  const { float, turn, device } = await rig([{ ...cutOut, hold: false }, set({ input: 'b', is: 'off' }, 'heater', 0)], {
    inputs: { ...inputs, b: { type: 'button', line: 8, action: 'command', run: 'set_heater', with: { value: 'on' } } },
  });
  await float(1);
  expect((await turn('pump', 'on')).ok).toBe(true);
  device.pushButton('b', true);
  expect(device.read().heater).toBe(true);
  device.pushButton('b', false);
  expect(device.read().heater).toBe(false);
  expect((await turn('heater', 'on')).ok).toBe(true);
});

test('a refused command is reported once, and runs when it is allowed if its condition still holds', async () => {
  const { read, turn, fired, clock, device } = await rig([set(air({ above: 30 }), 'cooler', 'on')], {
    actuators: { ...actuators, cooler: { ...actuators.cooler, minOffMs: '3min' } },
    interlocks: [['heater', 'cooler']],
  });
  await clock.advance(180_000);
  await turn('heater', 'on');
  await read('air', 31, 32);
  await clock.advance(10_000);
  await turn('heater', 'off');
  await clock.advance(0);
  expect(fired()).toEqual([expect.stringContaining('while heater is on'), 'set_cooler']);

  await turn('cooler', 'off');
  await read('air', 20, 31);
  await clock.advance(179_000);
  expect(device.read().cooler).toBe(false);
  await clock.advance(2000);
  expect(device.read().cooler).toBe(true);

  await turn('cooler', 'off');
  await read('air', 20, 31, 20);
  await clock.advance(200_000);
  expect(device.read().cooler).toBe(false);
});

test('one reading turns the heater off before it turns the cooler on', async () => {
  const { read, fired } = await rig([set(air({ above: 30 }), 'cooler', 'on'), ...thermostat], {
    interlocks: [['heater', 'cooler']],
  });
  await read('air', 5, 35);
  expect(fired()).toEqual(['set_heater', 'set_heater', 'set_cooler']);
});

test('of the thresholds that one reading passes, the nearest has the last word', async () => {
  const { read, device } = await rig([set(air({ above: 30 }), 'fan', 100), set(air({ above: 25 }), 'fan', 50)]);
  await read('air', 35);
  expect(device.read().fan).toBe(100);
});

test('the pump stops even if the rest of the command is refused, or commands are flooding in', async () => {
  const { float, turn, device, clock } = await rig([{ when: { input: 'float' }, run: 'alarm' }], {
    commands: { alarm: { set: { pump: 'off', cooler: 'on' } } },
    interlocks: [['heater', 'cooler']],
  });
  await turn('pump', 'on');
  await turn('heater', 'on');
  await float(1);
  expect(device.read()).toMatchObject({ pump: false, cooler: false });
  await float(0);
  await turn('heater', 'off');
  await turn('pump', 'on');
  while ((await turn('fan', 1)).ok);
  await float(1);
  expect(device.read().pump).toBe(false);
  await clock.advance(1000);
  expect(device.read().cooler).toBe(true);
});

test('watering that the float cut short goes on afterwards, but not what a person or maxOnMs ended', async () => {
  const { float, read, turn, device, clock } = await rig([watering, cutOut], {
    actuators: { pump: { ...actuators.pump, maxOnMs: '5min' } },
  });
  const afterFloat = async () => {
    await float(1);
    expect(device.read().pump).toBe(false);
    await float(0);
    return device.read().pump;
  };
  await read('soil', 10);
  expect(await afterFloat()).toBe(true);
  await turn('pump', 'off');
  expect(await afterFloat()).toBe(false);
  await read('soil', 50, 10);
  await clock.advance(3_600_000);
  expect(await afterFloat()).toBe(false);
});

describe('an output that is to start on', () => {
  const startsOn = Object.fromEntries(Object.entries(actuators).map(([name, spec]) => [name, { ...spec, initial: 1 }]));
  const levels = (events, name) => events.of('pin', { name }).map(({ level }) => level);
  /** The soil is dry from the start. The air's first read ends with `settle`, or for null never does. */
  async function slowAir(triggers, outputs = startsOn) {
    const answers = [];
    const read = () => new Promise((resolve) => answers.push(resolve));
    const sensorSources = new Map([['air', { everyMs: 60_000, timeoutMs: 1000, read }]]);
    const more = { actuators: outputs, sensors: { ...sensors, soil: { type: 'mock', initial: 5 } } };
    const parts = await rig(triggers, more, { sensorSources, awaitReady: false });
    const settle = async (value) => {
      if (value !== null) answers[0](value);
      await parts.clock.advance(1000);
    };
    return { ...parts, settle };
  }

  test.each([
    ['off', true, false],
    ['off', false, false],
    ['on', true, true],
  ])('waits for an input that stops it when %s, with hold %j', async (is, hold, comesOn) => {
    const { events } = await rig([set({ input: 'float', is }, 'pump', 'off', { hold })], { actuators: startsOn });
    expect([levels(events, 'pump').includes(1), levels(events, 'heater')]).toEqual([comesOn, [1]]);
  });

  test.each([
    [12, true],
    [20, false],
    [null, false],
  ])('waits for a first reading, and at %j comes on: %j', async (value, comesOn) => {
    const { events, settle, device } = await slowAir([...thermostat, set(air({ above: 30 }), 'fan', 100)]);
    expect(device.read()).toMatchObject({ heater: false, pump: true, fan: 1 });
    await settle(value);
    expect([levels(events, 'heater').includes(1), device.read().heater]).toEqual([comesOn, comesOn]);
  });

  test.each([
    [12, true],
    [20, false],
  ])('waits through a sensor that fails at first, and at %d comes on: %j', async (value, comesOn) => {
    const { read, device } = await rig(thermostat, {
      actuators: startsOn,
      sensors: { air: { type: 'mock', maxAgeMs: 5000 } },
    });
    await read('air', null);
    expect(device.read().heater).toBe(false);
    await read('air', value, 12);
    expect(device.read().heater).toBe(comesOn);
  });

  test('stays off if it was turned off meanwhile', async () => {
    const { turn, settle, device } = await slowAir(thermostat);
    await turn('heater', 'off');
    await settle(12);
    expect(device.read().heater).toBe(false);
  });

  test.each([5, 0])(
    'cannot be started by a command or a quicker sensor before a first reading of %d',
    async (value) => {
      const { turn, settle, events } = await slowAir([watering, set(air({ below: 2 }), 'pump', 'off')], actuators);
      expect((await turn('pump', 'on')).error).toBe('pump is held off: air has not been read yet');
      await settle(value);
      expect(levels(events, 'pump').includes(1)).toBe(value > 2);
    },
  );

  test('waits for a mock with maxAgeMs, which fails if it is never set', async () => {
    const fed = { air: { type: 'mock', maxAgeMs: 5000 } };
    const { clock, events, turn } = await rig(thermostat, { actuators: startsOn, sensors: fed });
    await clock.advance(5000);
    expect((await turn('heater', 'on')).error).toBe('heater is held off: air is unknown');
    expect(levels(events, 'heater')).not.toContain(1);
  });
});

describe('an unknown reading', () => {
  test('stops and holds what its sensor would have stopped, and control resumes with the readings', async () => {
    const { read, turn, device, events, fired } = await rig(thermostat);
    await read('air', 5, null);
    expect(events.of('actuator').at(-1)).toMatchObject({ value: false, cause: { type: 'sensor', name: 'air' } });
    expect((await turn('heater', 'on')).error).toBe('heater is held off: air is unknown');
    expect(fired()).toHaveLength(1);
    await read('air', 6);
    expect(device.read().heater).toBe(true);
    await read('air', 12, null, 12);
    expect(device.read().heater).toBe(false);
  });

  test('ends what a trigger began, and leaves alone what a person did', async () => {
    const { read, turn, device } = await rig([set(air({ above: 30 }), 'cooler', 'on')]);
    await read('air', 31, 29, null);
    expect(device.read().cooler).toBe(false);
    await turn('cooler', 'on');
    await read('air', 20, null);
    expect(device.read().cooler).toBe(true);
    await read('air', 31);
    await turn('cooler', 'off');
    await read('air', null, 31);
    expect(device.read().cooler).toBe(false);
  });

  test('ends what a trigger began while a command from code was setting the reading', async () => {
    const commands = [{ name: 'measure', inputSchema: { type: 'object' }, run: () => device.sensors.set('air', 31) }];
    const { read, device } = await rig([set(air({ above: 30 }), 'cooler', 'on')], {}, { commands });
    await device.run({ name: 'measure', params: {} });
    expect(device.read().cooler).toBe(true);
    await read('air', null);
    expect(device.read().cooler).toBe(false);
  });

  test.each([
    ['after', 500],
    ['while', 0],
  ])('ends what a trigger began, if it comes %s another output is slow to go off', async (_, waitMs) => {
    const { read, device, clock } = await rig(
      [{ when: air({ above: 30 }), run: 'cool' }],
      { commands: { cool: { set: { boiler: 'off', cooler: 'on' } } } },
      { actuators: [{ name: 'boiler', initial: true, safe: false, write: () => sleep(clock, 100) }] },
    );
    await read('air', 31);
    await clock.advance(waitMs);
    await read('air', null);
    await clock.advance(500);
    expect(device.read().cooler).toBe(false);
    await read('air', 31);
    await clock.advance(1000);
    expect(device.read().cooler).toBe(true);
  });
});

test('triggers that feed each other through a reading are paused, with their outputs safe', async () => {
  const { read, device, events, clock } = await rig(thermostat);
  device.events.on(({ type, value }) => type === 'actuator' && device.sensors.set('air', value ? 20 : 0));
  await read('air', 0);
  await clock.advance(30_000);
  expect(events.of('error')).toMatchObject([{ code: 'trigger_loop', message: expect.stringContaining('triggers[0]') }]);
  expect(events.of('actuator', { value: true }).length).toBeLessThan(25);
  expect(device.read().heater).toBe(false);
  await device.stop();
  expect(clock.pending).toBe(0);
});

test('in any order of readings, commands and time, nothing that is held is ever on', async () => {
  const reading = fc.constantFrom(null, 5, 12, 20, 35);
  const step = fc.oneof(
    fc.tuple(fc.constant('read'), fc.constantFrom('air', 'soil'), reading),
    fc.tuple(fc.constant('float'), fc.constantFrom(0, 1)),
    fc.tuple(
      fc.constant('turn'),
      fc.constantFrom('pump', 'heater', 'cooler'),
      fc.constantFrom('on', 'off', 'toggle'),
      fc.constantFrom(undefined, 700),
    ),
    fc.tuple(fc.constant('wait'), fc.constantFrom(300, 3000)),
  );
  const holds = fc.asyncProperty(fc.array(step, { maxLength: 40, size: 'max' }), async (steps) => {
    const test = await rig([watering, cutOut, ...thermostat, set(air({ above: 30 }), 'cooler', 'on')], {
      actuators: { ...actuators, pump: { ...actuators.pump, minOffMs: 1000, maxOnMs: 2000 } },
      interlocks: [['heater', 'cooler']],
    });
    const { device, clock } = test;
    const broken = [];
    const look = () => {
      const { pump, heater, cooler, float } = device.read();
      const reading = device.sensors.get('air');
      if ((pump && float) || (heater && (cooler || reading === null || reading > 15))) broken.push(device.read());
    };
    device.events.on(({ type, value }) => type === 'actuator' && value && look());
    for (const [act, ...rest] of steps) {
      await (act === 'wait' ? clock.advance(rest[0]) : test[act](...rest));
      look();
    }
    await device.stop();
    expect([broken, clock.pending]).toEqual([[], 0]);
  });
  await fc.assert(holds, { seed: 16, numRuns: Number(process.env.MODEL_RUNS ?? 150) });
});

test.each([
  [[set({ sensor: 'pump', above: 0 }, 'heater', 'on')], 'triggers[0].when.sensor: pump is an output'],
  [[set({ input: 'heater' }, 'pump', 'on')], 'could feed each other'],
  [[set({ sensor: 'float', above: 0 }, 'pump', 'on')], 'write `input: float`'],
  [[set({ sensor: 'aer', above: 0 }, 'pump', 'on')], 'no sensor is named "aer"'],
  [[set({}, 'pump', 'on')], 'needs either sensor or input'],
  [[set(air({}), 'pump', 'on')], 'needs above or below'],
  [[set(air({ above: 9, below: 5 }), 'pump', 'on')], 'must be more than above'],
  [[set({ input: 'float', above: 1 }, 'pump', 'on')], 'goes only with sensor'],
  [[set(air({ above: 1 }), 'pump', 'warm')], 'pump takes on or off'],
  [[set(air({ above: 1 }), 'pmp', 'on')], 'no command is named "set_pmp"'],
  [[cutOut, set({ input: 'float', is: true }, 'pump', 1)], 'triggers[1]: can hold together with triggers[0]'],
  [[set(air({ above: 20 }), 'fan', 50), set(air({ below: 25 }), 'fan', 'off')], 'set fan to different values'],
  [[set(air({ above: 30, hysteresis: 6 }), 'fan', 50), set(air({ below: 25 }), 'fan', 0)], 'hysteresis included'],
])('triggers are refused: %j', (triggers, message) => {
  expect(() => defineProfile({ actuators, inputs, sensors, triggers })).toThrow(message);
});

test.each([
  ['set_pump', { value: 'on', for: '5s' }, 'unknown parameter "for": this command takes only "value", "forMs"'],
  ['water', { value: 'off', forMs: '5s' }, 'unknown parameter "forMs": this command takes only "value"'],
  ['halt', { value: 'off' }, 'unknown parameter "value": this command takes none'],
])('a trigger is refused if %s would refuse %j when it fires', (run, params, message) => {
  const commands = { water: { set: 'pump' }, halt: { set: 'pump', to: 'off' } };
  const triggers = [{ when: { input: 'float' }, run, with: params }];
  expect(() => defineProfile({ actuators, inputs, commands, triggers })).toThrow(`triggers[0].with: ${message}`);
});

test.each([
  [{ pump: { type: 'mock' } }, 'an actuator has this name already'],
  [{ float: { type: 'mock' } }, 'an input has this name already'],
  [{ a: { type: 'file', path: 'a', min: 5, max: 5 } }, 'must be above min'],
  [{ a: { type: 'hwmon', name: 'lm75', channel: 'temp' } }, 'with its number, such as temp1'],
  [{ a: { type: 'iio', name: 'ads1015', channel: 'voltage0', unit: '%' } }, 'the channel gives V. Add the scale'],
])('a sensor is refused: %j', (bad, message) => {
  expect(() => defineProfile({ actuators, inputs, sensors: bad })).toThrow(message);
});
