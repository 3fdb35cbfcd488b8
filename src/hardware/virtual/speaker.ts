import { durationMs, SPEECH_RATE, sampleCount, slices } from '../../audio/pcm.ts';
import { type Clock, sleep } from '../../core/clock.ts';
import { Emitter } from '../../core/emitter.ts';
import type { Played, Speaker } from '../speaker.ts';

interface VirtualSpeakerOptions {
  readonly sampleRate?: number;
  /** Whether a sound takes as long as it lasts. */
  readonly paced?: boolean;
}

/** How closely `sound` follows the ear. With no listener, one timer covers a whole chunk. */
const STEP_MS = 20;

/** A speaker that takes the time to play and makes no noise. */
export class VirtualSpeaker implements Speaker {
  readonly sampleRate: number;
  /** Exactly what was played, each piece as it ends. */
  readonly sound = new Emitter<Int16Array>();
  readonly #clock: Clock;
  readonly #paced: boolean;

  constructor(clock: Clock, { sampleRate = SPEECH_RATE, paced = true }: VirtualSpeakerOptions = {}) {
    this.sampleRate = sampleRate;
    this.#clock = clock;
    this.#paced = paced;
  }

  async start(): Promise<void> {}

  async play(source: AsyncIterable<Int16Array>, signal: AbortSignal): Promise<Played> {
    let played = 0;
    let askedAt = this.#clock.now();
    let playhead = askedAt;
    for await (const chunk of source) {
      // Only the wait for the source moves the schedule, so that late timers do not add up.
      playhead += this.#clock.now() - askedAt;
      const stepped = this.#paced && this.sound.observed;
      for (const piece of slices(chunk, stepped ? sampleCount(STEP_MS, this.sampleRate) : chunk.length)) {
        if (signal.aborted) break;
        const heard = this.#paced ? await this.#pace(piece, playhead, signal) : piece;
        playhead += durationMs(piece.length, this.sampleRate);
        played += heard.length;
        if (heard.length > 0) this.sound.emit(heard);
      }
      if (signal.aborted) break;
      askedAt = this.#clock.now();
    }
    return { playedMs: durationMs(played, this.sampleRate), interrupted: signal.aborted };
  }

  async stop(): Promise<void> {}

  /** Waits out a piece that began at `startAt`, and gives the part that was heard. */
  async #pace(piece: Int16Array, startAt: number, signal: AbortSignal): Promise<Int16Array> {
    await sleep(this.#clock, startAt + durationMs(piece.length, this.sampleRate) - this.#clock.now(), signal);
    if (!signal.aborted) return piece;
    return piece.subarray(0, sampleCount(Math.max(0, this.#clock.now() - startAt), this.sampleRate));
  }
}
