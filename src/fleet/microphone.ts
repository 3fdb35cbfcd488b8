import { durationMs } from '../audio/pcm.ts';
import type { Microphone, MicrophoneListener } from '../hardware/microphone.ts';
import type { Sounds } from './sounds.ts';
import type { WheelClock } from './wheel-clock.ts';

interface Speech {
  readonly chunks: readonly Int16Array[];
  readonly done: (endedAt: number) => void;
  next: number;
  samplesLeft: number;
}

/** Hands out shared chunks in real time, each when its last sample would have been spoken. */
export class SharedMicrophone implements Microphone {
  readonly #clock: WheelClock;
  readonly #sounds: Sounds;
  #listener: MicrophoneListener | undefined;
  #speech: Speech | undefined;
  #dueAt = 0;

  constructor(clock: WheelClock, sounds: Sounds) {
    this.#clock = clock;
    this.#sounds = sounds;
  }

  async start(listener: MicrophoneListener): Promise<void> {
    this.#listener = listener;
    this.#resume();
  }

  /** One clip at a time. Gives the time at which its last sample was spoken, or at which the microphone stopped. */
  speak(clip: Int16Array): Promise<number> {
    if (!this.#listener) return Promise.resolve(this.#clock.now());
    return new Promise((done) => {
      this.#speech = { chunks: this.#sounds.chunksOf(clip), done, next: 0, samplesLeft: clip.length };
      if (!this.#sounds.silence) this.#resume();
    });
  }

  async stop(): Promise<void> {
    this.#listener = undefined;
    this.#clock.cancel(this.#dueAt, this.#deliver);
    this.#speech?.done(this.#clock.now());
    this.#speech = undefined;
  }

  get #chunk(): Int16Array | undefined {
    return this.#speech ? this.#speech.chunks[this.#speech.next] : this.#sounds.silence;
  }

  #resume(): void {
    this.#dueAt = this.#clock.nextTickAt();
    this.#schedule();
  }

  #schedule(): void {
    const chunk = this.#chunk;
    if (!chunk) return;
    this.#dueAt += durationMs(chunk.length);
    this.#clock.at(this.#dueAt, this.#deliver);
  }

  readonly #deliver = (): void => {
    const chunk = this.#chunk as Int16Array;
    const speech = this.#speech;
    if (speech) {
      speech.next++;
      speech.samplesLeft -= chunk.length;
      if (speech.samplesLeft <= 0) {
        this.#speech = undefined;
        speech.done(this.#clock.now() + durationMs(speech.samplesLeft));
      }
    }
    this.#schedule();
    this.#listener?.audio(chunk);
  };
}
