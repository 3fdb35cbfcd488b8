import { readSwitch } from '../../conversation/values.ts';
import { sleep } from '../../core/clock.ts';
import { describeEvent, describeValue } from '../../core/describe-event.ts';
import { VoxpinError } from '../../core/errors.ts';
import type { Target } from '../targets/target.ts';
import { audioFaults } from './audio-rules.ts';
import { type Expectation, type Pattern, type Subject, subjectOf } from './expectation-schema.ts';
import { concerns, matcher, sameValue, withDefaults } from './matching.ts';
import { readingFits } from './reading-rules.ts';
import type { TimelineEntry } from './timeline.ts';
import { describeLevel } from './titles.ts';
import { describeDuration } from './values.ts';

/** A place in a run: where its events begin on the timeline, and the time that budgets count from. */
export interface Moment {
  readonly index: number;
  readonly at: number;
}

/** Where a step ended, or what happened instead of what it wanted. */
export type Verdict = Moment | string;

/**
 * Expectations keep their order within each kind of event and within these lanes. Across lanes the device promises
 * none: an agent may speak before or after it acts, and a probe may see a pin before or after its command is answered.
 */
const LANES: Readonly<Partial<Record<Subject, readonly string[]>>> = {
  wake: ['acts', 'wires', 'words'],
  typed: ['acts', 'wires', 'words'],
  heard: ['acts', 'wires', 'words'],
  command: ['acts'],
  actuator: ['acts'],
  pin: ['acts'],
  reply: ['words'],
};

/** Without `for`, a `never` watches for at least this long. */
const NEVER_MS = 1000;
/** How often an open turn is looked at again, and for how long. A device that keeps answering itself has no end. */
const TURN_POLL_MS = 100;
const TURN_LIMIT_MS = 20 * 60_000;

export function describeEntry({ event, silent }: TimelineEntry): string {
  if (event.type === 'turn') return event.outcome;
  const code = event.type === 'error' ? `${event.code}: ` : '';
  const hush = event.type === 'playback' && silent ? ', all of it silent' : '';
  return `${code}${describeEvent(event) ?? event.type}${hush}`;
}

/** Decides which events count for `expect`, `never` and `check`. Its window opens when the latest action began. */
export class Judge {
  readonly #target: Target;
  /** By kind of event and by lane: the first index that a later expectation may match. */
  readonly #cursors = new Map<string, number>();
  /** Events that an expectation has matched. No other step sees them. */
  readonly #taken = new Set<number>();
  #window: number | undefined;
  /** Turns that began before this index are not the answer to the latest question. */
  #asked = 0;
  /** When the latest question ended, if it was spoken. */
  #spokeAt = Number.NEGATIVE_INFINITY;
  /** Before the first action, an `expect` sees the device start, and a `never` does not. */
  readonly #started: number;

  constructor(target: Target) {
    this.#target = target;
    this.#started = target.timeline.entries.length;
  }

  get window(): number {
    return this.#window ?? 0;
  }

  actionBegins(question: boolean): void {
    this.#window = this.#target.timeline.entries.length;
    if (question) this.#asked = this.#window;
  }

  speechEnds(): void {
    this.#spokeAt = this.#target.clock.now();
  }

  /** Whether an expectation has matched the event. */
  hasMatched({ index }: TimelineEntry): boolean {
    return this.#taken.has(index);
  }

