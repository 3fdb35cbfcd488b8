import { quote, VoxpinError } from '../../core/errors.ts';
import type { Grammar } from '../engines.ts';
import type { Network } from './decoder.ts';
import type { Lexicon } from './lexicon.ts';
import { wordGraph, wordsOf } from './word-graph.ts';

const PHONES =
  'AA AE AH AO AW AY B CH D DH EH ER EY F G HH IH IY JH K L M N NG OW OY P R S SH T TH UH UW V W Y Z ZH'.split(' ');

/** Marks the words of a network that are not the grammar's. */
const STRAY = '_';

export function isStray(word: string): boolean {
  return word.startsWith(STRAY);
}

/** The grammar with a way out of each state, into a loop over all phones, and a way back in. */
export function commandNetwork(grammar: Grammar, lexicon: Lexicon): Network {
  const pronunciations = new Map<string, readonly string[]>();
  const graph = wordGraph(grammar, (word) => {
    if (pronunciations.has(word)) return true;
    const known = lexicon.lookUp(word);
    const found = known.length > 0 ? known : lexicon.guess(word);
    if (found.length > 0) pronunciations.set(word, found);
    return found.length > 0;
  });
  const [entrance, loop, end] = [graph.stateCount, graph.stateCount + 1, graph.stateCount + 2];
  const arcs: Network['arcs'][number][] = graph.arcs.map((arc) => ({ ...arc, cost: 0 }));
  for (const from of [...graph.ends, loop]) arcs.push({ from, to: end, cost: 0 });
  for (let state = 0; state < graph.stateCount; state++) {
    arcs.push({ from: state, to: entrance, cost: 10 }, { from: loop, to: state, cost: 0 });
  }
  for (const phone of PHONES) {
    const word = STRAY + phone;
    pronunciations.set(word, [phone]);
    arcs.push({ from: entrance, to: loop, word, cost: 10 }, { from: loop, to: loop, word, cost: 10 });
  }
  return { stateCount: end + 1, start: graph.start, end, arcs, pronunciations };
}

/** The phrase followed by any sound, against any sound alone. */
export function wakeNetwork(phrase: string, lexicon: Lexicon): Network {
  const words = wordsOf(phrase);
  if (words.length === 0) throw new VoxpinError('bad_file', `the wake phrase ${quote(phrase)} has no words`);
  const pronunciations = new Map(words.map((word) => [word, lexicon.lookUp(word)]));
  for (const [word, found] of pronunciations) {
    if (found.length > 0) continue;
    const remedy = 'spell it as ordinary English words that sound the same';
    throw new VoxpinError('bad_file', `cannot pronounce ${quote(word)} in the wake phrase: ${remedy}`);
  }
  const end = words.length;
  const arcs: Network['arcs'][number][] = words.map((word, from) => ({ from, to: from + 1, word, cost: 0 }));
  for (const phone of PHONES) {
    const word = STRAY + phone;
    pronunciations.set(word, [phone]);
    arcs.push({ from: 0, to: end, word, cost: 20 }, { from: end, to: end, word, cost: 10 });
  }
  return { stateCount: end + 1, start: 0, end, arcs, pronunciations };
}
