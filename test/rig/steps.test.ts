import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { durationMs, rms } from '../../src/audio/pcm.ts';
import { encodeWav } from '../../src/audio/wav.ts';
import { DIALECT_NAMES } from '../../src/dialects/index.ts';
import { DEFAULT_PROFILE, defineProfile } from '../../src/profile/profile.ts';
import { RunContext } from '../../src/rig/run-context.ts';
import { Judge } from '../../src/rig/scenario/judge.ts';
import { loadScenario } from '../../src/rig/scenario/load.ts';
import { runScenario } from '../../src/rig/scenario/run.ts';
import { StepValidator } from '../../src/rig/scenario/step-validator.ts';
import { spokenTextFits } from '../../src/rig/scenario/values.ts';
import { openEngines } from '../../src/speech/select.ts';
import { folderOf, HALL } from '../support/scenarios.ts';

const engines = await openEngines();
afterAll(() => engines.close());

async function run(steps, { keep = false, files = {}, dialect = 'emqx', ...keys } = {}) {
  const folder = folderOf({ 'it.yaml': { profile: HALL, ...keys, steps }, ...files });
  const scenario = await loadScenario(join(folder, 'it.yaml'), {});
  const options = { spec: { kind: 'emulated' }, keep, signal: new AbortController().signal };
  return runScenario(
    { scenario: { ...scenario, profile: { ...scenario.profile, dialect } }, run: 1, options },
    async () => engines,
  );
}

async function passes(steps, keys) {
  const result = await run(steps, keys);
  expect(result.failure).toBeUndefined();
  expect(result.steps.map(({ outcome }) => outcome)).toEqual(steps.map(() => 'passed'));
  return result;
}

async function failsAtLast(steps, why, keys) {
  const result = await run(steps, keys);
  expect(result.steps.map(({ outcome }) => outcome)).toEqual([...steps.slice(1).map(() => 'passed'), 'failed']);
  expect(result).toMatchObject({ outcome: 'failed', failure: { line: result.steps.at(-1).line } });
  expect(result.failure.actual).toMatch(why);
}

const set = (name, value) => ({ name: `set_${name}`, params: { value } });
const lightOn = { type: 'turn on the light' };
const openDoor = { command: 'open_door' };
const mute = { command: set('volume', 0) };
const ofType = ({ events }, type) => events.filter((event) => event.type === type);

function inDialect(dialect) {
  return {
    run: (steps, keys) => run(steps, { dialect, ...keys }),
    passes: (steps, keys) => passes(steps, { dialect, ...keys }),
    failsAtLast: (steps, why, keys) => failsAtLast(steps, why, { dialect, ...keys }),
  };
}