  /** Resolves when no more can come of the questions so far, or as soon as `enough` holds. */
  async turnOver(signal: AbortSignal, enough = (): boolean => false): Promise<void> {
    const { timeline, clock } = this.#target;
    const limit = clock.now() + TURN_LIMIT_MS;
    const heard = (): boolean =>
      timeline.entries
        .slice(this.#asked)
        .some(({ event, taskBegan }) => event.taskId !== undefined && taskBegan >= this.#asked);
    while (!signal.aborted && !enough() && this.#target.inTurn(heard() ? Infinity : clock.now() - this.#spokeAt)) {
      if (clock.now() > limit)
        throw new VoxpinError('timeout', `the turn went on for ${TURN_LIMIT_MS / 60_000} minutes`);
      await sleep(clock, TURN_POLL_MS, signal);
    }
  }

  async expect(
    expectation: Expectation,
    since: number,
    from: Moment | undefined,
    signal: AbortSignal,
  ): Promise<Verdict> {
    const { timeline, validator } = this.#target;
    const subject = subjectOf(expectation);
    const lanes = this.#target.isProbed?.(expectation) ? ['wires'] : (LANES[subject] ?? []);
    const matches = matcher(withDefaults(expectation), validator);
    const cutShort = expectation.playback?.interrupted || expectation.turn === 'interrupted';
    const asked = from || cutShort ? 0 : this.#asked;
    const fits = (entry: TimelineEntry): boolean =>
      !this.#taken.has(entry.index) && entry.taskBegan >= asked && matches(entry);
    const start =
      from?.index ?? Math.max(this.window, ...[subject, ...lanes].map((key) => this.#cursors.get(key) ?? 0));
    const origin = from?.at ?? since;

    const found = await timeline.find(start, fits, origin + expectation.within, signal);
    if (!found) return this.#instead(expectation, from?.index ?? this.window, fits);
    const tookMs = found.event.at - origin;
    if (tookMs > expectation.within) return `it came after ${describeDuration(tookMs)}`;
    this.#taken.add(found.index);
    this.#advance(subject, found.index + 1);
    // The events of one command may be expected in any order.
    for (const lane of lanes) this.#advance(lane, found.cause);
    if (expectation.pulse === undefined) return { index: found.index + 1, at: found.event.at };
    return this.#pulse(expectation, expectation.pulse, found, signal);
  }

  async never(
    pattern: Pattern,
    forMs: number | undefined,
    from: Moment | undefined,
    signal: AbortSignal,
  ): Promise<Verdict> {
    const { timeline, validator, clock } = this.#target;
    const matches = matcher(pattern, validator);
    const start = from?.index ?? this.#window ?? this.#started;
    const deadline = (from?.at ?? clock.now()) + (forMs ?? NEVER_MS);
    const fits = (entry: TimelineEntry): boolean =>
      (forMs === undefined || entry.event.at <= deadline) && !this.#taken.has(entry.index) && matches(entry);
    const first = (): TimelineEntry | undefined => timeline.entries.slice(start).find(fits);
    await timeline.find(start, fits, deadline, signal);
    if (forMs === undefined) await this.turnOver(signal, () => first() !== undefined);
    const found = first();
    return found ? `it came: ${describeEntry(found)}` : this.now();
  }

  async check(pattern: Pattern): Promise<Verdict> {
    const { timeline, validator } = this.#target;
    const { actuator, input, reading, value, pin, level, state } = pattern;
    const name = actuator ?? input ?? reading;
    await this.#target.settled?.();
    if (name !== undefined) {
      const actual = (await this.#target.read(name))[name];
      if (actual === undefined) return `${name} has no value`;
      const fits = reading
        ? readingFits(pattern, actual)
        : sameValue(actuator ? validator.valueOf(actuator, value) : readSwitch(value), actual ?? undefined);
      return fits ? this.now() : `${name} is ${describeValue(actual)}`;
    }
    if (pin !== undefined) {
      const actual = timeline.latest('pin', ({ line }) => line === validator.lineOf(pin))?.level;
      return actual === level ? this.now() : `the pin is ${actual === undefined ? 'not set' : describeLevel(actual)}`;
    }
    const actual = timeline.latest('state')?.state;
    return actual === state ? this.now() : `the device is ${actual}`;
  }

  now(): Moment {
    return { index: this.#target.timeline.entries.length, at: this.#target.clock.now() };
  }

  #advance(key: string, index: number): void {
    this.#cursors.set(key, Math.max(index, this.#cursors.get(key) ?? 0));
  }

  async #pulse(expectation: Expectation, widthMs: number, rise: TimelineEntry, signal: AbortSignal): Promise<Verdict> {
    const { timeline, validator } = this.#target;
    const { tolerance = widthMs / 10 } = expectation;
    const holds = matcher(expectation, validator);
    const ends = (entry: TimelineEntry): boolean => concerns(expectation, validator, entry.event) && !holds(entry);
    const fall = await timeline.find(rise.index, ends, rise.event.at + widthMs + tolerance, signal);
    if (!fall) return `it lasted more than ${describeDuration(widthMs + tolerance)}`;
    const lastedMs = fall.event.at - rise.event.at;
    if (Math.abs(lastedMs - widthMs) > tolerance) return `it lasted ${describeDuration(lastedMs)}`;
    return { index: fall.index + 1, at: fall.event.at };
  }

  #instead(pattern: Pattern, start: number, fits: (entry: TimelineEntry) => boolean): string {
    const subject = subjectOf(pattern);
    const entries = this.#target.timeline.entries.slice(start);
    if (entries.some(fits)) return 'it came too early, before what an earlier step expected';
    const others = entries.filter(({ event, index }) => event.type === subject && !this.#taken.has(index));
    const nearest = others.at(-1) ?? entries.findLast(({ event }) => event.type === 'error');
    if (pattern.audio && nearest?.event.type === 'audio')
      return audioFaults(pattern.audio, nearest.event).join(', and ');
    return nearest
      ? `it did not come; the last ${nearest.event.type} event was: ${describeEntry(nearest)}`
      : 'it did not come';
  }
}
