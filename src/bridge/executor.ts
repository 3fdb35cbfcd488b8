import type { Command, CommandResult, Outcome } from '../conversation/command.ts';
import { CommandCache } from '../conversation/command-cache.ts';
import type { Tool } from '../conversation/manifest.ts';
import type { Params } from '../conversation/parameters.ts';
import type { Clock } from '../core/clock.ts';
import { asVoxpinError, quote, VoxpinError } from '../core/errors.ts';
import type { EventBody, EventOf, EventScope, Events } from '../core/events.ts';
import { RateLimit } from '../core/rate-limit.ts';
import { suggest } from '../core/suggest.ts';
import type { Board } from '../hardware/board.ts';
import { CODE_TIMEOUT_MS } from '../hardware/changes.ts';
import type { Output } from '../hardware/output.ts';
import type { Profile } from '../profile/schema.ts';
import { codeCommand, type Handler, handlersOf, type ProgramRunner } from './handlers.ts';
import { commandFor } from './instructions.ts';
import { toolsOf } from './tools.ts';

/** How many `commandRequestId`s are remembered with their answers. */
const REMEMBERED_REQUESTS = 4096;
/** Commands past this rate are refused. The burst is ten seconds' worth. */
const MAX_COMMANDS_PER_S = 1000;
const MAX_ERROR_LENGTH = 1200;

/** A command from code. It is announced to the agent as this tool. */
export interface AddedCommand extends Tool {
  /** Gives the values that it changed, or words to say. Throwing refuses the command. */
  run(params: Params): unknown;
}

interface ExecutorParts {
  readonly profile: Profile;
  readonly clock: Clock;
  readonly actuators?: readonly Output[];
  readonly commands?: readonly AddedCommand[];
  readonly programs?: ProgramRunner;
}

/** Where a command comes from, as its event tells it. */
type Origin = Pick<EventOf<'command'>, 'source' | 'taskId' | 'cause'>;

/** What the event of a command tells of its result. */
export function resultFields(result: CommandResult): Pick<EventOf<'command'>, 'ok' | 'text' | 'code' | 'error'> {
  return result.ok
    ? { ok: true, ...(result.text && { text: result.text }) }
    : { ok: false, code: result.code, error: result.error };
}

function done(outcome: Outcome): CommandResult {
  return { ok: true, ...outcome };
}

function refusal(error: unknown): CommandResult {
  const { code, message } = asVoxpinError(error, 'command_failed');
  // A refusal is kept, and a slice of a string keeps the whole of it alive: so this is a copy.
  return { ok: false, code, error: structuredClone(message.slice(0, MAX_ERROR_LENGTH)) };
}

/** The one place where a Command, an Instruction, a tool call or a button moves anything. */
export class Executor {
  readonly tools: Tool[];
  readonly #parts: ExecutorParts;
  readonly #board: Board;
  readonly #events: Events;
  readonly #answers: CommandCache;
  readonly #rate: RateLimit;
  /** Empty until the start. */
  #handlers: Map<string, Handler> | undefined = new Map();

  constructor(parts: ExecutorParts, board: Board, events: Events) {
    const { profile, actuators, commands = [] } = parts;
    this.tools = [...toolsOf(profile, actuators), ...commands.map(({ run: _, ...tool }) => tool)];
    this.#parts = parts;
    this.#board = board;
    this.#answers = new CommandCache(REMEMBERED_REQUESTS, parts.clock);
    this.#rate = new RateLimit(MAX_COMMANDS_PER_S, 10 * MAX_COMMANDS_PER_S, parts.clock);
    this.#events = events;
  }

  /** Call it once the board has claimed its actuators. */
  start(): void {
    this.#handlers = undefined;
  }

  /** Never rejects. The commands that set outputs have had their effect by the time this returns. */
  run(command: Command, origin: Origin): Promise<CommandResult> {
    const { name, params } = command;
    const eventFor = (result: CommandResult, repeated?: true): EventBody & EventScope => ({
      type: 'command',
      name,
      params,
      ...origin,
      ...resultFields(result),
      repeated,
    });
    const reporting = async (pending: Promise<CommandResult>, repeated?: true): Promise<CommandResult> => {
      const result = await pending;
      this.#events.report(eventFor(result, repeated));
      return result;
    };

    this.#board.refresh();
    const first = this.#answers.get(command);
    if (first) return reporting(first, true);
    if (!this.#rate.admits()) {
      const error = new VoxpinError(
        'rate_limited',
        `commands are coming faster than the limit of ${MAX_COMMANDS_PER_S} a second`,
      );
      return reporting(Promise.resolve(refusal(error)));
    }
    const outcome = this.#events.causing(
      () => this.#events.because({ type: 'command', name }, () => this.#attempt(command)),
      (result) => (result instanceof Promise ? undefined : eventFor(result)),
    );
    const answer = outcome instanceof Promise ? reporting(outcome) : Promise.resolve(outcome);
    this.#answers.set(command, answer);
    return answer;
  }

  /** Runs the command that an Instruction's data stands for. Data that matches nothing is reported and moves nothing. */
  async instruct(data: unknown, origin: Origin): Promise<CommandResult> {
    const command = commandFor(data, this.#parts.profile.instructions, (name) => this.#handlerFor(name) !== undefined);
    this.#events.report({ type: 'instruction', data, matched: command !== undefined, ...origin });
    if (command) return this.run(command, { ...origin, cause: { type: 'instruction' } });
    const error = new VoxpinError(
      'unmatched_instruction',
      "the Instruction's data is no Command and matches no rule of the profile",
    );
    this.#events.reportError(error, { taskId: origin.taskId });
    return refusal(error);
  }

  /** They are made for the first command, which most devices of a fleet never get. */
  #handlerFor(name: string): Handler | undefined {
    const { profile, commands = [], programs } = this.#parts;
    this.#handlers ??= new Map([
      ...handlersOf(profile, this.#board, this.#events, programs),
      ...commands.map(({ name, run }) => [name, codeCommand(run)] as const),
    ]);
    return this.#handlers.get(name);
  }

  #attempt({ name, params }: Command): CommandResult | Promise<CommandResult> {
    try {
      const handler = this.#handlerFor(name);
      if (!handler) {
        throw new VoxpinError(
          'unknown_command',
          `unknown command ${quote(name)}; ${suggest(
            name,
            this.tools.map((tool) => tool.name),
          )}`,
        );
      }
      const outcome = handler(params);
      if (!(outcome instanceof Promise)) return done(outcome);
      const hasOwnLimit = this.#parts.profile.commands[name]?.program !== undefined;
      return hasOwnLimit ? outcome.then(done, refusal) : this.#withinLimit(name, outcome);
    } catch (error) {
      return refusal(error);
    }
  }

  #withinLimit(name: string, outcome: Promise<Outcome>): Promise<CommandResult> {
    return new Promise((resolve) => {
      const late = new VoxpinError('command_timeout', `${name} did not finish within ${CODE_TIMEOUT_MS / 1000} s`);
      const cancel = this.#parts.clock.after(CODE_TIMEOUT_MS, () => resolve(refusal(late)));
      outcome.then(done, refusal).then(resolve).finally(cancel);
    });
  }
}
