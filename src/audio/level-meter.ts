import { SPEECH_RATE } from './pcm.ts';

const pole = (cornerHz: number): number => 1 - Math.exp((-2 * Math.PI * cornerHz) / SPEECH_RATE);
const LOW_CUT = pole(300);
const HIGH_CUT = pole(2500);

/** Nothing below this counts as sound, so that digital silence does not make every rustle stand out. */
const QUIETEST_DB = -72;
const FLOOR_FRAMES = 100;

/** Follows the level of a 16 kHz stream in the band of speech, and the noise floor under it. */
export class LevelMeter {
  /** The last levels, as a ring. */
  readonly #levelsDb = new Float64Array(FLOOR_FRAMES).fill(Number.POSITIVE_INFINITY);
  #frames = 0;
  #lastPower: number | undefined;
  #filters: [number, number, number] = [0, 0, 0];

  /** The lowest of the last hundred levels: speech pauses between words and steady noise does not. */
  get floorDb(): number {
    let lowest = Number.POSITIVE_INFINITY;
    for (let index = 0; index < FLOOR_FRAMES; index++) lowest = Math.min(lowest, this.#levelsDb[index] as number);
    return lowest;
  }

  /** Takes the next frame and gives its level in dB of full scale. */
  measure(frame: Int16Array): number {
    let [rumble, hum, band] = this.#filters;
    let sum = 0;
    for (let index = 0; index < frame.length; index++) {
      // The tiny offset keeps the filters out of denormal numbers, which are slow, in digital silence.
      const sample = (frame[index] as number) + (index & 1) * 1e-6;
      rumble += LOW_CUT * (sample - rumble);
      hum += LOW_CUT * (sample - rumble - hum);
      band += HIGH_CUT * (sample - rumble - hum - band);
      sum += band * band;
    }
    this.#filters = [rumble, hum, band];
    const power = sum / frame.length / 32_768 ** 2;
    // Two frames together, so that a mains buzz reads steady wherever its pulses fall.
    const levelDb = Math.max(QUIETEST_DB, 10 * Math.log10((power + (this.#lastPower ?? power)) / 2));
    this.#lastPower = power;
    this.#levelsDb[this.#frames++ % FLOOR_FRAMES] = levelDb;
    return levelDb;
  }
}
