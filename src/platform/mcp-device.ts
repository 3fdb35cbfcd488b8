import * as z from 'zod';
import { type Command, type CommandResult, commandReplySchema, refusalOf } from '../conversation/command.ts';
import { CommandCache } from '../conversation/command-cache.ts';
import { MAX_TOOLS, type Tool, toolSchema } from '../conversation/manifest.ts';
import type { Clock } from '../core/clock.ts';
import { foreignCode } from '../core/error-codes.ts';
import { VoxpinError } from '../core/errors.ts';
import { packageVersion } from '../core/package-version.ts';
import { FAREWELL } from '../integrations/mcp/topics.ts';
import { notification, parseWith } from '../transport/json-rpc.ts';
import { Requests, type RpcReply } from '../transport/requests.ts';

const PROTOCOL_VERSION = '2025-03-26';
const SET_UP_MS = 3000;
const CALL_MS = 8000;
const MAX_PAGES = 32;
/** The whole list goes to an agent in one message, which may have 1 MB. */
const MAX_LIST_KB = 900;
/** Of a tool's answer, which goes into a model's history. */
const MAX_TEXT_LENGTH = 16_384;

/** Voxpin's device puts a tool's phrases, aliases and readings in `_meta.voxpin`. */
const listedTool = z
  .looseObject({
    _meta: z
      .object({ voxpin: z.looseObject({}) })
      .optional()
      .catch(undefined),
  })
  .transform(({ _meta, ...tool }): unknown => ({ ..._meta?.voxpin, ...tool }))
  .pipe(toolSchema);

const pageSchema = z.object({ tools: z.array(listedTool), nextCursor: z.string().nullish() });

const callResultSchema = z.object({
  content: z.array(z.object({ text: z.string().optional() })).default([]),
  structuredContent: z.unknown().optional(),
  isError: z.boolean().nullish(),
});

/** Voxpin's device may give the code of a refusal. */
const refusalSchema = z.object({ ok: z.literal(false), code: z.string().max(64).transform(foreignCode) });

/** The way to one device's MCP server. Over MQTT, the handshake has a topic of its own. */
export interface McpRoute {
  control(message: string): void;
  rpc(message: string): void;
  /** For a device that takes only numbers as request ids. */
  nextId?(): number;
}

/** The platform's MCP session with one device. */
export class McpDevice {
  readonly #route: McpRoute;
  readonly #handshake: Requests;
  readonly #requests: Requests;
  /** MCP knows no `commandRequestId`, so a repeat is caught here. */
  readonly #results: CommandCache;
  #tools: Promise<Tool[]> | undefined;

  constructor(route: McpRoute, clock: Clock) {
    this.#route = route;
    this.#results = new CommandCache(256, clock);
    this.#handshake = new Requests(clock, route.control);
    this.#requests = new Requests(clock, route.rpc);
  }

  /** Sets the session up at the first call, and again after a failure. */
  tools(): Promise<Tool[]> {
    this.#tools ??= this.#setUp().catch((error) => {
      this.#tools = undefined;
      throw error;
    });
    return this.#tools;
  }

  /** `meta` becomes the call's `_meta`. */
  run(command: Command, meta?: object): Promise<CommandResult> {
    const first = this.#results.get(command);
    if (first) return first;
    const result = this.#call(command, meta);
    this.#results.set(command, result);
    return result;
  }

  settle(reply: RpcReply): void {
    this.#handshake.settle(reply);
    this.#requests.settle(reply);
  }

  /** Forgets the session, as the device has. */
  reset(): void {
    this.#tools = undefined;
    const error = new VoxpinError('session_ended', "the device's MCP session ended");
    this.#handshake.rejectAll(error);
    this.#requests.rejectAll(error);
  }

  leave(): void {
    if (this.#tools) this.#route.rpc(FAREWELL);
    this.reset();
  }

  async #setUp(): Promise<Tool[]> {
    const clientInfo = { name: 'voxpin', version: packageVersion() };
    await this.#handshake.ask(
      'initialize',
      { protocolVersion: PROTOCOL_VERSION, capabilities: {}, clientInfo },
      SET_UP_MS,
      this.#route.nextId?.(),
    );
    this.#route.rpc(notification('notifications/initialized', {}));
    const tools: Tool[] = [];
    let cursor: string | undefined;
    let bytes = 0;
    for (let pages = 0; pages < MAX_PAGES; pages++) {
      const result = await this.#requests.ask('tools/list', { cursor }, SET_UP_MS, this.#route.nextId?.());
      const page = parseWith(pageSchema, result, 'bad_message', 'the result of tools/list');
      bytes += Buffer.byteLength(JSON.stringify(page.tools));
      if (tools.length + page.tools.length > MAX_TOOLS || bytes > MAX_LIST_KB * 1024) break;
      tools.push(...page.tools);
      if (!page.nextCursor) return tools;
      cursor = page.nextCursor;
    }
    throw new VoxpinError(
      'too_large',
      `the list of tools passes the limit of ${MAX_TOOLS} tools or ${MAX_PAGES} pages, or of ${MAX_LIST_KB} kB`,
    );
  }

  async #call({ name, params }: Command, _meta?: object): Promise<CommandResult> {
    try {
      await this.tools();
      const call = { name, arguments: params, _meta };
      const reply = await this.#requests.ask('tools/call', call, CALL_MS, this.#route.nextId?.());
      const result = parseWith(callResultSchema, reply, 'bad_message', 'the result of tools/call');
      const text = result.content
        .map((part) => part.text)
        .join(' ')
        .trim()
        .slice(0, MAX_TEXT_LENGTH);
      if (result.isError) {
        const code = refusalSchema.safeParse(result.structuredContent).data?.code ?? 'refused';
        return { ok: false, code, error: text || 'no reason given' };
      }
      return (
        commandReplySchema.safeParse(result.structuredContent).data ?? { ok: true, state: {}, ...(text && { text }) }
      );
    } catch (cause) {
      return refusalOf(cause);
    }
  }
}
