import * as z from 'zod';
import { publicUrl } from '../../../core/addresses.ts';
import { type Clock, sleep } from '../../../core/clock.ts';
import { VoxpinError } from '../../../core/errors.ts';
import { HttpClient } from '../../../core/http.ts';
import { packageVersion } from '../../../core/package-version.ts';
import { isSecure } from '../../../core/proxy.ts';
import { shorten } from '../../../core/shorten.ts';
import { parseWith } from '../../../transport/json-rpc.ts';
import type { Endpoint } from './connection.ts';
import { authorizationFor, type Identity } from './identity.ts';

/** The firmware's wait between two questions about its activation. */
const POLL_MS = 3000;
const PENDING = 202;

const replySchema = z.object({
  websocket: z
    .object({
      url: z
        .url({ protocol: /^wss?$/, error: 'must be a URL that starts with ws:// or wss://' })
        .regex(/^[^#]*$/, 'must have no #'),
      token: z
        .string()
        .trim()
        .regex(/^[ -~]*$/, 'must be printable ASCII, since it goes in a header')
        .nullish(),
    })
    .nullish(),
  mqtt: z.unknown().optional(),
  activation: z
    .object({
      code: z.union([z.string(), z.number()]).nullish(),
      message: z.string().nullish(),
      challenge: z.string().nullish(),
    })
    .nullish(),
});

export interface DiscoveryParts extends Identity {
  readonly clock: Clock;
  readonly timeoutMs: number;
  readonly signal: AbortSignal;
  /** The server does not know the device yet, and `advice` tells its owner what to do. Called again for each new code. */
  unclaimed(advice: string): void;
}

/** Asks a discovery address where the socket is, and waits for the device's activation. A socket's address is its own answer. */
export async function discover(server: Endpoint, parts: DiscoveryParts): Promise<Endpoint> {
  if (/^wss?:/i.test(server.url)) return server;
  const { clock, timeoutMs, signal } = parts;
  const http = new HttpClient(clock, {
    headers: {
      ...parts.headers,
      'activation-version': '1',
      authorization: server.token && authorizationFor(server.token),
    },
    secureContext: parts.secureContext,
    limits: { firstByteMs: timeoutMs, totalMs: timeoutMs, maxBytes: 64 * 1024 },
  });
  const activateUrl = new URL(server.url);
  activateUrl.pathname = activateUrl.pathname.replace(/\/?$/, '/activate');
  // A server picks its firmware updates by these.
  const json = { application: { name: 'voxpin', version: packageVersion() }, board: { type: 'voxpin' } };
  let advice: string | undefined;
  try {
    for (;;) {
      const response = await http.request(server.url, { json, signal, repeatable: true });
      const reply = parseWith(replySchema, await response.json(), 'bad_response', publicUrl(server.url));
      const { code, message, challenge } = reply.activation ?? {};
      if (!code && !challenge) return endpointIn(reply, server);
      const latest = adviceFor(code, message);
      if (latest !== advice) parts.unclaimed(latest);
      if (advice !== undefined) await sleep(clock, POLL_MS, signal);
      advice = latest;
      // As the firmware does, it asks for the code again after ten tries, since a code expires.
      for (let tries = 0; challenge && tries < 10; tries++) {
        const answer = await http.request(activateUrl, { json: {}, signal, repeatable: true });
        answer.discard();
        if (answer.status !== PENDING) break;
        await sleep(clock, POLL_MS, signal);
      }
    }
  } finally {
    http.close();
  }
}

function adviceFor(code: string | number | null | undefined, message: string | null | undefined): string {
  const step = code ? `enter the code ${String(code).slice(0, 64)}` : 'add it';
  const said = message ? ` The server says: ${shorten(message.replace(/\s+/g, ' '), 200)}` : '';
  return `the device is not activated yet: ${step} in the server's console.${said}`;
}

function endpointIn({ websocket, mqtt }: z.output<typeof replySchema>, server: Endpoint): Endpoint {
  const fault = (problem: string): VoxpinError =>
    new VoxpinError('bad_response', `${publicUrl(server.url)} ${problem}`);
  if (!websocket) {
    throw fault(
      mqtt
        ? "offers only MQTT with UDP, which Voxpin does not speak. Give the server's ws:// address instead"
        : 'named no WebSocket: check that this is the discovery address, which usually ends in /xiaozhi/ota/',
    );
  }
  const [from, to] = [new URL(server.url), new URL(websocket.url)];
  if (isSecure(from) && !isSecure(to)) throw fault('named a ws:// address, which would carry speech in the clear');
  // The profile's token goes only to the server that it was given for.
  return { url: websocket.url, token: websocket.token || (from.host === to.host ? server.token : undefined) };
}
