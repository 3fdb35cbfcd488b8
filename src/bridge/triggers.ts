import type { CommandResult } from '../conversation/command.ts';
import { type Clock, Timer } from '../core/clock.ts';
import { writeDuration } from '../core/duration.ts';
import type { Events } from '../core/events.ts';
import type { Board } from '../hardware/board.ts';
import type { Sensors } from '../hardware/sensors/sensors.ts';
import type { Profile } from '../profile/schema.ts';
import { holdsAt } from '../profile/triggers.ts';
import type { Executor } from './executor.ts';
import { byTurn, onlyStops, type Trigger, triggerOf } from './trigger.ts';

/** How often a trigger that waits looks again. It also does whenever an output moves. */
const RETRY_MS = 500;
const PAUSE_MS = 60_000;

interface TriggerParts {
  readonly profile: Profile;
  readonly clock: Clock;
  readonly events: Events;
  readonly board: Board;
  readonly sensors: Sensors;
  readonly executor: Executor;
}

/** Runs a profile's triggers. docs/sensors.md has the rules. It needs no session, so it works offline. */
export class Triggers {
  readonly #parts: TriggerParts;
  readonly #triggers: readonly Trigger[];
  readonly #watching = new Map<string, Trigger[]>();
  /** The trigger whose command gave an output its present value. */
  readonly #movedBy = new Map<string, Trigger>();
  /** The outputs that are yet to take their initial or restored values, since a trigger may stop them. */
  readonly #unstarted: Set<string>;
  readonly #retry: Timer;
  #state: 'idle' | 'running' | 'stopped' = 'idle';

  /** Call it once the board has been claimed. */
  constructor(parts: TriggerParts) {
    this.#parts = parts;
    this.#triggers = parts.profile.triggers.map((spec) => triggerOf(spec, parts.profile, parts.board, parts.clock));
    for (const trigger of this.#triggers) {
      this.#watching.set(trigger.watches, [...(this.#watching.get(trigger.watches) ?? []), trigger]);
    }
    this.#unstarted = new Set(this.#triggers.flatMap(({ settings }) => settings.map(([name]) => name)));
    this.#retry = new Timer(parts.clock);
  }

  start(): void {
    const { board, sensors, events, profile } = this.#parts;
    sensors.changes.on((name) => this.#act(this.#note(name, sensors.get(name))));
    board.inputChanges.on(({ name, active }) => this.#act(this.#note(name, active)));
    events.on((event) => {
      if (event.type !== 'actuator') return;
      this.#movedBy.delete(event.name);
      if (this.#retry.pending) this.#retry.set(0, () => this.#runDue());
    });
    for (const [name, read] of board.readings) {
      this.#note(name, Object.hasOwn(profile.sensors, name) ? sensors.get(name) : read());
    }
    this.#act(this.#triggers);
  }

  stop(): void {
    this.#state = 'stopped';
    this.#retry.clear();
  }

  /** Gives those triggers of a sensor or an input that its new value makes a difference to. */
  #note(name: string, value: Trigger['value']): Trigger[] {
    if (value === undefined) return [];
    return (this.#watching.get(name) ?? []).filter((trigger) => {
      const { value: before, holds: held } = trigger;
      trigger.value = value;
      if (value !== null) trigger.holds = holdsAt(trigger.spec.when, value, held);
      if (trigger.holds !== held) trigger.due = held ? undefined : 'new';
      return trigger.holds !== held || before === undefined || (value === null) !== (before === null);
    });
  }

  #act(touched: readonly Trigger[]): void {
    if (touched.length === 0 || this.#state === 'stopped') return;
    this.#updateHolds();
    for (const trigger of touched) {
      if (trigger.value === null) this.#makeSafe([...trigger.stops, ...this.#outputsOf(trigger)], trigger);
    }
    this.#startOutputs();
    this.#runDue();
  }

  /** A sensor may fail at first, as when its bus or its file comes up after the device. That is waited out too. */
  #startOutputs(): void {
    for (const name of this.#unstarted) {
      const stoppers = this.#triggers.filter(({ stops }) => stops.includes(name));
      const isStopped = stoppers.some(({ holds }) => holds);
      if (!isStopped && stoppers.some((trigger) => trigger.value === null || this.#isAwaited(trigger))) continue;
      this.#unstarted.delete(name);
      if (!isStopped) this.#parts.board.actuators.get(name)?.start();
    }
  }

  #isAwaited({ watches }: Trigger): boolean {
    return this.#parts.sensors.isAwaited(watches);
  }

  #updateHolds(): void {
    const { holds } = this.#parts.board;
    holds.clear();
    for (const trigger of this.#triggers) {
      const reason = this.#reasonToHold(trigger);
      if (reason) for (const name of trigger.keeps) holds.set(name, reason);
    }
  }

