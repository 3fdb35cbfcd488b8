import { durationMs, sampleCount } from '../../audio/pcm.ts';
import { type Clock, Timer } from '../../core/clock.ts';
import type { Microphone, MicrophoneListener } from '../microphone.ts';

interface VirtualMicrophoneOptions {
  readonly chunkMs?: number;
  /** Whether a clip takes as long as it lasts. If not, it is delivered in one go. */
  readonly paced?: boolean;
  /** Whether silence is delivered between clips. If not, an idle microphone holds no timer. */
  readonly continuous?: boolean;
}

interface Clip {
  rest: Int16Array;
  readonly done: () => void;
}

/** After a longer pause, such as a suspended machine, the microphone goes on from the present. */
const MAX_CATCH_UP_MS = 5000;

/** A microphone that hears what it is told to. */
export class VirtualMicrophone implements Microphone {
  readonly #clock: Clock;
  readonly #timer: Timer;
  readonly #chunkSamples: number;
  readonly #paced: boolean;
  readonly #silence: Int16Array | undefined;
  readonly #clips: Clip[] = [];
  #listener: MicrophoneListener | undefined;
  #stopped = false;
  /** When the audio delivered so far ended. Counting from here keeps late timers from adding up. */
  #deliveredUntil = 0;

  constructor(clock: Clock, { chunkMs = 20, paced = true, continuous = true }: VirtualMicrophoneOptions = {}) {
    this.#clock = clock;
    this.#timer = new Timer(clock);
    this.#chunkSamples = sampleCount(chunkMs);
    this.#paced = paced;
    this.#silence = continuous ? new Int16Array(this.#chunkSamples) : undefined;
  }

  async start(listener: MicrophoneListener): Promise<void> {
    this.#listener = listener;
    this.#stopped = false;
    this.#resume();
  }

  /**
   * Delivers 16 kHz samples unchanged, after those of earlier calls; before the first `start` they wait.
   * Resolves when the last is delivered, or when the microphone is stopped.
   */
  speak(samples: Int16Array): Promise<void> {
    if (this.#stopped || samples.length === 0) return Promise.resolve();
    return new Promise((done) => {
      this.#clips.push({ rest: samples, done });
      if (this.#clips.length === 1 && !(this.#paced && this.#silence)) this.#resume();
    });
  }

  async stop(): Promise<void> {
    this.#listener = undefined;
    this.#stopped = true;
    this.#timer.clear();
    for (const clip of this.#clips.splice(0)) clip.done();
  }

  #resume(): void {
    this.#deliveredUntil = this.#clock.now();
    if (this.#paced || this.#clips.length === 0) this.#deliver();
    else queueMicrotask(this.#deliver);
  }

  readonly #deliver = (): void => {
    const now = this.#clock.now();
    if (now - this.#deliveredUntil > MAX_CATCH_UP_MS) this.#deliveredUntil = now;
    while (this.#listener) {
      const clip = this.#clips[0];
      const chunk = clip ? clip.rest.subarray(0, this.#chunkSamples) : this.#silence;
      if (!chunk) return;
      const dueAt = this.#deliveredUntil + (clip && !this.#paced ? 0 : durationMs(chunk.length));
      if (dueAt > now && (this.#paced || !clip)) {
        this.#timer.set(dueAt - now, this.#deliver);
        return;
      }
      this.#deliveredUntil = dueAt;
      if (clip) clip.rest = clip.rest.subarray(chunk.length);
      this.#listener.audio(chunk);
      if (clip?.rest.length === 0 && clip === this.#clips[0]) this.#clips.shift()?.done();
    }
  };
}
