import { toolsOf } from '../../../bridge/tools.ts';
import type { DeviceState } from '../../../conversation/command.ts';
import type { EventOf, VoxpinEvent } from '../../../core/events.ts';
import { HIDDEN } from '../../../core/redact.ts';
import type { Profile } from '../../../profile/schema.ts';
import type { ScenarioInput, StepInput } from '../../scenario/schema.ts';
import type { RecordingEntry } from '../format.ts';
import { isOfProgram } from '../observations.ts';
import { Draft } from './draft.ts';
import { InputSteps } from './input-steps.ts';
import { OutputSteps } from './output-steps.ts';
import { type TurnOptions, TurnSteps } from './turn-steps.ts';

const KINDS: readonly RecordingEntry['kind'][] = ['event', 'values', 'up', 'interrupt', 'offline', 'ready'];
const STEPPED: readonly VoxpinEvent['type'][] = ['input', 'reading', 'command', 'actuator'];
/** These refusals came of the moment, and moved nothing. */
const PASSING: readonly unknown[] = ['busy', 'rate_limited', 'stopping'];
/** A trigger that fires later than this after the event before has been waiting for an output. */
const AT_ONCE_MS = 20;
/** The room that is kept at the end of a file holds several texts of this size, but perhaps no larger one. */
const SMALL_BYTES = 16 * 1024;

/** About how much the event's text or data adds to a file. A reply stands in the script, and in an `expect`. */
function bytesOf(event: VoxpinEvent): number {
  const size = (value: unknown): number => Buffer.byteLength(JSON.stringify(value ?? null));
  if (event.type === 'typed' || event.type === 'heard') return size(event.text);
  if (event.type === 'reply') return 2 * size(event.text);
  if (event.type === 'error') return size(event.message);
  if (event.type === 'instruction') return size(event.data);
  return event.type === 'command' ? 2 * size(event.params) : 0;
}

export interface Converted extends Pick<ScenarioInput, 'agent' | 'steps'> {
  /** Present if the session was too long for one file: how many milliseconds of it are in the scenario. */
  readonly endsAt?: number;
}

/**
 * Turns a session into a scenario that does what was done to the device, and expects all that followed. It takes a
 * recording's entries one at a time, from a file or from a running device, and keeps only the steps.
 */
export class Converter {
  readonly #profile: Profile;
  readonly #script: TurnOptions['script'];
  readonly #announced: ReadonlySet<string>;
  readonly #draft = new Draft();
  readonly #inputs: InputSteps;
  readonly #outputs: OutputSteps;
  readonly #turns: TurnSteps;
  /** The events of the device's start, which wait for its first values. */
  #early: VoxpinEvent[] | undefined = [];
  #link: 'starting' | 'up' | 'down' | 'cut' = 'starting';
  #muted = false;
  #previous: VoxpinEvent | undefined;
  #endsAt: number | undefined;

  constructor(profile: Profile, options: TurnOptions) {
    this.#profile = profile;
    this.#script = options.script;
    this.#announced = new Set(toolsOf(profile).map(({ name }) => name));
    this.#inputs = new InputSteps(this.#draft, profile);
    this.#outputs = new OutputSteps(this.#draft, profile);
    this.#turns = new TurnSteps(this.#draft, this.#inputs, profile, options);
  }

  /** Whether the scenario has no room for any more of the session. */
  get isFull(): boolean {
    return this.#endsAt !== undefined;
  }

  /** Whether it has any use for such an entry. */
  reads(kind: RecordingEntry['kind']): boolean {
    return !this.isFull && KINDS.includes(kind);
  }

