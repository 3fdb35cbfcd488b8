import { afterAll, describe, expect, test } from 'vitest';
import { amplify } from '../../src/audio/pcm.ts';
import { resample } from '../../src/audio/resample.ts';
import { systemClock } from '../../src/core/clock.ts';
import { openEngines } from '../../src/speech/select.ts';
import { contains, sentSpeech, turnsOf } from '../support/spoken-device.ts';
import { ramp, sameSamples, virtualDevice } from '../support/virtual-device.ts';

const engines = await openEngines(undefined, systemClock);
const say = async (text) => resample(await engines.synthesiser.synthesise(text, new AbortController().signal), 16_000);
const request = await say('turn on the light');
afterAll(() => engines.close());

async function hear(rig, samples, thenMs = 1000) {
  rig.microphone.speak(samples);
  await rig.clock.advance(samples.length / 16 + thenMs);
}

async function settled(audio, parts) {
  const rig = await virtualDevice({ audio }, parts);
  await rig.clock.advance(1000);
  return rig;
}

test('with the button, speech that starts at the press arrives whole, and nothing from before it', async () => {
  const rig = await settled({ listen: 'vad' });
  rig.device.press();
  await hear(rig, request, 0);
  await rig.clock.advance(20);
  rig.device.release();
  expect(sameSamples(sentSpeech(rig).subarray(0, request.length), request)).toBe(true);
});

test('in vad, the first word arrives whole and silence ends the utterance', async () => {
  const rig = await settled({ listen: 'vad' });
  expect(rig.sent('voiceTalk')).toEqual([]);
  await hear(rig, request);
  expect(contains(sentSpeech(rig), request)).toBe(true);
  expect(rig.sent('voiceTalk').at(-1).final).toBe(true);
  expect(rig.states()).toEqual(['offline', 'idle', 'listening', 'thinking']);
});

test('gain multiplies what is sent', async () => {
  const rig = await settled({ listen: 'vad', gain: 4 });
  const quiet = amplify(request, 0.1);
  await hear(rig, quiet);
  expect(contains(sentSpeech(rig), amplify(quiet, 4))).toBe(true);
});

test.for(['vad', 'open'])('muted in %s, nothing leaves, not even for the button', async (listen) => {
  const rig = await virtualDevice({ audio: { listen } });
  rig.device.mute(true);
  rig.device.press();
  await hear(rig, request);
  expect(rig.sent('voiceTalk')).toEqual([]);
  rig.device.mute(false);
  await hear(rig, request);
  expect(contains(sentSpeech(rig), request)).toBe(true);
});

test('muting in mid-utterance cancels it', async () => {
  const rig = await settled({ listen: 'vad' });
  await hear(rig, request, 200);
  rig.device.mute(true);
  expect(rig.sent('cancelTask')).toEqual([{ taskId: rig.sent('voiceTalk')[0].taskId }]);
  expect(rig.device.state).toBe('idle');
});

test.for([
  ['fails', (rig) => rig.down('taskFailed', { taskId: rig.sent('voiceTalk')[0].taskId, message: 'no' })],
  ['is interrupted', (rig) => rig.device.interrupt()],
  ['is muted for a moment', (rig) => [true, false].map((muted) => rig.device.mute(muted))],
  ['loses its session', (rig) => rig.down('destroySession', {})],
])('when a turn %s in mid-sentence, the rest is not heard as a request, and the next one is', async ([, cutOff]) => {
  const rig = await settled({ listen: 'vad' });
  const sentence = await say('please do not ever turn on the light in the kitchen this evening');
  rig.microphone.speak(sentence);
  await rig.clock.advance(1000);
  cutOff(rig);
  await rig.clock.advance(sentence.length / 16);
  expect(turnsOf(rig)).toBe(1);
  await hear(rig, request);
  expect(contains(sentSpeech(rig), request)).toBe(true);
});

