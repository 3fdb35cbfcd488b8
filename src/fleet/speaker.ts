import { durationMs, SPEECH_RATE } from '../audio/pcm.ts';
import { type Clock, sleep } from '../core/clock.ts';
import type { Played, Sound, Speaker } from '../hardware/speaker.ts';
import type { Sounds } from './sounds.ts';

/** It takes up to this much ahead of the ear, so a stream that comes in real time needs no timer. */
const BUFFER_MS = 500;

/** A speaker that nobody hears: it takes the time to play, and keeps nothing. */
export class UnheardSpeaker implements Speaker {
  readonly sampleRate = SPEECH_RATE;
  readonly #clock: Clock;
  readonly #sounds: Sounds;
  readonly #sounding: () => void;

  /** `sounding` hears each sound begin. */
  constructor(clock: Clock, sounds: Sounds, sounding: () => void) {
    this.#clock = clock;
    this.#sounds = sounds;
    this.#sounding = sounding;
  }

  silence(spanMs: number): Int16Array {
    return this.#sounds.silenceOf(spanMs);
  }

  async start(): Promise<void> {}

  async play(source: Sound, signal: AbortSignal): Promise<Played> {
    const clock = this.#clock;
    this.#sounding();
    let takenMs = 0;
    let endsAt = 0;
    await source.each(({ length }) => {
      const now = clock.now();
      const spanMs = durationMs(length);
      takenMs += spanMs;
      endsAt = Math.max(endsAt, now) + spanMs;
      return endsAt - now > BUFFER_MS ? sleep(clock, endsAt - now - BUFFER_MS / 2, signal) : undefined;
    });
    await sleep(clock, endsAt - clock.now(), signal);
    const unplayedMs = Math.max(0, endsAt - clock.now());
    return { playedMs: takenMs - unplayedMs, interrupted: signal.aborted };
  }

  async stop(): Promise<void> {}
}
