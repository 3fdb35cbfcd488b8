import { setImmediate } from 'node:timers/promises';
import type { Cancel, Clock } from './clock.ts';

interface Alarm {
  readonly at: number;
  readonly callback: () => void;
}

/** Time that passes only when told to. */
export class VirtualClock implements Clock {
  #now = 0;
  /** Soonest first; equal times keep the order in which they were set. */
  readonly #alarms: Alarm[] = [];

  /** How many callbacks are waiting. */
  get pending(): number {
    return this.#alarms.length;
  }

  now(): number {
    return this.#now;
  }

  after(delayMs: number, callback: () => void): Cancel {
    const alarm = { at: this.#now + Math.max(0, delayMs), callback };
    this.#alarms.splice(this.#alarms.findLastIndex((other) => other.at <= alarm.at) + 1, 0, alarm);
    return () => {
      const index = this.#alarms.indexOf(alarm);
      if (index >= 0) this.#alarms.splice(index, 1);
    };
  }

  /** Runs everything due within `spanMs`, in order, and lets promises settle after each. */
  async advance(spanMs: number): Promise<void> {
    const end = this.#now + spanMs;
    await setImmediate();
    for (let next = this.#alarms[0]; next && next.at <= end; next = this.#alarms[0]) {
      this.#alarms.shift();
      this.#now = next.at;
      next.callback();
      await setImmediate();
    }
    this.#now = end;
  }
}
