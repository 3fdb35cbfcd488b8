import { sampleCount } from '../../audio/pcm.ts';
import { type Clock, systemClock } from '../../core/clock.ts';
import { JobThread } from './job-thread.ts';
import type { WakeRequest } from './wake-worker.ts';

export interface WakeSpotter {
  /** Takes one utterance at 16 kHz. Gives the sample at which the phrase ends, if the utterance starts with it. */
  find(samples: Int16Array): Promise<number | undefined>;
  close(): Promise<void>;
}

/** Only the start of an utterance is examined, so that long talk costs no more than short. */
const WINDOW_MS = 3000;

/** Rejects with `bad_file` if the phrase holds a word that the English dictionary cannot pronounce. */
export async function createWakeSpotter(phrase: string, clock: Clock = systemClock): Promise<WakeSpotter> {
  const entry = 'dist/speech/offline/wake-worker.js';
  const thread = new JobThread<WakeRequest, number | undefined>('the wake spotter', entry, clock);
  const spotter: WakeSpotter = {
    find: (samples) => thread.run({ phrase, samples: samples.slice(0, sampleCount(WINDOW_MS)) }),
    close: () => thread.close(),
  };
  try {
    await spotter.find(new Int16Array());
    return spotter;
  } catch (error) {
    await spotter.close();
    throw error;
  }
}
