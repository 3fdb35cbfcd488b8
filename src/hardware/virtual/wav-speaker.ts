import { type FileHandle, open } from 'node:fs/promises';
import { SPEECH_RATE, toBytes } from '../../audio/pcm.ts';
import { onFile, wavHeader } from '../../audio/wav.ts';
import type { Clock } from '../../core/clock.ts';
import type { Played, Speaker } from '../speaker.ts';
import { VirtualSpeaker } from './speaker.ts';

/** A WAV header counts bytes in 32 bits: 37 hours at 16 kHz. */
const MAX_DATA_BYTES = 2 ** 32 - 64;

/** Plays in real time into a 16 kHz mono file, one sound after another. The file is valid after each. */
export class WavSpeaker implements Speaker {
  readonly sampleRate = SPEECH_RATE;
  readonly #path: string;
  readonly #speaker: VirtualSpeaker;
  #file: FileHandle | undefined;
  #dataBytes = 0;
  /** Writes run one at a time. After a failure the rest of that sound's are skipped. */
  #writing: Promise<void> = Promise.resolve();

  constructor(path: string, clock: Clock) {
    this.#path = path;
    this.#speaker = new VirtualSpeaker(clock);
  }

  start(): Promise<void> {
    return onFile('write', this.#path, async () => {
      this.#file = await open(this.#path, 'w');
      this.#dataBytes = 0;
      await this.#file.writeFile(wavHeader(SPEECH_RATE, 0));
    });
  }

  async play(source: AsyncIterable<Int16Array>, signal: AbortSignal): Promise<Played> {
    const cancel = this.#speaker.sound.on((samples) => this.#append(samples));
    try {
      return await this.#speaker.play(source, signal);
    } finally {
      cancel();
      await this.#settle();
    }
  }

  async stop(): Promise<void> {
    const file = this.#file;
    const settled = this.#settle();
    this.#file = undefined;
    await settled.finally(() => file?.close());
  }

  #append(samples: Int16Array): void {
    this.#write(async (file) => {
      if (this.#dataBytes + samples.byteLength > MAX_DATA_BYTES) throw new Error('a WAV file holds at most 4 GB');
      await file.writeFile(toBytes(samples));
      this.#dataBytes += samples.byteLength;
    });
  }

  /** Brings the header up to date and reports a write that failed. */
  #settle(): Promise<void> {
    this.#write((file) => file.writev([wavHeader(SPEECH_RATE, this.#dataBytes)], 0));
    const written = this.#writing;
    this.#writing = written.catch(() => {});
    return onFile('write', this.#path, () => written);
  }

  #write(step: (file: FileHandle) => Promise<unknown>): void {
    const file = this.#file;
    if (!file) return;
    this.#writing = this.#writing.then(async () => void (await step(file)));
    // `#settle` reports it.
    this.#writing.catch(() => {});
  }
}
