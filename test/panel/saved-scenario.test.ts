import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { DIALECT_NAMES } from '../../src/dialects/index.ts';
import { savedSession, verdictOn } from '../support/panel-session.ts';

/** Long times keep a busy machine from changing the order of events. A campaign may shorten them all. */
const SECOND_MS = Number(process.env.SESSION_SECOND_MS ?? 1000);

const PROFILE = {
  audio: { listen: 'push' },
  actuators: {
    light: { type: 'switch', line: 17 },
    fan: { type: 'switch', line: 27, safeOnLinkLoss: true },
    door: { type: 'pulse', line: 6, pulseMs: 10 * SECOND_MS },
    pump: { type: 'switch', line: 5, maxOnMs: 24 * SECOND_MS },
    blind: { type: 'servo', pwm: 1, safeOnLinkLoss: true },
    vent: { type: 'switch', line: 13 },
    heater: { type: 'switch', line: 12 },
    cooler: { type: 'switch', line: 16, minOffMs: 18 * SECOND_MS },
  },
  interlocks: [['heater', 'cooler']],
  inputs: {
    flip: { type: 'button', line: 23, action: 'command', run: 'set_fan', with: { value: 'toggle' } },
    ask: { type: 'button', line: 22, action: 'text', text: 'turn off the light' },
    talk: { type: 'button', line: 21, action: 'talk' },
    call: { type: 'button', line: 19, action: 'talk' },
    bell: { type: 'button', line: 26, action: 'text', text: 'turn on the light' },
    mute: { type: 'button', line: 20, action: 'mute' },
    window: { type: 'sensor', line: 24, debounceMs: 0 },
  },
  sensors: { temperature: { type: 'mock', unit: '°C', initial: 20 } },
  triggers: [
    { when: { sensor: 'temperature', above: 30, hysteresis: 2 }, run: 'set_cooler', with: { value: 'on' } },
    { when: { sensor: 'temperature', below: 15 }, run: 'set_cooler', with: { value: 'off' } },
    { when: { input: 'window' }, run: 'set_heater', with: { value: 'off' } },
    { when: { input: 'call' }, run: 'set_vent', with: { value: 'toggle' } },
    { when: { input: 'bell' }, run: 'set_vent', with: { value: 'toggle' } },
    { when: { input: 'call', is: 'off' }, run: 'set_blind', with: { value: 10 } },
  ],
  instructions: [{ when: { action: 'lamp' }, run: 'set_light', with: { value: 'toggle' } }],
};

const toggle = (name) => ({ name, params: { value: 'toggle' } });
const OTHER_AGENT = [
  {
    when: { contains: 'light' },
    delay: 3 * SECOND_MS,
    commands: [toggle('set_light'), toggle('set_door')],
    reply: 'Done.',
  },
  { when: { contains: 'fan' }, commands: [toggle('set_oven')], instruction: { action: 'lamp' }, reply: '好的' },
  { when: { contains: 'window' }, commands: [], reply: 'Let me see', fail: 'the model is overloaded' },
  { when: {}, commands: [], reply: `The password is planted-4711, in \${HOME}.` },
];

const set = (name, value, more) => (session) => session.device.run({ name: `set_${name}`, params: { value, ...more } });
const type = (text) => (session) => void session.device.type(text);
const press =
  (name) =>
  ({ device }) =>
    [true, false].forEach((down) => void device.pushButton(name, down));
const reading = (value) => (session) => session.device.sensors.set('temperature', value);

const MOVES = {
  askLight: type('turn on the light'),
  askFan: type('turn on the fan'),
  askWindow: type('is the window open'),
  askSecret: type('my password is planted-4711'),
  interrupt: ({ device }) => device.interrupt(),
  light: set('light', 'toggle'),
  briefLight: set('light', 'on', { forMs: 17 * SECOND_MS }),
  fan: set('fan', true),
  door: set('door', true),
  pump: set('pump', 'toggle'),
  blind: set('blind', 45),
  vent: set('vent', 'toggle'),
  heater: set('heater', 'toggle'),
  cooler: set('cooler', 'toggle'),
  refused: set('light', 'dim'),
  unknown: set('oven', true),
  instruction: ({ device }) => device.instruct({ action: 'lamp' }),
  unmatched: ({ device }) => device.instruct({ action: 'none' }),
  flip: press('flip'),
  ask: press('ask'),
  talk: press('talk'),
  call: press('call'),
  bell: press('bell'),
  mute: press('mute'),
  unmute: ({ device }) => device.mute(false),
  window: ({ device, pins }) => pins.drive(24, device.read().window ? 0 : 1),
  hot: reading(35),
  warm: reading(29),
  cold: reading(10),
  unplugged: reading(null),
  cut: ({ channel }) => channel.setCut(true),
  restore: ({ channel }) => channel.setCut(false),
};

