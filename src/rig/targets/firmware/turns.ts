import { concat, durationMs } from '../../../audio/pcm.ts';
import type { Agent, Caller } from '../../../conversation/agent.ts';
import { intercept } from '../../../conversation/intercept.ts';
import type { Down, Up, VoiceFrame } from '../../../conversation/messages.ts';
import type { Events } from '../../../core/events.ts';
import type { RunContext } from '../../run-context.ts';
import type { Ear, SentReply } from './ear.ts';
import { Utterances } from './utterances.ts';

export interface TurnsParts {
  readonly events: Events;
  readonly ear?: Ear;
  run(caller: Caller, ...call: Parameters<Caller['run']>): ReturnType<Caller['run']>;
}

interface Sound {
  readonly frames: VoiceFrame[];
  sent(reply: SentReply): void;
}

/** Reports a firmware's turns as its platform sees them. */
export class FirmwareTurns {
  readonly #context: RunContext;
  readonly #parts: TurnsParts;
  readonly #utterances: Utterances;
  /** By turn: the replies that are still being sent. */
  readonly #texts = new Map<string, string>();
  readonly #sounds = new Map<string, Sound>();
  #playedBy = 0;

  constructor(context: RunContext, parts: TurnsParts) {
    this.#context = context;
    this.#parts = parts;
    this.#utterances = new Utterances(context.clock, parts.events);
  }

  /** Whether it may still be playing a reply. */
  get speaking(): boolean {
    return this.#parts.ear?.busy || this.#context.clock.now() < this.#playedBy;
  }

  watch(agent: Agent): Agent {
    return intercept(agent, (caller) => ({
      send: (message, session) => {
        this.#fromFirmware(message);
        session.send(message);
      },
      emit: (message) => {
        caller.emit(message);
        this.#toFirmware(message);
      },
      run: (command, turn) => this.#parts.run(caller, command, turn),
      close: () => {
        this.#utterances.end();
        for (const turn of [...this.#texts.keys(), ...this.#sounds.keys()]) this.#end(turn, 'interrupted');
      },
    }));
  }

  #fromFirmware(message: Up): void {
    const { turn } = message;
    if (message.type === 'text') this.#parts.events.report({ type: 'typed', taskId: turn, text: message.text });
    if (message.type === 'cancel') {
      this.#utterances.cancelled(turn);
      this.#end(turn, 'interrupted');
    }
    if (message.type !== 'audio') return;
    this.#utterances.frame(turn, message.frame);
    this.#context.traffic?.sound('microphone', message.frame.samples, message.frame.sampleRate, 'ends');
  }

  #toFirmware(message: Down): void {
    if (message.type === 'closed' || message.type === 'instruction' || message.type === 'pending') return;
    const { events } = this.#parts;
    const taskId = message.turn;
    const text = this.#texts.get(taskId);
    this.#utterances.answered(taskId);
    if (message.type === 'transcript') events.report({ type: 'heard', taskId, text: message.text });
    if (message.type === 'delta') this.#texts.set(taskId, (text ?? '') + message.text);
    if (message.type === 'audio') this.#sound(taskId, message.frame);
    if (message.type === 'failed') this.#end(taskId, 'failed');
    if (message.type !== 'finished') return;
    if (text !== undefined) events.report({ type: 'reply', taskId, text });
    this.#end(taskId, 'done', !message.final);
  }

  #sound(turn: string, frame: VoiceFrame): void {
    const { ear } = this.#parts;
    const { samples, sampleRate, final } = frame;
    this.#playedBy = Math.max(this.#playedBy, this.#context.clock.now()) + durationMs(samples.length, sampleRate);
    if (ear && samples.length > 0 && !this.#sounds.has(turn)) {
      void ear.listenFor(turn, new Promise((sent) => this.#sounds.set(turn, { frames: [], sent })));
    }
    this.#sounds.get(turn)?.frames.push(frame);
    if (final) this.#endSound(turn);
  }

  #end(taskId: string, outcome: 'done' | 'interrupted' | 'failed', soundFollows = false): void {
    this.#texts.delete(taskId);
    if (!soundFollows) this.#endSound(taskId);
    this.#parts.events.report({ type: 'turn', taskId, outcome });
  }

  #endSound(turn: string): void {
    const { frames = [], sent } = this.#sounds.get(turn) ?? {};
    this.#sounds.delete(turn);
    const samples = concat(frames.map((frame) => frame.samples));
    sent?.({ samples, sampleRate: (frames[0] as VoiceFrame).sampleRate, playedBy: this.#playedBy });
  }
}
