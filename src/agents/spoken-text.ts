const OPEN = '<think>';
const CLOSE = '</think>';

/**
 * Takes the content of one model response in pieces and gives what may be spoken. Servers that do not separate a
 * model's reasoning leave it at the start of the content, between `<think>` tags.
 */
export class SpokenText {
  #state: 'starting' | 'thinking' | 'speaking' = 'starting';
  /** What may turn out to be the first part of a tag. */
  #held = '';
  #hasThought = false;

  push(piece: string): string {
    if (this.#state === 'speaking') return piece;
    const text = this.#held + piece;
    this.#held = '';
    if (this.#state === 'thinking') {
      const end = text.indexOf(CLOSE);
      this.#hasThought = true;
      if (end >= 0) return this.#enter('starting', text.slice(end + CLOSE.length));
      this.#held = text.slice(-CLOSE.length);
      return '';
    }
    const start = text.trimStart();
    if (start.startsWith(OPEN)) return this.#enter('thinking', start.slice(OPEN.length));
    if (!OPEN.startsWith(start)) return this.#enter('speaking', this.#hasThought ? start : text);
    this.#held = text.slice(-OPEN.length);
    return '';
  }

  /** What was held back and never became a tag. */
  end(): string {
    return this.#state === 'starting' ? this.#held : '';
  }

  #enter(state: 'starting' | 'thinking' | 'speaking', rest: string): string {
    this.#state = state;
    return this.push(rest);
  }
}
