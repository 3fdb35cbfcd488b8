import { afterAll, describe, expect, test, vi } from 'vitest';
import { mix, noise } from '../../scripts/rigs/noises.ts';
import { echoOf } from '../../scripts/speech/echo-room.ts';
import { playScene, speakAll, trapsFor } from '../../scripts/speech/echo-scores.ts';
import { EchoCanceller } from '../../src/audio/echo/canceller.ts';
import { findDelay, MAX_DELAY, WINDOW } from '../../src/audio/echo/delay.ts';
import * as speexdsp from '../../src/audio/echo/speexdsp.ts';
import { amplify, concat, rms, sampleCount, slices } from '../../src/audio/pcm.ts';
import { Listening } from '../../src/bridge/listening.ts';
import { createWakeSpotter } from '../../src/speech/offline/wake.ts';
import { needEchoFilter } from '../support/sound.ts';
import { sentSpeech, spokenDevice, turnsOf } from '../support/spoken-device.ts';

const PHRASE = 'hey computer';
const [story, phrase, stop, request, longRequest, okay, ...traps] = await speakAll([
  ['Tomorrow will begin with rain in the west, and the wind will rise towards noon, so take a coat if you go out.'],
  [PHRASE],
  ['stop'],
  ['turn on the light'],
  ['could you please not turn on the light in the kitchen until everyone has come home from school'],
  ['Okay, the light is on.'],
  ...trapsFor(PHRASE),
]);
const spotter = await createWakeSpotter(PHRASE);
afterAll(() => spotter.close());

const silence = (spanMs) => new Int16Array(sampleCount(spanMs));
const inRoom = (listen, more = {}) => spokenDevice(spotter, { listen, ...more }, { continuous: false });
const SCENE = { reply: story, speaker: 'faithful', seed: 1, delayMs: 90 };

test.for([0, 1234, 15_000])('a delay of %i samples is found exactly, under a voice that is as loud', (delay) => {
  const played = story.subarray(0, MAX_DELAY + WINDOW);
  const echo = echoOf(played, { seed: 2 }).subarray(MAX_DELAY - delay, MAX_DELAY - delay + WINDOW);
  const voice = amplify(request.subarray(4000, 4000 + WINDOW), 0.5);
  expect(findDelay(mix(voice, echo, 0), played)).toBe(delay);
  expect(findDelay(noise('pink', 500, 0.01), played)).toBeUndefined();
});

test('what the filter has learnt holds for a later sound with another delay', async (context) => {
  const filter = await needEchoFilter(context);
  const residuals = [];
  const cancel = (heard, played) => residuals[residuals.push(filter.cancel(heard, played)) - 1];
  const canceller = new EchoCanceller(async () => ({ cancel }));
  await canceller.load();
  function residualOf(sound, delayMs) {
    residuals.length = 0;
    for (const [index, chunk] of [
      ...slices(concat([silence(delayMs), echoOf(sound, { seed: 3 }), silence(500)]), 320),
    ].entries()) {
      if (index * 320 < sound.length) canceller.play(sound.subarray(index * 320, index * 320 + 320));
      else canceller.endSound(false);
      canceller.push(chunk, () => {});
    }
    return rms(concat(residuals));
  }
  const unlearnt = residualOf(okay, 60);
  residualOf(story, 120);
  expect(residualOf(okay, 171.3)).toBeLessThan(unlearnt / 3);
});

