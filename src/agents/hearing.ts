import type { Agent, AgentSession, Caller } from '../conversation/agent.ts';
import type { Up, VoiceFrame } from '../conversation/messages.ts';
import { BoundedMap } from '../core/bounded-map.ts';
import type { Clock } from '../core/clock.ts';
import { asVoxpinError, VoxpinError } from '../core/errors.ts';
import type { Grammar, Recogniser } from '../speech/engines.ts';
import { DeviceQueues } from './device-queues.ts';
import { grammarFor } from './local/grammar.ts';
import { type Utterance, UtteranceStream } from './utterances.ts';

/** Streams that a session may have open, and likewise utterances being recognised. One more fails as `busy`. */
export const MAX_OPEN_UTTERANCES = 8;
/** How long the frames of a dropped stream without `seq` are ignored. After that its sender may use the id again. */
const IGNORE_MS = 3000;
export const NOT_CAUGHT = 'Sorry, I did not catch that.';

interface Parts {
  readonly inner: AgentSession;
  readonly caller: Caller;
  readonly clock: Clock;
  /** Whether to recognise at each pause, so that the text is ready when the closing silence ends. */
  readonly early: boolean;
  prepare(): void;
  recognise(samples: Int16Array, signal: AbortSignal): Promise<string | undefined>;
}

interface Recognition {
  readonly controller: AbortController;
  readonly text: Promise<string | undefined>;
}

class HearingSession implements AgentSession {
  readonly #parts: Parts;
  readonly #streams = new Map<string, UtteranceStream>();
  readonly #recognitions = new Map<AbortController, string>();
  /** By turn: the recognition that started at the last pause of its open utterance. */
  readonly #early = new Map<string, Recognition>();
  /** The rest of a dropped stream must not pass for a new utterance: it may be the half that follows "do not". */
  readonly #ignoredUntil = new BoundedMap<string, number>(64);
  #closed = false;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  send(input: Up): void {
    if (this.#closed) return;
    if (input.type === 'cancel') this.#abandon(input.turn);
    if (input.type === 'audio') this.#hear(input.turn, input.frame);
    else this.#parts.inner.send(input);
  }

  close(): void {
    this.#closed = true;
    for (const turn of [...this.#streams.keys(), ...this.#recognitions.values()]) this.#abandon(turn);
    this.#parts.inner.close();
  }

  #hear(turn: string, frame: VoiceFrame): void {
    if (this.#parts.clock.now() < (this.#ignoredUntil.get(turn) ?? -Infinity)) return;
    const stream = this.#streams.get(turn) ?? this.#openStream(turn, frame.seq !== undefined);
    if (this.#streams.size <= MAX_OPEN_UTTERANCES) stream.push(frame);
    else this.#fail(turn, new VoxpinError('busy', `${MAX_OPEN_UTTERANCES} utterances are already open`));
  }

  #openStream(turn: string, counted: boolean): UtteranceStream {
    let answered = false;
    this.#parts.prepare();
    const stream = new UtteranceStream(counted, this.#parts.clock, {
      paused: (samples) => {
        this.#dropEarly(turn);
        if (this.#parts.early) this.#early.set(turn, this.#recognise(samples));
      },
      utterance: (utterance) => {
        answered = true;
        void this.#answer(turn, utterance);
      },
      ended: (cut) => {
        this.#closeStream(turn, counted || cut);
        if (!answered) this.#parts.caller.emit({ type: 'finished', turn, final: true });
      },
      failed: (error) => this.#fail(turn, error),
    });
    this.#streams.set(turn, stream);
    return stream;
  }

  #recognise(samples: Int16Array): Recognition {
    const controller = new AbortController();
    const text = this.#parts.recognise(samples, controller.signal);
    // One that is dropped is never awaited.
    text.catch(() => {});
    return { controller, text };
  }

  #dropEarly(turn: string): void {
    this.#early.get(turn)?.controller.abort();
    this.#early.delete(turn);
  }

  async #answer(turn: string, { samples, isSpeech, endedAtPause }: Utterance): Promise<void> {
    const { inner, caller } = this.#parts;
    if (!endedAtPause) this.#dropEarly(turn);
    const { controller, text: pending } = this.#early.get(turn) ?? this.#recognise(samples);
    const { signal } = controller;
    this.#early.delete(turn);
    this.#recognitions.set(controller, turn);
    try {
      if (this.#recognitions.size > MAX_OPEN_UTTERANCES) {
        throw new VoxpinError('busy', `${MAX_OPEN_UTTERANCES} utterances are already being recognised`);
      }
      const text = (await pending)?.trim();
      if (signal.aborted) return;
      if (text) caller.emit({ type: 'transcript', turn, text });
      else if (text === undefined && isSpeech) caller.emit({ type: 'delta', turn, text: NOT_CAUGHT, tts: true });
      // The caller may cancel or close from within `emit`.
      if (signal.aborted) return;
      if (text) inner.send({ type: 'text', turn, text });
      else caller.emit({ type: 'finished', turn, final: true });
    } catch (error) {
      if (!signal.aborted) this.#fail(turn, asVoxpinError(error, 'speech_failed'));
    } finally {
      this.#recognitions.delete(controller);
    }
  }

  #fail(turn: string, { code, message }: VoxpinError): void {
    this.#abandon(turn);
    this.#parts.caller.emit({ type: 'failed', turn, code, message });
  }

  #abandon(turn: string): void {
    this.#closeStream(turn, true);
    for (const [controller, id] of this.#recognitions) if (id === turn) controller.abort();
  }

  #closeStream(turn: string, ignoreRest: boolean): void {
    const stream = this.#streams.get(turn);
    if (!stream) return;
    stream.close();
    this.#dropEarly(turn);
    this.#streams.delete(turn);
    if (ignoreRest) this.#ignoredUntil.set(turn, stream.counted ? Infinity : this.#parts.clock.now() + IGNORE_MS);
  }
}

/** Puts a recogniser in front of an agent that takes text. Closing the result closes the agent, not the recogniser. */
export function withHearing(agent: Agent, recogniser: Recogniser, clock: Clock): Agent {
  const [preparing, recognising] = [new DeviceQueues(), new DeviceQueues()];
  return {
    hears: true,
    async open(info, caller) {
      const inner = await agent.open(info, caller);
      const { clientId, tools } = info;
      // Nothing is built or loaded for a session that never speaks.
      let grammar: Grammar | undefined;
      const commands = (): Grammar => {
        grammar ??= grammarFor(tools);
        return grammar;
      };
      return new HearingSession({
        inner,
        caller,
        clock,
        early: recogniser.offline === true,
        // A recogniser that cannot start says so when the utterance ends.
        prepare() {
          if (!preparing.isBusy(clientId))
            preparing.run(clientId, () => recogniser.prepare(commands())).catch(() => {});
        },
        recognise: (samples, signal) =>
          recognising.run(clientId, async () =>
            signal.aborted ? '' : recogniser.recognise(samples, commands(), signal),
          ),
      });
    },
    close: () => agent.close(),
  };
}
