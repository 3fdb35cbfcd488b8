import load from '@echogarden/speex-resampler-wasm';
import { VoxpinError } from '../core/errors.ts';
import { concat } from './pcm.ts';

/** From 0 to 10. At 5, aliasing is below what 16 bits can hold. */
const QUALITY = 5;
const BLOCK = 8192;

// One instance serves the process, because each reserves gigabytes of address space and a fleet would run out.
// The scratch areas hold nothing between calls.
const speex = await load();
const input = speex._malloc(BLOCK * 2);
const output = speex._malloc(BLOCK * 2);
const lengths = speex._malloc(8);
/** An interrupted sound is dropped without a flush. */
const abandoned = new FinalizationRegistry(speex._speex_resampler_destroy);

export class SpeexResampler {
  readonly #fromRate: number;
  readonly #toRate: number;
  /** Zero before the first samples and after a flush. */
  #state = 0;
  #taken = 0;
  #given = 0;

  constructor(fromRate: number, toRate: number) {
    this.#fromRate = fromRate;
    this.#toRate = toRate;
  }

  push(samples: Int16Array): Int16Array {
    this.#state ||= this.#allocate();
    const converted = this.#convert(samples);
    this.#taken += samples.length;
    this.#given += converted.length;
    return converted;
  }

  flush(): Int16Array {
    if (!this.#state) return new Int16Array(0);
    const owed = Math.round((this.#taken * this.#toRate) / this.#fromRate) - this.#given;
    const tail = this.#convert(new Int16Array(2 * speex._speex_resampler_get_input_latency(this.#state)));
    abandoned.unregister(this);
    speex._speex_resampler_destroy(this.#state);
    this.#state = this.#taken = this.#given = 0;
    return tail.subarray(0, owed);
  }

  #allocate(): number {
    const state = speex._speex_resampler_init(1, this.#fromRate, this.#toRate, QUALITY, 0);
    if (!state) throw new VoxpinError('bad_audio', `cannot resample from ${this.#fromRate} Hz to ${this.#toRate} Hz`);
    speex._speex_resampler_skip_zeros(state);
    abandoned.register(this, state, this);
    return state;
  }

  #convert(samples: Int16Array): Int16Array {
    const pieces: Int16Array[] = [];
    for (let offset = 0; offset < samples.length; ) {
      const block = samples.subarray(offset, offset + BLOCK);
      speex.HEAP16.set(block, input / 2);
      speex.HEAPU32.set([block.length, BLOCK], lengths / 4);
      speex._speex_resampler_process_int(this.#state, 0, input, lengths, output, lengths + 4);
      const [read = 0, written = 0] = speex.HEAPU32.subarray(lengths / 4, lengths / 4 + 2);
      pieces.push(speex.HEAP16.slice(output / 2, output / 2 + written));
      offset += read;
    }
    return concat(pieces);
  }
}
