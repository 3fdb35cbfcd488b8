import { afterAll, describe, expect, test } from 'vitest';
import { amplify, concat, sampleCount } from '../../src/audio/pcm.ts';
import { endsInQuestion, MAX_FOLLOW_UPS } from '../../src/bridge/follow-up.ts';
import { defineProfile } from '../../src/profile/profile.ts';
import { OfflineSynthesiser } from '../../src/speech/offline/synthesiser.ts';
import { createWakeSpotter } from '../../src/speech/offline/wake.ts';
import { contains, sentSpeech, spokenDevice, turnsOf } from '../support/spoken-device.ts';
import { ramp } from '../support/virtual-device.ts';

const voice = new OfflineSynthesiser();
const say = async (text) => (await voice.synthesise(text)).samples;
const [request, phrase, stop] = [await say('turn on the light'), await say('hey computer'), await say('stop')];
const talk = await say('the weather was fine all day so we went down to the river and sat there until it grew dark');
await voice.close();
const spotter = await createWakeSpotter('hey computer');
afterAll(() => spotter.close());

const waiting = (audio, parts) => spokenDevice(spotter, { listen: 'wake', ...audio }, parts);
const inOneBreath = concat([phrase, request]);
const PHRASE_PART = phrase.subarray(4000, 6000);

/** Answers the latest request, or else speaks unasked, and lets the answer play. */
async function reply(rig, text, taskId = rig.sent('voiceTalk').at(-1).taskId) {
  rig.down('textTalkDelta', { taskId, textDelta: text });
  rig.down('textTalkFinished', { taskId });
  rig.voice(taskId, ramp(8000), { seq: 0, final: true });
  await rig.pass(900);
}

test.for([
  [{}, 'vad'],
  [{ gpio: 'pinctrl-rp1' }, 'wake'],
  [{ gpio: 'pinctrl-rp1', inputs: { talk: { type: 'button', line: 23, action: 'talk' } } }, 'wake'],
  [{ gpio: 'pinctrl-rp1', audio: { listen: 'vad' } }, 'vad'],
])('the profile %j listens in %s', ([profile, listen]) => {
  expect(defineProfile(profile).audio).toMatchObject({ listen, wakePhrase: 'hey computer' });
});

test('nothing leaves the device before the phrase; a cue answers it; the next utterance alone is sent', async () => {
  const rig = await waiting();
  await rig.utter(request);
  await rig.utter(phrase);
  expect(rig.link.sent.map(({ method }) => method)).toEqual(['initializeSession']);
  expect([rig.device.state, rig.played().length]).toEqual(['listening', 1280]);
  await rig.utter(request);
  expect(contains(sentSpeech(rig), request)).toBe(true);
  rig.down('textTalkFinished', { final: true });
  await rig.utter(request);
  expect(turnsOf(rig)).toBe(1);
});

test.for([0, 300])('a request %i ms after the phrase leaves without it, before the closing silence', async (gapMs) => {
  const rig = await waiting({ frameMs: 20 });
  await rig.utter(concat([phrase, new Int16Array(sampleCount(gapMs)), request]), 260);
  expect(contains(sentSpeech(rig), request)).toBe(true);
  expect(contains(sentSpeech(rig), PHRASE_PART)).toBe(false);
  expect(rig.device.state).toBe('listening');
  await rig.pass(600);
  expect([rig.device.state, rig.played().length, turnsOf(rig)]).toEqual(['thinking', 0, 1]);
});

test('a long request begins to leave while it is being said, and arrives whole', async () => {
  const rig = await waiting();
  await rig.utter(concat([phrase, talk]), -1000);
  expect(turnsOf(rig)).toBe(1);
  await rig.pass(2000);
  expect(contains(sentSpeech(rig), talk)).toBe(true);
});

describe('when the recorder dies in mid-sentence', () => {
  /** Says `sentence`, and reports a fault of the microphone `afterMs` into it. */
  async function withFault(listen, sentence, afterMs, begin = () => {}) {
    const rig = await spokenDevice(spotter, { listen }, { continuous: true });
    await begin(rig);
    rig.microphone.speak(sentence);
    await rig.pass(afterMs);
    rig.failMicrophone();
    await rig.pass(sentence.length / 16 + 1000);
    rig.device.release();
    return rig;
  }
  const ended = (rig) => rig.sent('voiceTalk').filter(({ final }) => final);

  test.for(
    [
      ['vad', talk, 1500],
      ['push', talk, 1500, (rig) => void rig.device.press()],
      ['wake', concat([phrase, talk]), 4000],
      ['wake', concat([phrase, talk]), 1500],
      ['wake', talk, 500, (rig) => rig.utter(phrase)],
    ].map((row) => [row[0], row[2], row]),
  )('neither part is a request in %s, %i ms into it', async ([, , row]) => {
    const rig = await withFault(...row);
    expect([ended(rig), rig.events.of('utterance')]).toEqual([[], []]);
    expect(rig.sent('cancelTask')).toHaveLength(turnsOf(rig));
  });

  test('a stream is cancelled, and goes on as a new one', async () => {
    const rig = await withFault('open', talk, 1500);
    expect([turnsOf(rig), rig.sent('cancelTask')]).toEqual([2, [{ taskId: rig.sent('voiceTalk')[0].taskId }]]);
  });

  test('the next request is heard, and a fault after its end does not cancel it', async () => {
    const rig = await withFault('vad', talk, 1500);
    await rig.utter(request);
    rig.failMicrophone();
    expect([ended(rig).length, rig.device.state, rig.sent('cancelTask').length]).toEqual([1, 'thinking', 1]);
  });
});

