import { sampleCount } from '../../audio/pcm.ts';
import { quote, VoxpinError } from '../../core/errors.ts';
import { condition } from './conditioning.ts';
import { Decoder, type Network, readDictionary } from './decoder.ts';
import { serveJobs } from './job-thread.ts';
import { Lexicon } from './lexicon.ts';
import { doubtNetwork } from './networks.ts';
import { wordsOf } from './word-graph.ts';

export interface WakeRequest {
  /** The same in every request: a worker that replaces a dead one learns it from the next. */
  readonly phrase: string;
  readonly samples: Int16Array;
}

/** Guesses no pronunciation: a wrong guess would make a device that never wakes and cannot say why. */
function wakeNetwork(phrase: string): Network {
  const lexicon = new Lexicon(readDictionary());
  const words = wordsOf(phrase);
  if (words.length === 0) throw new VoxpinError('bad_file', `the wake phrase ${quote(phrase)} has no words`);
  const unknown = words.find((word) => lexicon.lookUp(word).length === 0);
  if (unknown) {
    const remedy = 'spell it as ordinary English words that sound the same';
    throw new VoxpinError('bad_file', `cannot pronounce ${quote(unknown)} in the wake phrase: ${remedy}`);
  }
  // No rivals: a wake moves nothing, so a near miss costs less than a missed call.
  return doubtNetwork(words, lexicon, { openEnded: true });
}

const decoder = await Decoder.load();
let network: Network | undefined;

serveJobs(({ phrase, samples }: WakeRequest): number | undefined => {
  network ??= wakeNetwork(phrase);
  decoder.use(network);
  const speech = condition(samples);
  if (!speech) return undefined;
  const words = wordsOf(phrase);
  const heard = decoder.decode(speech.sound, network);
  const last = heard[words.length - 1];
  if (!last || words.some((word, index) => word !== heard[index]?.word)) return undefined;
  return Math.min(samples.length, speech.offset + sampleCount(last.endMs));
});
