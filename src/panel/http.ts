import { readFile } from 'node:fs/promises';
import { createServer, type IncomingMessage, STATUS_CODES } from 'node:http';
import { getRequestListener, type HttpBindings } from '@hono/node-server';
import { Hono } from 'hono/tiny';
import { type WebSocket, WebSocketServer } from 'ws';
import { LOOPBACK } from '../core/addresses.ts';
import { asVoxpinError, messageOf } from '../core/errors.ts';
import { bearerOf, checkBinding, tokenMatches, webPageRefusal } from '../core/http-guard.ts';
import { listenOn } from '../core/listen.ts';
import { packageFile } from '../core/package-file.ts';
import { MAX_MESSAGE_BYTES } from '../transport/json-rpc.ts';
import { CODE_HEADER, ENDS_AT_HEADER } from './headers.ts';
import type { SavedScenario } from './saved-scenario.ts';

export const PAGE_FOLDER = 'dist/page';
const MAX_WAV_BYTES = 16 * 1024 * 1024;
const MAX_TABS = 16;

const FILES = {
  'index.html': 'text/html; charset=utf-8',
  'main.js': 'text/javascript',
  'capture-worklet.js': 'text/javascript',
  'style.css': 'text/css',
};

/** No script but ours runs, nothing is fetched from elsewhere, and no other site can frame the controls. */
const HEADERS = {
  'content-security-policy':
    "default-src 'self'; img-src data:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-store',
};

export interface Binding {
  readonly port: number;
  readonly host?: string;
  readonly token?: string;
}

export interface Routes {
  tab(socket: WebSocket): void;
  speak(body: AsyncIterable<Buffer>, name: string, sentAt: number | undefined): Promise<void>;
  scenario(): SavedScenario;
}

function pageRefusal(request: IncomingMessage, token: string | undefined): string | undefined {
  return webPageRefusal(request, { hasToken: token !== undefined, ownPages: true });
}

function hasToken(request: IncomingMessage, token: string | undefined): boolean {
  return tokenMatches(token, bearerOf(request), new URLSearchParams(request.url?.split('?')[1]).get('token'));
}

function appFor(routes: Routes, token: string | undefined): Hono<{ Bindings: HttpBindings }> {
  const app = new Hono<{ Bindings: HttpBindings }>();
  app.use(async (c, next) => {
    for (const [name, value] of Object.entries(HEADERS)) c.header(name, value);
    const refusal = pageRefusal(c.env.incoming, token);
    return refusal ? c.text(refusal, 403) : next();
  });
  // The page's own files hold nothing of the device, and the page has to ask for the token.
  for (const [name, type] of Object.entries(FILES)) {
    app.get(name === 'index.html' ? '/' : `/${name}`, async (c) =>
      c.body(await readFile(packageFile(`${PAGE_FOLDER}/${name}`), 'utf8'), 200, { 'content-type': type }),
    );
  }
  return app
    .use(async (c, next) => (hasToken(c.env.incoming, token) ? next() : c.text('the panel needs its token', 401)))
    .get('/access', (c) => c.body(null, 204))
    .get('/scenario', (c) => {
      const { yaml, endsAt } = routes.scenario();
      if (endsAt !== undefined) c.header(ENDS_AT_HEADER, String(endsAt));
      return c.body(yaml, 200, { 'content-type': 'application/yaml' });
    })
    .post('/speech', async (c) => {
      if (!(Number(c.req.header('content-length')) <= MAX_WAV_BYTES))
        return c.text('a WAV file may be 16 MB at most', 413, { [CODE_HEADER]: 'too_large' });
      const { name = 'the file', sentAt } = c.req.query();
      // A request that is destroyed could not be told why it was refused.
      const body = c.env.incoming.iterator({ destroyOnReturn: false });
      await routes.speak(body, name, sentAt ? Number(sentAt) : undefined);
      return c.body(null, 204);
    })
    .onError((error, c) => c.text(messageOf(error), 400, { [CODE_HEADER]: asVoxpinError(error).code }));
}

/** Serves the page and its socket, to this panel's own page alone. */
export async function servePanel(
  { port, host = LOOPBACK, token }: Binding,
  routes: Routes,
): Promise<{ url: string; stop(): Promise<void> }> {
  checkBinding(host, token, 'set VOXPIN_PANEL_TOKEN');
  const sockets = new WebSocketServer({ noServer: true, maxPayload: MAX_MESSAGE_BYTES });
  const server = createServer(getRequestListener(appFor(routes, token).fetch, { overrideGlobalObjects: false }));
  server.on('upgrade', (request, socket, head) => {
    const status = pageRefusal(request, token)
      ? 403
      : !hasToken(request, token)
        ? 401
        : sockets.clients.size >= MAX_TABS && 503;
    if (status)
      socket.on('error', () => {}).end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nconnection: close\r\n\r\n`);
    else sockets.handleUpgrade(request, socket, head, routes.tab);
  });
  const { authority } = await listenOn(server, { port, host }, 'Give --panel another');
  return {
    url: `http://${authority}/`,
    async stop() {
      for (const socket of sockets.clients) socket.terminate();
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}
