import type { Clock } from '../core/clock.ts';
import { Recent } from '../core/recent.ts';

const BURST_S = 10;
const BYTES_PER_MESSAGE = 16 * 1024;
const MAX_DEVICES = 65_536;

/** A token bucket for each device. */
export class RateLimit {
  readonly #clock: Clock;
  readonly #messageMs: number;
  /** When each bucket will be full again. */
  readonly #fullAt = new Recent<string, number>(MAX_DEVICES);

  constructor(messagesPerS: number, clock: Clock) {
    this.#clock = clock;
    this.#messageMs = 1000 / messagesPerS;
  }

  admits(clientId: string, bytes: number): boolean {
    const now = this.#clock.now();
    const fullAt = Math.max(now, this.#fullAt.get(clientId) ?? 0);
    if (fullAt - now >= BURST_S * 1000) return false;
    this.#fullAt.set(clientId, fullAt + (1 + Math.floor(bytes / BYTES_PER_MESSAGE)) * this.#messageMs);
    return true;
  }
}
