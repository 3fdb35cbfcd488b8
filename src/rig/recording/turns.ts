import { concat, durationMs } from '../../audio/pcm.ts';
import type { Image } from '../../conversation/messages.ts';
import { BoundedMap } from '../../core/bounded-map.ts';
import { VoxpinError } from '../../core/errors.ts';
import { STATUS_LED, type VoxpinEvent } from '../../core/events.ts';
import { NO_TURN, withEvent } from '../../core/turns.ts';
import type { TriggerSpec } from '../../profile/sensor-schema.ts';
import type { EntryOf, Header, RecordingEntry } from './format.ts';
import { Observer } from './observations.ts';
import type { Recording } from './reader.ts';
import type { RecordedCall, RecordedTurn, Stimulus } from './recorded-turn.ts';

/** One turn is held in memory at a time, and this bounds it. */
const MAX_TURN_BYTES = 128 * 1024 * 1024;
const IDLE_BYTES = 1024 * 1024;
/** What an entry is taken to cost besides its text. */
const ENTRY_BYTES = 200;
/** Of longer speech the end is kept. An `open` device may have streamed hours of silence before it. */
const MAX_SPEECH_MS = { stream: 30_000, utterance: 15 * 60_000 };
const REMEMBERED_TURNS = 1024;
/** A call that was refused so came too late. It moved nothing, and another device could not tell. */
const LATE: readonly string[] = ['interrupted', 'stale'];

interface Speech {
  readonly id: string;
  readonly chunks: Int16Array[];
  length: number;
}

class Draft {
  readonly stimuli: Stimulus[] = [];
  readonly events: VoxpinEvent[] = [];
  /** The calls that are yet to be answered. */
  readonly owed = new Map<number, RecordedCall>();
  summary = NO_TURN;
  at = 0;
  id?: string;
  typed?: { text: string; images?: Image[] };
  speech?: Speech;
  compared = false;
  /** Whether more of a reply is awaited, so that whatever comes belongs here. */
  open = false;
  bytes = 0;
}

/** Splits a recording into turns. */
class TurnSplitter {
  readonly done: RecordedTurn[] = [];
  readonly #maxSpeechMs: number;
  readonly #profile: Header['profile'];
  readonly #observer = new Observer();
  /** Speech that was given up before it became a question. The device ignored any answer. */
  readonly #dropped = new BoundedMap<string, true>(REMEMBERED_TURNS);
  #turn = new Draft();
  #wasReady = false;
  /** The input or sensor that changed last. */
  #latestInput: string | undefined;
  /** Speech that is being sent. It becomes a question when it ends, or when it is answered. */
  #speech: Speech | undefined;

  constructor({ listen, profile }: Header) {
    this.#profile = profile;
    this.#maxSpeechMs = MAX_SPEECH_MS[listen === 'open' ? 'stream' : 'utterance'];
  }

  get bytes(): number {
    return this.#turn.bytes;
  }

  add(entry: RecordingEntry): void {
    this.#wasReady ||= entry.kind === 'ready';
    if (entry.kind === 'event') entry.event && this.#event({ ...entry.event, at: entry.at });
    else if (entry.kind === 'played') this.#observer.played();
    else if (entry.kind === 'up') this.#up(entry);
    else if (entry.kind === 'down') this.#down(entry);
    else if (entry.kind === 'call') this.#call(entry);
    else if (entry.kind === 'result') this.#result(entry);
    else if (entry.kind !== 'end') this.#keep(entry);
  }

