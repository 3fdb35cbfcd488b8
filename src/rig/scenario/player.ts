import { readSwitch } from '../../conversation/values.ts';
import { sleep } from '../../core/clock.ts';
import { messageOf, VoxpinError } from '../../core/errors.ts';
import type { Target } from '../targets/target.ts';
import { Judge, type Moment, type Verdict } from './judge.ts';
import type { Scenario } from './load.ts';
import { type Failure, outcomeOf, type StepResult } from './result.ts';
import { type Action, isAssertion, type Script, type Step } from './schema.ts';
import { expectationOf, titleOf } from './titles.ts';
import { UnexpectedFailures } from './unexpected-failures.ts';

/** A failure also shows this many events from before its window, if there is room. */
const EVENTS_BEFORE = 3;

type Played = Omit<StepResult, 'line'>;

/** Carries out steps against one running device, one at a time. It starts and stops nothing. */
export class Player {
  /** The ends of the steps that have a name. */
  readonly moments = new Map<string, Moment>();
  readonly #target: Target;
  readonly #signal: AbortSignal;
  readonly #judge: Judge;
  readonly #unexpected: UnexpectedFailures;
  readonly #speech = new Map<Step, Int16Array>();
  /** When the step before ended. */
  #since: number;
  /** Whether the latest step was a question, so that nothing has waited for its answer. */
  #justAsked = false;

  constructor(target: Target, signal: AbortSignal, script?: Script) {
    this.#target = target;
    this.#signal = target.broken ? AbortSignal.any([signal, target.broken]) : signal;
    this.#judge = new Judge(target);
    this.#unexpected = new UnexpectedFailures(target, (entry) => this.#judge.hasMatched(entry), script);
    this.#since = target.clock.now();
  }

  /** Comes before `play`, and moves nothing. Gives a result only if the step cannot be done. */
  async prepare(step: Step): Promise<Played | undefined> {
    const { clock, faults } = this.#target;
    const startedAt = clock.now();
    try {
      const missing = step.kind === 'fault' && faults.missing(step.value);
      const refusal = this.#target.refusal(step) ?? (missing && `this target cannot cause the fault "${missing}"`);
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
      this.#unexpected.stepBegins(step);
      const verdict = await this.#carryOut(step);
      this.#checkRunning();
      if (typeof verdict === 'string') {
        const cause = await this.#target.explain?.(step);
        return this.#result(step, startedAt, 'failed', cause ? `${verdict}; ${cause}` : verdict);
      }
      this.#since = Math.max(this.#since, verdict.at);
      if (step.as !== undefined) this.moments.set(step.as, verdict);
      return this.#result(step, startedAt, 'passed');
    } catch (error) {
      return this.#result(step, startedAt, outcomeOf(error), messageOf(error));
    }
  }

