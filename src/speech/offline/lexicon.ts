import { Flite } from './flite.ts';

const MIN_COMPOUND_PART = 3;
const MAX_WORD_LENGTH = 40;

/** Pronunciations, each a string of CMU phones. */
export class Lexicon {
  readonly #dictionary: Buffer;
  readonly #flite = new Flite();

  /** Searching the dictionary's text for the few words needed saves parsing all 134,000 of them. */
  constructor(dictionary: Buffer) {
    this.#dictionary = dictionary;
  }

  /** From the dictionary, as one word or as two run together. */
  lookUp(word: string): string[] {
    if (word.length > MAX_WORD_LENGTH) return [];
    const whole = this.#entries(word);
    if (whole.length > 0) return whole;
    for (let cut = word.length - MIN_COMPOUND_PART; cut >= MIN_COMPOUND_PART; cut--) {
      const [head] = this.#entries(word.slice(0, cut));
      const [tail] = head ? this.#entries(word.slice(cut)) : [];
      if (tail) return [`${head} ${tail}`];
    }
    return [];
  }

  /** By the synthesiser's spelling rules, which are loaded only if a word needs them. */
  guess(word: string): string[] {
    if (word.length > MAX_WORD_LENGTH || !/^[a-z\d']+$/.test(word)) return [];
    const segments = this.#flite.run('-ps', '-t', word, '-o', 'none').toString();
    const phones = segments.replaceAll('pau', '').replaceAll('axr', 'er').replaceAll('ax', 'ah').match(/\w+/g);
    return phones ? [phones.join(' ').toUpperCase()] : [];
  }

  #entries(word: string): string[] {
    const found: string[] = [];
    for (let at = this.#dictionary.indexOf(`\n${word} `); at >= 0; ) {
      const end = this.#dictionary.indexOf('\n', at + 1);
      const [name, ...phones] = this.#dictionary.toString('utf8', at + 1, end).split(' ');
      // Further pronunciations follow the first, as "word(2)".
      if (name?.replace(/\(\d+\)$/, '') !== word) break;
      found.push(phones.join(' '));
      at = end;
    }
    return found;
  }
}
