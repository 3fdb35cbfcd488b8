import type { Cancel, Clock } from '../../core/clock.ts';

export const MAX_SESSIONS = 4096;
export const SESSION_IDLE_MS = 30 * 60_000;

/** Sessions by id. One that lies unused too long is closed, and so is the least recently used when the table is full. */
export class SessionTable<T extends { close(): void }> {
  readonly #clock: Clock;
  /** Least recently used first. */
  readonly #entries = new Map<string, { session: T; cancelExpiry: Cancel }>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Counts as a use. */
  get(id: string): T | undefined {
    const session = this.#take(id);
    return session && this.add(id, session);
  }

  add(id: string, session: T): T {
    this.delete(id);
    if (this.#entries.size >= MAX_SESSIONS) this.delete(this.#entries.keys().next().value as string);
    this.#entries.set(id, { session, cancelExpiry: this.#clock.after(SESSION_IDLE_MS, () => this.delete(id)) });
    return session;
  }

  delete(id: string): void {
    this.#take(id)?.close();
  }

  close(): void {
    for (const id of this.#entries.keys()) this.delete(id);
  }

  #take(id: string): T | undefined {
    const entry = this.#entries.get(id);
    this.#entries.delete(id);
    entry?.cancelExpiry();
    return entry?.session;
  }
}
