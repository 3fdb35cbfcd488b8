import { type Cancel, type Clock, Timer } from '../core/clock.ts';

/** Longer ticks do more work for each wake-up, and make every wait up to that much longer. */
const TICK_MS = 10;

export interface Task {
  run(): void;
}

/** It stays in its slot when it is cancelled, but lets go of its callback. */
class Callback implements Task {
  callback: (() => void) | undefined;

  constructor(callback: () => void) {
    this.callback = callback;
  }

  run(): void {
    this.callback?.();
  }
}

/** Runs the timers of many devices from one, in ticks, and tells how late they ran. */
export class WheelClock implements Clock {
  readonly #base: Clock;
  readonly #timer: Timer;
  readonly #ran: (lateMs: number, callbacks: number) => void;
  readonly #slots = new Map<number, Task[]>();
  /** Ticks are counted from here, since V8 is quickest with small whole numbers. */
  readonly #origin: number;
  /** The tick that the timer is set for. No slot is earlier. */
  #nextTick = Number.POSITIVE_INFINITY;

  /** `ran` hears of each tick once all its callbacks have run, so it overstates how late the first of them was. */
  constructor(base: Clock, ran: (lateMs: number, callbacks: number) => void) {
    this.#base = base;
    this.#timer = new Timer(base);
    this.#ran = ran;
    this.#origin = this.nextTickAt();
  }

  now(): number {
    return this.#base.now();
  }

  /** The time of the next tick. What is due a whole number of ticks later runs without any rounding. */
  nextTickAt(): number {
    return Math.ceil(this.now() / TICK_MS) * TICK_MS;
  }

  after(delayMs: number, callback: () => void): Cancel {
    const task = new Callback(callback);
    this.at(this.now() + Math.max(0, delayMs), task);
    return () => {
      task.callback = undefined;
    };
  }

  /** A time that has passed runs at once and counts as late, so that a stall shows in every frame that it held up. */
  at(dueAt: number, task: Task): void {
    const tick = Math.ceil((dueAt - this.#origin) / TICK_MS);
    (this.#slots.get(tick) ?? this.#open(tick)).push(task);
  }

  stop(): void {
    this.#timer.clear();
    this.#slots.clear();
    this.#nextTick = Number.POSITIVE_INFINITY;
  }

  #open(tick: number): Task[] {
    const slot: Task[] = [];
    this.#slots.set(tick, slot);
    if (tick < this.#nextTick) this.#arm(tick);
    return slot;
  }

  #arm(tick: number): void {
    this.#nextTick = tick;
    this.#timer.set(-this.#msSince(tick), this.#turn);
  }

  #msSince(tick: number): number {
    return this.now() - this.#origin - tick * TICK_MS;
  }

  readonly #turn = (): void => {
    const lastTick = Math.floor(this.#msSince(0) / TICK_MS);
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
    if (!slot) return;
    for (const task of slot) task.run();
    // What the callbacks have published leaves in the next tick, ahead of this.
    process.nextTick(() => this.#ran(this.#msSince(tick), slot.length));
  }
}
