import { writeDuration } from '../core/duration.ts';
import { VoxpinError } from '../core/errors.ts';

interface DutyLimits {
  readonly name: string;
  readonly maxOnMs?: number;
  readonly minOffMs?: number;
  readonly pulse?: boolean;
}

/** The last time that an output went on or off, and how much of `maxOnMs` was spent then. */
export interface Turned {
  readonly on: boolean;
  readonly at: number;
  readonly spentMs: number;
}

/** What an output's limits take over from an earlier process. */
export interface Past {
  /** What is left of `minOffMs`. */
  readonly restMs?: number;
  /** Of `maxOnMs`. */
  readonly spentMs?: number;
}

/** With less than this share of `maxOnMs` left, a run is refused: it would only click the relay. */
const LEAST_RUN = 0.1;

function wait(spanMs: number): string {
  return writeDuration(spanMs < 1000 ? Math.ceil(spanMs) : Math.ceil(spanMs / 1000) * 1000);
}

/**
 * What an output's past allows it now. After `minOffMs` of rest it has all of `maxOnMs` again. Without `minOffMs`, time on is
 * spent from `maxOnMs` and time off earns it back, so turning it off and on gains nothing.
 */
export class Duty {
  readonly #limits: DutyLimits;
  #turned: Turned = { on: false, at: Number.NEGATIVE_INFINITY, spentMs: 0 };

  constructor(limits: DutyLimits) {
    this.#limits = limits;
  }

  /** From the write that turns it on until one that turns it off is known to have worked. */
  get mayBeOn(): boolean {
    return this.#turned.on;
  }

  get turned(): Turned {
    return this.#turned;
  }

  note(on: boolean, now: number): void {
    if (on !== this.#turned.on) this.#turned = { on, at: now, spentMs: this.#spentAt(now) };
  }

  /** Call it at the start, while the output is off. */
  resume({ restMs, spentMs }: Past, now: number): void {
    if (restMs) this.#turned = { on: false, at: now + restMs - (this.#limits.minOffMs ?? 0), spentMs: 0 };
    if (spentMs) this.#turned = { on: false, at: now, spentMs };
  }

  /** What is left of `minOffMs`. */
  restMs(now: number): number {
    const { minOffMs = 0 } = this.#limits;
    const { on, at } = this.#turned;
    return on ? minOffMs : Math.max(0, at + minOffMs - now);
  }

  /** How long it is until a run may begin. */
  waitMs(now: number): number {
    return Math.max(this.restMs(now), LEAST_RUN * (this.#limits.maxOnMs ?? 0) - this.runMs(now));
  }

  /** The longest that a run may last if it begins now. */
  runMs(now: number): number {
    return (this.#limits.maxOnMs ?? Number.POSITIVE_INFINITY) - this.#spentAt(now);
  }

  /** Why no run may begin now, if none may. */
  refusal(now: number): VoxpinError | undefined {
    const { name, maxOnMs = 0, minOffMs = 0 } = this.#limits;
    const waitMs = this.waitMs(now);
    if (waitMs === 0) return undefined;
    const why = minOffMs
      ? `its minOffMs is ${writeDuration(minOffMs)}`
      : `it has used up its maxOnMs of ${writeDuration(maxOnMs)}`;
    return new VoxpinError('min_off', `${name} must stay off for another ${wait(waitMs)}: ${why}`);
  }

  #spentAt(now: number): number {
    const { maxOnMs, minOffMs, pulse } = this.#limits;
    if (maxOnMs === undefined || minOffMs !== undefined || pulse) return 0;
    const { on, at, spentMs } = this.#turned;
    return on ? Math.min(maxOnMs, spentMs + (now - at)) : Math.max(0, spentMs - (now - at));
  }
}
