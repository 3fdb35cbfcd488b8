import { createServer, IncomingMessage, type RequestListener, STATUS_CODES } from 'node:http';
import type { Duplex } from 'node:stream';
import { bearerOf, tokenMatches, webPageRefusal } from '../../core/http-guard.ts';
import { listenOn } from '../../core/listen.ts';

interface ListenerOptions {
  readonly port: number;
  readonly host: string;
  readonly token?: string;
  /** False leaves the token of a WebSocket to `onUpgrade`. */
  readonly checksUpgrades?: boolean;
  readonly onRequest?: RequestListener;
  onUpgrade?(request: IncomingMessage, socket: Duplex, head: Buffer): void;
}

export interface Listener {
  /** `HOST:PORT`, as it goes in a URL. */
  readonly authority: string;
  /** Serves a connection that came to another port. */
  adopt(socket: Duplex): void;
  close(): Promise<void>;
}

/** How long a request may take to arrive whole. */
const REQUEST_MS = 30_000;
const KEEP_ALIVE_MS = 65_000;

/**
 * Node hands every request with an Upgrade header to the `upgrade` listener. Java's HttpClient and `curl --http2` offer an
 * upgrade to HTTP/2 with each plain request, and those must be served as they are.
 */
class WebSocketOrPlain extends IncomingMessage {
  get upgrade(): boolean {
    return this.headers.upgrade?.toLowerCase() === 'websocket';
  }

  set upgrade(_asked: boolean) {}
}

/** One port for every protocol. It turns away web pages, and WebSockets that lack the token. */
export async function listen(options: ListenerOptions): Promise<Listener> {
  const { port, host, token, checksUpgrades = true, onRequest, onUpgrade } = options;
  // It has no pages, but Python's websocket-client gives the server's own address as its Origin.
  const policy = { hasToken: Boolean(token), ownPages: true };
  const server = createServer({
    IncomingMessage: WebSocketOrPlain,
    requestTimeout: REQUEST_MS,
    keepAliveTimeout: KEEP_ALIVE_MS,
  });
  server.on('request', (request, response) => {
    const refusal = webPageRefusal(request, policy);
    if (refusal) response.writeHead(403, { 'content-type': 'text/plain' }).end(`${refusal}\n`);
    else if (onRequest) onRequest(request, response);
    else response.writeHead(426, { upgrade: 'websocket' }).end();
  });
  server.on('upgrade', (request: IncomingMessage, socket: Duplex, head: Buffer) => {
    if (webPageRefusal(request, policy)) refuse(socket, 403);
    else if (checksUpgrades && !tokenMatches(token, bearerOf(request))) refuse(socket, 401);
    else if (onUpgrade) onUpgrade(request, socket, head);
    else refuse(socket, 404);
  });
  const { authority } = await listenOn(server, { port, host }, 'Choose another with --port');
  return {
    authority,
    adopt: (socket) => void server.emit('connection', socket),
    close: (): Promise<void> =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}

function refuse(socket: Duplex, status: number): void {
  socket.on('error', () => socket.destroy());
  socket.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nconnection: close\r\n\r\n`, () => socket.destroy());
}
