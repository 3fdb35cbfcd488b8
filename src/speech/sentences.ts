/** Text with no sentence end for this long is cut at its last pause, so that speech does not wait for it. */
const MAX_SENTENCE_LENGTH = 240;

/**
 * Chinese marks and line breaks end a sentence at once. Western marks do so only before a space or Chinese text, which
 * keeps "3.5" and "example.com" whole, and not after a title, an initial or a list's number.
 */
const END =
  /[。！？；]+[”’」』）]*|\n|(?:[!?…]|(?<!\b(?:Mrs?|Ms|Dr|Prof|St|vs|e\.g|i\.e|[A-Z])|^\s*\d+)\.)["')\]”’]*(?=[\s\p{Script=Han}])/u;
const UP_TO_PAUSE = /^.*(?:[，、：]|[,;:]\s)|^.*\s/su;
const WORD = /[\p{L}\p{N}]/u;

/** Cuts streamed English or Chinese text into sentences, each as soon as its end is certain. */
export class SentenceSplitter {
  #rest = '';

  /** Whether the text so far ends in a mark that more text might yet show to be something else. */
  get mayBeWhole(): boolean {
    return /[.!?…]["')\]”’]?$/.test(this.#rest);
  }

  /** The sentences that `text` completes. Pieces with nothing to say, such as stray marks, are left out. */
  push(text: string): string[] {
    const pieces: string[] = [];
    this.#rest += text;
    for (let length = this.#firstLength(); length > 0; length = this.#firstLength()) {
      pieces.push(this.#rest.slice(0, length).trim());
      this.#rest = this.#rest.slice(length);
    }
    return pieces.filter((piece) => WORD.test(piece));
  }

  /** Whatever is left, as a last sentence. */
  flush(): string[] {
    return this.push('\n');
  }

  #firstLength(): number {
    const head = this.#rest.slice(0, MAX_SENTENCE_LENGTH);
    const end = END.exec(head);
    if (end) return end.index + end[0].length;
    if (head.length < MAX_SENTENCE_LENGTH) return 0;
    return UP_TO_PAUSE.exec(head)?.[0].length ?? head.replace(/[\ud800-\udbff]$/, '').length;
  }
}