test('other talk costs one search, however long it goes on', async () => {
  const rig = await waiting();
  await rig.utter(concat([talk, talk]));
  expect([rig.searched.length, turnsOf(rig)]).toEqual([1, 0]);
});

test('the phrase is heard though fainter talk has opened the gate, and that talk is not taken for a request', async () => {
  const rig = await waiting();
  const murmur = amplify(talk, 0.1);
  await rig.utter(concat([murmur, phrase, murmur.subarray(0, sampleCount(1200))]), 0);
  expect([rig.events.of('wake').length, turnsOf(rig), rig.played().length]).toEqual([1, 0, 1280]);
});

test('after the cue, the background is not taken for the request', async () => {
  const rig = await waiting();
  await rig.utter(amplify(stop, 0.1));
  await rig.utter(phrase);
  await rig.utter(amplify(stop, 0.1));
  expect([turnsOf(rig), rig.device.state]).toEqual([0, 'listening']);
  await rig.utter(concat([amplify(talk, 0.1).subarray(0, sampleCount(3500)), request]));
  expect(contains(sentSpeech(rig), request)).toBe(true);
});

test.for([0, 1500])('in a quiet room, a request is heard though it is far softer, %i ms later', async (gapMs) => {
  const rig = await waiting();
  const soft = amplify(request, 0.1);
  await rig.utter(concat([phrase, new Int16Array(sampleCount(gapMs)), soft]));
  expect(contains(sentSpeech(rig), soft)).toBe(true);
});

test('a request is not lost behind a slow search', async () => {
  const found = [];
  const rig = await waiting({}, { wakeSpotter: { find: () => new Promise((resolve) => found.push(resolve)) } });
  await rig.utter(phrase);
  await rig.utter(request);
  found[0](sampleCount(300) + phrase.length);
  await rig.pass(20);
  expect(contains(sentSpeech(rig), request)).toBe(true);
  expect([rig.device.state, rig.played().length]).toEqual(['thinking', 0]);
});

test('it goes back to sleep when no request follows', async () => {
  const rig = await waiting({ cue: false });
  await rig.utter(phrase);
  await rig.pass(8000);
  expect(rig.states()).toEqual(['offline', 'idle', 'listening', 'idle']);
  await rig.utter(request);
  expect(rig.sent('voiceTalk')).toEqual([]);
});

test('the phrase abandons a reply that is awaited, and other talk does not', async () => {
  const rig = await waiting();
  await rig.utter(inOneBreath);
  await rig.utter(stop);
  expect(rig.device.state).toBe('thinking');
  await rig.utter(phrase);
  expect([rig.device.state, turnsOf(rig), rig.sent('cancelTask').length]).toEqual(['listening', 1, 1]);
});

describe('after a question', () => {
  async function asked(text = 'Which light?', parts = {}) {
    const rig = await waiting({}, parts);
    await rig.utter(inOneBreath);
    await reply(rig, text);
    return rig;
  }

  test.for(['Which one?', '哪一盏灯？', 'Did you say "on?"', '**Ready?** 😊\n', 'What?!'])('%j asks', (text) => {
    expect(endsInQuestion(text)).toBe(true);
  });

  test.for(['', 'Done.', 'Why? Because it is late.', 'See example.com/?q=1', '为什么？因为晚了'])(
    '%j does not',
    (text) => {
      expect(endsInQuestion(text)).toBe(false);
    },
  );

  test('the answer needs no phrase, and after a statement the next request does', async () => {
    const rig = await asked();
    expect(rig.states().slice(-2)).toEqual(['speaking', 'listening']);
    await rig.utter(request);
    await reply(rig, 'The light is on.');
    await rig.utter(request);
    expect([turnsOf(rig), rig.device.state]).toEqual([2, 'idle']);
  });

  test('a phrase that is said all the same is left out', async () => {
    const rig = await asked();
    await rig.utter(inOneBreath);
    expect([turnsOf(rig), contains(sentSpeech(rig), PHRASE_PART)]).toEqual([2, false]);
  });

  test('it listens as soon as the sound is over, though the platform marks no end', async () => {
    const rig = await waiting({}, { vendor: true });
    await rig.utter(inOneBreath);
    const { taskId } = rig.sent('voiceTalk')[0];
    rig.down('textTalkDelta', { taskId, textDelta: 'Which light?' });
    rig.down('textTalkFinished', { taskId });
    await rig.pass(1000);
    rig.voice(taskId, ramp(16_000));
    await rig.pass(500);
    expect(rig.device.state).toBe('speaking');
    await rig.pass(1400);
    expect([rig.device.state, rig.events.of('turn')]).toEqual(['listening', []]);
  });

  test.for([
    ['8 s', (rig) => rig.pass(8000)],
    ['an interruption', (rig) => rig.device.interrupt()],
    ['muting', (rig) => [true, false].map((muted) => rig.device.mute(muted))],
  ])('after %s the phrase is needed again, even if another reply comes', async ([, act]) => {
    const rig = await asked();
    await act(rig);
    await reply(rig, 'Are you there?', 'unasked');
    await rig.utter(request);
    expect(turnsOf(rig)).toBe(1);
  });

  test('an agent that never stops asking gets only so many answers', async () => {
    const rig = await asked();
    for (let count = 0; count < MAX_FOLLOW_UPS + 1; count++) {
      await rig.utter(request);
      if (rig.device.state === 'thinking') await reply(rig, 'And then?');
    }
    expect([turnsOf(rig), rig.device.state]).toEqual([1 + MAX_FOLLOW_UPS, 'idle']);
  });

  test('a question in answer to typed text does not open the microphone', async () => {
    const rig = await waiting();
    await reply(rig, 'Which light?', rig.ask().taskId);
    expect(rig.device.state).toBe('idle');
  });
});