  /** Lets a turn that no step has waited for end, so that its failure is not missed. Never rejects. */
  async finish(): Promise<void> {
    if (this.#justAsked && !this.#unexpected.faulty) await this.#judge.turnOver(this.#signal).catch(() => {});
  }

  /** Why the steps' passing cannot be trusted, if it cannot. Never rejects. */
  async verify(step: Step): Promise<Pick<Played, 'outcome' | 'failure'> | undefined> {
    try {
      await this.#target.verify?.();
      this.#checkRunning();
      return undefined;
    } catch (error) {
      const failure = { ...this.#failure(step, messageOf(error)), expected: 'no fault by the end of the scenario' };
      return { outcome: outcomeOf(error), failure };
    }
  }

  /** The first action since the last call that went wrong with no step expecting it, and why. */
  unexpectedFailure(): { step: Step; failure: Failure } | undefined {
    const found = this.#unexpected.take();
    return found && { step: found.step, failure: this.#failure(found.step, found.actual, found.start) };
  }

  #checkRunning(): void {
    this.#target.broken?.throwIfAborted();
    if (this.#signal.aborted) throw new VoxpinError('stopped', 'the run was stopped');
  }

  async #carryOut(step: Step): Promise<Verdict> {
    const { clock, timeline } = this.#target;
    const from = step.from === undefined ? undefined : this.moments.get(step.from);
    const justAsked = this.#justAsked;
    this.#justAsked &&= step.kind === 'check';
    switch (step.kind) {
      case 'expect':
        return this.#judge.expect(step.value, this.#since, from, this.#signal);
      case 'never':
        return this.#judge.never(step.value, step.value.for, from, this.#signal);
      case 'check':
        // Right after a question, every output is still as it was.
        if (justAsked && step.value.state === undefined) await this.#judge.turnOver(this.#signal);
        return this.#judge.check(step.value);
      case 'wait':
        await sleep(clock, (from?.at ?? clock.now()) + step.value - clock.now(), this.#signal);
        return this.#judge.now();
      default: {
        const question = step.kind === 'say' || step.kind === 'wav' || step.kind === 'type';
        if (question && !step.bargeIn) await this.#target.untilListening(this.#signal);
        if (step.kind === 'command' || step.kind === 'instruction') await this.#target.untilConnected?.(this.#signal);
        this.#checkRunning();
        this.#judge.actionBegins(question);
        this.#unexpected.actionBegins(step);
        const begun = this.#judge.now();
        await this.#act(step);
        this.#unexpected.actionEnds();
        // A button may ask too.
        const own = timeline.entries.slice(begun.index);
        this.#justAsked = question || own.some(({ event }) => event.type === 'typed' || event.type === 'utterance');
        const spoken = step.kind === 'say' || step.kind === 'wav';
        if (spoken) this.#judge.speechEnds();
        // A budget counts from the end of speech, of a reset and of a flash, and from the start of anything else.
        return spoken || step.kind === 'reset' || step.kind === 'flash' ? { ...begun, at: clock.now() } : begun;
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
      case 'sensor':
        return target.setReadings?.(step.value);
      case 'write':
      case 'reset':
      case 'flash':
        return target.operate?.(step, signal);
      case 'command':
        return target.command(step.value, step.local);
      case 'instruction':
        return target.instruct(step.value, signal, step.local);
      case 'interrupt':
        return target.interrupt();
      case 'fault':
        return target.faults.begin(step.value);
      case 'heal':
        return target.faults.heal();
    }
  }

  #result(step: Step, startedAt: number, outcome: Played['outcome'], actual?: string): Played {
    const evidence = isAssertion(step) && outcome !== 'error' ? this.#target.evidenceOf(step.value) : undefined;
    const result = { title: titleOf(step), outcome, startedAt, endedAt: this.#target.clock.now(), evidence };
    return actual === undefined ? result : { ...result, failure: this.#failure(step, actual) };
  }

  #failure(step: Step, actual: string, start = this.#judge.window): Failure {
    const events = this.#target.timeline.lastEvents(Math.max(0, start - EVENTS_BEFORE));
    return { expected: expectationOf(step), actual, events };
  }
}

/**
 * Carries out a scenario's steps against one running device, up to the first that does not pass. If the target cannot
 * do one of them, none is carried out. `around` wraps the part in which nothing but the steps goes on.
 */
export async function playSteps(
  { steps, agent }: Pick<Scenario, 'steps' | 'agent'>,
  target: Target,
  signal: AbortSignal,
  around = (play: () => Promise<void>): Promise<void> => play(),
): Promise<StepResult[]> {
  const player = new Player(target, signal, agent);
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
      await player.finish();
      const amend = (step: Step, change: Partial<Played>): unknown =>
        results.set(step, { ...(results.get(step) as Played), ...change });
      const last = steps.at(-1) as Step;
      const doubt = await player.verify(last);
      const unexpected = player.unexpectedFailure();
      if (doubt) amend(last, doubt);
      else if (unexpected) amend(unexpected.step, { outcome: 'failed', failure: unexpected.failure });
    });
  }
  const at = target.clock.now();
  return steps.map((step) => ({
    line: step.line,
    ...(results.get(step) ?? { title: titleOf(step), outcome: 'skipped', startedAt: at, endedAt: at }),
  }));
}
