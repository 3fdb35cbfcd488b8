import { LevelMeter } from '../level-meter.ts';
import { amplify } from '../pcm.ts';

/** How fast the echo of a sound is taken to die away, for each frame. */
const DECAY_DB = 1;
/** A fainter reference tells nothing about how much of it leaks. */
const AUDIBLE_DB = -50;
const LEAK_FRAMES = 150;
/** Below the middle, so that a person who talks for half of that time is not taken for the leak. */
const LEAK_QUANTILE = 0.4;
/** A frame this far above the echo that is expected, and above the noise, holds something else. */
const MARGIN_DB = 11;
/** The filter takes at least this much out of an echo. A frame that lost less may hold a person's voice. */
const MIN_REMOVED_DB = 12;
/** A frame passes if this many around it are loud, so that a person's soft sounds pass with the loud ones. */
const MIN_LOUD_FRAMES = 4;
const FRAMES_BEFORE = 10;
const FRAMES_AFTER = 8;
/** A sentence has longer soft stretches than a word. A frame passes too if this many in the last second were loud. */
const MIN_SENTENCE_FRAMES = 20;
const SECOND_FRAMES = 50;

/** 20 ms from the microphone, and what the speaker sent into it. */
export interface EchoFrame {
  readonly samples: Int16Array;
  readonly reference?: Int16Array;
}

/** What the filter left of a frame, beside what it was given. */
export interface FilteredFrame extends Required<EchoFrame> {
  readonly unfiltered: Int16Array;
}

interface MeasuredFrame extends EchoFrame {
  readonly levelDb: number;
  readonly referenceDb: number;
}

/**
 * What a filter leaves of an echo is still intelligible. This turns it down to the room's noise, except around frames
 * that are too loud to be echo. How loud that is comes from the last seconds, so it follows the filter as it learns.
 * Only frames of echo or of quiet count towards it, or a person who talks on would be taken for the echo.
 */
export class EchoSuppressor {
  readonly #meter = new LevelMeter();
  readonly #referenceMeter = new LevelMeter();
  readonly #unfilteredMeter = new LevelMeter();
  /** The residual's level less the reference's, in the latest frames. */
  readonly #leaksDb: number[] = [];
  readonly #waiting: MeasuredFrame[] = [];
  #referenceDb = Number.NEGATIVE_INFINITY;
  /** Of the frame before, because the filter's output is one frame late. */
  #unfilteredDb = Number.POSITIVE_INFINITY;
  #wereLoud: boolean[] = [];

  /** Takes a frame from before the sound. */
  learnNoise(samples: Int16Array): void {
    this.#meter.measure(samples);
  }

  push({ samples, reference, unfiltered }: FilteredFrame): void {
    const { levelDb } = this.#meter.measure(samples);
    const referenceDb = Math.max(this.#referenceMeter.measure(reference).levelDb, this.#referenceDb - DECAY_DB);
    this.#referenceDb = referenceDb;
    const mayBeVoice = levelDb >= Math.max(this.#unfilteredDb - MIN_REMOVED_DB, this.#meter.floorDb + MARGIN_DB);
    if (referenceDb > AUDIBLE_DB && !mayBeVoice) this.#leaksDb.push(levelDb - referenceDb);
    if (this.#leaksDb.length > LEAK_FRAMES) this.#leaksDb.shift();
    this.#waiting.push({ samples, reference, levelDb, referenceDb });
    this.#unfilteredDb = this.#unfilteredMeter.measure(unfiltered).levelDb;
  }

  /** The frames that are ready, or `all` that are left. One that was turned down has no reference. */
  take(all: boolean): EchoFrame[] {
    const leaksDb = this.#leaksDb.toSorted((a, b) => a - b);
    const leakDb = leaksDb[Math.floor(leaksDb.length * LEAK_QUANTILE)] ?? 0;
    const { floorDb } = this.#meter;
    const isLoud = ({ levelDb, referenceDb }: MeasuredFrame): boolean =>
      levelDb > Math.max(referenceDb + leakDb, floorDb) + MARGIN_DB;
    const ready: EchoFrame[] = [];
    while (this.#waiting.length > (all ? 0 : FRAMES_AFTER)) {
      const frame = this.#waiting.shift() as MeasuredFrame;
      if (this.#wereLoud.push(isLoud(frame)) > SECOND_FRAMES) this.#wereLoud.shift();
      const around = [...this.#wereLoud.slice(-FRAMES_BEFORE), ...this.#waiting.slice(0, FRAMES_AFTER).map(isLoud)];
      const inSentence = this.#wereLoud.filter(Boolean).length >= MIN_SENTENCE_FRAMES;
      if (inSentence || around.filter(Boolean).length >= MIN_LOUD_FRAMES) ready.push(frame);
      else ready.push({ samples: amplify(frame.samples, 10 ** (Math.min(0, floorDb - frame.levelDb) / 20)) });
    }
    if (all) this.#wereLoud = [];
    return ready;
  }
}
