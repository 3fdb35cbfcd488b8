import { concat, rms, sampleCount, slices } from '../../audio/pcm.ts';
import { denoise } from './denoise.ts';

const FRAME_SAMPLES = sampleCount(20);
/** Sound this far below the loudest frame, 40 dB, is silence. */
const SILENCE_RATIO = 0.01;
/** So is sound within 6 dB of the quiet tenth of the frames, unless it is also within 15 dB of the loudest. */
const FLOOR_RATIO = 2;
const SPEECH_RATIO = 0.18;
const MARGIN_SAMPLES = sampleCount(160);
/** A click is shorter. */
const MIN_LOUD_FRAMES = 5;
/** Noise is removed if it is within 50 dB of the loudest frame and enough of it lies outside the speech to measure. */
const NOISY_RATIO = 0.003;
const MIN_NOISE_SAMPLES = sampleCount(100);
const MAX_NOISE_SAMPLES = sampleCount(600);
const LOUDEST_RMS = 0.2;
const DITHER = 0.002;

export interface Conditioned {
  readonly sound: Float32Array;
  /** Where `sound` starts in the samples given. */
  readonly offset: number;
}

/**
 * The loud part of an utterance at a standard level, or undefined if there is none. The model subtracts the mean
 * spectrum of what it is given, which long silence would skew, and it has never heard digital zeros.
 */
export function condition(samples: Int16Array): Conditioned | undefined {
  const levels = Array.from(slices(samples, FRAME_SAMPLES), rms);
  const sorted = levels.toSorted((a, b) => a - b);
  const [floor = 0, loudest = 0] = [sorted[Math.floor(sorted.length / 10)], sorted.at(-1)];
  const threshold = Math.max(loudest * SILENCE_RATIO, Math.min(floor * FLOOR_RATIO, loudest * SPEECH_RATIO));
  const isLoud = (level: number): boolean => level > threshold;
  if (levels.filter(isLoud).length < MIN_LOUD_FRAMES) return undefined;

  const start = levels.findIndex(isLoud) * FRAME_SAMPLES;
  const end = (levels.findLastIndex(isLoud) + 1) * FRAME_SAMPLES;
  const offset = Math.max(0, start - MARGIN_SAMPLES);
  const speech = samples.subarray(offset, end + MARGIN_SAMPLES);
  const noise = concat([samples.subarray(0, offset), samples.subarray(end + MARGIN_SAMPLES)]).subarray(
    -MAX_NOISE_SAMPLES,
  );
  const isNoisy = noise.length >= MIN_NOISE_SAMPLES && rms(noise) > loudest * NOISY_RATIO;
  const kept = isNoisy ? denoise(speech, noise) : speech;
  const gain = LOUDEST_RMS / loudest / 32_768;
  const sound = new Float32Array(kept.length);
  // The same noise each time, so that the same sound has the same result.
  for (let index = 0, random = 1; index < kept.length; index++) {
    random = (Math.imul(random, 1_664_525) + 1_013_904_223) | 0;
    sound[index] = Math.max(-1, Math.min(0.999, (kept[index] as number) * gain + (random / 2 ** 31) * DITHER));
  }
  return { sound, offset };
}
