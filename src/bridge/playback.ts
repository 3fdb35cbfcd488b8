import { type Audio, amplify, durationMs, sampleCount, slices, tone } from '../audio/pcm.ts';
import { createResampler, type Resampler } from '../audio/resample.ts';
import { type Clock, Timer } from '../core/clock.ts';
import { Emitter } from '../core/emitter.ts';
import { VoxpinError } from '../core/errors.ts';
import type { Events } from '../core/events.ts';
import type { Speaker } from '../hardware/speaker.ts';
import { Clip } from './clip.ts';

/** About 17 minutes at 16 kHz. A reply that would pass it is cut short there. */
export const MAX_QUEUED_BYTES = 32 * 1024 * 1024;
export const MAX_QUEUED_CLIPS = 256;
/** A change of volume takes effect at the next chunk. */
const CHUNK_MS = 200;
/** A gap shorter than this is timer noise, not an underrun. */
const UNDERRUN_MS = 5;
/** A speaker that is this far behind the sound it was given has hung. */
const STALL_MS = 10_000;

export interface PlaybackOptions {
  readonly leadInMs: number;
  /** How long after the last sample the room may still carry it to the microphone. */
  readonly tailMs: number;
  /** From 0 to 1. */
  gain(): number;
  /** `sounding` has changed. */
  changed(): void;
}

interface Playing {
  readonly clip: Clip;
  readonly controller: AbortController;
  /** When the sound given to the speaker so far will have been heard. */
  heardAt: number;
  underruns: number;
  starved: boolean;
}

/** Plays clips one after another, in the order they began to arrive. */
export class Playback {
  /** What the speaker is given, at its own rate. */
  readonly output = new Emitter<Int16Array>();
  readonly #speaker: Speaker;
  readonly #clock: Clock;
  readonly #events: Events;
  readonly #options: PlaybackOptions;
  readonly #tail: Timer;
  #queue: Clip[] = [];
  #playing: Playing | undefined;
  #finished: Promise<void> = Promise.resolve();
  #held = false;

  constructor(speaker: Speaker, clock: Clock, events: Events, options: PlaybackOptions) {
    this.#speaker = speaker;
    this.#clock = clock;
    this.#events = events;
    this.#options = options;
    this.#tail = new Timer(clock);
  }

  get sounding(): boolean {
    return this.#playing !== undefined || this.#tail.pending;
  }

  get full(): boolean {
    const bytes = this.#queue.reduce((total, clip) => total + clip.bytes, this.#playing?.clip.bytes ?? 0);
    return bytes >= MAX_QUEUED_BYTES || this.#queue.length >= MAX_QUEUED_CLIPS;
  }

  /** What to queue for a sound. One that nobody will hear need not be held in memory, nor resampled. */
  toQueue(audio: Audio): Audio {
    const speaker = this.#speaker;
    if (!speaker.silence || this.output.observed) return audio;
    return {
      samples: speaker.silence(durationMs(audio.samples.length, audio.sampleRate)),
      sampleRate: speaker.sampleRate,
    };
  }

  enqueue(clip: Clip): void {
    this.#queue.push(clip);
    this.#playNext();
  }

  /** A short tone that says the device is listening. */
  cue(): void {
    const { sampleRate } = this.#speaker;
    const clip = new Clip(this.#clock, undefined, undefined, () => {});
    clip.push({ samples: tone(880, 80, sampleRate), sampleRate });
    clip.end();
    this.enqueue(clip);
  }

  /** While held, nothing new starts: the device does not talk over its user. */
  hold(held: boolean): void {
    this.#held = held;
    this.#playNext();
  }

  /** Silences what is playing and drops what is queued. */
  interrupt(): void {
    const dropped = this.#queue;
    this.#queue = [];
    this.#playing?.controller.abort();
    this.#playing?.clip.cut();
    for (const clip of dropped) {
      clip.cut();
      clip.onDone();
    }
  }

  async stop(): Promise<void> {
    this.interrupt();
    await this.#finished;
    this.#tail.clear();
    await this.#speaker.stop();
  }

  #playNext(): void {
    const clip = this.#playing || this.#held ? undefined : this.#queue.shift();
    if (!clip) return;
    this.#playing = {
      clip,
      controller: new AbortController(),
      heardAt: this.#clock.now(),
      underruns: 0,
      starved: false,
    };
    this.#tail.clear();
    this.#finished = this.#play(this.#playing);
    this.#options.changed();
  }

  async #play(playing: Playing): Promise<void> {
    const { clip, controller } = playing;
    const { taskId } = clip;
    const watchdog = new Timer(this.#clock);
    const stalled = new Promise<never>((_, reject) => {
      const check = (): void => {
        if (playing.starved || this.#clock.now() < playing.heardAt + STALL_MS) watchdog.set(STALL_MS / 2, check);
        else reject(new VoxpinError('speaker_stalled', `the speaker took no sound for ${STALL_MS / 1000} s`));
      };
      check();
    });
    try {
      const played = await Promise.race([this.#speaker.play(this.#render(playing), controller.signal), stalled]);
      // The waking cue belongs to no turn and is not a reply.
      if (taskId !== undefined)
        this.#events.report({ type: 'playback', taskId, ...played, underruns: playing.underruns });
    } catch (error) {
      controller.abort();
      this.#events.reportError(error, { taskId });
    }
    watchdog.clear();
    clip.cut();
    this.#playing = undefined;
    if (this.#options.tailMs > 0) this.#tail.set(this.#options.tailMs, this.#options.changed);
    this.#playNext();
    clip.onDone();
    this.#options.changed();
  }

  async *#render(playing: Playing): AsyncGenerator<Int16Array> {
    const { clip, controller } = playing;
    const { sampleRate } = this.#speaker;
    let resampler: Resampler | undefined;
    let sourceRate = sampleRate;
    let pending: Int16Array = new Int16Array(sampleCount(this.#options.leadInMs, sampleRate));
    try {
      for (let audio = clip.take(); ; ) {
        for (const chunk of slices(pending, sampleCount(CHUNK_MS, sampleRate))) {
          if (controller.signal.aborted) return;
          yield this.#give(playing, chunk);
        }
        audio ??= clip.take();
        if (!audio && !clip.ended) {
          playing.starved = true;
          await clip.more();
          playing.starved = false;
          audio = clip.take();
          if (audio && this.#clock.now() > playing.heardAt + UNDERRUN_MS) playing.underruns++;
        }
        if (resampler && audio?.sampleRate !== sourceRate) {
          pending = resampler.flush();
          resampler = undefined;
        } else if (audio) {
          sourceRate = audio.sampleRate;
          if (sourceRate !== sampleRate) resampler ??= await createResampler(sourceRate, sampleRate);
          pending = resampler ? resampler.push(audio.samples) : audio.samples;
          audio = undefined;
        } else return;
      }
    } finally {
      resampler?.flush();
    }
  }

  #give(playing: Playing, chunk: Int16Array): Int16Array {
    const samples = amplify(chunk, this.#options.gain());
    playing.heardAt = Math.max(playing.heardAt, this.#clock.now()) + durationMs(chunk.length, this.#speaker.sampleRate);
    this.output.emit(samples);
    return samples;
  }
}
