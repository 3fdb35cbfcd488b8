import { END_OF_REASONING, HiddenBlocks } from './hidden-blocks.ts';
import { MarkdownReader } from './markdown.ts';
import { SentenceSplitter } from './sentences.ts';

/** How reasoning tends to begin, and a reply does not: it speaks of the user, or to itself. */
const SOUNDS_LIKE_REASONING =
  /\b(?:the|^) ?user(?:'s)? (?!manual|guide|name|account|interface)|^(?:(?:Ok(?:ay)?|Alright|Hmm+|So|First), (?:so\b|let(?:'s| me) (?:see|think|try|figure|break|tackle)|I (?:need|should))|Hmm|Let me think|We (?:need|have) to|I (?:need to|should) (?:call|use|figure|respond|answer)|Thinking Process)|^(?:嗯|(?:好的?|首先)，)?.{0,4}用户/i;
/** Text that is held as reasoning and passes this length is taken for the reply. */
const MAX_HELD_LENGTH = 64 * 1024;

interface SpokenReplyOptions {
  /** The agent is known to begin with reasoning that only its end marks. */
  readonly reasonsFirst: boolean;
  /** The sentences given so far turn out to be reasoning. */
  retract(): void;
}

/**
 * Turns the deltas of one reply into sentences of plain speech.
 *
 * Reasoning that ends in a lone `</think>` looks like the reply until that comes, and no ordinary reply may wait for it. So
 * text is held only if it sounds like reasoning, or if the agent is known to reason in this way.
 */
export class SpokenReply {
  readonly #options: SpokenReplyOptions;
  readonly #blocks = new HiddenBlocks();
  #splitter = new SentenceSplitter();
  #markdown = new MarkdownReader();
  #state: 'starting' | 'holding' | 'speaking';
  #sentences: string[] = [];
  #heldLength = 0;
  #reasoned = false;

  constructor(options: SpokenReplyOptions) {
    this.#options = options;
    this.#state = options.reasonsFirst ? 'holding' : 'starting';
  }

  /** Whether reasoning has ended in a lone tag. */
  get reasoned(): boolean {
    return this.#reasoned;
  }

  /** What the text so far looks like, should no more come for a while. */
  get looksLike(): 'reasoning' | 'whole sentence' | 'half a sentence' {
    if (this.#state === 'holding' || this.#beginsReasoning(this.#splitter.rest)) return 'reasoning';
    return this.#splitter.mayBeWhole ? 'whole sentence' : 'half a sentence';
  }

  /** The sentences that `delta` completes. */
  push(delta: string): string[] {
    for (const part of this.#blocks.push(delta)) {
      if (part === END_OF_REASONING) this.#dropReasoning();
      else for (const sentence of this.#splitter.push(part)) this.#add(sentence);
    }
    return this.#state === 'holding' ? [] : this.#sentences.splice(0);
  }

  /** All that waits, but for the start of a tag. More may be pushed afterwards. */
  flush(): string[] {
    this.#add(this.#splitter.flush());
    if (this.#sentences.length > 0) this.#state = 'speaking';
    return this.#sentences.splice(0);
  }

  /** The agent has given a command. A model answers the result afresh, and may first reason again. */
  nextResponse(): string[] {
    const sentences = this.#state === 'holding' || /[.!?]$/.test(this.#splitter.rest) ? this.flush() : [];
    this.#state = this.#reasoned ? 'holding' : 'starting';
    return sentences;
  }

  end(): string[] {
    for (const sentence of this.#splitter.push(this.#blocks.end())) this.#add(sentence);
    return this.flush();
  }

  #beginsReasoning(text: string): boolean {
    return this.#state === 'starting' && SOUNDS_LIKE_REASONING.test(text.trimStart());
  }

  #add(markdown: string): void {
    const sentence = this.#markdown.read(markdown);
    if (!sentence) return;
    this.#sentences.push(sentence);
    if (this.#state === 'starting') this.#state = this.#beginsReasoning(sentence) ? 'holding' : 'speaking';
    if (this.#state === 'holding') this.#heldLength += sentence.length;
    if (this.#heldLength > MAX_HELD_LENGTH) this.#state = 'speaking';
  }

  #dropReasoning(): void {
    this.#splitter = new SentenceSplitter();
    this.#markdown = new MarkdownReader();
    this.#sentences = [];
    if (this.#state === 'speaking') this.#options.retract();
    this.#state = 'speaking';
    this.#reasoned = true;
  }
}
