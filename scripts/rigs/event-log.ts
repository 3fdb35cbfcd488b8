import { isDeepStrictEqual } from 'node:util';
import type { EventOf, VoxpinEvent } from '../../src/core/events.ts';

type Type = VoxpinEvent['type'];

/** Keeps events, so that a test can wait for one that may have come already. */
export class EventLog {
  readonly all: VoxpinEvent[] = [];
  readonly #taken = new Set<VoxpinEvent>();
  readonly #waiting = new Set<() => void>();
  #ended: string | undefined;

  readonly add = (event: VoxpinEvent): void => {
    this.all.push(event);
    for (const look of this.#waiting) look();
  };

  /** No more events will come: whoever still waits fails with `reason`. */
  end(reason: string): void {
    this.#ended = reason;
    for (const look of this.#waiting) look();
  }

  of<T extends Type>(type: T, fields: Partial<EventOf<T>> = {}): EventOf<T>[] {
    const wanted = Object.entries(fields);
    return this.all.filter(
      (event): event is EventOf<T> =>
        event.type === type && wanted.every(([key, value]) => isDeepStrictEqual(Reflect.get(event, key), value)),
    );
  }

  /** The oldest matching event that no earlier call has taken, now or when it comes. */
  next<T extends Type>(type: T, fields: Partial<EventOf<T>> = {}, timeoutMs = 30_000): Promise<EventOf<T>> {
    return new Promise((resolve, reject) => {
      const look = (reason = this.#ended): void => {
        const event = this.of(type, fields).find((match) => !this.#taken.has(match));
        if (!event && reason === undefined) return;
        clearTimeout(timer);
        this.#waiting.delete(look);
        if (event) {
          this.#taken.add(event);
          resolve(event);
        } else {
          const last = this.all.slice(-15).map((seen) => JSON.stringify(seen));
          reject(new Error([`no ${type} ${JSON.stringify(fields)}: ${reason}. Last events:`, ...last].join('\n')));
        }
      };
      const timer = setTimeout(() => look(`none in ${timeoutMs} ms`), timeoutMs);
      this.#waiting.add(look);
      look();
    });
  }

  /** Makes `next` look only at what comes from now on. */
  skip(): void {
    for (const event of this.all) this.#taken.add(event);
  }
}
