import { SPEECH_RATE } from '../audio/pcm.ts';
import type { Clock } from '../core/clock.ts';
import { Emitter } from '../core/emitter.ts';
import type { Microphone, MicrophoneListener } from '../hardware/microphone.ts';
import type { Played, Speaker } from '../hardware/speaker.ts';
import { VirtualMicrophone } from '../hardware/virtual/microphone.ts';
import { VirtualSpeaker } from '../hardware/virtual/speaker.ts';

/** The browser's microphone, or another one, with dropped files spoken in its place. */
export class PanelMicrophone implements Microphone {
  readonly #other: Microphone | undefined;
  readonly #clock: Clock;
  #listener: MicrophoneListener | undefined;
  /** Present while a file is being spoken. */
  #file: VirtualMicrophone | undefined;

  constructor(clock: Clock, other?: Microphone) {
    this.#other = other;
    this.#clock = clock;
  }

  get isBrowser(): boolean {
    return this.#other === undefined;
  }

  get speaking(): boolean {
    return this.#file !== undefined;
  }

  async start(listener: MicrophoneListener): Promise<void> {
    this.#listener = listener;
    await this.#other?.start({ ...listener, audio: (samples) => this.hear(samples) });
  }

  /** Takes live sound at 16 kHz. */
  hear(samples: Int16Array): void {
    if (!this.#file && samples.length > 0) this.#listener?.audio(samples);
  }

  /** Resolves when the last sample has been delivered, in real time. Once `signal` aborts, no more is. */
  async speak(samples: Int16Array, signal: AbortSignal): Promise<void> {
    if (!this.#listener || signal.aborted) return;
    const file = new VirtualMicrophone(this.#clock, { continuous: false });
    const stop = (): void => {
      void file.stop();
      if (this.#file === file) this.#file = undefined;
    };
    this.#file = file;
    signal.addEventListener('abort', stop);
    await Promise.all([file.start(this.#listener), file.speak(samples)]);
    stop();
  }

  stalled(): boolean {
    return !this.#file && this.#other?.stalled?.() === true;
  }

  async stop(): Promise<void> {
    this.#listener = undefined;
    await Promise.all([this.#file?.stop(), this.#other?.stop()]);
  }
}

/** The browser's speaker. It keeps time by itself, so a slow tab, or none at all, never holds the device up. */
export class BrowserSpeaker implements Speaker {
  readonly sampleRate: number;
  /** Each chunk as it begins, and `hush` when what was sent must stop. */
  readonly sound = new Emitter<Int16Array | 'hush'>();
  readonly #pace: VirtualSpeaker;

  constructor(clock: Clock, sampleRate = SPEECH_RATE) {
    this.sampleRate = sampleRate;
    this.#pace = new VirtualSpeaker(clock, { sampleRate });
  }

  async start(): Promise<void> {}

  async play(source: AsyncIterable<Int16Array>, signal: AbortSignal): Promise<Played> {
    const played = await this.#pace.play(this.#tap(source, signal), signal);
    if (played.interrupted) this.sound.emit('hush');
    return played;
  }

  async stop(): Promise<void> {}

  async *#tap(source: AsyncIterable<Int16Array>, signal: AbortSignal): AsyncGenerator<Int16Array> {
    for await (const chunk of source) {
      if (!signal.aborted) this.sound.emit(chunk);
      yield chunk;
    }
  }
}
