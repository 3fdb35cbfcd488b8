import type { AgentSession } from '../../conversation/agent.ts';
import type { Command, CommandResult, DeviceState } from '../../conversation/command.ts';
import type { DeviceManifest } from '../../conversation/manifest.ts';
import type { Down, Image } from '../../conversation/messages.ts';
import { asVoxpinError, quote, VoxpinError } from '../../core/errors.ts';
import type { EventBody } from '../../core/events.ts';
import type { Serving } from './endpoint.ts';
import { HostedTurn, type Leg, type LegReader, TURN_OVER } from './hosted-turn.ts';

interface TextInput {
  readonly text: string;
  readonly images?: readonly Image[];
  /** The device's state, from a caller that brings no results. */
  readonly state?: DeviceState;
}

interface Hosting {
  /** Without it a turn never pauses, and the agent learns only that its commands were sent. */
  readonly awaitsResults: boolean;
  /** The caller can run only the tools that it gave, so any other command is refused here. */
  readonly announcedOnly?: boolean;
}

/**
 * A session of any agent, for a protocol made of requests and responses. It has one turn at a time. What the agent says
 * unasked has no response to travel in, and is dropped.
 */
export class HostedSession {
  readonly #serving: Serving;
  readonly #info: DeviceManifest;
  readonly #hosting: Hosting;
  #session: Promise<AgentSession> | undefined;
  #turn: HostedTurn | undefined;

  constructor(serving: Serving, info: DeviceManifest, hosting: Hosting) {
    this.#serving = serving;
    this.#info = info;
    this.#hosting = hosting;
  }

  /** The ids of the commands that the paused turn waits for. Empty if no turn is paused. */
  get awaited(): string[] {
    return this.#turn?.awaited ?? [];
  }

  /** Starts a turn, in place of any that is under way or paused. Rejects with a VoxpinError if the turn fails. */
  ask({ text, images, state }: TextInput, reader: LegReader): Promise<Leg> {
    this.cancel('a newer message took the place of this turn');
    this.#session ??= this.#open();
    const opening = this.#session;
    const cancel = (id: string): void => {
      opening.then((session) => session.send({ type: 'cancel', turn: id })).catch(() => {});
    };
    const turn = new HostedTurn(this.#serving.clock, cancel, state);
    this.#turn = turn;
    opening
      .then((session) => session.send({ type: 'text', turn: turn.id, text, images }))
      .catch((error) => {
        if (this.#session === opening) this.#session = undefined;
        turn.abandon(asVoxpinError(error, 'agent_failed'));
      });
    this.#report(turn, { type: 'typed', text });
    return this.#read(turn, reader);
  }

  /** Goes on with the paused turn. `results` are by command id, and a command that has none counts as failed. */
  async resume(results: ReadonlyMap<string, CommandResult>, reader: LegReader): Promise<Leg> {
    if (!this.#turn || this.awaited.length === 0) throw new VoxpinError('conflict', 'no command waits for a result');
    return this.#read(this.#turn, reader, results);
  }

  cancel(reason: string): void {
    this.#turn?.abandon(new VoxpinError('interrupted', reason));
  }

  close(): void {
    this.cancel('the session was closed');
    this.#session?.then((session) => session.close()).catch(() => {});
    this.#session = undefined;
  }

  async #read(turn: HostedTurn, reader: LegReader, results?: ReadonlyMap<string, CommandResult>): Promise<Leg> {
    try {
      const leg = await turn.read(reader, results);
      if (leg.text) this.#report(turn, { type: 'reply', text: leg.text });
      return leg;
    } catch (error) {
      const { code, message } = asVoxpinError(error);
      if (code !== 'interrupted') this.#report(turn, { type: 'error', code, message });
      throw error;
    }
  }

  #open(): Promise<AgentSession> {
    return this.#serving.agent.open(this.#info, {
      emit: (output) => this.#take(output),
      run: (command, id) => this.#run(command, id),
    });
  }

  async #run(command: Command, id: string | undefined): Promise<CommandResult | undefined> {
    const { awaitsResults, announcedOnly } = this.#hosting;
    if (announcedOnly && !this.#info.tools.some(({ name }) => name === command.name)) {
      return { ok: false, code: 'unknown_command', error: `the caller has no tool ${quote(command.name)}` };
    }
    const turn = this.#turnFor(id);
    return turn ? turn.run(command, awaitsResults) : TURN_OVER;
  }

  #take(output: Down): void {
    if (output.type === 'closed') {
      this.#session = undefined;
      this.#turn?.abandon(new VoxpinError('agent_failed', 'the agent ended the session'));
    } else {
      this.#turnFor(output.turn)?.take(output);
    }
  }

  #turnFor(id: string | undefined): HostedTurn | undefined {
    return id === undefined || id === this.#turn?.id ? this.#turn : undefined;
  }

  #report({ id }: HostedTurn, event: EventBody): void {
    this.#serving.events.report({ ...event, clientId: this.#info.clientId, taskId: id });
  }
}
