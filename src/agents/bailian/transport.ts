import { randomUUID } from 'node:crypto';
import { isLoopback, publicUrl } from '../../core/addresses.ts';
import type { Clock } from '../../core/clock.ts';
import { VoxpinError } from '../../core/errors.ts';
import type { HttpClient } from '../../core/http.ts';
import { urlUnder } from '../../core/http-api.ts';
import type { HttpResponse } from '../../core/http-response.ts';
import type { SettingsOf } from '../../profile/agent-settings.ts';
import { httpClientFor, parseAnswer } from '../http-client.ts';
import { CARD_PATHS, cardSchema, INTENT_EXTENSION, type Result, responseSchema, TOKEN_HEADER } from './schema.ts';

/** What the card and the settings say of an agent. */
export interface Route {
  readonly url: URL;
  readonly streams: boolean;
  readonly takesIntents: boolean;
  /** Bailian adds /stream to the URL. This changes once the agent turns out to be a standard one, without it. */
  streamUrl: URL;
}

/** One JSON-RPC result, and the response that it came in, for errors. */
export interface Received {
  readonly result: Result;
  readonly response: HttpResponse;
}

/** A2A's JSON-RPC calls to one agent. The SDK's client cannot post to /stream, and has no limits on time or size. */
export class Transport {
  readonly #settings: SettingsOf<'bailian'>;
  readonly #http: HttpClient;
  #route: Promise<Route> | undefined;

  constructor(settings: SettingsOf<'bailian'>, clock: Clock) {
    this.#settings = settings;
    this.#http = httpClientFor(settings, clock, { headers: { [TOKEN_HEADER]: settings.token } });
  }

  /** Reads the card once, for all sessions. If that fails, the next call tries again. */
  route(): Promise<Route> {
    this.#route ??= this.#readCard().catch((error) => {
      this.forgetCard();
      throw error;
    });
    return this.#route;
  }

  /** Makes the next turn read the card again: after a failure the agent may have moved or changed. */
  forgetCard(): void {
    this.#route = undefined;
  }

  async *call(route: Route, method: string, params: object, signal: AbortSignal): AsyncGenerator<Received> {
    const streamed = method === 'message/stream';
    const request = {
      json: { jsonrpc: '2.0', id: randomUUID(), method, params },
      headers: { accept: streamed ? 'text/event-stream, application/json' : 'application/json' },
      signal,
    };
    const url = streamed ? route.streamUrl : route.url;
    let response = await this.#http.exchange(url, request);
    // No agent saw a message that met no route, so sending it again repeats nothing.
    if (url !== route.url && [404, 405].includes(response.status)) {
      response.discard();
      route.streamUrl = route.url;
      response = await this.#http.exchange(route.url, request);
    }
    if (!response.ok) throw await response.failure();
    if (!response.isEventStream) return yield unwrap(response, await response.text());
    for await (const { event = 'message', data } of response.events()) {
      if (data && !/^(ping|heartbeat)$/i.test(event)) yield unwrap(response, data);
    }
  }

  close(): void {
    this.#http.close();
  }

  async #readCard(): Promise<Route> {
    const response = await this.#fetchCard(new URL(this.#settings.url));
    const card = parseAnswer(response, await response.text(), cardSchema, "an agent card's JSON");
    const url = endpointOf(this.#settings, card.url);
    return {
      url,
      streamUrl: urlUnder(url, '/stream'),
      streams: this.#settings.stream ?? card.capabilities?.streaming ?? false,
      takesIntents: card.capabilities?.extensions?.some(({ uri }) => uri === INTENT_EXTENSION) ?? false,
    };
  }

  /** A server's bare address stands for its well-known card, under either name. */
  async #fetchCard(url: URL): Promise<HttpResponse> {
    if (url.pathname !== '/') return this.#http.request(url);
    const [older, newer] = CARD_PATHS;
    const response = await this.#http.exchange(urlUnder(url, older));
    if (response.ok) return response;
    if (response.status !== 404) throw await response.failure();
    response.discard();
    return this.#http.request(urlUnder(url, newer));
  }
}

function unwrap(response: HttpResponse, text: string): Received {
  const { result, error } = parseAnswer(response, text, responseSchema, 'JSON-RPC');
  if (error) throw response.error('agent_failed', `reported error ${error.code}`, error.message);
  if (!result) throw response.unexpected(text, 'a JSON-RPC result');
  return { result, response };
}

/** Where to post messages. A card cannot send the user's token and headers to another server. */
export function endpointOf({ url, endpoint, token, headers }: SettingsOf<'bailian'>, named: string): URL {
  const target = new URL(endpoint ?? named);
  if (endpoint || !(token || headers) || sameServer(target, new URL(url))) return target;
  const problem = `the card at ${publicUrl(url)} names another server, ${publicUrl(target)}`;
  throw new VoxpinError('bad_response', `${problem}: to send it your token and headers, set agent.endpoint`);
}

function sameServer(a: URL, b: URL): boolean {
  const sameHost = a.hostname === b.hostname || (isLoopback(a.hostname) && isLoopback(b.hostname));
  return sameHost && a.protocol === b.protocol && a.port === b.port;
}
