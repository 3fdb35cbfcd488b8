import type { Clock } from '../core/clock.ts';
import type { Events } from '../core/events.ts';
import { RateLimit } from '../core/rate-limit.ts';

const BURST = 20;
const PER_S = 0.1;

/** Reports the messages that the device does not take, but not so many that a flood of them fills the log. */
export class Refusals {
  readonly #events: Events;
  readonly #rate: RateLimit;
  #leftOut = 0;

  constructor(clock: Clock, events: Events) {
    this.#events = events;
    this.#rate = new RateLimit(PER_S, BURST, clock);
  }

  report(error: unknown): void {
    if (!this.#rate.admits()) {
      this.#leftOut++;
      return;
    }
    if (this.#leftOut > 0) {
      this.#events.report({ type: 'notice', message: `${this.#leftOut} more bad messages were not logged` });
    }
    this.#leftOut = 0;
    this.#events.reportError(error);
  }
}
