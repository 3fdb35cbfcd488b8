import { isDeepStrictEqual } from 'node:util';
import type { DeviceContext, DeviceManifest, Tool } from '../../conversation/manifest.ts';
import { type Clock, sleep } from '../../core/clock.ts';
import { asVoxpinError, type VoxpinError } from '../../core/errors.ts';
import type { HttpClient } from '../../core/http.ts';
import { urlUnder } from '../../core/http-api.ts';
import type { SettingsOf } from '../../profile/agent-settings.ts';
import { timeLimitsOf } from '../http-client.ts';
import { byFunctionName, type FunctionTool, functionTools } from '../tool-calls.ts';
import { type Completion, isTransient, type Model, type Round, ToolLoop } from '../tool-loop.ts';
import type { Turn } from '../turn-based.ts';
import { firstModel, isLoading, openaiBase } from './api.ts';
import { readCompletion } from './completion.ts';
import { History, type Message, roundMessages, userMessage } from './history.ts';

const DEFAULT_HISTORY_TURNS = 20;
/** Between two requests to a server that is loading its model. */
const POLL_MS = 500;

const DEFAULT_PROMPT =
  'You are the voice of a small device. Your words are read aloud, so answer in one or two short sentences of plain ' +
  "text, with no Markdown or emoji, in the user's language. Use the tools to control the device and to read its " +
  'state. Say that something is done only after its tool has reported success.';

/**
 * What a request holds, in the order tried while the server refuses it. Some servers refuse the reasoning that they gave,
 * and a history may have outgrown the model's context or not suit its template.
 */
const ATTEMPTS = [
  { history: true, reasoning: true },
  { history: true, reasoning: false },
  { history: false, reasoning: true },
  { history: false, reasoning: false },
];

interface ChatParts {
  readonly http: HttpClient;
  readonly clock: Clock;
  readonly settings: SettingsOf<'openai'>;
}

/** One device's turns with a model. The server keeps no state, so the history is here. */
export class OpenaiChat {
  readonly #parts: ChatParts;
  readonly #base: URL;
  readonly #named: ReadonlyMap<string, Tool>;
  readonly #functions: readonly FunctionTool[] | undefined;
  readonly #system: readonly Message[];
  readonly #history: History;
  #model: string | undefined;
  /** Requests in a row that the server has failed. */
  #failures = 0;

  constructor(parts: ChatParts, { tools, context }: DeviceManifest) {
    const { url, model, systemPrompt = DEFAULT_PROMPT, historyTurns = DEFAULT_HISTORY_TURNS } = parts.settings;
    this.#parts = parts;
    this.#base = openaiBase(url);
    this.#named = byFunctionName(tools);
    // An empty list is refused.
    this.#functions = tools.length > 0 ? functionTools(this.#named) : undefined;
    this.#system = systemMessages(systemPrompt, context);
    this.#history = new History(historyTurns);
    this.#model = model;
  }

  async chooseModel(): Promise<string> {
    this.#model ??= await firstModel(this.#parts.http, this.#base);
    return this.#model;
  }

  async answer(turn: Turn): Promise<void> {
    const model: Model = {
      complete: (rounds, onText) => this.#complete(turn, rounds, onText),
      mayRetry: async (error) => isTransient(error) && !isLoading(error),
    };
    const loop = new ToolLoop(turn, this.#named, model, this.#parts.clock);
    try {
      await loop.run();
    } catch (error) {
      // No limit is asked for, so it is the model's context that is full, and it would be so in the next turn too.
      if (asVoxpinError(error).code === 'out_of_tokens') this.#history.clear();
      throw error;
    } finally {
      this.#history.add(turn.text, loop.rounds);
    }
  }

  async #complete(turn: Turn, rounds: readonly Round[], onText: (piece: string) => void): Promise<Completion> {
    const tried: Message[][] = [];
    let firstError: VoxpinError | undefined;
    let begun = false;
    const take = (piece: string): void => {
      begun ||= piece !== '';
      onText(piece);
    };
    for (const { history, reasoning } of ATTEMPTS) {
      const messages = [
        ...this.#system,
        ...(history ? this.#history.messages(reasoning) : []),
        userMessage(turn.text, turn.images),
        ...rounds.flatMap((round) => roundMessages(round, reasoning)),
      ];
      if (tried.some((earlier) => isDeepStrictEqual(earlier, messages))) continue;
      tried.push(messages);
      try {
        const completion = await this.#request(messages, turn.signal, take);
        this.#failures = 0;
        if (!history) this.#history.clear();
        return completion;
      } catch (cause) {
        const error = asVoxpinError(cause);
        if (begun || !this.#mayBeOurFault(error)) throw error;
        firstError ??= error;
      }
    }
    throw firstError;
  }

  /** A template that fails on a history does so with status 500, but so does a server with a passing fault. */
  #mayBeOurFault(error: VoxpinError): boolean {
    const failed = ['server_error', 'agent_failed'].includes(error.code) && !isLoading(error);
    return error.code === 'refused' || (failed && ++this.#failures > 1);
  }

  async #request(messages: Message[], signal: AbortSignal, onText: (piece: string) => void): Promise<Completion> {
    const { http, clock, settings } = this.#parts;
    const { stream = true, reasoningEffort } = settings;
    const giveUpAt = clock.now() + timeLimitsOf(settings).firstByteMs;
    for (;;) {
      try {
        const model = this.#model ?? (await this.chooseModel());
        const json = { model, tools: this.#functions, stream, reasoning_effort: reasoningEffort, messages };
        return await readCompletion(
          await http.request(urlUnder(this.#base, '/chat/completions'), { json, signal, repeatable: true }),
          onText,
        );
      } catch (error) {
        if (!isLoading(error) || signal.aborted || clock.now() >= giveUpAt) throw error;
        await sleep(clock, POLL_MS, signal);
      }
    }
  }
}

/** The model is told the language and the city. Ids, addresses and coordinates are of no use to it, and stay here. */
function systemMessages(prompt: string, { lang, city }: DeviceContext): Message[] {
  const about = lang || city ? `About the device: ${JSON.stringify({ lang, city })}` : '';
  const content = [prompt, about].filter(Boolean).join('\n\n');
  return content ? [{ role: 'system', content }] : [];
}
