import { sleep } from '../../core/clock.ts';
import { messageOf, VoxpinError } from '../../core/errors.ts';
import { readSwitch } from '../../protocol/values.ts';
import type { Target } from '../targets/target.ts';
import { Judge, type Moment, type Verdict } from './judge.ts';
import type { Failure, StepResult } from './result.ts';
import type { Step } from './schema.ts';
import { titleOf, wishOf } from './titles.ts';

/** A failure shows this many of the latest events, and a few from before its window if there is room. */
const EVENTS_SHOWN = 40;
const EVENTS_BEFORE = 3;

type Played = Omit<StepResult, 'line'>;
type Action = Exclude<Step, { kind: 'wait' | 'expect' | 'never' | 'check' }>;

/** Carries out steps against one running device, one at a time. It starts and stops nothing. */
export class Player {
  /** The ends of the steps that have a name. */
  readonly moments = new Map<string, Moment>();
  readonly #target: Target;
  readonly #signal: AbortSignal;
  readonly #judge: Judge;
  readonly #speech = new Map<Step, Int16Array>();
  /** When the step before ended. */
  #since: number;

  constructor(target: Target, signal: AbortSignal) {
    this.#target = target;
    this.#signal = signal;
    this.#judge = new Judge(target);
    this.#since = target.clock.now();
  }

  /** Comes before `play`, and moves nothing. Gives a result only if the step cannot be done. */
  async prepare(step: Step): Promise<Played | undefined> {
    const { clock, faults } = this.#target;
    const startedAt = clock.now();
    try {
      const missing = step.kind === 'fault' && faults.missing(step.value);
      const refusal = missing ? `this target cannot cause the fault "${missing}"` : this.#target.refusal(step);
      if (refusal) throw new VoxpinError('unsupported', refusal);
      if (step.kind === 'say' || step.kind === 'wav') this.#speech.set(step, await this.#target.speechFor(step));
      return undefined;
    } catch (error) {
      return this.#result(step, startedAt, 'error', messageOf(error));
    }
  }

  /** Never rejects. */
  async play(step: Step): Promise<Played> {
    const startedAt = this.#target.clock.now();
    try {
      this.#checkRunning();
      const verdict = await this.#carryOut(step);
      this.#checkRunning();
      if (typeof verdict === 'string') return this.#result(step, startedAt, 'failed', verdict);
      this.#since = Math.max(this.#since, verdict.at);
      if (step.as !== undefined) this.moments.set(step.as, verdict);
      return this.#result(step, startedAt, 'passed');
    } catch (error) {
      return this.#result(step, startedAt, 'error', messageOf(error));
    }
  }

  #checkRunning(): void {
    if (this.#signal.aborted) throw new VoxpinError('stopped', 'the run was stopped');
  }

  async #carryOut(step: Step): Promise<Verdict> {
    const { clock } = this.#target;
    const from = step.from === undefined ? undefined : this.moments.get(step.from);
    switch (step.kind) {
      case 'expect':
        return this.#judge.expect(step.value, this.#since, from, this.#signal);
      case 'never':
        return this.#judge.never(step.value, step.value.for, from, this.#signal);
      case 'check':
        return this.#judge.check(step.value);
      case 'wait':
        await sleep(clock, (from?.at ?? clock.now()) + step.value - clock.now(), this.#signal);
        return this.#judge.now();
      default: {
        const question = step.kind === 'say' || step.kind === 'wav' || step.kind === 'type';
        if (question && !step.bargeIn) await this.#target.attention(this.#signal);
        this.#checkRunning();
        this.#judge.actionBegins(question);
        const begun = this.#judge.now();
        await this.#act(step);
        // A budget counts from the last sample of speech, and from the start of anything else.
        return step.kind === 'say' || step.kind === 'wav' ? { ...begun, at: clock.now() } : begun;
      }
    }
  }

  async #act(step: Action): Promise<unknown> {
    const target = this.#target;
    const signal = this.#signal;
    switch (step.kind) {
      case 'say':
      case 'wav': {
        const samples = this.#speech.get(step) as Int16Array;
        this.#speech.delete(step);
        return target.speak(samples, signal);
      }
      case 'type':
        return target.type(step.value);
      case 'press':
        await target.setInput(step.value, true, signal);
        return target.setInput(step.value, false, signal);
      case 'set':
        return target.setInput(step.value.input, readSwitch(step.value.value) === true, signal);
      case 'command':
        return target.command(step.value);
      case 'instruction':
        return target.instruct(step.value, signal);
      case 'interrupt':
        return target.interrupt();
      case 'fault':
        return target.faults.begin(step.value);
      case 'heal':
        return target.faults.heal();
    }
  }

  #result(step: Step, startedAt: number, outcome: Played['outcome'], actual?: string): Played {
    const result = { title: titleOf(step), outcome, startedAt, endedAt: this.#target.clock.now() };
    return actual === undefined ? result : { ...result, failure: this.#failure(step, actual) };
  }

  #failure(step: Step, actual: string): Failure {
    const around = this.#target.timeline.entries.slice(Math.max(0, this.#judge.window - EVENTS_BEFORE));
    const events = around.map(({ event }) => event).filter(({ type }) => type !== 'delta');
    return { expected: wishOf(step), actual, events: events.slice(-EVENTS_SHOWN) };
  }
}

/**
 * Carries out a scenario's steps against one running device, up to the first that does not pass. If the target cannot
 * do one of them, none is carried out. `around` wraps the part in which nothing but the steps goes on.
 */
export async function playSteps(
  steps: readonly (Step & { readonly line: number })[],
  target: Target,
  signal: AbortSignal,
  around = (play: () => Promise<void>): Promise<void> => play(),
): Promise<StepResult[]> {
  const player = new Player(target, signal);
  const results = new Map<Step, Played>();
  for (const step of steps) {
    const refused = await player.prepare(step);
    if (refused) results.set(step, refused);
    if (refused || signal.aborted) break;
  }
  if (results.size === 0) {
    await around(async () => {
      for (const step of steps) {
        const played = await player.play(step);
        results.set(step, played);
        if (played.failure) return;
      }
    });
  }
  const at = target.clock.now();
  return steps.map((step) => ({
    line: step.line,
    ...(results.get(step) ?? { title: titleOf(step), outcome: 'skipped', startedAt: at, endedAt: at }),
  }));
}
