import { SPEECH_RATE } from './pcm.ts';

const pole = (cornerHz: number): number => 1 - Math.exp((-2 * Math.PI * cornerHz) / SPEECH_RATE);
const decibels = (powerRatio: number): number => 10 * Math.log10(powerRatio);
const LOW_CUT = pole(300);
const HIGH_CUT = pole(2500);

/** Nothing below this counts as sound. Digital silence reads as this. */
const QUIETEST_DB = -80;
const FLOOR_FRAMES = 100;

export interface FrameLevel {
  /** In dB of full scale. */
  readonly levelDb: number;
  /** Higher for a brighter sound, whatever its level: the power of the slope over that of the signal. */
  readonly tiltDb: number;
}

/** Follows the level of a 16 kHz stream in the band of speech, and the noise floor under it. */
export class LevelMeter {
  /** The last levels, as a ring. */
  readonly #levelsDb = new Float64Array(FLOOR_FRAMES).fill(Number.POSITIVE_INFINITY);
  #frames = 0;
  #last: { readonly power: number; readonly slopePower: number } | undefined;
  #filters: [number, number, number] = [0, 0, 0];

  /** The lowest of the last hundred levels: speech pauses between words and steady noise does not. */
  get floorDb(): number {
    let lowest = Number.POSITIVE_INFINITY;
    for (let index = 0; index < FLOOR_FRAMES; index++) lowest = Math.min(lowest, this.#levelsDb[index] as number);
    return lowest;
  }

  /** Takes the next frame. A reading covers it and the one before, so that a mains buzz reads steady. */
  measure(frame: Int16Array): FrameLevel {
    let [rumble, hum, band] = this.#filters;
    let power = 0;
    let slopePower = 0;
    for (let index = 0; index < frame.length; index++) {
      // The tiny offset keeps the filters out of denormal numbers, which are slow, in digital silence.
      const sample = (frame[index] as number) + (index & 1) * 1e-6;
      rumble += LOW_CUT * (sample - rumble);
      hum += LOW_CUT * (sample - rumble - hum);
      const slope = HIGH_CUT * (sample - rumble - hum - band);
      band += slope;
      power += band * band;
      slopePower += slope * slope;
    }
    this.#filters = [rumble, hum, band];
    const last = this.#last ?? { power, slopePower };
    this.#last = { power, slopePower };
    const levelDb = Math.max(QUIETEST_DB, decibels((power + last.power) / (2 * frame.length * 32_768 ** 2)));
    this.#levelsDb[this.#frames++ % FLOOR_FRAMES] = levelDb;
    return { levelDb, tiltDb: decibels((slopePower + last.slopePower) / (power + last.power)) };
  }
}
