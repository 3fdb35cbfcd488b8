import { type Audio, amplify, durationMs, sampleCount } from '../audio/pcm.ts';
import { createResampler, type Resampler } from '../audio/resample.ts';
import type { Clock } from '../core/clock.ts';
import type { Emitter } from '../core/emitter.ts';
import type { Sound } from '../hardware/speaker.ts';
import type { Clip } from './clip.ts';

/** A change of volume takes effect at the next chunk. */
const CHUNK_MS = 200;
/** A gap shorter than this is timer noise, not an underrun. */
const UNDERRUN_MS = 5;
const NOTHING = new Int16Array(0);

interface ClipStreamParts {
  readonly clock: Clock;
  /** The speaker's. */
  readonly sampleRate: number;
  readonly leadInMs: number;
  /** Hears each chunk that the speaker takes. */
  readonly output: Emitter<Int16Array>;
  /** From 0 to 1. */
  gain(): number;
}

/** One clip as the speaker gets it: after the lead-in, at the speaker's rate and volume, in short chunks. */
export class ClipStream implements Sound {
  readonly clip: Clip;
  /** When the sound that was taken so far will have been heard. */
  heardAt = 0;
  underruns = 0;
  /** The speaker has asked for sound that has not arrived. */
  starved = false;
  readonly #parts: ClipStreamParts;
  /** At the speaker's rate, and not yet taken. */
  #ready: Int16Array;
  /** Out of the clip, and waiting for the resampler to change. */
  #held: Audio | undefined;
  #resampler: Resampler | undefined;
  /** The rate that goes into the resampler, or the speaker's if there is none. */
  #sourceRate: number;
  #loading: Promise<void> | undefined;
  #over = false;

  constructor(clip: Clip, parts: ClipStreamParts) {
    this.clip = clip;
    this.heardAt = parts.clock.now();
    this.#parts = parts;
    this.#ready = new Int16Array(sampleCount(parts.leadInMs, parts.sampleRate));
    this.#sourceRate = parts.sampleRate;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Int16Array> {
    while (!this.#over) {
      const chunk = this.#take();
      if (chunk) yield chunk;
      else if (!this.#over) await (this.#loading ?? new Promise<void>((resolve) => this.clip.whenMore(resolve)));
    }
  }

  each(use: (chunk: Int16Array) => Promise<void> | undefined): Promise<void> {
    return new Promise((resolve, reject) => {
      const pump = (): void => {
        let pause: Promise<void> | undefined;
        for (let chunk = this.#take(); chunk; chunk = pause ? undefined : this.#take()) pause = use(chunk);
        pause ??= this.#loading;
        if (pause) pause.then(pump).catch(reject);
        else if (this.#over) resolve();
        else this.clip.whenMore(pump);
      };
      pump();
    });
  }

  /** Ends it at once, and forgets what has not been taken. */
  cut(): void {
    this.#over = true;
    this.starved = false;
    this.#release();
    this.clip.cut();
  }

  /** Gives nothing if it is over, starved or loading. */
  #take(): Int16Array | undefined {
    while (!this.#over && this.#ready.length === 0) if (!this.#refill()) return undefined;
    if (this.#over) return undefined;
    const { clock, sampleRate, output, gain } = this.#parts;
    const ready = this.#ready;
    const length = Math.min(ready.length, sampleCount(CHUNK_MS, sampleRate));
    const isLast = length === ready.length;
    const chunk = amplify(isLast ? ready : ready.subarray(0, length), gain());
    this.#ready = isLast ? NOTHING : ready.subarray(length);
    this.heardAt = Math.max(this.heardAt, clock.now()) + durationMs(length, sampleRate);
    output.emit(chunk);
    return chunk;
  }

  /** Takes one step towards more sound. False if it must wait first. */
  #refill(): boolean {
    const audio = this.#held ?? this.clip.take();
    if (audio && this.starved && this.#parts.clock.now() > this.heardAt + UNDERRUN_MS) this.underruns++;
    this.starved = !audio && !this.clip.ended;
    if (this.starved) return false;
    const fits = audio?.sampleRate === this.#sourceRate;
    this.#held = fits ? undefined : audio;
    if (fits) this.#ready = this.#resampler?.push(audio.samples) ?? audio.samples;
    else if (this.#resampler) this.#ready = this.#release();
    else if (audio) this.#loading = this.#load(audio.sampleRate);
    else this.#over = true;
    return this.#loading === undefined;
  }

  async #load(sourceRate: number): Promise<void> {
    this.#resampler = await createResampler(sourceRate, this.#parts.sampleRate);
    this.#sourceRate = sourceRate;
    this.#loading = undefined;
    if (this.#over) this.#release();
  }

  /** Frees the resampler, and gives what was still in it. */
  #release(): Int16Array {
    const rest = this.#resampler?.flush() ?? NOTHING;
    this.#resampler = undefined;
    this.#sourceRate = this.#parts.sampleRate;
    return rest;
  }
}
