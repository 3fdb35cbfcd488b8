import type { State, VoxpinEvent } from '../../src/core/events.ts';
import type { FaultKind } from './plan.ts';

export interface Recovered {
  readonly kind: FaultKind;
  readonly endedAt: number;
  /** From the end of the outage until the device was idle, less the time that it spent hearing or making sound. */
  ms: number;
}

/** Follows one device through outages, which may overlap: then only the last to end is timed. */
export class Recovery {
  readonly all: Recovered[] = [];
  readonly #graceMs: number;
  #state: State = 'offline';
  #stateAt = 0;
  #outages = 0;
  #last: Recovered | undefined;
  #timing = false;
  #soundMs = 0;

  /** For `graceMs` after an outage the parts may still be finding each other. */
  constructor(graceMs: number) {
    this.#graceMs = graceMs;
  }

  get state(): State {
    return this.#state;
  }

  get inOutage(): boolean {
    return this.#outages > 0;
  }

  /** From when on nothing may go wrong. */
  get calmAt(): number {
    return this.inOutage ? Number.POSITIVE_INFINITY : (this.#last?.endedAt ?? 0) + this.#graceMs;
  }

  begin(): void {
    this.#outages++;
    this.#timing = false;
  }

  end(kind: FaultKind, at: number): void {
    if (--this.#outages > 0) return;
    this.#last = { kind, endedAt: at, ms: 0 };
    this.all.push(this.#last);
    this.#timing = this.#state !== 'idle';
    this.#soundMs = 0;
  }

  see(event: VoxpinEvent): void {
    const last = this.#last;
    const sinceMs = event.at - (last?.endedAt ?? 0);
    if (event.type === 'playback') this.#soundMs += Math.max(0, Math.min(event.playedMs, sinceMs));
    if (event.type !== 'state') return;
    if (this.#state === 'listening') this.#soundMs += Math.max(0, Math.min(event.at - this.#stateAt, sinceMs));
    this.#state = event.state;
    this.#stateAt = event.at;
    // After a black hole, the news that the connection has died arrives only when the link is whole again.
    if (event.state === 'offline' && !this.inOutage && event.at < this.calmAt) this.#timing = true;
    if (last && this.#timing) last.ms = Math.max(last.ms, sinceMs - this.#soundMs);
    if (event.state === 'idle') this.#timing = false;
  }
}
