import { randomUUID } from 'node:crypto';
import type { Command, CommandResult, DeviceState } from '../../conversation/command.ts';
import type { Down } from '../../conversation/messages.ts';
import { type Clock, Timer } from '../../core/clock.ts';
import { VoxpinError } from '../../core/errors.ts';

/** How long the agent has to finish or pause, and how long the caller then has to bring results. */
export const LEG_MS = 60_000;
/** Characters of text, commands and instructions in one turn. More fails the turn. */
const MAX_REPLY_LENGTH = 512 * 1024;
/** What each piece counts for besides its text, so that empty ones cannot come without end. */
const PIECE_COST = 16;

type IssuedCommand = Command & { commandRequestId: string };

/** What one request gets of a turn. */
export interface Leg {
  /** All that `onText` was given. */
  readonly text: string;
  readonly commands: readonly IssuedCommand[];
  readonly instructions: readonly unknown[];
  /** The agent waits for the results of `commands`. Otherwise the turn is over. */
  readonly paused: boolean;
}

export interface LegReader {
  /** Aborting abandons the turn. */
  readonly signal: AbortSignal;
  onText?(text: string): void;
}

/** One turn of an agent, read in legs: a leg ends when the turn does, or when the agent waits for its commands. */
export class HostedTurn {
  readonly id = randomUUID();
  readonly #timer: Timer;
  readonly #cancel: (turn: string) => void;
  readonly #waiting = new Map<string, (result: CommandResult) => void>();
  #unread = { text: '', commands: [] as IssuedCommand[], instructions: [] as unknown[] };
  #reader: { onText: LegReader['onText']; settle(): void } | undefined;
  #outcome: 'finished' | VoxpinError | undefined;
  #length = 0;
  /** It answers `get_state` until another command may have changed it. */
  #state: DeviceState | undefined;

  constructor(clock: Clock, cancel: (turn: string) => void, state?: DeviceState) {
    this.#state = state;
    this.#timer = new Timer(clock);
    this.#cancel = cancel;
  }

  /** The ids of the commands whose results are due. */
  get awaited(): string[] {
    const unsent = new Set(this.#unread.commands.map((command) => command.commandRequestId));
    return [...this.#waiting.keys()].filter((id) => !unsent.has(id));
  }

  /** Reads the next leg. A command that is awaited and has no entry in `results` counts as failed. */
  read({ signal, onText }: LegReader, results?: ReadonlyMap<string, CommandResult>): Promise<Leg> {
    return new Promise((resolve, reject) => {
      const interrupt = (): void => this.abandon(new VoxpinError('interrupted', 'the caller went away'));
      const settle = (): void => {
        signal.removeEventListener('abort', interrupt);
        this.#reader = undefined;
        if (this.#outcome instanceof VoxpinError) reject(this.#outcome);
        else resolve({ ...this.#unread, paused: !this.#outcome });
        this.#unread = { text: '', commands: [], instructions: [] };
      };
      this.#reader = { onText, settle };
      if (this.#unread.text) onText?.(this.#unread.text);
      if (this.#outcome) return settle();
      if (signal.aborted) return interrupt();
      signal.addEventListener('abort', interrupt);
      this.#limit('the agent did not finish');
      for (const id of this.awaited) {
        this.#waiting.get(id)?.(results?.get(id) ?? { ok: false, code: 'no_result', error: 'no result came back' });
        this.#waiting.delete(id);
      }
      if (this.#waiting.size > 0) this.#pauseSoon();
    });
  }

  take(output: Down): void {
    if (output.type === 'delta' && this.#admit(output.text.length)) {
      this.#unread.text += output.text;
      this.#reader?.onText?.(output.text);
    } else if (output.type === 'instruction' && this.#admit(JSON.stringify([output.data]).length)) {
      this.#unread.instructions.push(output.data);
    } else if (output.type === 'finished') {
      this.#end('finished');
    } else if (output.type === 'failed') {
      this.#end(new VoxpinError(output.code, output.message));
    }
  }

  async run(command: Command, awaitsResult: boolean): Promise<CommandResult | undefined> {
    if (command.name === 'get_state' && this.#state) return { ok: true, state: this.#state };
    this.#state = undefined;
    const issued = { ...command, commandRequestId: randomUUID() };
    if (!this.#admit(JSON.stringify(issued).length)) return TURN_OVER;
    this.#unread.commands.push(issued);
    if (!awaitsResult) return undefined;
    this.#pauseSoon();
    return new Promise((resolve) => this.#waiting.set(issued.commandRequestId, resolve));
  }

  /** Does nothing to a turn that is over. */
  abandon(reason: VoxpinError): void {
    if (this.#outcome) return;
    this.#end(reason);
    this.#cancel(this.id);
  }

  #admit(length: number): boolean {
    this.#length += length + PIECE_COST;
    if (this.#length > MAX_REPLY_LENGTH) {
      this.abandon(new VoxpinError('endless', `the agent's reply passed the limit of ${MAX_REPLY_LENGTH} characters`));
    }
    return !this.#outcome;
  }

  /** Not at once, so that commands which the agent issues together travel together. */
  #pauseSoon(): void {
    setImmediate(() => {
      if (!this.#reader || this.#unread.commands.length === 0) return;
      this.#limit('no command result came');
      this.#reader.settle();
    });
  }

  #limit(problem: string): void {
    this.#timer.set(LEG_MS, () => this.abandon(new VoxpinError('timeout', `${problem} in ${LEG_MS / 1000} s`)));
  }

  #end(outcome: 'finished' | VoxpinError): void {
    if (this.#outcome) return;
    this.#outcome = outcome;
    this.#timer.clear();
    for (const resolve of this.#waiting.values()) resolve(TURN_OVER);
    this.#waiting.clear();
    this.#reader?.settle();
  }
}

export const TURN_OVER: CommandResult = { ok: false, code: 'interrupted', error: 'the turn is over' };
