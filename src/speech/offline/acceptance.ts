import type { Grammar } from '../engines.ts';
import { NUMBER_WORDS } from '../numbers.ts';
import { oppositeOf, SPOILERS } from './everyday-words.ts';
import { confidenceOf } from './evidence.ts';
import type { Reading, Sentence, Shortlist } from './shortlist.ts';

/** All chosen on the tuning half of `npm run score`. */
const WEIGHTS = {
  fit: 1,
  worstWord: -0.65,
  length: 1.5,
  phones: 1.2,
  noisiness: -1,
  speechBefore: -0.6,
  speechAfter: -0.6,
  speechBetween: -0.6,
};
/** Few sounds fit a phrase by chance, and many fit one of the millions of sentences that a grammar can put together. */
const LEAST_CONFIDENCE = { phrase: -2.9, other: -1.05 };
/** Less than a short word, as `Evidence` measures it. More may be a "not" or a "tomorrow". */
const MAX_STRAY_SPEECH = { around: 0.8, between: 0.5 };
/** A reading that means the same is as good as the best one if it is no more than this many nats behind. */
const SAME_MEANING_NATS = 20;

/**
 * By how many nats the best sentence must lead one that does something else. Against words outside the grammar it may
 * trail, since the speaker more likely meant a command.
 */
const LEADS = { reading: 4.5, faintEnding: 16, spoiler: -16, opposite: 4, level: -5, rival: -20, rivalInPhrase: -52 };

/** The model often misses the f of "off" and the n of "nineteen", and then hears "on" and "ninety". */
const FAINT_ENDING = /^off$|teen$/;

function isConfident({ evidence, isPhrase }: Reading): boolean {
  const { speechBefore, speechAfter, speechBetween } = evidence;
  if (Math.max(speechBefore, speechAfter) > MAX_STRAY_SPEECH.around) return false;
  if (speechBetween > MAX_STRAY_SPEECH.between) return false;
  return confidenceOf(evidence, WEIGHTS) >= LEAST_CONFIDENCE[isPhrase ? 'phrase' : 'other'];
}

/** The text that was said, if the shortlist leaves no doubt about what it asks for. */
export function acceptedText({ readings, rivals }: Shortlist, grammar: Grammar): string | undefined {
  const [best] = readings;
  const action = best && grammar.actionOf(best.words.join(' '));
  if (!best || action === undefined) return undefined;
  const doesSame = ({ words }: Sentence): boolean => grammar.actionOf(words.join(' ')) === action;
  const heard = readings.find((each) => each.behind < SAME_MEANING_NATS && isConfident(each) && doesSame(each));
  if (!heard) return undefined;

  const newWordsIn = ({ words }: Sentence): string[] => words.filter((word) => !best.words.includes(word));
  const leadOverReading = (other: Sentence): number =>
    newWordsIn(other).some((word) => FAINT_ENDING.test(word)) ? LEADS.faintEnding : LEADS.reading;
  const leadOverRival = (other: Sentence): number => {
    if (newWordsIn(other).some((word) => SPOILERS.includes(word))) return LEADS.spoiler;
    const swapped = best.words.find((word, at) => word !== other.words[at]) ?? '';
    if (oppositeOf(swapped)) return LEADS.opposite;
    if (NUMBER_WORDS.has(swapped)) return LEADS.level;
    return heard.isPhrase ? LEADS.rivalInPhrase : LEADS.rival;
  };
  const close = [
    ...readings.filter((other) => other.behind < leadOverReading(other)),
    ...rivals.filter((other) => other.behind < leadOverRival(other)),
  ];
  return close.every(doesSame) ? heard.words.join(' ') : undefined;
}
