import { type Clock, systemClock } from '../../core/clock.ts';
import type { Grammar, Recogniser } from '../engines.ts';
import { JobThread } from './job-thread.ts';
import type { RecognitionRequest } from './recogniser-worker.ts';

/** Recognises the English sentences of a grammar, and nothing else, with SoundSwallower in a worker. */
export class OfflineRecogniser implements Recogniser {
  readonly #thread: JobThread<RecognitionRequest, string>;
  /** Devices that connect together share one job, so that a fleet does not fill the queue. */
  readonly #preparing = new Map<string, Promise<unknown>>();

  constructor({ clock = systemClock }: { clock?: Clock } = {}) {
    this.#thread = new JobThread('the recogniser', 'dist/speech/offline/recogniser-worker.js', clock);
  }

  recognise(samples: Int16Array, grammar: Grammar, signal?: AbortSignal): Promise<string> {
    return this.#thread.run({ grammar: JSON.stringify(grammar), samples }, signal);
  }

  async prepare(grammar: Grammar): Promise<void> {
    const key = JSON.stringify(grammar);
    const preparing =
      this.#preparing.get(key) ?? this.#thread.run({ grammar: key }).finally(() => this.#preparing.delete(key));
    this.#preparing.set(key, preparing);
    await preparing;
  }

  close(): Promise<void> {
    return this.#thread.close();
  }
}
