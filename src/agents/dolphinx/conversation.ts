import type { Tool } from '../../conversation/manifest.ts';
import type { Clock } from '../../core/clock.ts';
import type { VoxpinError } from '../../core/errors.ts';
import type { SettingsOf } from '../../profile/agent-settings.ts';
import { byFunctionName, type FunctionTool, functionTools } from '../tool-calls.ts';
import { isTransient, type Model, type Round, ToolLoop } from '../tool-loop.ts';
import type { Turn } from '../turn-based.ts';
import { type Bus, busErrorOf } from './bus.ts';
import { type Reply, readReply } from './reply.ts';
import { mcpToolCallResult, messageInfo, networkFetchResponse, summaryResult } from './structures.ts';

/** How much of a web page the model is given. */
const MAX_PAGE_BYTES = 32 * 1024;

const FETCH_TOOL: FunctionTool = {
  type: 'function',
  function: {
    name: 'network_fetch',
    description: 'Reads a web page, if the service allows its host.',
    parameters: { type: 'object', properties: { url: { type: 'string' } }, required: ['url'] },
  },
};

const page = networkFetchResponse.pick({ statusCode: true, body: true, truncated: true, bodyOmitted: true });
const recorded = messageInfo.pick({ role: true, content: true }).partial();

export interface RemoteSession {
  readonly sessionId: string;
  readonly agentId: string;
}

interface ChatParts {
  readonly bus: Bus;
  readonly clock: Clock;
  readonly settings: SettingsOf<'dolphinx'>;
  readonly tools: readonly Tool[];
  /** Makes a session in place of one that the service has lost. */
  create(): Promise<RemoteSession>;
}

/** One device's turns in a DolphinX session. The service keeps the history. */
export class DolphinxChat {
  readonly #parts: ChatParts;
  readonly #named: ReadonlyMap<string, Tool>;
  readonly #functions: readonly FunctionTool[];
  #session: RemoteSession;
  #turnsSinceSummary = 0;

  constructor(parts: ChatParts, session: RemoteSession) {
    this.#parts = parts;
    this.#named = byFunctionName(parts.tools);
    const offersFetch = parts.settings.webFetch && !this.#named.has(FETCH_TOOL.function.name);
    this.#functions = [...functionTools(this.#named), ...(offersFetch ? [FETCH_TOOL] : [])];
    this.#session = session;
  }

  async answer(turn: Turn): Promise<void> {
    await this.#summariseIfDue(turn.signal);
    const instructions: unknown[] = [];
    // After a fallback the turn stays with the model that answered, rather than wait for the other to fail each round.
    let llmConfigId: string | undefined;
    const model: Model = {
      complete: async (rounds, onText) => {
        const reply = await this.#chat(turn, rounds.at(-1), llmConfigId, onText);
        llmConfigId = reply.fellBackTo ?? llmConfigId;
        instructions.push(...reply.instructions);
        return reply;
      },
      mayRetry: (error, rounds) => this.#mayRetry(error, turn, rounds.length > 0),
      callOther: (name, params) => this.#callService(name, params, turn.signal),
    };
    await new ToolLoop(turn, this.#named, model, this.#parts.clock).run();
    for (const data of instructions) turn.instruct(data);
  }

  async #chat(
    { text, signal }: Turn,
    last: Round | undefined,
    llmConfigId: string | undefined,
    onText: (piece: string) => void,
  ): Promise<Reply> {
    const { bus, settings, create } = this.#parts;
    const send = async (): Promise<Reply> => {
      const json = {
        sessionId: this.#session.sessionId,
        ...(last ? { toolResults: last.results } : { message: text }),
        tools: this.#functions,
        llmConfigId,
        activeSkillNames: settings.skills,
        stream: settings.stream ?? true,
      };
      return readReply(await bus.send('chat.completions', { json, signal }), onText);
    };
    try {
      return await send();
    } catch (error) {
      // Once a command has run, starting afresh would run it again.
      if (last || busErrorOf(error)?.code !== 'BUS_SESSION_NOT_FOUND') throw error;
      this.#session = await create();
      return send();
    }
  }

  /** The service records its input before it calls the model. A request recorded twice might be carried out twice. */
  async #mayRetry(error: VoxpinError, { text, signal }: Turn, sentResults: boolean): Promise<boolean> {
    if (!(busErrorOf(error)?.retryable ?? isTransient(error))) return false;
    let last: { role?: string; content?: string } | undefined;
    try {
      const request = { id: this.#session.sessionId, signal };
      for await (const message of this.#parts.bus.list('session.messages', recorded, request)) last = message;
    } catch {
      return false;
    }
    return sentResults ? last?.role !== 'tool' : !(last?.role === 'user' && last.content === text);
  }

  /** A tool that is not the device's is the service's: it gives the model those of its MCP servers. */
  async #callService(toolName: string, params: Record<string, unknown>, signal: AbortSignal): Promise<unknown> {
    const { bus, settings } = this.#parts;
    const { agentId, sessionId } = this.#session;
    if (settings.webFetch && toolName === FETCH_TOOL.function.name) {
      const json = { agentId, method: 'GET', url: params.url, maxBodyBytes: MAX_PAGE_BYTES };
      return bus.call('network.fetch', page.partial(), { json, signal });
    }
    const json = { agentId, sessionId, toolName, arguments: params };
    return bus.call('mcp.tools.call', mcpToolCallResult.partial(), { json, signal });
  }

  /** A summary only saves tokens, so one that fails or is declined is left for the next turn to ask for again. */
  async #summariseIfDue(signal: AbortSignal): Promise<void> {
    const { bus, settings } = this.#parts;
    if (this.#turnsSinceSummary++ < (settings.summariseEvery ?? Infinity)) return;
    const request = { id: this.#session.sessionId, json: { force: true }, signal };
    const summary = await bus.call('session.summary', summaryResult.pick({ generated: true }), request).catch(() => {});
    if (summary?.generated) this.#turnsSinceSummary = 1;
  }
}
