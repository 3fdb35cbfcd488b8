import { type Audio, SPEECH_RATE } from '../../audio/pcm.ts';
import { type Clock, systemClock } from '../../core/clock.ts';
import { quote, VoxpinError } from '../../core/errors.ts';
import type { Synthesiser } from '../engines.ts';
import { JobThread } from './job-thread.ts';
import type { SynthesisRequest } from './synthesiser-worker.ts';

/** Flite's 16 kHz voices. The first, which the recogniser understands best, is the default. */
export const VOICES = ['rms', 'slt', 'awb', 'kal16'] as const;

export const MAX_TEXT_LENGTH = 2000;
const MAX_CACHED_TEXT_LENGTH = 120;
const MAX_CACHE_BYTES = 4 << 20;

/** The text in the ASCII that flite reads, or "" if it is not English enough to be worth reading. */
function speakable(text: string): string {
  const plain = text.normalize('NFKD').replace(/\p{M}/gu, '').replace(/[‘’]/g, "'").replace(/°/g, ' degrees ');
  const foreignLetters = plain.match(/(?![a-z])\p{L}/giu)?.length ?? 0;
  const englishWords = plain.match(/[a-z]+/gi)?.length ?? 0;
  if (foreignLetters > englishWords || !/[a-z\d]/i.test(plain)) return '';
  return plain.replace(/[^!-~]+/g, ' ').trim();
}

/** English speech from flite, in a worker. Callers share the samples of a repeated text and must not change them. */
export class OfflineSynthesiser implements Synthesiser {
  readonly #voice: string;
  readonly #thread: JobThread<SynthesisRequest, Int16Array>;
  /** Least recently used first. */
  readonly #cache = new Map<string, Int16Array>();
  #cacheBytes = 0;

  constructor({ voice = VOICES[0], clock = systemClock }: { voice?: string | undefined; clock?: Clock } = {}) {
    if (!VOICES.some((known) => known === voice)) {
      throw new VoxpinError('usage', `unknown voice ${quote(voice)}: choose from ${VOICES.join(', ')}`);
    }
    this.#voice = voice;
    this.#thread = new JobThread('the synthesiser', 'dist/speech/offline/synthesiser-worker.js', clock);
  }

  async synthesise(text: string, signal?: AbortSignal): Promise<Audio> {
    signal?.throwIfAborted();
    if (text.length > MAX_TEXT_LENGTH) {
      throw new VoxpinError('too_long', `cannot speak more than ${MAX_TEXT_LENGTH} characters at once`);
    }
    const words = speakable(text);
    if (!words) return { samples: new Int16Array(), sampleRate: SPEECH_RATE };
    const samples = this.#cache.get(words) ?? (await this.#thread.run({ voice: this.#voice, text: words }, signal));
    if (words.length <= MAX_CACHED_TEXT_LENGTH) this.#remember(words, samples);
    return { samples, sampleRate: SPEECH_RATE };
  }

  async prepare(): Promise<void> {
    await this.synthesise('Ready.');
  }

  close(): Promise<void> {
    return this.#thread.close();
  }

  #remember(words: string, samples: Int16Array): void {
    if (!this.#cache.delete(words)) this.#cacheBytes += samples.byteLength;
    this.#cache.set(words, samples);
    for (const [oldest, { byteLength }] of this.#cache) {
      if (this.#cacheBytes <= MAX_CACHE_BYTES) break;
      this.#cache.delete(oldest);
      this.#cacheBytes -= byteLength;
    }
  }
}