describe('each kind of expectation passes when it should and fails when it should', () => {
  test.for([
    ['transcript', [{ say: 'turn on the fan' }], { heard: 'turn on the fan' }, { heard: 'turn on the light' }],
    ['typed text', [lightOn], { typed: 'turn on the light' }, { typed: 'turn on' }],
    ['exact reply', [lightOn], { reply: 'The light is on.' }, { reply: 'The light is on' }],
    ['part of a reply', [lightOn], { reply: { contains: 'LIGHT' } }, { reply: { contains: 'fan' } }],
    ['pattern of a reply', [lightOn], { reply: { matches: 'is on\\.$' } }, { reply: { matches: '^light' } }],
    ['least audio', [lightOn], { playback: { min: '500ms' } }, { playback: { min: '5s' } }],
    ['most audio', [lightOn], { playback: { max: '5s' } }, { playback: { max: '500ms' } }],
    ['silence', [mute, lightOn], { playback: { silent: true } }, { playback: {} }],
    ['command', [lightOn], { command: 'set_light' }, { command: 'set_fan' }],
    [
      'parameters',
      [lightOn],
      { command: 'any', params: { value: 'on' } },
      { command: 'any', params: { value: false } },
    ],
    ['refusal', [{ command: set('light', 'blue') }], { command: 'set_light', ok: false }, { command: 'set_light' }],
    ['actuator', [lightOn], { actuator: 'light', value: 'on' }, { actuator: 'light', value: 'off' }],
    [
      'level',
      [{ command: set('volume', 40) }],
      { actuator: 'volume', value: '40%' },
      { actuator: 'volume', value: 41 },
    ],
    ['pin', [lightOn], { pin: 17, level: 'high' }, { pin: 17, level: 'low' }],
    [
      'long pulse',
      [openDoor],
      { pin: 6, level: 0, pulse: '500ms', tolerance: '200ms' },
      { pin: 6, level: 0, pulse: '300ms' },
    ],
    [
      'short pulse',
      [openDoor],
      { actuator: 'door', value: 'on', pulse: '700ms', tolerance: '250ms' },
      { actuator: 'door', value: 'on', pulse: '2s' },
    ],
    ['state', [lightOn], { state: 'speaking' }, { state: 'listening' }],
    ['link', [{ fault: { link: 'drop', for: '20s' } }], { link: 'down' }, { link: 'up' }],
    ['turn', [lightOn], { turn: 'done' }, { turn: 'failed' }],
    ['error', [{ instruction: { a: 1 } }], { error: 'unmatched_instruction' }, { error: 'reply_timeout' }],
    [
      'message',
      [{ instruction: 5 }],
      { error: 'any', message: { contains: 'no rule' } },
      { error: 'any', message: 'no' },
    ],
  ])('%s', async ([, actions, right, wrong]) => {
    await passes([...actions, { expect: right }]);
    await failsAtLast([...actions, { expect: { ...wrong, within: '4s' } }], /did not come|lasted/);
  });

  test('the wake phrase', async () => {
    const keys = {
      profile: 'p.yaml',
      files: { 'p.yaml': { audio: { listen: 'wake', wakePhrase: 'hello computer' } } },
    };
    const unwoken = [{ say: 'good morning' }, { never: { wake: true, for: '3s' } }];
    await passes([...unwoken, { say: 'hello computer' }, { expect: { wake: true } }], keys);
  });

  test.for([
    [{ actuator: 'light', value: 'on' }, { actuator: 'light', value: 'off' }, 'light is on'],
    [{ pin: 'door', level: 'high' }, { pin: 'door', level: 'low' }, 'the pin is high'],
    [{ state: 'idle' }, { state: 'offline' }, 'the device is idle'],
  ])('a check of %j', ([right, wrong, why]) =>
    failsAtLast([{ command: set('light', true) }, { check: right }, { check: wrong }], why),
  );
});

describe('order', () => {
  const both = { agent: { answers: [{ commands: [set('light', true), set('fan', true)], reply: 'Both.' }] } };
  const on = (actuator) => ({ expect: { actuator, value: 'on', within: '2s' } });

  test("one command's events fit in any order, before or after the reply", () =>
    passes([
      lightOn,
      { expect: { playback: {} } },
      { expect: { reply: {} } },
      { expect: { pin: 17 } },
      on('light'),
      { expect: { command: 'set_light' } },
    ]));

  test('two commands fit only in the order in which they came', async () => {
    await passes([{ type: 'go' }, on('light'), on('fan')], both);
    await failsAtLast([{ type: 'go' }, on('fan'), { expect: { pin: 17, within: '1s' } }], 'too early', both);
  });

  test('an event that came during a wait is not missed', () => passes([lightOn, { wait: '5s' }, on('light')]));

  test('one event satisfies one step', () => failsAtLast([lightOn, on('light'), on('light')], 'did not come'));

  test('an event from before the latest action is too old', () =>
    failsAtLast([lightOn, { type: 'hello' }, on('light')], 'did not come'));

  test('`from` reaches back past later actions', () =>
    passes([{ ...lightOn, as: 'first' }, { type: 'hello' }, { ...on('light'), from: 'first' }]));

  test('the late end of an earlier turn does not pass for that of the latest question', async () => {
    const context = new RunContext({ skips: true, seed: 1 });
    const judge = new Judge({ ...context, validator: new StepValidator(defineProfile()) });
    const done = () =>
      context.skipping(() =>
        judge.expect({ turn: 'done', within: 1000 }, context.clock.now(), undefined, new AbortController().signal),
      );
    context.events.report({ type: 'typed', taskId: 'old', text: 'first' });
    judge.actionBegins(true);
    context.events.report({ type: 'turn', taskId: 'old', outcome: 'done' });
    expect(await done()).toMatch('did not come');
    context.events.report({ type: 'turn', taskId: 'new', outcome: 'done' });
    expect(await done()).toMatchObject({ index: 3 });
  });

  test('`bargeIn` cuts the reply short', () =>
    passes([
      lightOn,
      { expect: { state: 'speaking' } },
      { type: 'hello', bargeIn: true },
      { expect: { playback: { interrupted: true } } },
      { expect: { playback: {} } },
    ]));

  test('`never` sees what happened during the action and the steps since', () =>
    failsAtLast(
      [{ type: 'go' }, on('fan'), { expect: { turn: 'done' } }, { never: { actuator: 'light' } }],
      'light is on',
      both,
    ));

  test('`never` sees what comes late in its span, and nothing after it', async () => {
    const late = { agent: { answers: [{ delay: '5s', commands: [set('fan', true)] }] } };
    await passes([{ type: 'go' }, { never: { actuator: 'fan', for: '2s' } }], late);
    await failsAtLast([{ type: 'go' }, { never: { actuator: 'fan', for: '9s' } }], 'fan is on', late);
  });

  test('`never` passes over the start of the device and over what was expected', () =>
    passes([{ never: { state: 'offline' } }, lightOn, on('light'), { never: { actuator: 'light' } }]));

  test('a question waits for the reply before it', async () => {
    const result = await passes([
      { say: 'turn on the light' },
      { say: 'turn on the fan' },
      on('fan'),
      { check: { actuator: 'light', value: 'on' } },
    ]);
    expect(ofType(result, 'playback')[0].interrupted).toBe(false);
  });

  test('steps after a failure are skipped', async () => {
    const result = await run([on('fan'), lightOn]);
    expect(result.steps.map(({ outcome }) => outcome)).toEqual(['failed', 'skipped']);
    expect(ofType(result, 'typed')).toEqual([]);
  });
});

