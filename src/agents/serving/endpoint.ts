import type { IncomingMessage, ServerResponse } from 'node:http';
import type { HttpBindings } from '@hono/node-server';
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import type { Context, Hono } from 'hono';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import type { Agent } from '../../conversation/agent.ts';
import type { Tool } from '../../conversation/manifest.ts';
import type { Clock } from '../../core/clock.ts';
import { VoxpinError } from '../../core/errors.ts';
import type { Events } from '../../core/events.ts';
import { MAX_MESSAGE_BYTES, parseJson } from '../../transport/json-rpc.ts';

export type Env = { Bindings: HttpBindings };
export type Exchange = Context<Env>;

/** What each protocol's server is given. */
export interface Serving {
  readonly agent: Agent;
  readonly clock: Clock;
  readonly events: Events;
  /** Each protocol checks it where that protocol carries it, with `tokenMatches`. */
  readonly token?: string;
  /** The header or query parameter in which JoyInside's callers may put the token, besides Authorization. */
  readonly tokenName?: string;
  /** For a caller that announces no tools of its own. */
  readonly tools: readonly Tool[];
  /** Each `HOST` or `HOST:PORT` that DolphinX's /network/fetch may reach. */
  readonly allowFetch: readonly string[];
}

/** One protocol's share of the server. */
export interface Endpoint {
  /** The path of the URL that `--agent` takes. */
  readonly path: string;
  /** Mounted at the root. Its `onError` puts failures in the protocol's own shape. */
  readonly routes: Hono<Env>;
  close(): void;
}

const STATUS: Readonly<Record<string, ContentfulStatusCode>> = {
  bad_json: 400,
  bad_message: 400,
  bad_params: 400,
  too_deep: 400,
  unauthorized: 401,
  not_found: 404,
  conflict: 409,
  too_large: 413,
  busy: 429,
  timeout: 504,
};

export function statusFor({ code }: VoxpinError): ContentfulStatusCode {
  return STATUS[code] ?? 500;
}

/** The request's body, within the limits on size and nesting. */
export async function readJson(incoming: IncomingMessage): Promise<unknown> {
  const checkSize = (bytes: number): void => {
    if (bytes > MAX_MESSAGE_BYTES) throw new VoxpinError('too_large', 'the body is too large: the limit is 1 MB');
  };
  checkSize(Number(incoming.headers['content-length']));
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of incoming.iterator({ destroyOnReturn: false })) {
    bytes += chunk.length;
    checkSize(bytes);
    chunks.push(chunk);
  }
  return parseJson(Buffer.concat(chunks));
}

/** Aborts if the caller goes away before the response is whole. */
export function callerGone(outgoing: ServerResponse): AbortSignal {
  if (outgoing.destroyed) return AbortSignal.abort();
  const controller = new AbortController();
  outgoing.on('close', () => outgoing.writableEnded || controller.abort());
  return controller.signal;
}

/** Sends one event, with `data` as JSON. */
type SendEvent = (data: unknown, fields?: { id?: number; event?: string }) => void;

/**
 * Answers with server-sent events until `produce` settles, which must put its own failures into the stream. Events go
 * straight to the socket: through a web stream each would wait for several turns of the event loop.
 */
export async function streamEvents(
  outgoing: ServerResponse,
  produce: (send: SendEvent) => Promise<void>,
): Promise<Response> {
  outgoing.writeHead(200, {
    'content-type': 'text/event-stream; charset=utf-8',
    'cache-control': 'no-cache',
    'x-accel-buffering': 'no',
  });
  try {
    await produce((data, { id, event } = {}) => {
      const head = `${id === undefined ? '' : `id: ${id}\n`}${event === undefined ? '' : `event: ${event}\n`}`;
      outgoing.write(`${head}data: ${JSON.stringify(data ?? null)}\n\n`);
    });
  } finally {
    outgoing.end();
  }
  return RESPONSE_ALREADY_SENT;
}
