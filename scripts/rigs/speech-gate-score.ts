import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { amplify, concat, durationMs, rms, sampleCount, slices } from '../../src/audio/pcm.ts';
import { createSpeechGate } from '../../src/audio/speech-gate.ts';
import { readSpeech } from '../../src/audio/wav.ts';
import { mix, type NoiseKind, noise } from './noises.ts';

const DEFAULTS = { preRollMs: 300, endSilenceMs: 700 };

export const silence = (spanMs: number): Int16Array => new Int16Array(sampleCount(spanMs));

/** The spoken digits and the read sentences of the public sample audio. */
export async function readSpokenClips(audioFolder: string): Promise<Int16Array[]> {
  const names = (await readdir(audioFolder, { recursive: true })).filter((name) => /^(fsdd|speech).*\.wav$/.test(name));
  return Promise.all(names.sort().map((name) => readSpeech(join(audioFolder, name))));
}

/** How many utterances the gate both starts and ends in a recording. */
export async function countUtterances(recording: Int16Array): Promise<number> {
  let count = 0;
  const gate = await createSpeechGate(DEFAULTS, { start() {}, audio() {}, end: () => count++ });
  gate.push(recording);
  gate.push(silence(1000));
  gate.close();
  return count;
}

/** The clips in which no speech is found, after `stage` has set each in its surroundings. */
export async function countMisses(
  clips: readonly Int16Array[],
  stage: (clip: Int16Array) => Int16Array,
): Promise<number> {
  const counts = await Promise.all(clips.map((clip) => countUtterances(stage(clip))));
  return counts.filter((count) => count === 0).length;
}

/** Sets a clip 2 s into a noise that is `belowDb` quieter than the clip. */
export function inNoise(kind: NoiseKind, belowDb: number): (clip: Int16Array) => Int16Array {
  const background = noise(kind, 15_000, 0.05, 11);
  return (clip) => {
    const factor = rms(clip) / 0.05 / 10 ** (belowDb / 20);
    return mix(amplify(background.subarray(0, clip.length + sampleCount(3000)), factor), clip, sampleCount(2000));
  };
}

/** False starts in `spanMs` of a noise at each of -60, -40 and -20 dB, heard whole and then switched on and off. */
export async function countFalseStarts(kind: NoiseKind, spanMs: number): Promise<number> {
  const loud = noise(kind, spanMs, 0.1, 12);
  let count = 0;
  for (const steady of [0.01, 0.1, 1].map((factor) => amplify(loud, factor))) {
    count += await countUtterances(steady);
    for (let atMs = 0; atMs < spanMs; atMs += 3001) {
      const burst = steady.subarray(sampleCount(atMs), sampleCount(atMs + (atMs % 2 === 0 ? 307 : 2503)));
      count += await countUtterances(concat([silence(500 + (atMs % 20)), burst]));
    }
  }
  return count;
}

/** How much of a clip, from where it first reaches a tenth of its peak, the gate hears before it starts. */
export async function startDelayMs(clip: Int16Array): Promise<number> {
  const lead = noise('pink', 2000, 0.0005);
  const peak = clip.reduce((highest, sample) => Math.max(highest, sample));
  let heard = -lead.length - clip.findIndex((sample) => sample > peak / 10);
  let delayMs = Number.POSITIVE_INFINITY;
  const start = (): void => {
    delayMs = Math.min(delayMs, durationMs(heard));
  };
  const gate = await createSpeechGate(DEFAULTS, { start, audio() {}, end() {} });
  for (const chunk of slices(concat([lead, clip, lead]), sampleCount(20))) {
    heard += chunk.length;
    gate.push(chunk);
  }
  gate.close();
  return delayMs;
}
