import { sampleCount } from '../audio/pcm.ts';
import { type Clock, Timer } from '../core/clock.ts';
import type { Events } from '../core/events.ts';

/** The limit on an utterance counts samples. This much later the clock ends it too, in case the microphone has died. */
const DEAD_MICROPHONE_MS = 2000;

interface UtteranceLimitParts {
  readonly limitMs: number;
  readonly clock: Clock;
  readonly events: Events;
  send(samples: Int16Array): void;
  end(): void;
}

/** Passes an utterance on, and ends it when it grows too long or never begins. */
export class UtteranceLimit {
  readonly #parts: UtteranceLimitParts;
  readonly #timer: Timer;
  #samplesLeft = 0;

  constructor(parts: UtteranceLimitParts) {
    this.#parts = parts;
    this.#timer = new Timer(parts.clock);
  }

  start(): void {
    const { limitMs } = this.#parts;
    this.#samplesLeft = sampleCount(limitMs);
    this.#timer.set(limitMs + DEAD_MICROPHONE_MS, () => this.#cutShort());
  }

  /** Calls `giveUp` unless `start` is called again within that time. */
  awaitSpeech(withinMs: number, giveUp: () => void): void {
    this.#timer.set(withinMs, giveUp);
  }

  push(samples: Int16Array): void {
    const over = samples.length > this.#samplesLeft;
    this.#parts.send(over ? samples.subarray(0, this.#samplesLeft) : samples);
    this.#samplesLeft -= samples.length;
    if (over) this.#cutShort();
  }

  clear(): void {
    this.#timer.clear();
  }

  #cutShort(): void {
    const { events, limitMs, end } = this.#parts;
    events.report({ type: 'notice', message: `the utterance was ended at timeouts.utteranceMs, ${limitMs / 1000} s` });
    end();
  }
}
