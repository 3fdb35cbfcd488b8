import { BoundedMap } from '../../core/bounded-map.ts';
import { editDistance } from '../../core/edit-distance.ts';
import { NUMBER_WORDS } from '../numbers.ts';
import { EVERYDAY_WORDS, FRAME_WORDS, LEVELS, oppositeOf, SPOILERS } from './everyday-words.ts';
import type { Lexicon } from './lexicon.ts';

const RIVAL_COUNT = 16;
const GAP = 0.8;

function difference(a: string, b: string): number {
  if (a === b) return 0;
  return /^[AEIOU]/.test(a) === /^[AEIOU]/.test(b) ? 0.8 : 1.2;
}

/** Finds the words outside the grammar that may have been said in place of one in it, such as "night" for "light". */
export class Rivals {
  readonly #lexicon: Lexicon;
  readonly #known = new BoundedMap<string, string[]>(1024);

  constructor(lexicon: Lexicon) {
    this.#lexicon = lexicon;
  }

  of(word: string): string[] {
    const rivals = this.#known.get(word) ?? this.#find(word);
    this.#known.set(word, rivals);
    return rivals;
  }

  #find(word: string): string[] {
    if (NUMBER_WORDS.has(word)) return LEVELS;
    const opposite = oppositeOf(word);
    if (opposite) return [opposite];
    const own = [word, `${word}s`, word.replace(/s$/, '')].flatMap((form) => this.#lexicon.lookUp(form));
    const phones = this.#phonesOf(word);
    return (FRAME_WORDS.includes(word) ? SPOILERS : EVERYDAY_WORDS)
      .filter((other) => !this.#lexicon.pronounce(other).some((sound) => own.includes(sound)))
      .map((other) => ({ other, away: editDistance(phones, this.#phonesOf(other), difference, GAP) }))
      .sort((a, b) => a.away - b.away)
      .slice(0, RIVAL_COUNT)
      .map(({ other }) => other);
  }

  #phonesOf(word: string): string[] {
    return this.#lexicon.pronounce(word)[0]?.split(' ') ?? [];
  }
}
