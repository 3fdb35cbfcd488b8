import { writeDuration } from '../../../core/duration.ts';
import { MAX_FILE_BYTES } from '../../../profile/document.ts';
import type { StepInput } from '../../scenario/schema.ts';
import { MAX_DURATION_MS } from '../../scenario/values.ts';
import { Pacing, type RuleTimer } from './pacing.ts';

/** The steps may take this much of a file. The rest is for a last action, the closing steps and the moments' names. */
const MAX_STEP_BYTES = 0.8 * MAX_FILE_BYTES;
/** What YAML adds to a step, beyond its JSON. */
const STEP_BYTES = 8;
const DEFAULT_WITHIN_MS = 10_000;
/** A scenario may take twice as long as its session did, and this much more. */
const OVERRUN_MS = 5 * 60_000;
/** A timer may be off by a tenth of its time, or by this much. */
const MIN_TOLERANCE_MS = { exact: 100, derived: 500 };

export type Expectation = NonNullable<StepInput['expect']>;

function duration(spanMs: number): string {
  return writeDuration(Math.min(MAX_DURATION_MS, Math.max(0, Math.round(spanMs))));
}

function toleranceOf({ spanMs, derived }: Pick<RuleTimer, 'spanMs' | 'derived'>): number {
  return Math.max(MIN_TOLERANCE_MS[derived ? 'derived' : 'exact'], spanMs / 10);
}

/** The steps of a scenario that is being written, and their timing. */
export class Draft {
  /** Follows the steps that set the device up as the session found it. */
  readonly start: StepInput = { wait: '0ms', as: 'start' };
  readonly steps: StepInput[] = [];
  readonly pacing = new Pacing();
  /** The latest step that did something, or waited for something to happen by itself. */
  latest = this.start;
  #bytes = 0;
  #moments = 0;

  hasRoomFor(bytes: number): boolean {
    return this.#bytes + bytes <= MAX_STEP_BYTES;
  }

  /** Counts something that will be in the file. */
  count<T extends object>(part: T): T {
    this.#bytes += STEP_BYTES + Buffer.byteLength(JSON.stringify(part));
    return part;
  }

  /** Adds an action that took effect at `at`. Its step takes `leadMs` to have that effect. */
  act(step: StepInput, at: number, leadMs = 0): StepInput {
    const wait = this.pacing.waitBefore(at, leadMs);
    if (wait) this.add({ wait: duration(wait.waitMs), from: this.#moment(wait.timer) });
    this.latest = this.add(step);
    return step;
  }

  add(step: StepInput, index = this.steps.length): StepInput {
    this.steps.splice(index, 0, this.count(step));
    return step;
  }

  expect(expect: Expectation, withinMs = Number.POSITIVE_INFINITY): StepInput {
    return this.add({ expect: withinMs < DEFAULT_WITHIN_MS ? { ...expect, within: duration(withinMs) } : expect });
  }

  /** Expects what the device did a while after its cause, as a trigger does that had to wait. */
  expectLater(expect: Expectation, at: number): void {
    const within = duration(this.pacing.waited(at) + DEFAULT_WITHIN_MS);
    this.latest = this.add({ expect: { ...expect, within } });
  }

  /** Expects what some step before `at` has led to, where it is not known which. */
  expectEarlier(expect: Expectation, at: number): void {
    this.add({ expect: { ...expect, within: duration(2 * at + OVERRUN_MS) }, from: this.start.as });
  }

  /** Expects a change when its timer runs out, and not sooner. */
  expectOnTime(change: Expectation, timer: RuleTimer): StepInput {
    const soonestMs = timer.spanMs - toleranceOf(timer);
    if (soonestMs > 0) this.add({ never: { ...change, for: duration(soonestMs) }, from: this.#moment(timer) });
    return this.expectWithin(change, timer);
  }

  expectWithin(change: Expectation, timer: Pick<RuleTimer, 'output' | 'spanMs' | 'step' | 'derived'>): StepInput {
    const within = duration(timer.spanMs + toleranceOf(timer));
    this.latest = this.add({ expect: { ...change, within }, from: this.#moment(timer) });
    return this.latest;
  }

  #moment({ step, output }: Pick<RuleTimer, 'output' | 'step'>): string {
    step.as ??= `${output}-${++this.#moments}`;
    return step.as;
  }
}
