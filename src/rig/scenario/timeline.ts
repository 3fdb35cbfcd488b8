import { rms } from '../../audio/pcm.ts';
import type { Clock } from '../../core/clock.ts';
import { Emitter } from '../../core/emitter.ts';
import type { EventOf, VoxpinEvent } from '../../core/events.ts';

/** About -60 dBFS. */
const SILENCE_RMS = 0.001;
const EVENTS_SHOWN = 40;
const OPENS_TURN: readonly VoxpinEvent['type'][] = ['typed', 'utterance', 'heard', 'delta'];

export interface TimelineEntry {
  readonly index: number;
  readonly event: VoxpinEvent;
  /** The index of the command or change that this event is a part of, or else its own. */
  readonly cause: number;
  /** The index of the first event of its task, or else its own. */
  readonly taskBegan: number;
  /** For a playback: whether none of it could be heard. */
  readonly silent: boolean;
}

/** Every event of one device, kept so that a step can look back as well as wait. */
export class Timeline {
  readonly entries: TimelineEntry[] = [];
  readonly #clock: Clock;
  readonly #added = new Emitter<void>();
  readonly #tasks = new Map<string, number>();
  /** The index of each command's latest run. */
  readonly #commands = new Map<string, number>();
  readonly #openTurns = new Set<string | undefined>();
  #silent = true;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Whether a question or a reply has begun whose turn has not ended. */
  get turnOpen(): boolean {
    return this.#openTurns.size > 0;
  }

  add(event: VoxpinEvent): void {
    if (OPENS_TURN.includes(event.type)) this.#openTurns.add(event.taskId);
    else if (event.type === 'turn') this.#openTurns.delete(event.taskId);
    const index = this.entries.length;
    if (event.type === 'command' && !event.repeated) this.#commands.set(event.name, index);
    const taskBegan = this.#tasks.get(event.taskId ?? '') ?? index;
    if (event.taskId) this.#tasks.set(event.taskId, taskBegan);
    this.entries.push({ index, event, cause: this.#causeOf(event) ?? index, taskBegan, silent: this.#silent });
    // The tone that answers a wake phrase comes before the utterance, and is no part of the reply.
    if (event.type === 'playback' || event.type === 'utterance') this.#silent = true;
    this.#added.emit();
  }

  /** Takes note of what the speaker is given. */
  sounded(samples: Int16Array): void {
    this.#silent &&= rms(samples) < SILENCE_RMS;
  }

  /** As many of the last events from `start` on as a failure shows. */
  lastEvents(start = 0): VoxpinEvent[] {
    const events = this.entries.slice(start).map(({ event }) => event);
    return events.filter(({ type }) => type !== 'delta').slice(-EVENTS_SHOWN);
  }

  latest<T extends VoxpinEvent['type']>(type: T, fits = (_: EventOf<T>): boolean => true): EventOf<T> | undefined {
    return this.entries.findLast(({ event }) => event.type === type && fits(event as EventOf<T>))?.event as EventOf<T>;
  }

  /**
   * The first entry from `start` on that fits, whether it is there already or comes later. Gives undefined once
   * `deadline` has passed without one, or `signal` has aborted. One that was there already may be past the deadline.
   */
  find(
    start: number,
    fits: (entry: TimelineEntry) => boolean,
    deadline: number,
    signal: AbortSignal,
  ): Promise<TimelineEntry | undefined> {
    return new Promise((resolve) => {
      let next = start;
      const finish = (entry?: TimelineEntry): void => {
        cancel();
        leave();
        signal.removeEventListener('abort', giveUp);
        resolve(entry);
      };
      const giveUp = (): void => finish();
      const look = (): void => {
        while (next < this.entries.length && !fits(this.entries[next] as TimelineEntry)) next++;
        if (next < this.entries.length || signal.aborted) finish(this.entries[next]);
      };
      const cancel = this.#clock.after(deadline - this.#clock.now(), giveUp);
      const leave = this.#added.on(look);
      signal.addEventListener('abort', giveUp);
      look();
    });
  }

  /** Waits for an event that is yet to come, and says whether it did. */
  async next(fits: (event: VoxpinEvent) => boolean, withinMs: number, signal: AbortSignal): Promise<boolean> {
    const deadline = this.#clock.now() + withinMs;
    return (await this.find(this.entries.length, ({ event }) => fits(event), deadline, signal)) !== undefined;
  }

  /** A pin moves with its actuator, and an actuator with the command that its event names. */
  #causeOf(event: VoxpinEvent): number | undefined {
    if (event.type !== 'actuator' && event.type !== 'pin') return undefined;
    const { type, name, cause } = event;
    if (cause?.type === 'command') return this.#commands.get(cause.name);
    // Where a probe sees a pin, the actuator's value is read from that, and has no cause.
    const [leads, follows] = cause ? ['actuator', 'pin'] : ['pin', 'actuator'];
    const before = this.entries.at(-1);
    const isPair =
      type === follows && before?.event.type === leads && 'name' in before.event && before.event.name === name;
    return isPair ? before.index : undefined;
  }
}
