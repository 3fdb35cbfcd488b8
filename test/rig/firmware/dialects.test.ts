import { join } from 'node:path';
import { test } from 'vitest';
import { voxpin } from '../../../scripts/rigs/processes.ts';
import { SOUND_CARD_PROGRAMS, startSoundCard } from '../../../scripts/rigs/sound-card.ts';
import { amplify, toBytes } from '../../../src/audio/pcm.ts';
import { DIALECT_NAMES } from '../../../src/dialects/index.ts';
import { startBroker } from '../../../src/platform/broker/embedded.ts';
import { speechOf } from '../../../src/rig/speech-of.ts';
import { needPrograms } from '../../support/needs.ts';
import { verdictsOf } from '../../support/scenarios.ts';
import { engines, startFirmware, writeFiles } from './rig.ts';

const speech = toBytes(amplify(await speechOf({ kind: 'say', value: 'turn on the light' }, engines.synthesiser), 0.5));
const speaking = (context, faults) => ({ file: join(writeFiles(context, { pcm: speech }), 'pcm'), ...faults });
const within = '30s';

for (const dialect of DIALECT_NAMES) {
  const light = (on) =>
    dialect === 'xiaozhi'
      ? { name: 'self.light.switch', params: { on } }
      : { name: 'set_light', params: { value: on } };

  test.concurrent(`${dialect} firmware is commanded after a dropped link and a reset, and only late over a stalled or a slow link`, async (context) => {
    const { expect } = context;
    const { run, reset, events } = await startFirmware(context, { dialect });
    // JoyInside has no answer to wait for, and the next fault must not catch its command.
    const command = (on) => [{ command: light(on) }, ...(dialect === 'joyinside' ? [{ wait: '1s' }] : [])];
    const { why, steps } = await run({
      steps: [
        ...[{ fault: { link: 'drop' } }, { expect: { link: 'down' } }, { expect: { link: 'up', within } }],
        ...[...command(true), { reset }, ...command(true)],
        ...[{ fault: { link: 'black-hole', for: '300ms' } }, ...command(false)],
        ...[{ fault: { delay: '300ms', way: 'down' } }, ...command(true)],
      ],
    });
    expect(why).toBe('passed');
    await expect.poll(() => events.of('actuator').map(({ value }) => value)).toEqual([true, true, false, true]);
    const faults = steps.filter(({ title }) => title.includes('300 ms'));
    for (const [index, { at }] of events.of('actuator').slice(2).entries()) {
      expect(at - faults[index].startedAt).toBeGreaterThan(250);
    }
  });

  test.concurrent(`${dialect} firmware has its speech heard and measured`, async (context) => {
    const { run } = await startFirmware(context, { dialect, speech: speaking(context) });
    const audio = { level: { min: '-40dB', max: '-10dB' }, min: '800ms' };
    const steps = [
      { expect: { link: 'up' }, as: 'up' },
      { expect: { audio, within } },
      { expect: { heard: { contains: 'light' }, within } },
      { never: { link: 'down', for: '1s' }, from: 'up' },
    ];
    context.expect((await run({ steps })).why).toBe('passed');
  });

  test.concurrent(`${dialect} firmware whose turn fails does not pass a never`, async (context) => {
    const { run } = await startFirmware(context, { dialect, speech: speaking(context) });
    const steps = [{ expect: { heard: {}, within } }, { never: { command: 'any' } }];
    const { why } = await run({ agent: { answers: [{ when: 'something else' }] }, steps });
    context.expect(why).toMatch(/^failed: .*unscripted/);
  });
}

test.concurrent('device-agent firmware is heard and commanded through an outside broker', async (context) => {
  const broker = await startBroker({ port: 0 });
  context.onTestFinished(() => broker.stop());
  const { run } = await startFirmware(context, { dialect: 'device-agent', speech: speaking(context) });
  const steps = [{ expect: { heard: { contains: 'light' }, within } }, { expect: { command: 'set_light', within } }];
  context.expect((await run({ steps }, { broker: broker.url })).why).toBe('passed');
});

test.concurrent.for([
  ['emqx', { gain: 30 }, /^failed: .*samples were clipped/],
  ['xiaozhi', { speed: 0.5 }, /^failed: it came at 0\.\d+ times real time/],
])('%s firmware that sends audio with %o fails for that', async ([dialect, faults, why], context) => {
  const { run } = await startFirmware(context, { dialect, speech: speaking(context, faults) });
  const steps = [{ expect: { reply: {}, within } }, { expect: { audio: { rate: 16_000 }, within: '1ms' } }];
  context.expect((await run({ steps })).why).toMatch(why);
});

test.concurrent.for([
  ['xiaozhi', 60_000, /^passed/],
  ['emqx', 1200, /^failed.*interrupted/],
  ['emqx', 0, /^failed.*silent/],
])('a microphone judges %s firmware that plays up to %i ms of its reply', async ([dialect, playsMs, why], context) => {
  needPrograms(context, ...SOUND_CARD_PROGRAMS);
  const card = await startSoundCard();
  context.onTestFinished(() => card.stop());
  const { args } = await startFirmware(context, { dialect, question: 'weather', playsMs, env: card.env });
  const agent = { answers: [{ reply: 'It is twenty one degrees, and the soil is dry.' }] };
  // The `never` lasts until the microphone has judged.
  const steps = [{ expect: { reply: {}, within } }, { never: { error: 'any' } }, { expect: { playback: {} } }];
  if (playsMs < 60_000) steps[2].expect.within = '1ms';
  const profile = { speech: { recogniser: { engine: 'small' } } };
  const folder = writeFiles(context, { 'a.yaml': { agent, steps, profile: 'profile.yaml' }, 'profile.yaml': profile });
  const program = voxpin(['test', '--json', folder, ...args, '--ear', 'default'], {
    env: { ...process.env, ...card.env },
  });
  await program.exited;
  const [{ outcome, actual, facts }] = verdictsOf(program);
  context.expect(`${outcome}: ${actual}`).toMatch(why);
  context.expect(facts.at(-1)).toMatchObject({ evidence: 'measured', by: 'the microphone' });
});
