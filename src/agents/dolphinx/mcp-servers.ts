import type { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { MAX_TOOLS, type Tool, toolSchema } from '../../conversation/manifest.ts';
import type { Clock } from '../../core/clock.ts';
import { asVoxpinError, quote, VoxpinError } from '../../core/errors.ts';
import { HttpClient } from '../../core/http.ts';
import { MAX_MESSAGE_BYTES, parseWith } from '../../transport/json-rpc.ts';
import { allowedUrl } from './network-fetch.ts';
import type { McpToolCallResult } from './structures.ts';

const MAX_SERVERS = 16;
const CALL_MS = 10_000;

/** The MCP servers that callers have registered, on Streamable HTTP. Each must be on the allow-list. */
export class McpServers {
  readonly #allowed: readonly string[];
  readonly #http: HttpClient;
  /** By name. */
  readonly #servers = new Map<string, { url: URL; tools: Tool[] }>();

  constructor(allowed: readonly string[], clock: Clock) {
    this.#allowed = allowed;
    const limits = { firstByteMs: CALL_MS, silenceMs: CALL_MS, totalMs: CALL_MS, maxBytes: MAX_MESSAGE_BYTES };
    this.#http = new HttpClient(clock, { limits });
  }

  get tools(): Tool[] {
    return [...this.#servers.values()].flatMap(({ tools }) => tools);
  }

  /** Reads the server's tools. Registering a name again replaces its server. */
  async register(name: string, address: string, signal: AbortSignal): Promise<object> {
    const url = allowedUrl(address, this.#allowed);
    const listed = await this.#use(url, signal, (client) => client.listTools({}, { timeout: CALL_MS }));
    const tools = parseWith(toolSchema.array().max(MAX_TOOLS), listed.tools, 'mcp_failed', "the MCP server's tools");
    if (this.#servers.size >= MAX_SERVERS && !this.#servers.has(name)) {
      throw new VoxpinError('busy', `the limit of ${MAX_SERVERS} MCP servers is reached`);
    }
    this.#servers.set(name, { url, tools });
    return { mcpServerId: name, name, enabled: true, toolNames: tools.map((tool) => tool.name) };
  }

  /** Never rejects: a failure is part of the result. */
  async call(name: string, params: Record<string, unknown>, signal: AbortSignal): Promise<McpToolCallResult> {
    try {
      const server = [...this.#servers.values()].find(({ tools }) => tools.some((tool) => tool.name === name));
      if (!server) throw new VoxpinError('not_found', `no registered MCP server has a tool ${quote(name)}`);
      const { content, isError } = await this.#use(server.url, signal, (client) =>
        client.callTool({ name, arguments: params }, undefined, { timeout: CALL_MS }),
      );
      return { ok: !isError, isError: isError === true, truncated: false, content };
    } catch (error) {
      const { code, message } = asVoxpinError(error);
      return { ok: false, isError: false, truncated: code === 'too_large', content: [], error: message };
    }
  }

  close(): void {
    this.#http.close();
  }

  async #use<T>(url: URL, signal: AbortSignal, work: (client: Client) => Promise<T>): Promise<T> {
    const { Client } = await import('@modelcontextprotocol/sdk/client/index.js');
    const { StreamableHTTPClientTransport } = await import('@modelcontextprotocol/sdk/client/streamableHttp.js');
    const transport = new StreamableHTTPClientTransport(url, { fetch: (_, init) => this.#fetch(url, init, signal) });
    const client = new Client({ name: 'voxpin', version: '1' });
    try {
      await client.connect(transport, { timeout: CALL_MS });
      return await work(client);
    } catch (error) {
      throw asVoxpinError(error, 'mcp_failed');
    } finally {
      await transport.terminateSession().catch(() => {});
      await client.close();
    }
  }

  /** Holds the SDK to the one allowed URL and to our limits. It is told that the server has no stream to listen to. */
  async #fetch(url: URL, init: RequestInit | undefined, signal: AbortSignal): Promise<Response> {
    if (init?.method === 'GET') return new Response(null, { status: 405 });
    const response = await this.#http.request(url, {
      method: init?.method,
      headers: Object.fromEntries(new Headers(init?.headers)),
      body: init?.body as string | undefined,
      signal,
    });
    const headers = Object.entries(response.headers).map(([name, value]) => [name, String(value)]);
    return new Response((await response.text()) || null, { status: response.status, headers });
  }
}