describe('a sentence that begins while the device is not listening is ignored whole, and the next one is heard', () => {
  const offline = (rig) => {
    rig.link.cut();
    return () => rig.link.restore();
  };
  const thinking = (method, params) => async (rig) => {
    await hear(rig, await say('hello'));
    return () => rig.down(method, { taskId: rig.sent('voiceTalk')[0].taskId, ...params });
  };

  test.for([
    ['offline', 600, offline],
    ['offline', 1500, offline],
    ['awaiting a reply that has no sound', 1000, thinking('textTalkFinished', { final: true })],
    ['awaiting a turn that fails', 1000, thinking('taskFailed', { message: 'no' })],
  ])('%s, for its first %i ms', async ([, deafMs, deafen]) => {
    const rig = await settled({ listen: 'vad' });
    const recover = await deafen(rig);
    const turns = turnsOf(rig);
    const sentence = await say('please do not ever turn on the light in the kitchen this evening');
    rig.microphone.speak(sentence);
    await rig.clock.advance(deafMs);
    recover();
    await rig.clock.advance(sentence.length / 16);
    expect([turnsOf(rig), rig.device.state]).toEqual([turns, 'idle']);
    await hear(rig, request);
    expect(contains(sentSpeech(rig), request)).toBe(true);
  });
});

test('a sentence that begins just before the device comes online arrives whole', async () => {
  const rig = await settled({ listen: 'vad' });
  rig.link.cut();
  await rig.clock.advance(1000);
  rig.microphone.speak(request.subarray(request.findIndex((sample) => Math.abs(sample) > 500)));
  await rig.clock.advance(100);
  rig.link.restore();
  await rig.clock.advance(3000);
  expect(contains(sentSpeech(rig), request.subarray(request.findIndex((sample) => Math.abs(sample) > 500)))).toBe(true);
});

describe('while the microphone is stalled', () => {
  test('letting the button up cancels the utterance, whose end is missing', async () => {
    const rig = await settled({ listen: 'push' });
    const turn = rig.device.press();
    await hear(rig, request.subarray(0, 8000));
    rig.microphone.stalled = () => true;
    rig.device.release();
    expect(rig.sent('voiceTalk').filter(({ final }) => final)).toEqual([]);
    expect([(await turn).outcome, rig.device.state]).toEqual(['interrupted', 'idle']);
    expect(rig.events.of('notice').at(-1).message).toBe('not listening: the microphone gives no sound');
  });

  test('the button starts no utterance, whose start would be missing', async () => {
    const rig = await settled({ listen: 'push' });
    rig.microphone.stalled = () => true;
    expect([rig.device.press(), rig.device.state]).toEqual([undefined, 'idle']);
    expect(rig.events.of('notice').at(-1).message).toBe('not listening: the microphone gives no sound');
  });
});

test('what is said past the limit on an utterance is not heard as a request of its own', async () => {
  const audio = { listen: 'vad', echoCancelled: true };
  const rig = await virtualDevice({ audio, timeouts: { utteranceMs: 1500 } });
  await rig.clock.advance(1000);
  await hear(rig, await say('please do not ever turn on the light in the kitchen this evening'));
  expect(turnsOf(rig)).toBe(1);
  await hear(rig, request);
  expect(turnsOf(rig)).toBe(2);
});

test.for([0, 900, 3000])(
  'with the speaker heard by the microphone, a reply %i ms late starts no turn',
  async (lateMs) => {
    const rig = await settled({ listen: 'vad' }, { vendor: true });
    await hear(rig, request);
    const { taskId } = rig.sent('voiceTalk')[0];
    rig.down('textTalkFinished', { taskId });
    await rig.clock.advance(lateMs);
    rig.voice(taskId, request);
    await rig.clock.advance(150);
    await hear(rig, request, 5000);
    expect(turnsOf(rig)).toBe(1);
    expect(rig.events.of('playback')).toMatchObject([{ interrupted: false }]);
  },
);

test('where the input is echo-cancelled, speech interrupts', async () => {
  const rig = await settled({ listen: 'vad', echoCancelled: true });
  rig.voice('story', ramp(160_000), { seq: 0, final: true });
  await hear(rig, request);
  expect(rig.events.of('playback')).toMatchObject([{ taskId: 'story', interrupted: true }]);
  expect(contains(sentSpeech(rig), request)).toBe(true);
});

test('open listening streams unmarked frames, pauses for the speaker, and takes a new task after each answer', async () => {
  const rig = await settled({ listen: 'open' });
  expect(rig.states()).toEqual(['offline', 'idle', 'listening']);
  const frames = rig.sent('voiceTalk');
  const { taskId } = frames[0];
  expect(frames).toHaveLength(5);
  expect(frames.some((frame) => 'seq' in frame)).toBe(false);
  rig.voice(taskId, ramp(16_000), { seq: 0, final: true });
  rig.down('textTalkFinished', { taskId, final: true });
  await rig.clock.advance(1200);
  expect(rig.sent('voiceTalk')).toHaveLength(5);
  await rig.clock.advance(1000);
  expect(turnsOf(rig)).toBe(2);
});
