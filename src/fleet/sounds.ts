import { sampleCount, slices } from '../audio/pcm.ts';
import type { Profile } from '../profile/schema.ts';
import { encodeOnce } from '../protocol/voice-frame.ts';

/** The speech gate should hear what it would from a sound card. */
const GATE_CHUNK_MS = 20;

/** Sound cut into chunks and encoded once, for all the devices of a thread. */
export class Sounds {
  /** What is heard between clips. A device with a talk button needs none. */
  readonly silence: Int16Array | undefined;
  readonly #chunkLength: number;
  readonly #chunks = new Map<Int16Array, Int16Array[]>();
  #zeros = new Int16Array(0);

  constructor({ listen, frameMs }: Profile['audio']) {
    this.#chunkLength = sampleCount(listen === 'vad' ? GATE_CHUNK_MS : frameMs);
    this.silence = listen === 'push' ? undefined : encodeOnce(new Int16Array(this.#chunkLength));
  }

  chunksOf(clip: Int16Array): readonly Int16Array[] {
    const chunks =
      this.#chunks.get(clip) ?? [...slices(clip, this.#chunkLength)].map((chunk) => encodeOnce(this.#fill(chunk)));
    this.#chunks.set(clip, chunks);
    return chunks;
  }

  silenceOf(spanMs: number): Int16Array {
    const length = sampleCount(spanMs);
    if (length > this.#zeros.length) this.#zeros = new Int16Array(length);
    return length === this.#zeros.length ? this.#zeros : this.#zeros.subarray(0, length);
  }

  /** A stream goes on in whole frames, so silence fills the last of a clip. */
  #fill(chunk: Int16Array): Int16Array {
    if (!this.silence || chunk.length === this.#chunkLength) return chunk;
    const whole = new Int16Array(this.#chunkLength);
    whole.set(chunk);
    return whole;
  }
}
