import { sampleCount } from '../../audio/pcm.ts';
import { Decoder, type Network } from './decoder.ts';
import { serveJobs } from './job-thread.ts';
import { isStray, wakeNetwork } from './networks.ts';

export interface WakeRequest {
  /** The same in every request: a worker that replaces a dead one learns it from the next. */
  readonly phrase: string;
  readonly samples: Int16Array;
}

const decoder = await Decoder.load();
let network: Network | undefined;

serveJobs(({ phrase, samples }: WakeRequest): number | undefined => {
  network ??= wakeNetwork(phrase, decoder.lexicon);
  decoder.use(network);
  const last = decoder.decode(samples).findLast(({ word }) => !isStray(word));
  return last && Math.min(samples.length, sampleCount(last.endMs));
});
