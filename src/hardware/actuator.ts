import type { End } from '../conversation/command.ts';
import { type Clock, Timer } from '../core/clock.ts';
import { VoxpinError } from '../core/errors.ts';
import type { ActuatorValue, Cause, Events } from '../core/events.ts';
import { offOf, type Setting } from '../profile/actuator-values.ts';
import { AsyncWrites } from './async-writes.ts';
import { Duty, type Past } from './duty.ts';
import type { Output } from './output.ts';
import type { PinGuard } from './pins.ts';
import { afterChange, afterTime, delayed, type Schedule, steady, stepsOf, type TimeRules } from './schedule.ts';

/** What the actuators of one board share. */
interface ActuatorParts {
  readonly clock: Clock;
  readonly events: Events;
  readonly guard?: PinGuard;
  readonly actuators: ReadonlyMap<string, Actuator>;
  /** The outputs that must keep their safe values for now, each with the reason. */
  readonly holds: ReadonlyMap<string, string>;
  /** Called when a value, a schedule or a rest may have changed. */
  changed(): void;
}

export interface Applied {
  readonly value: ActuatorValue;
  /** Present if a timer will change the value. */
  readonly end?: End;
  /** Present if the write is still under way. If it rejects, the output has been told to go to its safe value. */
  readonly written?: Promise<unknown>;
  /** Takes the change back, unless another has come since. */
  revert(): void;
}

const RETRY_MS = 1000;

/** An output with its logical value, which keeps its time limits, its interlocks and its safe value whatever it is told. */
export class Actuator {
  readonly output: Output;
  readonly duty: Duty;
  /** How often a command or a fault has set it. */
  orders = 0;
  /** The names of the outputs that may not be on while this one is. */
  readonly #interlocked: readonly string[];
  readonly #rules: TimeRules;
  readonly #parts: ActuatorParts;
  readonly #timer: Timer;
  #asyncWrites: AsyncWrites | undefined;
  #schedule = steady(undefined);
  /** The schedule's value could not be written, and waits for its next try. */
  #unwritten = false;
  #value: ActuatorValue | undefined;
  /** The value that it is yet to start at. Any other write takes its place. */
  #wanted: ActuatorValue | undefined;
  /** What `on` means for a level. */
  #lastLevel: number | undefined;
  #closed = false;

  constructor(output: Output, interlocked: readonly string[], parts: ActuatorParts) {
    this.output = output;
    this.duty = new Duty(output);
    this.#interlocked = interlocked;
    this.#rules = { off: offOf(output.range), resumes: !output.pulse };
    this.#parts = parts;
    this.#timer = new Timer(parts.clock);
  }

  get value(): ActuatorValue | undefined {
    return this.#value;
  }

