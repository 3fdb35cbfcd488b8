import { performance } from 'node:perf_hooks';

export type Cancel = () => void;

/** The only source of time, so that a test or a scenario can swap it. */
export interface Clock {
  /** Milliseconds. Never goes back, whatever happens to the wall clock. */
  now(): number;
  /** Calls `callback` once, later. Cancelling after that does nothing. */
  after(delayMs: number, callback: () => void): Cancel;
}

const { timeOrigin } = performance;

/** Counts from the Unix epoch as it stood when the process started, so that processes can compare times. */
export const systemClock: Clock = {
  now: (): number => timeOrigin + performance.now(),
  after(delayMs: number, callback: () => void): Cancel {
    const timer = setTimeout(callback, Math.max(0, Math.ceil(delayMs)));
    return () => clearTimeout(timer);
  },
};

/** Resolves after `delayMs`, or as soon as `signal` aborts. Never rejects. */
export function sleep(clock: Clock, delayMs: number, signal?: AbortSignal): Promise<void> {
  if (signal?.aborted) return Promise.resolve();
  return new Promise((resolve) => {
    const wake = (): void => {
      cancel();
      signal?.removeEventListener('abort', wake);
      resolve();
    };
    const cancel = clock.after(delayMs, wake);
    signal?.addEventListener('abort', wake);
  });
}

/** One pending callback at most: setting it again replaces the last. */
export class Timer {
  readonly #clock: Clock;
  #cancel: Cancel | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  get pending(): boolean {
    return this.#cancel !== undefined;
  }

  set(delayMs: number, callback: () => void): void {
    this.clear();
    this.#cancel = this.#clock.after(delayMs, () => {
      this.#cancel = undefined;
      callback();
    });
  }

  clear(): void {
    this.#cancel?.();
    this.#cancel = undefined;
  }
}