const changed = (section, name, change) => ({
  ...PROFILE,
  [section]: { ...PROFILE[section], [name]: change && { ...PROFILE[section][name], ...change } },
});
const moved = (name, cause) => (event) => event.name === name && event.cause?.type === cause;
const pressed = (name) => (event) => event.type === 'input' && event.name === name;

/** Each change of behaviour, and the event of a session that it would have altered. */
const MUTANTS = {
  'a moved line': [changed('actuators', 'light', { line: 18 }), moved('light', 'command')],
  'an inverted line': [changed('actuators', 'light', { activeLow: true }), moved('light', 'command')],
  'a longer pulse': [changed('actuators', 'door', { pulseMs: 15 * SECOND_MS }), moved('door', 'timer')],
  'a shorter pulse': [changed('actuators', 'door', { pulseMs: 5 * SECOND_MS }), moved('door', 'timer')],
  'no time limit': [changed('actuators', 'pump', { maxOnMs: undefined }), moved('pump', 'timer')],
  'not safe on link loss': [changed('actuators', 'fan', { safeOnLinkLoss: false }), moved('fan', 'link')],
  'another pulse width': [changed('actuators', 'blind', { maxPulseUs: 2400 }), moved('blind', 'command')],
  'a deleted button': [changed('inputs', 'flip', undefined), pressed('flip')],
  'another action': [changed('inputs', 'flip', { run: 'set_vent' }), pressed('flip')],
  'no interlock': [{ ...PROFILE, interlocks: [] }, (event) => event.code === 'interlock'],
  'no rest': [
    changed('actuators', 'cooler', { minOffMs: undefined }),
    (event) => event.code === 'min_off' && event.name === 'set_cooler',
  ],
  'no triggers': [{ ...PROFILE, triggers: [] }, (event) => event.source === 'trigger'],
  'no rule': [{ ...PROFILE, instructions: [] }, (event) => event.matched],
};

function play(moves, { dialect = 'emqx', answers } = {}) {
  const use = async (session) => {
    for (const [move, pauseMs = 7 * SECOND_MS] of moves) {
      await MOVES[move](session);
      if (pauseMs > 0) await session.pause(pauseMs);
    }
  };
  return savedSession({ ...PROFILE, dialect }, use, answers);
}

test('any session saves as a scenario that passes, and that fails once the device behaves otherwise', async () => {
  const move = fc.tuple(
    fc.constantFrom(...Object.keys(MOVES)),
    fc.constantFrom(0, 5, 200, 7 * SECOND_MS, 14 * SECOND_MS),
  );
  const session = fc.array(move, { maxLength: 14, size: 'max' });
  const killed = new Set();
  const seldom = [
    'heater',
    'hot',
    'heater',
    'cooler',
    'cooler',
    'pump',
    'pump',
    'pump',
    'fan',
    'cut',
    'flip',
    'door',
    'restore',
    'blind',
  ];
  await fc.assert(
    fc.asyncProperty(session, fc.boolean(), fc.constantFrom(...DIALECT_NAMES), async (moves, foreign, dialect) => {
      const { yaml, events } = await play([['vent'], ...moves], {
        dialect,
        answers: foreign ? OTHER_AGENT : undefined,
      });
      expect(yaml).not.toContain('planted');
      expect(await verdictOn(yaml), yaml).toBe('passed');
      const exposed = Object.keys(MUTANTS).filter((name) => events.some(MUTANTS[name][1]));
      for (const name of exposed.filter((each) => !killed.has(each) || process.env.FUZZ_RUNS)) {
        expect(await verdictOn(yaml, { ...MUTANTS[name][0], dialect }), `${name}\n${yaml}`).not.toBe('passed');
        killed.add(name);
      }
    }),
    {
      seed: Number(process.env.FUZZ_SEED ?? 19),
      numRuns: Number(process.env.FUZZ_RUNS ?? 30),
      endOnFailure: true,
      examples: [[seldom.map((name) => [name]), false, 'emqx']],
    },
  );
  expect([...killed].sort()).toEqual(Object.keys(MUTANTS).sort());
}, 300_000);

const steps = async (...moves) =>
  parse((await play(moves)).yaml)
    .steps.slice(1)
    .filter((step) => !step.never);

test('a question during a reply barges in, and one that was never sent is no step', async () => {
  const moves = [['askLight', 200], ['askFan'], ['cut'], ['askWindow'], ['restore']];
  expect((await steps(...moves)).filter((step) => !step.expect)).toEqual([
    { type: 'turn on the light' },
    { type: 'turn on the fan', bargeIn: true },
    { fault: { link: 'cut' } },
    { heal: true },
  ]);
});