  /** The value that is left once its timers have run. An interlock may keep a pause from ending, so that does not count. */
  get lastingValue(): ActuatorValue | undefined {
    if (this.#wanted !== undefined) return this.#wanted;
    const { value } = this.#schedule;
    if (this.isOff(value) && this.#interlocked.length > 0) return value;
    return (stepsOf(this.#schedule, this.#rules).at(-1) ?? this.#schedule).value;
  }

  /** Whether it has its safe value, or has none, and no timer will change that. */
  get isSafe(): boolean {
    const { safe, release } = this.output;
    if (safe === undefined && !release) return true;
    return this.#value === safe && stepsOf(this.#schedule, this.#rules).length === 0;
  }

  /** Present while async writes are under way, and resolves when they are over. */
  get writing(): Promise<void> | undefined {
    return this.#asyncWrites?.pending;
  }

  /** Takes note of the value that the output has had since its claim. If `wanted` is another, that waits for `start`. */
  claimed(wanted?: ActuatorValue, past: Past = {}): void {
    const { initial } = this.output;
    const now = this.#parts.clock.now();
    this.duty.resume(past, now);
    if (wanted !== initial) this.#wanted = wanted;
    this.#note(this.#firstRun(initial, now));
  }

  /** Takes the value that was wanted at the claim, as soon as its limits on time allow. */
  start(): void {
    if (this.#wanted === undefined) return;
    const now = this.#parts.clock.now();
    const at = this.isOn(this.#value) ? now : now + this.duty.waitMs(now);
    const run = this.#firstRun(this.#wanted, at);
    if (at > now) this.#note(delayed(run, at, this.#rules));
    else this.#writeWithRetry(run);
  }

  /** Makes the timed write that is overdue, if there is one. */
  catchUp(now: number): void {
    if (afterTime(this.#schedule, now, this.#rules) !== this.#schedule) this.#advance(now);
  }

  /** An angle is neither on nor off. */
  isOn(value: ActuatorValue | undefined): boolean {
    return this.#rules.off !== undefined && value !== undefined && value !== this.#rules.off;
  }

  isOff(value: ActuatorValue | undefined): boolean {
    return value !== undefined && value === this.#rules.off;
  }

  /** The value that a setting stands for now. */
  resolve(setting: Setting): ActuatorValue {
    const { range } = this.output;
    const value = setting === 'toggle' ? !this.#value : setting;
    if (!range || typeof value === 'number') return value;
    return value ? (this.#lastLevel ?? range.max) : range.min;
  }

  /** Why it may not be set to `value`, if it may not. `planned` has the values that other outputs are to take along with it. */
  refusal(value: ActuatorValue, now: number, planned?: ReadonlyMap<Actuator, ActuatorValue>): VoxpinError | undefined {
    if (this.#closed) return new VoxpinError('stopping', 'the device is stopping');
    const starts = this.isOn(value) && !(this.isOn(this.#value) && this.isOn(this.#schedule.value));
    return this.#obstacle(value, planned) ?? (starts ? this.duty.refusal(now) : undefined);
  }

  /** Nothing has changed if this throws. `plainOn`: it was told "on", and not a level. */
  set(value: ActuatorValue, now: number, { forMs, plainOn }: { forMs?: number; plainOn?: boolean }): Applied {
    this.#advance(now);
    const refusal = this.refusal(value, now);
    if (refusal) throw refusal;
    const before = this.#schedule;
    const isHeld = this.#parts.holds.has(this.output.name);
    const lastsMs = forMs !== undefined && this.isOff(value) ? Math.max(forMs, this.duty.restMs(now)) : forMs;
    const change = { value, plainOn, forMs: isHeld ? undefined : lastsMs, runMs: this.duty.runMs(now) };
    const after = afterChange(before, change, now, this.#rules);
    const written = this.#write(after);
    this.#wanted = undefined;
    this.orders++;
    const [next] = stepsOf(after, this.#rules);
    const early = next && forMs !== undefined && next.at < now + forMs;
    const end = next && { afterMs: Math.round(next.at - now), to: next.value, ...(early && { early }) };
    const revert = (): void => {
      if (this.#schedule === after) this.#writeWithRetry(afterTime(before, this.#parts.clock.now(), this.#rules));
    };
    return { value, end, written, revert };
  }

  /** A safe value that is on wins over an interlock: the other outputs go off first. */
  toSafe(cause: Cause): void {
    const { safe, release } = this.output;
    this.orders++;
    if (this.isOn(safe)) for (const other of this.#others()) if (other.duty.mayBeOn) other.toSafe(cause);
    if (safe !== undefined || release) this.#parts.events.because(cause, () => this.#writeWithRetry(steady(safe)));
  }

  /** Leaves it at its safe value for good. */
  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    this.toSafe({ type: 'stop' });
    this.#timer.clear();
  }

  #firstRun(value: ActuatorValue | undefined, at: number): Schedule {
    return afterChange(steady(undefined), { value, runMs: this.duty.runMs(at) }, at, this.#rules);
  }

  #others(): Actuator[] {
    return this.#interlocked.flatMap((name) => this.#parts.actuators.get(name) ?? []);
  }

  #obstacle(value: ActuatorValue | undefined, planned?: ReadonlyMap<Actuator, ActuatorValue>): VoxpinError | undefined {
    const { name, safe } = this.output;
    const reason = value === safe ? undefined : this.#parts.holds.get(name);
    if (reason) return new VoxpinError('held', `${name} is held ${this.isOff(safe) ? 'off' : 'safe'}: ${reason}`);
    if (!this.isOn(value)) return undefined;
    const other = this.#others().find((it) => (planned?.has(it) ? it.isOn(planned.get(it)) : it.duty.mayBeOn));
    return other && new VoxpinError('interlock', `${name} cannot come on while ${other.output.name} is on`);
  }

  #advance(now: number): void {
    const left = afterTime(this.#schedule, now, this.#rules);
    if (left === this.#schedule && !this.#unwritten) return;
    // Where one output's time ends just as another's pause does, the off comes first.
    if (this.isOn(left.value) && !this.duty.mayBeOn)
      for (const other of this.#others()) if (other.duty.mayBeOn) other.catchUp(now);
    this.#parts.events.because({ type: 'timer' }, () => this.#writeWithRetry(left));
  }

  /** For a write that nobody is waiting for, and that must happen. */
  #writeWithRetry(wanted: Schedule): void {
    const { events } = this.#parts;
    this.#wanted = undefined;
    const schedule = this.#allowed(wanted);
    try {
      if (schedule !== wanted && !this.#unwritten) this.#note(schedule);
      else this.#write(schedule)?.catch((error: unknown) => events.reportError(error));
    } catch (error) {
      this.#schedule = schedule;
      this.#retry();
      this.#parts.changed();
      events.reportError(error);
    }
  }

  /** An output that is to come on by itself waits for its rest to end, and stays off if something else is in its way. */
  #allowed(schedule: Schedule): Schedule {
    const { clock, events } = this.#parts;
    if (!this.isOn(schedule.value) || this.isOn(this.#value)) return schedule;
    const now = clock.now();
    const restMs = this.duty.restMs(now);
    if (restMs > 0) return delayed(schedule, now + restMs, this.#rules);
    const obstacle = this.#obstacle(schedule.value);
    if (obstacle) events.reportError(obstacle);
    return obstacle ? steady(this.#rules.off) : schedule;
  }

  #retry(): void {
    this.#unwritten = true;
    if (!this.#closed) this.#wakeAt(this.#parts.clock.now() + RETRY_MS);
  }

  #write(schedule: Schedule): Promise<unknown> | undefined {
    const { name, minOffMs } = this.output;
    const { value } = schedule;
    const changed = value !== undefined && value !== this.#value;
    const now = this.#parts.clock.now();
    // A guard knows nothing of interlocks and rests, so it must not end their pauses.
    const isBound = this.#interlocked.length > 0 || Boolean(minOffMs);
    const steps = isBound && this.isOff(value) ? [] : stepsOf(schedule, this.#rules);
    const later = steps.map(({ at, value }) => ({ afterMs: at - now, value }));
    return this.#parts.events.causing(
      () => {
        const written = this.#follow(value === undefined ? this.output.release?.() : this.output.write(value, later));
        this.#note(schedule);
        return written;
      },
      () => (changed ? { type: 'actuator', name, value } : undefined),
    );
  }

  #follow(result: unknown): Promise<unknown> | undefined {
    if (!(result instanceof Promise || this.#asyncWrites)) return undefined;
    this.#asyncWrites ??= new AsyncWrites({
      done: () => this.#noteDuty(),
      overtaken: () => this.#writeWithRetry(this.#schedule),
      failed: () => (this.isSafe ? this.#retry() : this.toSafe({ type: 'failure' })),
    });
    return this.#asyncWrites.add(Promise.resolve(result));
  }

  #note(schedule: Schedule): void {
    const { value } = schedule;
    this.#schedule = schedule;
    this.#unwritten = false;
    this.#value = value;
    if (typeof value === 'number' && value > 0) this.#lastLevel = value;
    const [next] = stepsOf(schedule, this.#rules);
    if (next) this.#wakeAt(next.at);
    else this.#timer.clear();
    // An async write is not known to have turned it off until it is done.
    if (!this.#asyncWrites || this.isOn(value)) this.#noteDuty();
    else this.#parts.changed();
  }

  #noteDuty(): void {
    this.duty.note(this.isOn(this.#value), this.#parts.clock.now());
    this.#parts.changed();
  }

  #wakeAt(at: number): void {
    const { clock, guard } = this.#parts;
    this.#timer.set(at - clock.now(), () => {
      // A guard may have made the output safe meanwhile, which ends its schedule.
      guard?.check();
      // Node's timers can fire a little before their time.
      this.#advance(Math.max(at, clock.now()));
    });
  }
}
