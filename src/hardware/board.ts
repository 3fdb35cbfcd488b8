import type { DeviceState, Outcome } from '../conversation/command.ts';
import { type Clock, sleep } from '../core/clock.ts';
import { Emitter } from '../core/emitter.ts';
import { type Events, type Reading, STATUS_LED, type State } from '../core/events.ts';
import type { Setting } from '../profile/actuator-values.ts';
import type { InputSpec } from '../profile/hardware-schema.ts';
import { interlockedWith } from '../profile/interlocks.ts';
import type { Profile } from '../profile/schema.ts';
import { Actuator } from './actuator.ts';
import { apply, type ChangeOptions, type Changes, plan } from './changes.ts';
import type { Output } from './output.ts';
import { claimOutput, claimSwitch, levelFor } from './outputs.ts';
import type { GuardReport, Pins } from './pins.ts';
import { startsOf } from './starts.ts';
import type { StateFile } from './state-file.ts';
import { StatusLed } from './status-led.ts';

/** How long a stop waits for the outputs whose `write` is async. */
const LAST_WRITE_MS = 5000;

export interface InputChange {
  readonly name: string;
  readonly spec: InputSpec;
  readonly active: boolean;
}

/** Everything that a profile wires to the pins: actuators, inputs and the status LED. */
export class Board {
  readonly actuators = new Map<string, Actuator>();
  /** What `read` gives besides the actuators: the inputs that are not buttons, and the sensors. */
  readonly readings = new Map<string, () => boolean | Reading>();
  /** The outputs that must keep their safe values for now, each with the reason that a refusal gives. */
  readonly holds = new Map<string, string>();
  readonly inputChanges = new Emitter<InputChange>();
  readonly #pins: Pins;
  readonly #clock: Clock;
  readonly #events: Events;
  #stateFile: StateFile | undefined;
  #led: StatusLed | undefined;
  #shown: State | undefined;

  constructor(pins: Pins, clock: Clock, events: Events) {
    this.#pins = pins;
    this.#clock = clock;
    this.#events = events;
  }

  /** The outputs that triggers set are left for them to start. If this rejects, `close` still makes safe what was claimed. */
  async claim(profile: Profile, added: readonly Output[], stateFile?: StateFile): Promise<void> {
    this.#pins.guard?.reports.on((report) => this.#guardReported(report));
    const recalled = stateFile && (await stateFile.recall(this.#events));
    for (const { name, spec, wanted, past, interlocked, isTriggered } of startsOf(profile, recalled)) {
      const output = await claimOutput(this.#pins, this.#events, name, spec, interlocked.length > 0);
      const actuator = this.#add(output, interlocked);
      actuator.claimed(wanted, past);
      if (!isTriggered) actuator.start();
    }
    for (const output of added) this.#add(output, interlockedWith(profile.interlocks, output.name)).claimed();
    this.#stateFile = stateFile;
    stateFile?.follow(this.actuators);
    for (const [name, spec] of Object.entries(profile.inputs)) await this.#claimInput(name, spec);
    if (profile.statusLed) {
      const turn = await claimSwitch(this.#pins, this.#events, STATUS_LED, profile.statusLed);
      this.#led = new StatusLed(turn, this.#clock);
    }
  }

  /**
   * Call it before acting on an actuator's value. After a stall, or in a flood of commands, timers are overdue and a guard may
   * have acted.
   */
  refresh(): void {
    this.#pins.guard?.check();
    const now = this.#clock.now();
    for (const actuator of this.actuators.values()) actuator.catchUp(now);
  }

  /** Sets outputs, all or none. Throws the reason for a refusal. */
  set(changes: Changes, options: ChangeOptions = {}): Outcome | Promise<Outcome> {
    return apply(changes, options, this.#clock, this.#events);
  }

  /** Throws what `set` would, and moves nothing. */
  check(settings: readonly (readonly [name: string, Setting])[]): void {
    const changes: Changes = settings.map(([name, setting]) => [this.actuators.get(name) as Actuator, setting]);
    plan(changes, this.#clock.now());
  }

  /** Call it for each message, so that a flood of them does not pass for a freeze. */
  keepAlive(): void {
    this.#pins.guard?.keepAlive();
  }

  /** The logical value of every actuator and sensor. A servo that gets no pulses has none. */
  read(): DeviceState {
    this.#pins.guard?.check();
    const state: DeviceState = {};
    for (const [name, { value }] of this.actuators) if (value !== undefined) state[name] = value;
    for (const [name, read] of this.readings) state[name] = read();
    return state;
  }

  /** Acts on an edge, from the wire or from a control that stands for the input. */
  changeInput(name: string, spec: InputSpec, active: boolean): void {
    this.#events.report({ type: 'input', name, value: active });
    this.inputChanges.emit({ name, spec, active });
  }

  show(state: State): void {
    this.#shown = state;
    this.#led?.show(state);
  }

  linkLost(): void {
    for (const actuator of this.actuators.values())
      if (actuator.output.safeOnLinkLoss) actuator.toSafe({ type: 'link' });
  }

  /** Puts every output to its safe value for good. Synchronous, so that it works while the process is exiting. */
  makeSafe(): void {
    this.#stateFile?.keepValues();
    // No listener, however it fails, comes between one output and the next.
    this.#events.causing(
      () => {
        for (const actuator of this.actuators.values()) actuator.close();
        try {
          this.#led?.show('idle');
        } catch (error) {
          this.#events.reportError(error);
        }
        this.#led = undefined;
      },
      () => undefined,
    );
  }

  async close(): Promise<void> {
    this.makeSafe();
    const writing = [...this.actuators.values()].flatMap((actuator) => actuator.writing ?? []);
    if (writing.length > 0) {
      const over = new AbortController();
      await Promise.race([Promise.all(writing), sleep(this.#clock, LAST_WRITE_MS, over.signal)]);
      over.abort();
    }
    await Promise.all([this.#pins.close(), this.#stateFile?.close()]);
  }

  #guardReported(report: GuardReport): void {
    if (report.type === 'replaced') {
      this.#events.report({ type: 'notice', message: `the pin guard ended (${report.cause}), and was started again` });
      return;
    }
    const moved = [...this.actuators.values()].filter(({ isSafe }) => !isSafe);
    const names = moved.map(({ output }) => output.name).join(', ');
    const message = `the device was frozen, so these were made safe: ${names}`;
    this.#events.causing(
      () => {
        for (const actuator of moved) actuator.toSafe({ type: 'guard' });
        if (this.#shown) this.show(this.#shown);
      },
      () => (moved.length > 0 ? { type: 'error', code: 'frozen', message } : undefined),
    );
  }

  #add(output: Output, interlocked: readonly string[]): Actuator {
    const { actuators, holds } = this;
    const changed = (): void => this.#stateFile?.changed();
    const parts = { clock: this.#clock, events: this.#events, guard: this.#pins.guard, actuators, holds, changed };
    const actuator = new Actuator(output, interlocked, parts);
    actuators.set(output.name, actuator);
    return actuator;
  }

  async #claimInput(name: string, spec: InputSpec): Promise<void> {
    const { line, activeLow, debounceMs, bias = activeLow ? 'pull-up' : 'pull-down' } = spec;
    const activeLevel = levelFor(true, activeLow);
    const input = await this.#pins.claimInput(line, { bias, debounceMs }, (level) => {
      this.changeInput(name, spec, level === activeLevel);
    });
    if (spec.type === 'sensor') this.readings.set(name, () => input.read() === activeLevel);
  }
}
