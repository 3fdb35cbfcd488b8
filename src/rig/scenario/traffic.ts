import { concat, durationMs, sampleCount } from '../../audio/pcm.ts';
import type { WireFrame } from '../../conversation/channel.ts';
import type { Clock } from '../../core/clock.ts';
import type { TimedAudio, TimedMessage, Traffic } from './result.ts';

/** Each of the three keeps this much: of sound, some 17 minutes. What comes later is left out. */
const MAX_BYTES = 32 * 1024 * 1024;
/** A longer silence ends a stretch of sound. */
const PAUSE_MS = 400;

interface Stretch {
  readonly at: number;
  readonly sampleRate: number;
  readonly chunks: Int16Array[];
  length: number;
}

class SoundLog {
  readonly #stretches: Stretch[] = [];
  /** Silent samples since the last sound. */
  #silentSamples = 0;
  #bytes = 0;

  add(samples: Int16Array, sampleRate: number, at: number): void {
    if (this.#bytes > MAX_BYTES) return;
    if (samples.every((sample) => sample === 0)) {
      this.#silentSamples += samples.length;
      return;
    }
    let last = this.#stretches.at(-1);
    const pauseMs = last ? at - last.at - durationMs(last.length, sampleRate) : Infinity;
    if (!last || pauseMs > PAUSE_MS) {
      last = { at, sampleRate, chunks: [], length: 0 };
      this.#stretches.push(last);
      this.#silentSamples = 0;
    }
    const pause = new Int16Array(Math.min(this.#silentSamples, sampleCount(PAUSE_MS, sampleRate)));
    last.chunks.push(pause, samples);
    last.length += pause.length + samples.length;
    this.#bytes += pause.byteLength + samples.byteLength;
    this.#silentSamples = 0;
  }

  get audio(): TimedAudio[] {
    return this.#stretches.map(({ at, sampleRate, chunks }) => ({ at, sampleRate, samples: concat(chunks) }));
  }
}

/** Keeps the messages and the sound of one run. */
export class TrafficLog {
  readonly #clock: Clock;
  readonly #wire: TimedMessage[] = [];
  readonly #tracks = { microphone: new SoundLog(), speaker: new SoundLog() };
  #wireBytes = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  message({ way, name, via, bytes, audio, text }: WireFrame): void {
    this.#wireBytes += text.length;
    if (this.#wireBytes <= MAX_BYTES) this.#wire.push({ at: this.#clock.now(), way, name, via, bytes, audio, text });
  }

  /** Takes sound that either `starts` or `ends` now. */
  sound(track: 'microphone' | 'speaker', samples: Int16Array, sampleRate: number, edge: 'starts' | 'ends'): void {
    const at = this.#clock.now() - (edge === 'ends' ? durationMs(samples.length, sampleRate) : 0);
    this.#tracks[track].add(samples, sampleRate, at);
  }

  get traffic(): Traffic {
    return { wire: this.#wire, microphone: this.#tracks.microphone.audio, speaker: this.#tracks.speaker.audio };
  }
}
