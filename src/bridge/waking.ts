import { concat, sampleCount } from '../audio/pcm.ts';
import { type Clock, Timer } from '../core/clock.ts';
import type { Events } from '../core/events.ts';
import type { Profile } from '../profile/schema.ts';

export interface WakeSpotter {
  /** The offset at which the wake phrase ends, if the utterance starts with it. */
  find(samples: Int16Array): Promise<number | undefined>;
}

export interface WakeListener {
  /** The phrase was said. `cue` is true if the user is now waiting for a sign. */
  woke(cue: boolean): void;
  /** Speech that is meant for the platform. Unless it is `whole`, the user is still talking. */
  addressed(samples: Int16Array, whole: boolean): void;
  /** `awake` has changed. */
  changed(): void;
}

/** How long the device waits for a request after the phrase. */
export const AWAKE_MS = 8000;
/** Less than this between the phrase and the closing silence is the phrase's own tail, not a request. */
const MIN_REQUEST_MS = 400;

/** Keeps speech on the device until the wake phrase has been heard. The request may follow in one breath, or after a cue. */
export class Waking {
  readonly #spotter: WakeSpotter;
  readonly #events: Events;
  readonly #listener: WakeListener;
  readonly #maxLength: number;
  readonly #minRest: number;
  readonly #window: Timer;
  /** The utterance in progress. */
  #held: Int16Array[] | undefined;
  #heldLength = 0;
  /** Changes when what is being searched must no longer be acted on. */
  #epoch = 0;

  constructor(
    spotter: WakeSpotter,
    { audio, timeouts }: Profile,
    clock: Clock,
    events: Events,
    listener: WakeListener,
  ) {
    this.#spotter = spotter;
    this.#events = events;
    this.#listener = listener;
    this.#maxLength = sampleCount(timeouts.utteranceMs);
    this.#minRest = sampleCount(audio.endSilenceMs + MIN_REQUEST_MS);
    this.#window = new Timer(clock);
  }

  get awake(): boolean {
    return this.#window.pending;
  }

  start(): void {
    if (this.awake) {
      this.#window.clear();
      this.#listener.addressed(new Int16Array(0), false);
    } else {
      this.#held = [];
      this.#heldLength = 0;
    }
  }

  audio(samples: Int16Array): void {
    this.#heldLength += samples.length;
    // Talk that goes on this long is not addressed to the device.
    if (this.#heldLength > this.#maxLength) this.#held = undefined;
    this.#held?.push(samples);
  }

  end(): void {
    if (this.#held) this.#search(concat(this.#held)).catch((error: unknown) => this.#events.reportError(error));
    this.#held = undefined;
  }

  reset(): void {
    this.#epoch++;
    this.#held = undefined;
    this.#window.clear();
  }

  async #search(samples: Int16Array): Promise<void> {
    const epoch = this.#epoch;
    const offset = await this.#spotter.find(samples);
    if (offset === undefined || epoch !== this.#epoch) return;
    const rest = samples.subarray(offset);
    const whole = rest.length >= this.#minRest;
    const request = whole ? rest : this.#held && concat(this.#held);
    this.#held = undefined;
    if (!request) this.#window.set(AWAKE_MS, () => this.#listener.changed());
    this.#events.report({ type: 'wake' });
    this.#listener.woke(!request);
    if (request) this.#listener.addressed(request, whole);
    this.#listener.changed();
  }
}
