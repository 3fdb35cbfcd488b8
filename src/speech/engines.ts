import type { Audio } from '../audio/pcm.ts';

/** A sentence as a row of slots, each a choice of wordings. The wording "" makes a slot optional. */
export type Sentence = readonly (readonly string[])[];

/** What the speaker is expected to say. An engine with an open vocabulary may ignore it. */
export type Grammar = readonly Sentence[];

export interface Recogniser {
  /** Takes one utterance at 16 kHz. Gives "" when it holds nothing that the engine is sure of. */
  recognise(samples: Int16Array, grammar: Grammar, signal: AbortSignal): Promise<string>;
  /** Loads whatever the first `recognise` with this grammar would otherwise wait for. */
  prepare(grammar: Grammar): Promise<void>;
  close(): Promise<void>;
}

export interface Synthesiser {
  /** Gives no samples for text that the voice cannot speak. */
  synthesise(text: string, signal: AbortSignal): Promise<Audio>;
  /** Loads whatever the first `synthesise` would otherwise wait for. */
  prepare(): Promise<void>;
  close(): Promise<void>;
}
