import { type Cancel, type Clock, Timer } from '../core/clock.ts';

/** Longer ticks do more work for each wake-up, and make every wait up to that much longer. */
const TICK_MS = 10;

type Slot = Set<() => void>;

/** Runs the timers of many devices from one, in ticks, and tells how late they ran. */
export class WheelClock implements Clock {
  readonly #base: Clock;
  readonly #timer: Timer;
  readonly #ran: (lateMs: number, callbacks: number) => void;
  readonly #slots = new Map<number, Slot>();
  /** The slot whose callbacks are being called, one of which may cancel another. */
  #running: Slot | undefined;
  /** The tick that the timer is set for. No slot is earlier. */
  #nextTick = Number.POSITIVE_INFINITY;

  /** `ran` hears of each tick once all its callbacks have run, so it overstates how late the first of them was. */
  constructor(base: Clock, ran: (lateMs: number, callbacks: number) => void) {
    this.#base = base;
    this.#timer = new Timer(base);
    this.#ran = ran;
  }

  now(): number {
    return this.#base.now();
  }

  /** The time of the next tick. What is due a whole number of ticks later runs without any rounding. */
  nextTickAt(): number {
    return Math.ceil(this.now() / TICK_MS) * TICK_MS;
  }

  after(delayMs: number, callback: () => void): Cancel {
    const dueAt = this.now() + Math.max(0, delayMs);
    // Each timer needs a function of its own, in case two in one slot have the same callback.
    const own = (): void => callback();
    this.at(dueAt, own);
    return () => this.cancel(dueAt, own);
  }

  /** A time that has passed runs at once and counts as late, so that a stall shows in every frame that it held up. */
  at(dueAt: number, callback: () => void): void {
    const tick = Math.ceil(dueAt / TICK_MS);
    (this.#slots.get(tick) ?? this.#open(tick)).add(callback);
  }

  cancel(dueAt: number, callback: () => void): void {
    this.#slots.get(Math.ceil(dueAt / TICK_MS))?.delete(callback);
    this.#running?.delete(callback);
  }

  stop(): void {
    this.#timer.clear();
    this.#slots.clear();
    this.#nextTick = Number.POSITIVE_INFINITY;
  }

  #open(tick: number): Slot {
    const slot: Slot = new Set();
    this.#slots.set(tick, slot);
    if (tick < this.#nextTick) this.#arm(tick);
    return slot;
  }

  #arm(tick: number): void {
    this.#nextTick = tick;
    this.#timer.set(tick * TICK_MS - this.now(), this.#turn);
  }

  readonly #turn = (): void => {
    const lastTick = Math.floor(this.now() / TICK_MS);
    while (this.#nextTick <= lastTick) this.#run(this.#nextTick++);
    if (this.#slots.size === 0) this.stop();
    else {
      while (!this.#slots.has(this.#nextTick)) this.#nextTick++;
      this.#arm(this.#nextTick);
    }
  };

  #run(tick: number): void {
    const slot = this.#slots.get(tick);
    this.#slots.delete(tick);
    if (!slot?.size) return;
    const { size } = slot;
    this.#running = slot;
    for (const callback of slot) callback();
    this.#running = undefined;
    // What the callbacks have published leaves in the next tick, ahead of this.
    process.nextTick(() => this.#ran(this.now() - tick * TICK_MS, size));
  }
}
