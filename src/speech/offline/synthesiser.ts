import { type Audio, SPEECH_RATE } from '../../audio/pcm.ts';
import { type Clock, systemClock } from '../../core/clock.ts';
import { asVoxpinError, quote, VoxpinError } from '../../core/errors.ts';
import type { Synthesiser } from '../engines.ts';
import { holdsChinese, Mandarin } from '../mandarin.ts';
import { JobThread } from './job-thread.ts';
import type { SynthesisRequest } from './synthesiser-worker.ts';

/** Flite's 16 kHz voices. The first, which the recogniser understands best, is the default. */
const VOICES = ['rms', 'slt', 'awb', 'kal16'] as const;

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

/**
 * English from flite, in a worker, and Chinese from espeak-ng where that is installed. Callers share the samples of a
 * repeated text and must not change them.
 */
export class OfflineSynthesiser implements Synthesiser {
  readonly #voice: string;
  readonly #thread: JobThread<SynthesisRequest, Int16Array>;
  readonly #mandarin = new Mandarin();
  /** Least recently used first. */
  readonly #cache = new Map<string, Int16Array>();
  #cacheBytes = 0;

  constructor({ voice = VOICES[0], clock = systemClock }: { voice?: string | undefined; clock?: Clock } = {}) {
    if (!VOICES.some((known) => known === voice)) {
      throw new VoxpinError('usage', `unknown voice ${quote(voice)}: choose from ${VOICES.join(', ')}`);
    }
    this.#voice = voice;
    this.#thread = new JobThread('the synthesiser', 'dist/bundle/synthesiser-worker.js', clock);
  }

  async synthesise(text: string, signal: AbortSignal = new AbortController().signal): Promise<Audio> {
    signal.throwIfAborted();
    if (text.length > MAX_TEXT_LENGTH) {
      throw new VoxpinError('too_long', `cannot speak more than ${MAX_TEXT_LENGTH} characters at once`);
    }
    const samples = await (holdsChinese(text) ? this.#speakMixed(text, signal) : this.#speakEnglish(text, signal));
    return { samples, sampleRate: SPEECH_RATE };
  }

  async prepare(): Promise<void> {
    await this.synthesise('Ready.');
  }

  async close(): Promise<void> {
    await Promise.all([this.#thread.close(), this.#mandarin.close()]);
  }

  async #speakEnglish(text: string, signal: AbortSignal): Promise<Int16Array> {
    const words = speakable(text);
    if (!words) return new Int16Array();
    return this.#cached(words, () => this.#thread.run({ voice: this.#voice, text: words }, signal));
  }

  async #speakMixed(text: string, signal: AbortSignal): Promise<Int16Array> {
    try {
      return await this.#cached(text, () =>
        this.#mandarin.speak(text, signal, (words) => this.#speakEnglish(words, signal)),
      );
    } catch (error) {
      // An English sentence is still worth hearing without its few Chinese words.
      if (asVoxpinError(error).code === 'no_voice' && speakable(text)) return this.#speakEnglish(text, signal);
      throw error;
    }
  }

  async #cached(text: string, speak: () => Promise<Int16Array>): Promise<Int16Array> {
    const samples = this.#cache.get(text) ?? (await speak());
    if (text.length <= MAX_CACHED_TEXT_LENGTH) this.#remember(text, samples);
    return samples;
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
