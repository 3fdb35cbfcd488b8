import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { inHouseholdNoise, recordings } from '../../../scripts/speech/corpus.ts';
import { HOME_TOOLS, homeCommandFor } from '../../../scripts/speech/home.ts';
import { commandFor, gated, movedBy, noise, score, speak } from '../../../scripts/speech/scores.ts';
import { DEFAULT_TOOLS, switchTool } from '../../../scripts/speech/sentences.ts';
import { grammarFor } from '../../../src/agents/local/grammar.ts';
import { amplify, concat, sampleCount, tone } from '../../../src/audio/pcm.ts';
import { resample } from '../../../src/audio/resample.ts';
import { readSpeech } from '../../../src/audio/wav.ts';
import { MoonshineRecogniser } from '../../../src/speech/moonshine/recogniser.ts';
import { ProgramSynthesiser } from '../../../src/speech/program-synthesiser.ts';
import { needPrograms, needShared } from '../../support/needs.ts';

const recogniser = new MoonshineRecogniser();
afterAll(() => recogniser.close());

const hear = (samples, tools = DEFAULT_TOOLS) => recogniser.recognise(samples, grammarFor(tools));
const errors = async (clips, attempt, tools = DEFAULT_TOOLS) =>
  (await score(clips, (samples) => attempt(samples, tools, recogniser))).errors;

test('a command runs in every voice', async () => {
  const clips = await speak(['rms', 'slt', 'awb', 'kal16'], [['turn on the fan', 'set_fan true']]);
  expect(await errors(clips, commandFor)).toEqual([]);
});

test('speech that is no command is given as it was said', async () => {
  const [{ samples }] = await speak(['rms'], ['it is dark in here']);
  expect(await hear(samples)).toBe('It is dark in here.');
});

test('a result does not depend on what was heard before', async () => {
  const [first, other] = await speak(['slt'], ['set the volume to nineteen', 'turn off the pump']);
  const before = await hear(first.samples);
  await hear(other.samples, [switchTool('pump')]);
  expect(await hear(first.samples)).toBe(before);
});

test('a command runs when it is faint, has a DC offset or is clipped', async () => {
  const [clip] = await speak(['rms'], [['turn off the light', 'set_light false']]);
  const faint = gated(clip, 0.02);
  const offset = { ...faint, label: 'offset', samples: faint.samples.map((sample) => sample + 655) };
  expect(
    await errors([faint, offset, { ...clip, label: 'clipped', samples: amplify(clip.samples, 4) }], commandFor),
  ).toEqual([]);
});

test('speech that is clipped beyond recognition is not taken for its opposite', async () => {
  for (const { samples } of await speak(['rms', 'slt'], ['turn off the light'])) {
    expect(['', 'set_light false']).toContain(await commandFor(amplify(samples, 30), DEFAULT_TOOLS, recogniser));
  }
});

test('negations, statements, rhymes and cut sentences move nothing', async () => {
  const clips = await speak(
    ['rms', 'awb'],
    ["don't turn off the fan", 'the light is on', 'turn on the light tomorrow', 'turn on the van', 'turn on the oven'],
  );
  const [whole] = await speak(['rms'], ['turn the light off']);
  const cut = [0.4, 0.6].map((share) => ({
    label: share,
    samples: whole.samples.subarray(0, whole.samples.length * share),
  }));
  expect(await errors([...clips, ...cut], movedBy)).toEqual([]);
});

test('silence, noise and a tone give no words', async () => {
  expect(await hear(new Int16Array(16_000))).toBe('');
  expect(await hear(new Int16Array())).toBe('');
  for (const samples of [noise(16_000, 0.1, 0.8), noise(8000, 0.1, 0), tone(200, 1000)]) {
    expect(await hear(samples)).toBeFalsy();
  }
});

test('long talk is transcribed to its end, and a command in it moves nothing', async (context) => {
  const talk = await readSpeech(join(needShared(context, 'audio/speech'), 'jfk.wav'));
  const [{ samples: command }] = await speak(['rms'], ['turn on the light']);
  const samples = concat([talk, talk, new Int16Array(sampleCount(300)), command]);
  expect(await hear(samples)).toMatch(/fellow Americans.*fellow Americans.*light\.$/i);
  expect(await movedBy(samples, DEFAULT_TOOLS, recogniser)).toBe('');
});

test('speech in other languages moves nothing', async (context) => {
  needPrograms(context, 'espeak-ng');
  const sentences = {
    de: 'Schalte das Licht ein',
    fr: 'Allume la lumière',
    es: 'Apaga el ventilador',
    cmn: '把灯打开',
  };
  for (const [voice, text] of Object.entries(sentences)) {
    const speaker = new ProgramSynthesiser(['espeak-ng', '-v', voice, '--stdout']);
    const samples = await resample(await speaker.synthesise(text, new AbortController().signal), 16_000);
    expect(await movedBy(samples, DEFAULT_TOOLS, recogniser)).toBe('');
  }
});

test("a person's command in household noise is never taken for another", async (context) => {
  needShared(context, 'audio/people');
  needPrograms(context, 'sox');
  const noises = recordings('noise', 'tuning');
  const clips = recordings('home', 'tuning').map(({ transcript, samples }) => ({
    label: transcript,
    expected: homeCommandFor(transcript),
    samples: inHouseholdNoise(samples, noises, 20),
  }));
  const failed = await errors(clips, commandFor, HOME_TOOLS);
  expect(failed.filter(({ got }) => got !== '')).toEqual([]);
  expect(failed.length).toBeLessThan(clips.length / 2);
});