test('a change that the session did not have fails the scenario', async () => {
  const { yaml } = await play([['light'], ['cut'], ['restore']]);
  expect(await verdictOn(yaml, changed('actuators', 'light', { safeOnLinkLoss: true }))).toMatch(/never light/);
});

test('what triggers did at the start is checked, and their timers are followed', async () => {
  const profile = {
    ...changed('sensors', 'temperature', { initial: 35 }),
    inputs: { dry: { type: 'sensor', line: 24, bias: 'pull-up' } },
    triggers: [PROFILE.triggers[0], { when: { input: 'dry' }, run: 'set_door', with: { value: 'on' } }],
  };
  const { yaml } = await savedSession(profile, ({ pause }) => pause(14 * SECOND_MS));
  expect(await verdictOn(yaml)).toBe('passed');
  for (const kept of profile.triggers) expect(await verdictOn(yaml, { ...profile, triggers: [kept] })).toMatch(/^line/);
});

test('a command that the device takes without announcing it is saved too', async () => {
  const profile = { actuators: { lamp: { type: 'dimmer', pwm: 0 } } };
  const { yaml } = await savedSession(profile, ({ device }) => device.run({ name: 'increase_lamp', params: {} }));
  expect([yaml, await verdictOn(yaml)]).toEqual([expect.stringContaining('value: 10'), 'passed']);
});

test('of readings that moved nothing, only the extremes and the last are steps', async () => {
  const { yaml } = await savedSession(PROFILE, ({ device }) => {
    for (let index = 0; index <= 5000; index++) device.sensors.set('temperature', 15 + Math.abs((index % 20) - 10));
  });
  expect(parse(yaml).steps.flatMap((step) => step.sensor?.temperature ?? []).length).toBeLessThanOrEqual(3);
});

test('a session too long for one file is saved as far as it fits, says so, and passes', async () => {
  const { yaml, endsAt, events } = await savedSession(PROFILE, async (session) => {
    for (let index = 0; index < 6000; index++) await MOVES.light(session);
  });
  expect(endsAt).toBeLessThan(events.at(-1).at);
  expect(yaml.match(/set_light/g).length).toBeGreaterThan(5000);
  expect(await verdictOn(yaml)).toBe('passed');
});

const LONG = 'word '.repeat(60_000);

test.for([
  ['Instructions', ({ device }) => device.instruct({ action: 'lamp', note: LONG.slice(0, 50_000) }), 40],
  ['long questions', ({ device }) => device.type(LONG + LONG.slice(0, 80_000)), 3],
  ['long replies', ({ device }) => device.type('tell me'), 2],
])('a session of %s is cut to fit one file too', async ([, move, count]) => {
  const use = async (session) => {
    for (let index = 0; index < count; index++) await move(session);
  };
  const answers = [
    { when: 'tell me', commands: [toggle('set_light')], reply: `${'-'.repeat(300_000)}.` },
    { when: {}, commands: [], reply: 'Yes.' },
  ];
  const { yaml, endsAt } = await savedSession(PROFILE, use, answers);
  expect([await verdictOn(yaml), endsAt]).toEqual(['passed', expect.any(Number)]);
});

test("a change to what a button gives a command's program fails the scenario", async () => {
  const profile = (run, room) => ({
    commands: Object.fromEntries(
      ['ring', 'erase'].map((name) => [
        name,
        { program: [process.execPath, '-e', ''], parameters: { room: { type: 'string' } } },
      ]),
    ),
    inputs: { bell: { type: 'button', line: 4, action: 'command', run, with: { room } } },
  });
  const { yaml } = await savedSession(
    profile('ring', 'hall'),
    (session) => press('bell')(session) ?? session.pause(100),
  );
  expect(await verdictOn(yaml)).toBe('passed');
  expect(await verdictOn(yaml, profile('erase', 'hall'))).toMatch('did not come');
  expect(await verdictOn(yaml, profile('ring', 'attic'))).toMatch('did not come');
});

test('a program that was still running when it was asked for again saves as a scenario that passes', async () => {
  const profile = { commands: { ring: { program: [process.execPath, '-e', ''] } } };
  const ring = ({ device }) => Promise.all([1, 2].map(() => device.run({ name: 'ring', params: {} })));
  const { yaml, events } = await savedSession(profile, ring);
  expect(events).toContainEqual(expect.objectContaining({ type: 'command', code: 'busy' }));
  expect(await verdictOn(yaml)).toBe('passed');
});