  #event(event: VoxpinEvent): void {
    if (event.type === 'pin' && event.name === STATUS_LED) return;
    this.#splitBefore(event);
    const { at, taskId } = event;
    const turn = this.#turn;
    const own = taskId === undefined || taskId === (turn.id ?? taskId);
    if (own) turn.summary = withEvent(turn.summary, event);
    if (event.type === 'input' || event.type === 'reading') this.#latestInput = event.name;
    if (event.type === 'input') this.#keep({ kind: 'values', at, values: { [event.name]: event.value } });
    if (event.type === 'reading') this.#keep({ kind: 'reading', at, name: event.name, value: event.value });
    if (event.type === 'turn') this.#drop(taskId);
    if (event.type === 'turn' && own && turn.open) {
      turn.open = false;
      this.#keep({ kind: 'over', at });
    }
    this.#observer.event(event);
    turn.events.push(event);
    turn.bytes += ENTRY_BYTES + JSON.stringify(event).length;
  }

  /** Ends the turn so far at `at`. With `end`, it was the last. */
  split(at: number, next: Partial<Draft> = {}, end?: 'stopped' | 'broken'): void {
    const { id, stimuli, events, summary, typed, speech, compared } = this.#turn;
    const observations = this.#observer.take();
    const stop = end === 'stopped' ? stimuli.findLast(({ kind }) => kind === 'interrupt') : undefined;
    this.done.push({
      id,
      at: this.#turn.at,
      endsAt: at,
      question: typed ?? (speech && { speech: concat(speech.chunks) }),
      stimuli,
      events,
      summary,
      observations: compared ? observations : undefined,
      broken: end === 'broken',
      stopsAt: end && (stop?.at ?? at),
    });
    this.#turn = Object.assign(new Draft(), { at }, next);
  }

  #splitBefore(event: VoxpinEvent): void {
    const { type, at, taskId: id } = event;
    const { open, bytes } = this.#turn;
    // A sensor may chatter for days between two turns.
    if ((type === 'input' || type === 'reading') && !open && bytes > IDLE_BYTES) this.split(at);
    if (type === 'typed') this.split(at, { id, typed: { text: event.text }, open: true });
    if (type === 'utterance' && id !== this.#turn.id) this.#ask(id, at);
    if (type !== 'instruction' && (type !== 'command' || event.repeated || event.cause)) return;
    const { source = 'local' } = event;
    if (source === 'agent' || source === 'mcp' || source === 'hub') return;
    if (type === 'command' && source === 'trigger' && !this.#byButton(event.name)) {
      // Triggers meet their first values in no set order, so the start is not compared.
      if (!open && this.#wasReady) this.#splitAtInput();
      return;
    }
    const what =
      type === 'command' ? { command: { name: event.name, params: event.params } } : { instruction: event.data };
    if (!open) this.split(at, { compared: true });
    this.#keep({ kind: 'call', at, source, ...what });
  }

  /** A button's press is not replayed, so whatever it led to is. */
  #byButton(command: string): boolean {
    const { inputs, triggers } = this.#profile;
    const input = this.#latestInput;
    const watches = ({ when, run }: TriggerSpec): boolean => when?.input === input && run === command;
    return (
      Object(inputs[input ?? '']).type === 'button' && [triggers].flat().some((trigger) => watches(Object(trigger)))
    );
  }

  /** A trigger's command is not replayed. Its turn begins with the input or the reading that leads to it again. */
  #splitAtInput(): void {
    const { stimuli, at } = this.#turn;
    const cause = stimuli.at(-1);
    if ((cause?.kind !== 'values' && cause?.kind !== 'reading') || cause.at === at) return;
    this.split(cause.at, { compared: true, stimuli: stimuli.splice(-1) });
  }

  #keep(stimulus: Stimulus): void {
    const sound = stimulus.kind === 'down' && stimulus.message?.type === 'audio' && stimulus.message.frame.samples;
    this.#turn.stimuli.push(stimulus);
    this.#turn.bytes += ENTRY_BYTES + (sound ? sound.byteLength : JSON.stringify(stimulus).length);
  }

  #ask(id: string | undefined, at: number): void {
    const speech = this.#speech;
    if (!speech || id !== speech.id) return;
    this.#speech = undefined;
    this.split(at, { id, speech, compared: true, open: true });
  }

  /** Finds the turn for something from the other side, or starts one. False if the device had no use for it. */
  #arrive(id: string | undefined, at: number, open: boolean): boolean {
    if (id !== undefined && this.#dropped.has(id)) return false;
    const turn = this.#turn;
    const belongs = turn.open || turn.owed.size > 0 || (id !== undefined && id === turn.id);
    if (id !== undefined && id === this.#speech?.id) this.#ask(id, at);
    else if (!belongs) this.split(at, { id, compared: true, open });
    return true;
  }

  #up({ message }: EntryOf<'up'>): void {
    const turn = this.#turn;
    if (message?.type === 'cancel') this.#drop(message.turn);
    if (message?.type === 'text' && message.turn === turn.id) Object.assign(turn, { typed: message, compared: true });
    if (message?.type !== 'audio') return;
    const { turn: id, frame } = message;
    if (id !== turn.id && id !== this.#speech?.id) this.#speech = { id, chunks: [], length: 0 };
    const speech = id === turn.id ? turn.speech : this.#speech;
    if (!speech || frame.samples.length === 0) return;
    speech.chunks.push(frame.samples);
    speech.length += frame.samples.length;
    while (durationMs(speech.length) > this.#maxSpeechMs) speech.length -= speech.chunks.shift()?.length ?? 0;
  }

  #drop(id: string | undefined): void {
    if (id === undefined || id !== this.#speech?.id) return;
    this.#dropped.set(id, true);
    this.#speech = undefined;
  }

  #down(entry: EntryOf<'down'>): void {
    const { message, at } = entry;
    if (!message || !this.#arrive(message.turn, at, message.type !== 'failed' && message.type !== 'pending')) return;
    if (message.type === 'audio') this.#observer.soundCame();
    this.#keep(entry);
  }

  #call(call: RecordedCall): void {
    if (!this.#arrive(call.delivery?.turn, call.at, false)) return;
    if (call.id !== undefined) this.#turn.owed.set(call.id, call);
    this.#keep(call);
  }

  #result({ id, result }: EntryOf<'result'>): void {
    const { owed, stimuli } = this.#turn;
    const call = owed.get(id);
    if (!call) return;
    owed.delete(id);
    call.result = result;
    if (!result.ok && LATE.includes(result.code)) stimuli.splice(stimuli.lastIndexOf(call), 1);
    else this.#observer.answered(call, result);
  }
}

/** A recording's turns, one at a time. Throws `bad_file`. */
export async function* turnsOf(recording: Recording): AsyncGenerator<RecordedTurn> {
  const splitter = new TurnSplitter(recording.header);
  let last: RecordingEntry | undefined;
  for await (const entry of recording.entries()) {
    splitter.add(entry);
    last = entry;
    if (splitter.bytes > MAX_TURN_BYTES) {
      throw new VoxpinError('bad_file', `${recording.file}: a turn passes the limit of ${MAX_TURN_BYTES / 2 ** 20} MB`);
    }
    if (splitter.done.length > 0) yield* splitter.done.splice(0);
  }
  splitter.split(last?.at ?? 0, {}, last?.kind === 'end' && last.reason === 'stopped' ? 'stopped' : 'broken');
  yield* splitter.done;
}
