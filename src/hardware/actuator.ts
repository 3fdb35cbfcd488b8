import { type Clock, Timer } from '../core/clock.ts';
import { VoxpinError } from '../core/errors.ts';
import type { ActuatorValue, Events } from '../core/events.ts';
import type { Range, Setting } from '../profile/actuator-values.ts';

/** What is particular to one output. The rules about time and safety are in `Actuator`. */
export interface Output {
  readonly name: string;
  /** The numbers that it takes. Without a range it is on or off. */
  readonly range?: Range;
  /** The value that it already has. Undefined where that is unknown until the first write. */
  readonly initial?: ActuatorValue;
  /** Without a safe value, `release` is called in its place. */
  readonly safe?: ActuatorValue;
  readonly maxOnMs?: number;
  readonly safeOnLinkLoss?: boolean;
  readonly aliases?: readonly string[];
  readonly description?: string;
  /** Synchronous, so that the safe value can be written while the process is exiting. */
  write(value: ActuatorValue): void;
  release?(): void;
}

const RETRY_MS = 1000;

/** An output with its logical value, which keeps `maxOnMs` and the safe value whatever it is told. */
export class Actuator {
  readonly output: Output;
  readonly #events: Events;
  readonly #cutoff: Timer;
  readonly #undo: Timer;
  #value: ActuatorValue | undefined;
  /** What `on` means for a level. */
  #lastLevel: number | undefined;
  #beforeTimedChange: ActuatorValue | undefined;
  #closed = false;

  constructor(output: Output, clock: Clock, events: Events) {
    this.output = output;
    this.#events = events;
    this.#cutoff = new Timer(clock);
    this.#undo = new Timer(clock);
  }

  get value(): ActuatorValue | undefined {
    return this.#value;
  }

  /** Takes note of the initial value, which the output has had since it was claimed. */
  start(): void {
    if (this.output.initial !== undefined) this.#note(this.output.initial);
  }

  /** With `forMs`, "on" ends in off, and any other change in the value from before it. */
  set(setting: Setting, forMs?: number): ActuatorValue {
    if (this.#closed) throw new VoxpinError('stopping', 'the device is stopping');
    const before = this.#undo.pending ? this.#beforeTimedChange : this.#value;
    const value = this.#resolve(setting);
    this.#write(value);
    this.#undo.clear();
    if (forMs !== undefined) {
      const after = setting === true ? this.#resolve(false) : before;
      this.#beforeTimedChange = before;
      this.#undo.set(forMs, () => this.#insist(this.#undo, after));
    }
    return value;
  }

  toSafe(): void {
    this.#insist(this.#undo, this.output.safe);
  }

  /** Leaves it at its safe value for good. */
  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    this.toSafe();
    this.#cutoff.clear();
    this.#undo.clear();
  }

  #resolve(setting: Setting): ActuatorValue {
    const { range } = this.output;
    const value = setting === 'toggle' ? !this.#value : setting;
    if (!range || typeof value === 'number') return value;
    return value ? (this.#lastLevel ?? range.max) : range.min;
  }

  /** A write that nobody is waiting for, and that must happen: it is tried until it works. */
  #insist(timer: Timer, value: ActuatorValue | undefined): void {
    this.#undo.clear();
    try {
      if (value === undefined) this.#release();
      else this.#write(value);
    } catch (error) {
      timer.set(RETRY_MS, () => this.#insist(timer, value));
      this.#events.reportError(error);
    }
  }

  /** Nothing holds a released output in its place, so its last value no longer counts. */
  #release(): void {
    if (!this.output.release) return;
    this.output.release();
    this.#value = undefined;
  }

  #write(value: ActuatorValue): void {
    const { name } = this.output;
    const changed = value !== this.#value;
    this.#events.causing(
      () => {
        this.output.write(value);
        this.#note(value);
      },
      () => (changed ? { type: 'actuator', name, value } : undefined),
    );
  }

  #note(value: ActuatorValue): void {
    const { maxOnMs } = this.output;
    this.#value = value;
    if (typeof value === 'number' && value > 0) this.#lastLevel = value;
    if (!value) this.#cutoff.clear();
    else if (maxOnMs !== undefined && !this.#cutoff.pending) {
      this.#cutoff.set(maxOnMs, () => this.#insist(this.#cutoff, this.#resolve(false)));
    }
  }
}