describe.for([
  ['no echo', () => silence(0)],
  ['an echo', (sound) => echoOf(sound, { seed: 5 })],
  ['an overdriven speaker', (sound) => echoOf(sound, { seed: 5, overdriven: true })],
])('with %s', ([, echo]) => {
  test.for([100, 500, 1500])('a long request %i ms into the first reply keeps its words', async (atMs, context) => {
    const filter = await needEchoFilter(context);
    const canceller = new EchoCanceller(async () => filter);
    await canceller.load();
    canceller.push(noise('pink', 1000, 0.0005), () => {});
    const person = concat([silence(atMs), amplify(longRequest, rms(echoOf(story, { seed: 5 })) / rms(longRequest))]);
    const room = mix(mix(noise('pink', 8000, 0.0005), person, 0), echo(story), sampleCount(90));
    const cleaned = [];
    for (let at = 0; at < room.length; at += 320) {
      if (at < story.length) canceller.play(story.subarray(at, at + 320));
      else canceller.endSound(false);
      canceller.push(room.subarray(at, at + 320), (samples) => cleaned.push(samples));
    }
    // The filter's output is one frame late.
    const kept = [...slices(concat(cleaned).subarray(320), sampleCount(100))].map(rms);
    const said = [...slices(person, sampleCount(100))].map(rms);
    const words = [...said.keys()].filter((index) => said[index] > Math.max(...said) / 4);
    expect(words.length).toBeGreaterThan(25);
    expect(words.filter((index) => kept[index] < said[index] / 10)).toEqual([]);
  });
});

describe.for(['wake', 'vad'])('in %s', (listen) => {
  test('"stop" ends a reply and sends nothing, and other talk does neither', async (context) => {
    await needEchoFilter(context);
    const rig = await inRoom(listen);
    expect(await playScene(rig, { ...SCENE, person: { samples: request, atMs: 2000 } })).toBe(false);
    expect(await playScene(rig, { ...SCENE, delayMs: 140, person: { samples: stop, atMs: 1000 } })).toBe(true);
    expect([turnsOf(rig), rig.device.state]).toEqual([0, 'idle']);
  });

  test('the phrase ends a reply, and the request after it is sent', async (context) => {
    await needEchoFilter(context);
    const rig = await inRoom(listen);
    await playScene(rig, { ...SCENE, reply: okay, delayMs: 55 });
    expect(await playScene(rig, { ...SCENE, person: { samples: phrase, atMs: 2500 } })).toBe(true);
    await rig.utter(silence(1000), 0);
    expect(turnsOf(rig)).toBe(0);
    await rig.utter(concat([request, silence(500)]), 0);
    expect([turnsOf(rig), rig.device.state]).toEqual([1, 'thinking']);
  });

  test('a request in the same breath as the phrase is sent', async (context) => {
    await needEchoFilter(context);
    const rig = await inRoom(listen);
    const samples = concat([phrase.subarray(0, -sampleCount(800)), request]);
    expect(await playScene(rig, { ...SCENE, person: { samples, atMs: 2500 } })).toBe(true);
    await rig.utter(silence(1000), 0);
    expect(rig.events.of('utterance')).toMatchObject([{ durationMs: expect.toSatisfy((spanMs) => spanMs > 1500) }]);
  });

  test.for(['faithful', 'overdriven'])("the device's own words, from a %s speaker, do nothing", async (speaker) => {
    const rig = await inRoom(listen);
    for (const [index, reply] of traps.slice(0, 2).entries()) {
      expect(await playScene(rig, { reply, speaker, seed: 4, delayMs: 50 + 77 * index })).toBe(false);
    }
    expect([turnsOf(rig), rig.events.of('wake')]).toEqual([0, []]);
  });
});

test.for([PHRASE, 'stop'])('nor does %j, though the speaker is turned up and moved just before it', async (word) => {
  const rig = await inRoom('wake');
  const [before, said] = [concat([story, silence(400)]), concat([word === 'stop' ? stop : phrase, silence(600)])];
  rig.voice('reply', concat([before, said]), { seq: 0, final: true });
  const faint = concat([amplify(echoOf(before, { seed: 1 }), 0.1), silence(3000)]);
  await rig.utter(concat([silence(80), mix(faint, echoOf(said, { seed: 2 }), before.length)]), 0);
  expect([rig.events.of('playback')[0].interrupted, rig.events.of('wake')]).toEqual([false, []]);
});

