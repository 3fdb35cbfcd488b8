import type { Target } from '../targets/target.ts';
import { describeEntry } from './judge.ts';
import { UNANSWERABLE } from './matching.ts';
import { FAULT_KINDS, isAction, type Script, type Step } from './schema.ts';
import type { TimelineEntry } from './timeline.ts';

/** An action that went wrong although no step expected it to. */
export interface UnexpectedFailure {
  readonly step: Step;
  /** Where the action's events begin on the timeline. */
  readonly start: number;
  readonly actual: string;
}

interface Action {
  readonly step: Step;
  readonly start: number;
  /** Whether it began a fault, or began during one. */
  readonly faulty: boolean;
  /** Where its events ended, for a Command or an Instruction, which is over once it is answered. */
  end?: number;
}

function isFailure({ event }: TimelineEntry): boolean {
  return event.type === 'error' || (event.type === 'turn' && event.outcome === 'failed');
}

/**
 * Finds the refused commands and failed turns that no step expects. Each would let a `never` or a `check` pass
 * although the device was never put to the test.
 */
export class UnexpectedFailures {
  readonly #target: Target;
  readonly #answers: NonNullable<Script['answers']>;
  readonly #isExpected: (entry: TimelineEntry) => boolean;
  readonly #actions: Action[] = [];
  /** The turns whose failure a step has expected. */
  readonly #meantToFail = new Set<string | undefined>();
  /** How many actions and events `take` has looked at. */
  #checked = { actions: 0, entries: 0 };

  /** `isExpected` tells whether a step has matched an event. */
  constructor(target: Target, isExpected: (entry: TimelineEntry) => boolean, script?: Script) {
    this.#target = target;
    this.#isExpected = isExpected;
    this.#answers = script?.answers ?? [];
  }

  /** Whether a fault is in force, or was during the latest action. */
  get faulty(): boolean {
    return this.#actions.at(-1)?.faulty === true;
  }

  /** Other firmware may ask by itself. What fails before any action is charged to the first step. */
  stepBegins(step: Step): void {
    if (this.#actions.length === 0 && !isAction(step)) this.actionBegins(step);
  }

  actionBegins(step: Step): void {
    const { timeline, faults } = this.#target;
    const faulty = step.kind === 'fault' || FAULT_KINDS.some((kind) => faults.get(kind));
    this.#actions.push({ step, start: timeline.entries.length, faulty });
  }

  actionEnds(): void {
    (this.#actions.at(-1) as Action).end = this.#target.timeline.entries.length;
  }

  /** The first since the last call. The action that was the latest then may have had more events since. */
  take(): UnexpectedFailure | undefined {
    const { entries } = this.#target.timeline;
    const [actions, checked] = [this.#actions, this.#checked];
    this.#checked = { actions: actions.length, entries: entries.length };
    for (const entry of entries.slice(checked.entries)) {
      if (isFailure(entry) && this.#isExpected(entry)) this.#meantToFail.add(entry.event.taskId);
    }
    for (let place = Math.max(0, checked.actions - 1); place < actions.length; place++) {
      const action = actions[place] as Action;
      for (const entry of entries.slice(Math.max(action.start, checked.entries), actions[place + 1]?.start)) {
        const found = this.#failureIn(entry, place);
        if (found) return found;
      }
      if (place >= checked.actions && this.#isUnanswered(action))
        return { ...action, actual: 'the device did not answer' };
    }
    return undefined;
  }

  /** A turn belongs to the action that it began in, and is excused by a fault at any time since. */
  #failureIn(entry: TimelineEntry, place: number): UnexpectedFailure | undefined {
    if (this.#isExpected(entry)) return undefined;
    const action = this.#actions[place] as Action;
    const refusal = this.#refusal(entry, action);
    const actual = refusal ?? this.#error(entry, action.step);
    if (!actual) return undefined;
    let origin = place;
    while (origin > 0 && (this.#actions[origin] as Action).start > entry.taskBegan) origin--;
    const since = this.#actions.slice(origin, place + 1);
    return !refusal && since.some(({ faulty }) => faulty) ? undefined : { ...(since[0] as Action), actual };
  }

  #isUnanswered({ step, start, end, faulty }: Action): boolean {
    if (step.kind !== 'command' || faulty) return false;
    const own = this.#target.timeline.entries.slice(start, end);
    return !own.some(({ event }) => event.type === 'command' || event.type === 'error');
  }

  /** An agent that is not scripted may try a command and then do better, so its refusals are its own affair. */
  #refusal(entry: TimelineEntry, { step, end = 0, faulty }: Action): string | undefined {
    const { event, index } = entry;
    if (event.type !== 'command' || event.ok || event.repeated || event.error === UNANSWERABLE) return undefined;
    const byStep = event.taskId === undefined && index < end && step.kind !== 'say' && step.kind !== 'wav';
    const byScript = !faulty && this.#answers.some(({ commands }) => commands.some(({ name }) => name === event.name));
    if (!byStep && !byScript) return undefined;
    return `it was refused: ${describeEntry(entry)} (if that is meant, add expect: { command: ${event.name}, ok: false })`;
  }

  #error(entry: TimelineEntry, step: Step): string | undefined {
    const { event } = entry;
    if (event.type !== 'error') return undefined;
    const { code, message, taskId } = event;
    const undelivered = step.kind === 'instruction' && code === 'unsupported';
    const counts =
      taskId === undefined
        ? code === 'unmatched_instruction' || code === 'timeout' || undelivered
        : !this.#meantToFail.has(taskId);
    if (!counts || this.#answers.some(({ fail }) => fail && message.includes(fail))) return undefined;
    return `there was an error: ${describeEntry(entry)} (if that is meant, add expect: { error: ${code} })`;
  }
}