describe.for(DIALECT_NAMES)('in %s, a device that was never put to the test does not pass', (dialect) => {
  const { run, passes, failsAtLast } = inDialect(dialect);
  const quiet = { never: { actuator: 'fan' } };
  const script = (answer) => ({ agent: { answers: [answer] } });
  const slowFan = script({ delay: '5s', commands: [set('fan', true)] });

  test.for([
    ['a misspelt command', { command: 'set_fna' }, /refused.*set_fan/],
    ['a refused command', { command: set('fan', 'blue') }, /refused.*ok: false/],
    ['an Instruction that matches nothing', { instruction: { action: 'lmap' } }, /unmatched_instruction/],
    ['an Instruction whose command is refused', { instruction: { action: 'lamp', state: 'blue' } }, /refused/],
    ["a script's misspelt command", { type: 'go' }, /refused/, script({ commands: ['set_fna'] })],
    ['a turn that fails', { type: 'go' }, /unscripted/, script({ when: 'stay' })],
    ['a spoken turn that fails', { say: 'turn on the fan' }, /unscripted/, script({ when: 'stay' })],
  ])('%s', async ([, action, why, keys]) => {
    for (const steps of [[action], [action, quiet, { command: 'get_state' }]]) {
      const result = await run(steps, keys);
      expect(result).toMatchObject({ outcome: 'failed', failure: { line: result.steps[0].line } });
      expect(result.failure.actual).toMatch(why);
    }
  });

  test('a failure that is expected, scripted or caused by a fault is none', async () => {
    await passes([{ command: 'set_fna' }, quiet, { expect: { command: 'set_fna', ok: false } }]);
    await passes([{ type: 'go' }, { expect: { turn: 'failed' } }], script({ when: 'stay' }));
    await passes([{ type: 'go' }, quiet], script({ fail: 'overloaded' }));
    await passes([{ fault: { agent: 'dead' } }, lightOn, quiet, { heal: true }]);
  });

  test('a fault excuses no refusal, and nothing after it has healed', async () => {
    const fault = { fault: { delay: '10ms' } };
    await failsAtLast([fault, { command: 'set_fna' }], 'refused');
    await failsAtLast([fault, { heal: true }, { type: 'go' }], 'unscripted', script({ when: 'stay' }));
  });

  test.for(['push', 'vad', 'open'])('`never` watches until the turn is over, with listen: %s', (listen) =>
    failsAtLast([{ say: 'turn on the fan' }, quiet], 'fan is on', {
      ...slowFan,
      profile: 'p.yaml',
      files: { 'p.yaml': { ...DEFAULT_PROFILE, audio: { listen } } },
    }),
  );

  test('a blank reply is not any reply', () =>
    failsAtLast([{ type: 'go' }, { expect: { reply: {}, within: '2s' } }], 'did not come', script({ reply: ' ' })));

  test('a `check` right after a question waits for its turn', () =>
    failsAtLast([{ type: 'go' }, { check: { actuator: 'fan', value: 'off' } }], 'fan is on', slowFan));

  test('a transcript is compared without its capitals and punctuation', () =>
    failsAtLast([{ say: 'turn on the fan' }, { never: { heard: 'Turn on the fan!' } }], 'it came'));
});

