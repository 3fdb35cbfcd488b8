import type { Clock } from './clock.ts';

/** A token bucket: `perS` a second on average, and up to `burst` at once. */
export class RateLimit {
  readonly #clock: Clock;
  readonly #tokenMs: number;
  readonly #burstMs: number;
  #fullAt = 0;

  constructor(perS: number, burst: number, clock: Clock) {
    this.#clock = clock;
    this.#tokenMs = 1000 / perS;
    this.#burstMs = burst * this.#tokenMs;
  }

  /** Takes `cost` tokens unless the bucket is empty. A large cost may overdraw it. */
  admits(cost = 1): boolean {
    const now = this.#clock.now();
    const fullAt = Math.max(now, this.#fullAt);
    if (fullAt - now >= this.#burstMs) return false;
    this.#fullAt = fullAt + cost * this.#tokenMs;
    return true;
  }
}
