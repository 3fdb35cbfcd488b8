import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { sampleCount } from '../src/audio/pcm.ts';
import { OfflineRecogniser } from '../src/speech/offline/recogniser.ts';
import { createWakeSpotter } from '../src/speech/offline/wake.ts';
import {
  type Clip,
  commandFor,
  gated,
  inNoise,
  movedBy,
  noise,
  readClips,
  type Score,
  score,
  scoreDigits,
  speak,
  through,
} from './speech/scores.ts';
import { HELD_OUT, TUNING, WAKE_PHRASE } from './speech/sentences.ts';

// Usage: tsx scripts/score-speech.ts [--held-out] [--audio FOLDER] [--wake PHRASE] [--errors] [PART...]
// The parts are commands, conditions, misses, human and wake.
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    'held-out': { type: 'boolean' },
    audio: { type: 'string' },
    errors: { type: 'boolean' },
    wake: { type: 'string', default: WAKE_PHRASE },
  },
});
const set = values['held-out'] ? HELD_OUT : TUNING;
const wanted = (part: string): boolean => positionals.length === 0 || positionals.includes(part);
const recordings = (folder: string): Promise<Clip[]> | Clip[] =>
  values.audio ? readClips(join(values.audio, folder)) : [];

function print(title: string, { total, errors }: Score): void {
  if (total === 0) return;
  const right = total - errors.length;
  const acted = errors.filter(({ got }) => got !== '').length;
  const share = ((100 * right) / total).toFixed(1);
  console.log(`${title}: ${right} of ${total} (${share}%); ${acted} wrong, ${errors.length - acted} missed`);
  if (values.errors) for (const { label, got } of errors) console.log(`  ${label} -> ${got || 'nothing'}`);
}

const recogniser = new OfflineRecogniser();
const command = (samples: Int16Array): Promise<string> => commandFor(samples, set.tools, recogniser);
const moved = (samples: Int16Array): Promise<string> => movedBy(samples, set.tools, recogniser);
const digits = await recordings('fsdd');
const humans = [...digits, ...(await recordings('speech'))];

if (wanted('commands')) {
  for (const voice of set.voices)
    print(`Commands run, ${voice}`, await score(await speak([voice], set.commands), command));
}

if (wanted('conditions')) {
  const clips = await speak(set.voices, set.commands);
  const conditions: Record<string, (clip: Clip) => Clip | Promise<Clip>> = {
    'at a twentieth of the level, between silences': (clip) => gated(clip, 0.05),
    'from 8 kHz, between silences': (clip) => through(gated(clip, 1), 8000),
    'in noise 30 dB down': (clip) => inNoise(clip, 30),
    'in noise 20 dB down': (clip) => inNoise(clip, 20),
  };
  for (const [name, change] of Object.entries(conditions)) {
    print(`Commands run, ${name}`, await score(await Promise.all(clips.map(change)), command));
  }
}

if (wanted('misses')) {
  print('Near misses that moved nothing', await score(await speak(set.voices, set.nearMisses), moved));
  const noises = [0, 0.8, 0.99].flatMap((smoothing) =>
    [300, 1000, 3000].map((ms) => ({
      label: `${smoothing}, ${ms} ms`,
      samples: noise(sampleCount(ms), 0.1, smoothing),
    })),
  );
  print('Noises that moved nothing', await score(noises, moved));
}

if (wanted('human')) {
  print('Human clips that moved nothing', await score(humans, moved));
  const own = digits.filter(({ label }) => set.speakers.some((speaker) => label.includes(speaker)));
  print('Human digits recognised', await scoreDigits(own, recogniser));
}

if (wanted('wake')) {
  const spotter = await createWakeSpotter(values.wake);
  const woke = async (samples: Int16Array): Promise<string> => ((await spotter.find(samples)) ? 'wake' : '');
  const calls = set.afterWake.map((rest) => [`${values.wake} ${rest}`, 'wake'] as const);
  for (const voice of set.voices) {
    const clips = await speak([voice], calls);
    print(
      `Wakes, ${voice}, clean and in noise`,
      await score([...clips, ...clips.map((clip) => inNoise(clip, 20))], woke),
    );
  }
  print('Like phrases that did not wake', await score(await speak(set.voices, set.notWake), woke));
  print('Other talk that did not wake', await score([...(await speak(set.voices, set.nearMisses)), ...humans], woke));
  await spotter.close();
}

await recogniser.close();