test('a `check` also waits for the turn of a question that a button asked', () =>
  failsAtLast([{ press: 'ask' }, { check: { actuator: 'fan', value: 'off' } }], 'fan is on', {
    agent: { answers: [{ delay: '5s', commands: [set('fan', true)] }] },
    profile: 'p.yaml',
    files: {
      'p.yaml': { ...DEFAULT_PROFILE, inputs: { ask: { type: 'button', line: 4, action: 'text', text: 'go' } } },
    },
  }));

test.for([
  ['你好，小智！', '你好小智', true],
  ['把灯调到 50', '把灯调到50。', true],
  ['Don’t stop', "don't stop", true],
  ['cafe\u0301', 'caf\u00e9', true],
  ['room-5', 'room 5', true],
  ['बत्ती', 'बत्ता', false],
  ['ปิดไฟ', 'ปูดไฟ', false],
  ['set it to -5', 'set it to 5', false],
  ['1.5', '15', false],
])('whether %j and %j are the same speech', ([is, heard, same]) => expect(spokenTextFits({ is }, heard)).toBe(same));

describe.for(DIALECT_NAMES)('time in %s', (dialect) => {
  const { passes, failsAtLast } = inDialect(dialect);
  const within = (budget) => [{ type: 'go' }, { expect: { reply: 'Late.', within: budget } }];

  test('a slow agent misses a short budget and meets a long one', async () => {
    const slow = { agent: { answers: [{ delay: '2s', reply: 'Late.' }] } };
    await failsAtLast(within('1s'), 'did not come', slow);
    await passes(within('9s'), slow);
  });

  test('an event that is already there is still judged by when it came', () =>
    failsAtLast(
      [{ type: 'go', as: 'asked' }, { wait: '5s' }, { expect: { reply: {}, within: '1s' }, from: 'asked' }],
      'it came after',
      { agent: { answers: [{ delay: '2s', reply: 'Late.' }] } },
    ));

  test('a reply that the server paces is played whole, and takes its own length', async () => {
    const reply = 'This is a long answer. '.repeat(8);
    const steps = [
      { type: 'go' },
      { expect: { playback: { min: '10s' }, within: '1min' } },
      { expect: { turn: 'done' } },
    ];
    const result = await passes(steps, { agent: { answers: [{ reply }] } });
    const [{ at, playedMs }] = ofType(result, 'playback');
    const one = await engines.synthesiser.synthesise(reply.slice(0, 22), new AbortController().signal);
    expect(playedMs / 8 / durationMs(one.samples.length, one.sampleRate)).toBeCloseTo(1, 1);
    expect(at - ofType(result, 'typed')[0].at).toBeGreaterThanOrEqual(playedMs);
  });

  test('no time limit of the link or the session fires because minutes were skipped', async () => {
    const { events } = await passes([
      lightOn,
      { wait: '5min' },
      { type: 'turn on the fan' },
      { expect: { actuator: 'fan' } },
    ]);
    expect(events.filter(({ type, up }) => type === 'error' || up === false)).toEqual([]);
  });
});

describe('a scripted agent', () => {
  test.for(['ws', 'joyinside', 'bailian', 'dolphinx'])('hears, acts, answers and fails over %s', (protocol) => {
    const answers = [{ when: 'Good evening!', commands: [set('light', true)], reply: 'Evening.' }, { fail: 'broken' }];
    return passes(
      [
        { say: 'good evening' },
        { expect: { actuator: 'light' } },
        { expect: { reply: 'Evening.' } },
        { type: 'more' },
        { expect: { turn: 'failed' } },
      ],
      { agent: { protocol, answers } },
    );
  });

  test('fails a question that it has no answer to', () =>
    passes([{ type: 'one' }, { type: 'two' }, { expect: { error: 'unscripted' } }], {
      agent: { answers: [{ reply: 'Once.' }] },
    }));
});

