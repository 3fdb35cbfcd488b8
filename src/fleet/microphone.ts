import { durationMs } from '../audio/pcm.ts';
import type { Microphone, MicrophoneListener } from '../hardware/microphone.ts';
import type { Sounds } from './sounds.ts';
import type { Task, WheelClock } from './wheel-clock.ts';

/** Hands out shared chunks in real time, each when its last sample would have been spoken. It starts only once. */
export class SharedMicrophone implements Microphone, Task {
  readonly #clock: WheelClock;
  readonly #sounds: Sounds;
  #listener: MicrophoneListener | undefined;
  #dueAt = 0;
  /** Those of the clip that is being spoken. */
  #chunks: readonly Int16Array[] | undefined;
  #next = 0;
  #samplesLeft = 0;
  #spoken: ((endedAt: number) => void) | undefined;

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
    return new Promise((spoken) => {
      this.#chunks = this.#sounds.chunksOf(clip);
      this.#next = 0;
      this.#samplesLeft = clip.length;
      this.#spoken = spoken;
      if (!this.#sounds.silence) this.#resume();
    });
  }

  async stop(): Promise<void> {
    this.#listener = undefined;
    this.#endClip(this.#clock.now());
  }

  /** For the clock: a chunk is due. */
  run(): void {
    const listener = this.#listener;
    if (!listener) return;
    const chunk = this.#chunk() as Int16Array;
    if (this.#chunks) {
      this.#next++;
      this.#samplesLeft -= chunk.length;
      if (this.#samplesLeft <= 0) this.#endClip(this.#clock.now() + durationMs(this.#samplesLeft));
    }
    this.#schedule();
    listener.audio(chunk);
  }

  #chunk(): Int16Array | undefined {
    return this.#chunks ? this.#chunks[this.#next] : this.#sounds.silence;
  }

  #endClip(endedAt: number): void {
    this.#spoken?.(endedAt);
    this.#chunks = this.#spoken = undefined;
  }

  #resume(): void {
    this.#dueAt = this.#clock.nextTickAt();
    this.#schedule();
  }

  #schedule(): void {
    const chunk = this.#chunk();
    if (!chunk) return;
    this.#dueAt += durationMs(chunk.length);
    this.#clock.at(this.#dueAt, this);
  }
}