  #reasonToHold(trigger: Trigger): string | undefined {
    if (this.#isAwaited(trigger)) return `${trigger.watches} has not been read yet`;
    if (trigger.value === null) return `${trigger.watches} is unknown`;
    return trigger.holds ? trigger.condition : undefined;
  }

  #outputsOf(trigger: Trigger): string[] {
    return trigger.settings.map(([name]) => name).filter((name) => this.#movedBy.get(name) === trigger);
  }

  #makeSafe(outputs: readonly string[], cause: Trigger): void {
    this.#cutShort(outputs, cause);
    for (const actuator of outputs.map((name) => this.#parts.board.actuators.get(name))) {
      if (actuator && !actuator.isSafe) actuator.toSafe({ type: 'sensor', name: cause.watches });
    }
  }

  /** A trigger whose work is undone by a hold or a failed sensor runs again afterwards, if its condition still holds. */
  #cutShort(outputs: readonly string[], cause: Trigger): void {
    for (const name of outputs) {
      const mover = this.#movedBy.get(name);
      if (!mover?.holds) continue;
      const isHeld = cause.keeps.includes(name) && mover.watches !== cause.watches;
      if (isHeld || mover.value === null) mover.due = 'refused';
    }
  }

  /** Each trigger runs at most once in a pass, so that commands which change readings cannot keep the event loop. */
  #runDue(): void {
    if (this.#state !== 'idle') return;
    const isDue = ({ due, value }: Trigger): boolean => due !== undefined && value !== null;
    this.#state = 'running';
    this.#retry.clear();
    try {
      for (const trigger of this.#triggers.filter(isDue).sort(byTurn)) if (isDue(trigger)) this.#attempt(trigger);
    } finally {
      if (this.#state === 'running') this.#state = 'idle';
    }
    const left = this.#triggers.filter(isDue);
    if (left.length === 0 || this.#state !== 'idle') return;
    this.#retry.set(left.some(({ due }) => due === 'new') ? 0 : RETRY_MS, () => this.#runDue());
  }

  #attempt(trigger: Trigger): void {
    const { executor } = this.#parts;
    const isAllowed = this.#allows(trigger);
    if (!isAllowed && trigger.due === 'refused') return;
    this.#cutShort(trigger.stops, trigger);
    trigger.due = 'refused';
    if (!this.#isPaused(trigger)) {
      if (isAllowed) trigger.due = undefined;
      const command = { name: trigger.spec.run, params: trigger.spec.with };
      void executor.run(command, { source: 'trigger' }).then((result) => this.#finished(trigger, result));
      if (isAllowed) for (const [name] of trigger.settings) this.#movedBy.set(name, trigger);
    }
    // Whatever kept the command from running must not keep a pump from stopping.
    for (const name of trigger.stops) this.#movedBy.delete(name);
    this.#makeSafe(trigger.stops, trigger);
  }

  #finished(trigger: Trigger, result: CommandResult): void {
    if (this.#state === 'stopped') return;
    if (result.ok) {
      // An output may have waited for another to go off, or its event for a command from code to return.
      for (const [name] of trigger.settings) {
        const isAsSet = this.#parts.board.actuators.get(name)?.value === result.state[name];
        if (isAsSet && !trigger.stops.includes(name)) this.#movedBy.set(name, trigger);
      }
      if (trigger.value === null) this.#makeSafe(this.#outputsOf(trigger), trigger);
    } else if (result.code === 'rate_limited' && trigger.holds) {
      trigger.due ??= 'refused';
      this.#retry.set(RETRY_MS, () => this.#runDue());
    }
  }

  #allows({ settings }: Trigger): boolean {
    try {
      this.#parts.board.refresh();
      this.#parts.board.check(settings);
      return true;
    } catch {
      return false;
    }
  }

  /** Counts a firing. One that only stops outputs is never paused. */
  #isPaused(trigger: Trigger): boolean {
    const { clock, events } = this.#parts;
    if (clock.now() < trigger.pausedUntil) return true;
    if (onlyStops(trigger) || trigger.firings.admits()) return false;
    trigger.pausedUntil = clock.now() + PAUSE_MS;
    const message =
      `triggers[${this.#triggers.indexOf(trigger)}] (${trigger.condition}) keeps firing, so it is paused for ` +
      `${writeDuration(PAUSE_MS)} and its outputs are made safe. Either triggers feed each other through ` +
      `${trigger.watches}, or it needs more hysteresis or debounce`;
    events.report({ type: 'error', code: 'trigger_loop', message });
    this.#makeSafe(
      trigger.settings.map(([name]) => name),
      trigger,
    );
    return true;
  }
}
