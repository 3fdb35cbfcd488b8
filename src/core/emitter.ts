import type { Cancel } from './clock.ts';

const NOBODY: readonly never[] = [];

/** A typed stream of one kind of value. Listeners run synchronously, in the order they were added. */
export class Emitter<T> {
  /** Replaced rather than changed, so that a listener may subscribe or leave during `emit`. */
  #listeners: readonly ((value: T) => void)[] = NOBODY;

  /** Lets a hot path skip building a value that nobody would see. */
  get observed(): boolean {
    return this.#listeners.length > 0;
  }

  on(listener: (value: T) => void): Cancel {
    this.#listeners = [...this.#listeners, listener];
    return () => {
      this.#listeners = this.#listeners.filter((other) => other !== listener);
    };
  }

  emit(value: T): void {
    for (const listener of this.#listeners) listener(value);
  }
}
