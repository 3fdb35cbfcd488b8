import { type Clock, Timer } from '../../core/clock.ts';

/** Holds actions back and keeps their order, as one TCP connection does with its messages. */
export class DelayLine {
  readonly #clock: Clock;
  readonly #timer: Timer;
  readonly #waiting = new Set<{ readonly dueAt: number; readonly action: () => void }>();

  constructor(clock: Clock) {
    this.#clock = clock;
    this.#timer = new Timer(clock);
  }

  push(delayMs: number, action: () => void): void {
    this.#waiting.add({ dueAt: this.#clock.now() + delayMs, action });
    if (this.#waiting.size === 1) this.#release();
  }

  clear(): void {
    this.#waiting.clear();
    this.#timer.clear();
  }

  #release(): void {
    for (const item of this.#waiting) {
      const waitMs = item.dueAt - this.#clock.now();
      if (waitMs > 0) {
        this.#timer.set(waitMs, () => this.#release());
        return;
      }
      this.#waiting.delete(item);
      item.action();
    }
  }
}
