import { durationMs, sampleCount, slices } from '../../../audio/pcm.ts';
import type { VoiceFrame } from '../../../conversation/messages.ts';
import type { AudioFigures } from '../../../core/events.ts';

const BLOCK_MS = 20;
/** Blocks that are this much weaker than the loudest are pauses, and do not count for the level. */
const PAUSE_RATIO = 0.01;
const SILENCE_DB = -96;
/** A lossy codec leaves a clipped sample a little short of full scale. */
const CLIPPED = 32_000;
/** A decoder's silence may wobble by this much. */
const FLAT = 2;
const MIN_PACED_MS = 500;
const MAX_PACE = 100;

interface Arrival {
  readonly at: number;
  /** The length of the sound up to the end of this frame. */
  readonly soundMs: number;
}

/** Without its offset, so that a dead microphone that is stuck at some value reads as silent. */
function powerOf(block: Int16Array): number {
  const mean = block.reduce((sum, sample) => sum + sample, 0) / block.length;
  return block.reduce((sum, sample) => sum + (sample - mean) ** 2, 0) / block.length / 32_768 ** 2;
}

/** A network only ever delays a frame, so the one that came soonest shows the sender's own clock best. */
function soonest(arrivals: readonly Arrival[]): Arrival {
  return arrivals.reduce((best, each) => (each.at - each.soundMs < best.at - best.soundMs ? each : best));
}

/** Measures one utterance as its frames arrive. */
export class AudioMeter {
  readonly #powers: number[] = [];
  readonly #arrivals: Arrival[] = [];
  #sampleRate = 0;
  #samples = 0;
  #clipped = 0;
  #gapMs = 0;
  #stallMs = 0;
  #nextSeq = 0;
  /** The run of equal samples that is under way. Silence before the first sound is no gap. */
  #flat: { value: number; length: number; amidSound: boolean } | undefined;

  get soundMs(): number {
    return this.#arrivals.at(-1)?.soundMs ?? 0;
  }

  add({ samples, sampleRate, seq }: VoiceFrame, at: number): void {
    // A repeated frame is not more sound.
    if (samples.length === 0 || (seq !== undefined && seq < this.#nextSeq)) return;
    const frameMs = durationMs(samples.length, sampleRate);
    const lostMs = seq === undefined || this.#samples === 0 ? 0 : (seq - this.#nextSeq) * frameMs;
    this.#nextSeq = (seq ?? 0) + 1;
    this.#gapMs = Math.max(this.#gapMs, lostMs);
    this.#stallMs = Math.max(this.#stallMs, at - (this.#arrivals.at(-1)?.at ?? at) - frameMs - lostMs);
    this.#arrivals.push({ at, soundMs: this.soundMs + lostMs + frameMs });
    this.#sampleRate = sampleRate;
    this.#samples += samples.length;
    for (const block of slices(samples, sampleCount(BLOCK_MS, sampleRate))) this.#powers.push(powerOf(block));
    for (const sample of samples) this.#take(sample);
  }

  /** The frame that was to come next has not come by `at`. */
  overdue(at: number): void {
    this.#stallMs = Math.max(this.#stallMs, at - (this.#arrivals.at(-1)?.at ?? at));
  }

  get figures(): AudioFigures {
    const loudest = this.#powers.reduce((most, power) => Math.max(most, power), 0);
    const active = this.#powers.filter((power) => power >= loudest * PAUSE_RATIO);
    const levelDb = 10 * Math.log10(active.reduce((sum, power) => sum + power, 0) / active.length);
    return {
      sampleRate: this.#sampleRate,
      durationMs: Math.round(this.soundMs),
      levelDb: Number(Math.max(SILENCE_DB, levelDb).toFixed(1)),
      clipped: this.#clipped / this.#samples,
      gapMs: Math.round(this.#gapMs),
      stallMs: Math.round(this.#stallMs),
      pace: this.#pace(),
    };
  }

  #take(sample: number): void {
    if (Math.abs(sample) >= CLIPPED) this.#clipped++;
    const flat = this.#flat;
    if (flat && Math.abs(sample - flat.value) <= FLAT) {
      flat.length++;
      return;
    }
    if (flat?.amidSound) this.#gapMs = Math.max(this.#gapMs, durationMs(flat.length, this.#sampleRate));
    this.#flat = { value: sample, length: 1, amidSound: flat !== undefined };
  }

  #pace(): number | undefined {
    const third = Math.floor(this.#arrivals.length / 3);
    if (third === 0 || this.soundMs < MIN_PACED_MS) return undefined;
    const [first, last] = [soonest(this.#arrivals.slice(0, third)), soonest(this.#arrivals.slice(-third))];
    return Number(Math.min(MAX_PACE, (last.soundMs - first.soundMs) / (last.at - first.at)).toFixed(2));
  }
}
