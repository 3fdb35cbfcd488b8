import { concat, rms, sampleCount, slices } from '../../audio/pcm.ts';
import { denoise } from './denoise.ts';

const FRAME_SAMPLES = sampleCount(20);
const MARGIN_SAMPLES = sampleCount(160);
/** Sound 40 dB below the loudest frame is silence. */
const SILENCE_RATIO = 0.01;
/** So is sound within 6 dB of the quietest tenth of the frames, unless it is also within 15 dB of the loudest. */
const FLOOR_RATIO = 2;
const SPEECH_RATIO = 0.18;
/** A click is shorter. */
const MIN_LOUD_FRAMES = 5;
/** Speech rises and falls by more than 3 dB. A tone or a hiss does not. */
const MIN_SWING_RATIO = 1.4;
/** Noise is removed if it is within 50 dB of the loudest frame, and enough of it lies outside the speech to measure. */
const NOISY_RATIO = 0.003;
/** Noise within 35 dB of it buries the faint end of a word, even once it has been removed. */
const MASKING_RATIO = 0.018;
const MIN_NOISE_SAMPLES = sampleCount(100);
const MAX_NOISE_SAMPLES = sampleCount(600);
const LOUDEST_RMS = 0.2;
const DITHER = 0.002;

export interface Conditioned {
  readonly sound: Float32Array;
  /** Where `sound` starts in the samples given. */
  readonly offset: number;
  readonly masked: boolean;
}

function quantile(levels: readonly number[], share: number): number {
  return levels.toSorted((a, b) => a - b)[Math.round((levels.length - 1) * share)] ?? 0;
}

/** Adds the same faint noise each time, so that the same sound has the same result. */
function scaleAndDither(samples: Int16Array | Float32Array, gain: number): Float32Array {
  const sound = new Float32Array(samples.length);
  for (let index = 0, random = 1; index < samples.length; index++) {
    random = (Math.imul(random, 1_664_525) + 1_013_904_223) | 0;
    const sample = ((samples[index] as number) / 32_768) * gain + (random / 2 ** 31) * DITHER;
    sound[index] = Math.max(-1, Math.min(0.999, sample));
  }
  return sound;
}

/**
 * The speech in an utterance, cleaned and at a standard level, or undefined if there is none. The model subtracts the
 * mean spectrum of what it is given, which long silence would skew, and it has never heard digital zeros.
 */
export function condition(samples: Int16Array): Conditioned | undefined {
  const levels = Array.from(slices(samples, FRAME_SAMPLES), rms);
  const [floor, loudest] = [quantile(levels, 0.1), quantile(levels, 1)];
  const threshold = Math.max(loudest * SILENCE_RATIO, Math.min(floor * FLOOR_RATIO, loudest * SPEECH_RATIO));
  const isLoud = (level: number): boolean => level > threshold;
  if (levels.filter(isLoud).length < MIN_LOUD_FRAMES) return undefined;
  const [first, last] = [levels.findIndex(isLoud), levels.findLastIndex(isLoud)];
  const span = levels.slice(first, last + 1);
  if (quantile(span, 0.9) < quantile(span, 0.1) * MIN_SWING_RATIO) return undefined;

  const offset = Math.max(0, first * FRAME_SAMPLES - MARGIN_SAMPLES);
  const end = (last + 1) * FRAME_SAMPLES + MARGIN_SAMPLES;
  const speech = samples.subarray(offset, end);
  const noise = concat([samples.subarray(0, offset), samples.subarray(end)]).subarray(-MAX_NOISE_SAMPLES);
  const isNoisy = noise.length >= MIN_NOISE_SAMPLES && rms(noise) > loudest * NOISY_RATIO;
  return {
    sound: scaleAndDither(isNoisy ? denoise(speech, noise) : speech, LOUDEST_RMS / loudest),
    offset,
    masked: isNoisy && rms(noise) > loudest * MASKING_RATIO,
  };
}
