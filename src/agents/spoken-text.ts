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
    let text = this.#held + piece;
    this.#held = '';
    while (this.#state !== 'speaking') {
      if (this.#state === 'thinking') {
        const end = text.indexOf(CLOSE);
        if (end < 0) return this.#hold(text.slice(-CLOSE.length));
        text = text.slice(end + CLOSE.length);
        this.#hasThought = true;
      }
      const start = text.trimStart();
      this.#state = 'starting';
      if (start.startsWith(OPEN)) [this.#state, text] = ['thinking', start.slice(OPEN.length)];
      else if (OPEN.startsWith(start)) return this.#hold(text.slice(-OPEN.length));
      else [this.#state, text] = ['speaking', this.#hasThought ? start : text];
    }
    return text;
  }

  /** What was held back and never became a tag. */
  end(): string {
    return this.#state === 'starting' ? this.#held : '';
  }

  #hold(text: string): string {
    this.#held = text;
    return '';
  }
}