describe('faults', () => {
  test('a black hole is found by the keep-alive, and the device comes back after it', () =>
    passes(
      [
        { fault: { link: 'black-hole' } },
        { expect: { link: 'down' } },
        { heal: true },
        { expect: { state: 'idle', within: '20s' } },
        lightOn,
        { expect: { actuator: 'light' } },
      ],
      { profile: 'p.yaml', files: { 'p.yaml': { ...DEFAULT_PROFILE, keepAliveS: 1 } } },
    ));

  test.for([{ delay: '2s', way: 'up' }, { agentDelay: '2s' }, { lose: '100%' }])('%j holds a reply up', (fault) =>
    failsAtLast([{ fault }, lightOn, { expect: { reply: {}, within: '1900ms' } }], 'did not come'),
  );

  test('a fault with `for` ends by itself', () =>
    passes([{ fault: { lose: '100%', for: '1s' } }, { wait: '1100ms' }, lightOn, { expect: { reply: {} } }]));

  test('the same seed loses and repeats the same messages, and jitter keeps their order', async () => {
    const levels = Array.from({ length: 16 }, (_, index) => index + 1);
    const steps = [
      { fault: { lose: '30%', duplicate: '30%', jitter: '300ms', way: 'down' } },
      ...levels.map((level) => ({ command: set('volume', level) })),
    ];
    const arrived = async (seed) => ofType(await passes(steps, { seed }), 'command').map(({ params }) => params.value);
    const first = await arrived(1);
    expect(new Set(first).size).toBeLessThan(levels.length);
    expect(new Set(first).size).toBeLessThan(first.length);
    expect(first).toEqual(first.toSorted((a, b) => a - b));
    expect(await arrived(1)).toEqual(first);
    expect(await arrived(2)).not.toEqual(first);
  });

  test('noise has the signal-to-noise ratio that was asked for', async () => {
    const keys = { keep: true, profile: 'p.yaml', files: { 'p.yaml': { audio: { listen: 'push' } } } };
    const { microphone } = await passes([{ fault: { noise: '20dB' } }, { wait: '1s' }, { say: 'hello there' }], keys);
    const [{ samples }] = microphone;
    const [noise, both] = [rms(samples.subarray(0, 15_000)), rms(samples.subarray(16_000))];
    expect(10 * Math.log10(both ** 2 / noise ** 2 - 1)).toBeCloseTo(20, 0);
  });

  test('echo makes a device that wrongly trusts its microphone interrupt itself', async () => {
    const keys = { profile: 'p.yaml', files: { 'p.yaml': { audio: { echoCancelled: true } } } };
    await passes([{ type: 'hello' }, { expect: { playback: {} } }], keys);
    await passes(
      [{ fault: { echo: '50%' } }, { type: 'hello' }, { expect: { playback: { interrupted: true } } }],
      keys,
    );
  });
});

test('a WAV file is spoken with the talk button where the profile needs one, and the traffic is kept', async () => {
  const speech = await engines.synthesiser.synthesise('turn the volume down');
  const files = { 'q.wav': encodeWav(speech), 'p.yaml': { audio: { listen: 'push' } } };
  const result = await passes([{ wav: 'q.wav' }, { expect: { actuator: 'volume' } }, { expect: { playback: {} } }], {
    keep: true,
    profile: 'p.yaml',
    files,
  });
  expect(rms(result.microphone[0].samples)).toBeCloseTo(rms(speech.samples), 2);
  expect(durationMs(result.speaker[0].samples.length)).toBeCloseTo(ofType(result, 'playback')[0].playedMs, -2);
  expect(result.wire.map(({ way, name }) => `${way} ${name}`)).toEqual(
    expect.arrayContaining(['up initializeSession', 'up voiceTalk', 'down command', 'down voiceTalk']),
  );
  expect(structuredClone(result)).toEqual(result);
});
