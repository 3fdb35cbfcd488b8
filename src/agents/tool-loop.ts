import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import type { Tool } from '../conversation/manifest.ts';
import { backoffMs } from '../core/backoff.ts';
import { type Clock, sleep } from '../core/clock.ts';
import { asVoxpinError, messageOf, quote, VoxpinError } from '../core/errors.ts';
import { parseJson, parseWith } from '../transport/json-rpc.ts';
import type { Reasoning } from './openai/reasoning.ts';
import { SpokenText } from './spoken-text.ts';
import type { ToolCall, ToolResult } from './tool-calls.ts';
import type { Turn } from './turn-based.ts';

/** Requests to the model in one turn. If the last still calls tools, they are not run and the turn fails. */
export const MAX_ROUNDS = 8;
const MAX_SPOKEN_LENGTH = 64 * 1024;
const RETRY_MS = 400;

/** One response of the model and what came of it. */
export interface Round {
  spoken: string;
  calls: readonly ToolCall[];
  results: readonly ToolResult[];
  reasoning?: Reasoning | undefined;
}

export interface Completion {
  readonly calls: readonly ToolCall[];
  readonly finishReason: string | undefined;
  readonly reasoning?: Reasoning;
}

/** One turn's dealings with a model. */
export interface Model {
  /** Asks for the response that follows `rounds`, and gives its content to `onText` as it arrives. */
  complete(rounds: readonly Round[], onText: (piece: string) => void): Promise<Completion>;
  /** Whether a `complete` that failed with `error` is worth repeating, and safe to. */
  mayRetry(error: VoxpinError, rounds: readonly Round[]): Promise<boolean>;
  /** Runs a tool that is not one of the device's. Gives undefined if there is none of that name. */
  callOther?(name: string, params: Record<string, unknown>): Promise<unknown>;
}

export function isTransient({ code }: VoxpinError): boolean {
  return code === 'rate_limited' || code === 'server_error';
}

const argumentsSchema = z.record(z.string(), z.unknown(), 'must be a JSON object');

/** Lets a model answer one turn, calling the device's tools as often as it needs to. */
export class ToolLoop {
  /** What has happened so far, also after `run` has failed. Every call has its result. */
  readonly rounds: Round[] = [];
  readonly #turn: Turn;
  readonly #tools: ReadonlyMap<string, Tool>;
  readonly #model: Model;
  readonly #clock: Clock;

  /** `tools` are by function name. */
  constructor(turn: Turn, tools: ReadonlyMap<string, Tool>, model: Model, clock: Clock) {
    this.#turn = turn;
    this.#tools = tools;
    this.#model = model;
    this.#clock = clock;
  }

  async run(): Promise<void> {
    while (!this.#turn.signal.aborted) {
      const earlier = [...this.rounds];
      const round: Round = { spoken: '', calls: [], results: [] };
      this.rounds.push(round);
      const { calls, finishReason, reasoning, retried } = await this.#complete(earlier, round);
      round.reasoning = reasoning;
      checkFinish(finishReason, calls.length === 0 && round.spoken.trim() === '');
      if (calls.length === 0) return;
      if (this.rounds.length === MAX_ROUNDS) {
        throw new VoxpinError('too_many_rounds', `the model was still calling tools after ${MAX_ROUNDS} rounds`);
      }
      const results: ToolResult[] = [];
      // In order, as a later call may read what an earlier one set.
      for (const call of calls) {
        const content = (retried ? replayed(call, earlier.at(-1)) : undefined) ?? (await this.#call(call));
        results.push({ toolCallId: call.id, content });
      }
      Object.assign(round, { calls, results });
    }
  }

  /** Tries twice, unless the first try has already said something to the user. */
  async #complete(earlier: readonly Round[], round: Round): Promise<Completion & { retried: boolean }> {
    const attempt = async (retried: boolean): Promise<Completion & { retried: boolean }> => {
      const text = new SpokenText();
      const completion = await this.#model.complete(earlier, (piece) => this.#say(round, text.push(piece)));
      this.#say(round, text.end());
      return { ...completion, retried };
    };
    try {
      return await attempt(false);
    } catch (error) {
      if (round.spoken || !(await this.#model.mayRetry(asVoxpinError(error), earlier))) throw error;
      await sleep(this.#clock, backoffMs(0, RETRY_MS, RETRY_MS), this.#turn.signal);
      return attempt(true);
    }
  }

  #say(round: Round, piece: string): void {
    if (piece === '') return;
    // A new response does not begin with a space, so it would run into the last one's final sentence.
    const follows = round.spoken === '' && /^\S/.test(piece) && /[.!?:]$/.test(this.#lastSpoken());
    round.spoken += piece;
    if (round.spoken.length > MAX_SPOKEN_LENGTH) {
      throw new VoxpinError('endless', `the model's reply is endless: it passed ${MAX_SPOKEN_LENGTH} characters`);
    }
    this.#turn.say(follows ? ` ${piece}` : piece);
  }

  #lastSpoken(): string {
    return this.rounds.findLast(({ spoken }) => spoken)?.spoken ?? '';
  }

  /** Never rejects: whatever goes wrong is the result, for the model to put right or to explain. */
  async #call({ function: { name, arguments: json } }: ToolCall): Promise<string> {
    let params: Record<string, unknown>;
    try {
      params = parseWith(argumentsSchema, parseJson(json.trim() || '{}') ?? {}, 'bad_arguments', 'arguments');
    } catch (error) {
      return refusal('bad_arguments', messageOf(error));
    }
    const tool = this.#tools.get(name);
    if (tool) {
      // Not the call's id: models reuse ids such as call_0, and a device runs each id only once.
      const result = await this.#turn.run({ name: tool.name, params, commandRequestId: randomUUID() });
      return JSON.stringify(result ?? { ok: true, note: 'sent to the device, which reports no result' });
    }
    try {
      const result = await this.#model.callOther?.(name, params);
      return result === undefined ? refusal('unknown_tool', `there is no tool ${quote(name)}`) : JSON.stringify(result);
    } catch (error) {
      const { code, message } = asVoxpinError(error);
      return refusal(code, message);
    }
  }
}

function refusal(code: string, error: string): string {
  return JSON.stringify({ ok: false, code, error });
}

/** A server that lost our results may answer the retry by making the same calls again. They get the same results. */
function replayed(call: ToolCall, last: Round | undefined): string | undefined {
  const { name, arguments: json } = call.function;
  const index = last?.calls.findIndex(({ function: made }) => made.name === name && made.arguments === json) ?? -1;
  return last?.results[index]?.content;
}

/** Knows OpenAI's reasons and Anthropic's. */
function checkFinish(reason: string | undefined, empty: boolean): void {
  if (reason === 'content_filter' || (empty && reason === 'refusal')) {
    throw new VoxpinError('filtered', "the model's content filter stopped the reply");
  }
  if (empty && (reason === 'length' || reason === 'max_tokens')) {
    throw new VoxpinError('out_of_tokens', 'the model reached its token limit before it said anything');
  }
}
