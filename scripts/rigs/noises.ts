import { rms, SPEECH_RATE, sampleCount } from '../../src/audio/pcm.ts';

/** Gives the next sample of a sound, at any scale, from the time in seconds and a sample of white noise. */
type Shape = (seconds: number, white: number) => number;

const sine = (hertz: number, seconds: number): number => Math.sin(2 * Math.PI * hertz * seconds);

/** A mains frequency with harmonics up to the `count`th. */
function mains(hertz: number, count: number): Shape {
  return (seconds) => {
    let sum = 0;
    for (let harmonic = 1; harmonic <= count; harmonic++) sum += sine(hertz * harmonic, seconds) / harmonic;
    return sum;
  };
}

function lowPass(cornerHz: number): (sample: number) => number {
  const step = 1 - Math.exp((-2 * Math.PI * cornerHz) / SPEECH_RATE);
  let state = 0;
  return (sample) => {
    state += step * (sample - state);
    return state;
  };
}

/** Low-pass filters two octaves apart, each half as loud as the last, add up to 3 dB less per octave. */
function pink(): Shape {
  const filters = [20, 80, 320, 1280, 5120].map(lowPass);
  return (_, white) => filters.reduce((sum, filter, index) => sum + filter(white) / 2 ** index, 0);
}

/** A rush of air that flutters with the blades, and their tone. */
function fan(): Shape {
  const air = lowPass(400);
  return (seconds, white) => air(white) * (1 + 0.15 * sine(23, seconds)) + 0.1 * sine(161, seconds);
}

const SHAPES = {
  hum: () => mains(50, 5),
  buzz: () => mains(60, 30),
  tone: (): Shape => (seconds) => sine(440, seconds),
  white: (): Shape => (_, white) => white,
  pink,
  fan,
};

export type NoiseKind = keyof typeof SHAPES;
export const NOISE_KINDS = Object.keys(SHAPES) as NoiseKind[];

/** Synthetic steady noise at 16 kHz. `level` is its root mean square, from 0 to 1. The same seed gives the same sound. */
export function noise(kind: NoiseKind, spanMs: number, level: number, seed = 1): Int16Array {
  const shape = SHAPES[kind]();
  let state = seed;
  const unscaled = Int16Array.from({ length: sampleCount(spanMs) }, (_, index) => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) | 0;
    return 10_000 * shape(index / SPEECH_RATE, state / 2 ** 31);
  });
  const factor = level / rms(unscaled);
  return unscaled.map((sample) => Math.round(sample * factor));
}

/** `background` with `sound` added from sample `offset` on. */
export function mix(background: Int16Array, sound: Int16Array, offset: number): Int16Array {
  return background.map((sample, index) => Math.max(-32_768, Math.min(32_767, sample + (sound[index - offset] ?? 0))));
}
