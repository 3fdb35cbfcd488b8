import { englishNumbers, NUMBER_WORDS, TENS } from '../numbers.ts';
import { wordsOf } from '../offline/word-graph.ts';

/** What sets a transcript apart from a command that it might be taken for. */
export type Difference =
  /** It has another value in its place: "off" for "on", "nineteen" for "ninety". */
  | 'value'
  /** It has a "not" or the like. */
  | 'negation'
  /** It has the whole command, and more: "turn on the light tomorrow". */
  | 'addition'
  /** It is the command with one real word changed: "turn on the van". */
  | 'word'
  /** The same, in a phrase that gives the model no context for the word: "smart matter" for "smart mirror". */
  | 'wordAlone'
  /** It is garbled, or differs only in words that carry no meaning: "said the volume to ten". */
  | 'other';

const VALUES = new Set([...NUMBER_WORDS, ...'on off up down open close stop start'.split(' ')]);
const FUNCTION_WORDS = new Set('turn switch set put the to a please can could would you for my'.split(' '));
const NEGATION = /^(not?|never|\w+n't)$/;
/** Before a unit, these can only be the digits that sound the same: "fifty to percent". */
const DIGIT_HOMOPHONES: Readonly<Record<string, string>> = {
  won: 'one',
  to: 'two',
  too: 'two',
  for: 'four',
  ate: 'eight',
};
const UNITS = new Set(['percent', 'degrees', 'seconds', 'minutes']);

/** The words of a transcript as they are said. */
export function spokenWords(text: string): string[] {
  const inWords = text
    .replace(/%|per cent/g, ' percent')
    .replace(/\d{1,3}/g, (digits) => ` ${englishNumbers(Number(digits))[0]} `);
  return wordsOf(inWords.replace(/\ba hundred/gi, 'one hundred')).map((word, index, words) => {
    const endsNumber = TENS.includes(words[index - 1] as string) && UNITS.has(words[index + 1] as string);
    return endsNumber && Object.hasOwn(DIGIT_HOMOPHONES, word) ? (DIGIT_HOMOPHONES[word] as string) : word;
  });
}

/** `unknown` are the transcript's words that are in no dictionary. */
export function differenceOf(
  command: readonly string[],
  words: readonly string[],
  unknown: readonly string[],
): Difference {
  const missing = command.filter((word) => !words.includes(word) && !FUNCTION_WORDS.has(word));
  const added = words.filter((word) => !command.includes(word));
  const isValue = (word: string): boolean => VALUES.has(word);
  if (added.some((word) => NEGATION.test(word))) return 'negation';
  if (missing.some(isValue) && added.some(isValue)) return 'value';
  const saysMore = words.length > command.length && added.some((word) => !FUNCTION_WORDS.has(word));
  if (missing.length === 0) return saysMore ? 'addition' : 'other';
  const replacement = words[command.indexOf(missing[0] as string)] as string;
  const isOneWord = missing.length === 1 && added.length <= 2 && words.length === command.length;
  if (!isOneWord || unknown.includes(replacement)) return 'other';
  return command.some((word) => isValue(word) || FUNCTION_WORDS.has(word)) ? 'word' : 'wordAlone';
}