  add(entry: RecordingEntry): void {
    const { kind, at } = entry;
    if (!this.reads(kind)) return;
    if (kind === 'event' && entry.event) this.#event({ ...entry.event, at } as VoxpinEvent);
    else if (kind === 'values') this.#begin(entry.values, at);
    else if (kind === 'up' && entry.message?.type === 'text') this.#turns.sent(entry.message.turn, at);
    else if (kind === 'interrupt') this.#turns.interrupted(at);
    else if (kind === 'offline') this.#offline(entry.how, at);
    else if (kind === 'ready') {
      this.#begin({}, at);
      if (this.#link === 'cut') this.#act({ heal: true }, at);
      this.#link = 'up';
    }
  }

  /** The scenario of the session up to `at`, or nothing if there is nothing to test. More may be added afterwards. */
  scenario(at: number): Converted | undefined {
    const endsAt = this.#endsAt;
    if (this.#early) return undefined;
    if (endsAt === undefined) this.#inputs.catchUp();
    const { steps, start } = this.#draft;
    if (steps.at(-1) === start && endsAt === undefined) return undefined;
    const { answers, needsScript } = this.#turns;
    const scripted = answers.length > 0 && (this.#script === 'always' || (this.#script === 'if-needed' && needsScript));
    return {
      agent: scripted ? { answers } : undefined,
      steps: [...steps, ...this.#outputs.closingSteps(endsAt ?? at)],
      endsAt,
    };
  }

  #begin(values: DeviceState, at: number): void {
    const early = this.#early;
    if (!early) return;
    this.#early = undefined;
    this.#inputs.begin(values, early, at);
    this.#outputs.begin(values, early, at);
    this.#draft.add(this.#draft.start);
  }

  #event(event: VoxpinEvent): void {
    if (this.#early) {
      this.#early.push(event);
      return;
    }
    const bytes = bytesOf(event);
    if (!this.#draft.hasRoomFor(bytes) && this.#mayEndBefore(event, bytes > SMALL_BYTES)) {
      this.#endsAt = event.at;
      return;
    }
    this.#turns.event(event);
    switch (event.type) {
      case 'command':
      case 'instruction':
        this.#order(event);
        break;
      case 'actuator':
      case 'pin':
      case 'pwm':
        if (event.type === 'actuator' && event.cause?.type !== 'command') this.#intervene();
        this.#outputs.moved(event);
        break;
      case 'input':
        this.#intervene();
        this.#inputs.changed(event, this.#link === 'up' && !this.#muted && this.#profile.audio.listen !== 'open');
        break;
      case 'reading':
        this.#inputs.read(event);
        break;
      case 'mute':
        this.#muted = event.muted;
        break;
      case 'error':
        if (event.code === 'unmatched_instruction') this.#draft.expect({ error: event.code });
    }
    if (STEPPED.includes(event.type)) this.#previous = event;
  }

  /** Whether the event is no effect of a step that is already written, or a `large` one that need not be expected. */
  #mayEndBefore(event: VoxpinEvent, large: boolean): boolean {
    if (event.type !== 'command' && event.type !== 'instruction')
      return large || ['typed', 'utterance', 'input', 'reading'].includes(event.type);
    const { source } = event;
    if ('cause' in event && event.cause) return false;
    if (source === 'button' || source === 'trigger') return false;
    return large || source !== 'agent' || this.#script === 'always';
  }

  /** What a button, a trigger, an Instruction or an answer led to is only expected. Anything else is also sent. */
  #order(order: EventOf<'command' | 'instruction'>): void {
    const { type, source, at } = order;
    if (type === 'command' && (order.repeated || PASSING.includes(order.code) || order.name.trim() === '')) return;
    const follows = source === 'button' || this.#justPressed || (type === 'command' && order.cause !== undefined);
    if (source === 'trigger') this.#intervene();
    else if (!follows && !this.#turns.takes(order)) {
      if (type === 'command') this.#act({ command: { name: order.name, params: order.params }, local: true }, at);
      else this.#act({ instruction: (order.data ?? null) as null, local: true }, at);
    }
    if (type === 'command') this.#expectCommand(order, follows || source === 'trigger');
  }

  /** Version 1 of a recording does not tell a button's command from the panel's, but it comes right after the press. */
  get #justPressed(): boolean {
    const input = this.#previous?.type === 'input' && this.#previous.value && this.#profile.inputs[this.#previous.name];
    return Boolean(input && input.type === 'button' && input.action === 'command');
  }

  #expectCommand(event: EventOf<'command'>, follows: boolean): void {
    const { name, params, ok, code, source, at } = event;
    const refusal = ok || isOfProgram(code) ? undefined : code ? { code } : { ok };
    this.#outputs.commanded(event);
    if (!refusal && this.#profile.commands[name]?.program) {
      // No output shows what a program was given. It is reported when it ends, which may be many steps after its cause.
      const isExact = Object.keys(params).length > 0 && !JSON.stringify(params).includes(HIDDEN);
      const run = { command: name, params: isExact ? params : undefined };
      if (!follows) this.#draft.expect(run);
      // The readings that fired a trigger may have been left out by then.
      else if (source !== 'trigger') this.#draft.expectEarlier(run, at);
      return;
    }
    // A scenario cannot name every command that a device takes without announcing it, such as Bailian's.
    const command = refusal || this.#announced.has(name) ? name : 'any';
    const waited = source === 'trigger' && at - (this.#previous?.at ?? at) > AT_ONCE_MS;
    if (waited) this.#draft.expectLater({ command, ...refusal }, at);
    else this.#draft.expect({ command, ...refusal });
  }

  /** Only a lost link moves outputs. In any other outage, it is enough that no question was sent. */
  #offline(how: 'ended' | 'failed' | 'lost', at: number): void {
    this.#turns.disconnected();
    if (this.#link === 'cut') return;
    if (how === 'lost' && !this.#draft.hasRoomFor(0)) this.#endsAt = at;
    else if (how === 'lost') this.#act({ fault: { link: 'cut' } }, at);
    this.#link = how === 'lost' ? 'cut' : 'down';
  }

  #act(step: StepInput, at: number): void {
    this.#intervene();
    this.#draft.act(step, at);
  }

  #intervene(): void {
    this.#turns.intervene();
    this.#inputs.catchUp();
  }
}