describe('a sentence that begins over the end of a reply', () => {
  const reply = story.subarray(0, -sampleCount(700));
  async function overlap(rig, samples, overlapMs, speaker) {
    await playScene(rig, { ...SCENE, reply, speaker, person: { samples, atMs: reply.length / 16 - overlapMs } });
    await rig.pass(1000);
  }

  test.for([
    [500, 'none'],
    [900, 'faithful'],
    [1700, 'overdriven'],
  ])('by %i ms (speaker: %s) is ignored whole in vad, and the next is heard', async ([overlapMs, speaker], context) => {
    await needEchoFilter(context);
    const rig = await inRoom('vad');
    await overlap(rig, longRequest, overlapMs, speaker);
    expect(turnsOf(rig)).toBe(0);
    await rig.utter(concat([request, silence(500)]), 0);
    expect(turnsOf(rig)).toBe(1);
  });

  test.for([600, 1600])('by %i ms is sent whole if it starts with the phrase', async (overlapMs, context) => {
    await needEchoFilter(context);
    const rig = await inRoom('vad');
    await overlap(rig, concat([phrase.subarray(0, -sampleCount(800)), request]), overlapMs, 'faithful');
    expect([rig.events.of('wake').length, turnsOf(rig)]).toEqual([1, 1]);
    expect(sentSpeech(rig).length).toBeGreaterThan(request.length - sampleCount(600));
  });

  test('is not the answer that the platform asked for, and the next is', async (context) => {
    await needEchoFilter(context);
    const start = vi.spyOn(Listening.prototype, 'start');
    context.onTestFinished(() => start.mockRestore());
    const rig = await inRoom('wake');
    rig.device.events.on(({ type }) => type === 'playback' && start.mock.contexts[0].expectAnswer(true));
    await overlap(rig, longRequest, 2500, 'faithful');
    expect([sentSpeech(rig).length, rig.device.state]).toEqual([0, 'listening']);
    await rig.utter(concat([request, silence(500)]), 0);
    expect(turnsOf(rig)).toBe(1);
  });
});

test.for([1, 2, 3, 4])('a request just after a short first reply is heard, in room %i', async (seed, context) => {
  await needEchoFilter(context);
  const rig = await inRoom('vad');
  const audible = (sample) => Math.abs(sample) > 300;
  const reply = okay.subarray(okay.findIndex(audible), okay.findLastIndex(audible));
  const person = { samples: request, atMs: reply.length / 16 + 400 };
  await playScene(rig, { ...SCENE, reply, seed, delayMs: 30 + 37 * seed, person });
  expect(sentSpeech(rig).length).toBeGreaterThan(request.length - sampleCount(600));
});

test.for([true, false])('a speaker that lags by 700 ms is not answered (speexdsp: %s)', async (installed, context) => {
  if (!installed) vi.spyOn(speexdsp, 'openEchoFilter').mockResolvedValue(undefined);
  context.onTestFinished(() => vi.restoreAllMocks());
  const rig = await inRoom('vad');
  await playScene(rig, { ...SCENE, reply: request.subarray(0, -sampleCount(600)), delayMs: 700 });
  expect(turnsOf(rig)).toBe(0);
  await rig.utter(concat([request, silence(500)]), 0);
  expect(turnsOf(rig)).toBe(1);
});

test('in vad, a spotter that cannot load is a notice, given once', async (context) => {
  await needEchoFilter(context);
  const spotter = { find: () => Promise.reject(new Error('left out')) };
  const rig = await spokenDevice(spotter, { listen: 'vad' }, { continuous: false });
  for (const atMs of [2000, 2500]) await playScene(rig, { ...SCENE, person: { samples: request, atMs } });
  expect(rig.events.of('notice')).toMatchObject([{ message: 'speech cannot interrupt a reply: left out' }]);
  expect([rig.events.of('error'), turnsOf(rig)]).toEqual([[], 0]);
});

test('a microphone that was silent throughout some replies is heard as soon as it starts', async () => {
  const rig = await inRoom('vad');
  for (const taskId of ['first', 'second']) {
    rig.voice(taskId, story, { seq: 0, final: true });
    await rig.clock.advance(10_000);
  }
  await rig.utter(concat([silence(600), request, silence(500)]), 0);
  expect(turnsOf(rig)).toBe(1);
});
