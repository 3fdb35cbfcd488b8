import { Recent } from '../../core/recent.ts';
import { Decoder, type Network } from './decoder.ts';
import { serveJobs } from './job-thread.ts';
import { commandNetwork, isStray } from './networks.ts';

export interface RecognitionRequest {
  /** As JSON, which is also its key in the cache. */
  readonly grammar: string;
  readonly samples: Int16Array;
}

const decoder = await Decoder.load();
const networks = new Recent<string, Network>(32);

serveJobs(({ grammar, samples }: RecognitionRequest): string => {
  const network = networks.get(grammar) ?? commandNetwork(JSON.parse(grammar), decoder.lexicon);
  networks.set(grammar, network);
  decoder.use(network);
  const words = decoder.decode(samples).map(({ word }) => word);
  return words.some(isStray) ? '' : words.join(' ');
});
