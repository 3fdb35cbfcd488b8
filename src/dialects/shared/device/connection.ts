import type { IncomingMessage } from 'node:http';
import type { SecureContext } from 'node:tls';
import { WebSocket } from 'ws';
import type { WireFrame } from '../../../conversation/channel.ts';
import { publicUrl } from '../../../core/addresses.ts';
import { Timer } from '../../../core/clock.ts';
import type { Emitter } from '../../../core/emitter.ts';
import type { ErrorCode } from '../../../core/error-codes.ts';
import { asVoxpinError, VoxpinError } from '../../../core/errors.ts';
import { DEFAULT_LIMITS, HttpResponse } from '../../../core/http-response.ts';
import { webSocketProxy } from '../../../core/proxy-connection.ts';
import { redact } from '../../../core/redact.ts';
import { credentialIn, secretsOf } from '../../../core/secrets.ts';
import { withClockAdvice } from '../../../transport/tls.ts';
import {
  SOCKET_OPTIONS,
  Socket,
  type SocketEnd,
  type SocketSettings,
  UNAVAILABLE_CLOSE_CODES,
} from '../../../transport/websocket/socket.ts';
import { type Describe, wireFrame } from '../wire.ts';

/** Far more than any reply needs, even from a server that sends minutes of sound at once. */
const MAX_MESSAGES_PER_S = 1000;
/** For the body of an answer that refuses the upgrade. */
const REFUSAL_LIMITS = { ...DEFAULT_LIMITS, totalMs: 1000, maxBytes: 16 * 1024 };

/** `refused` says that the server turned the device away, so that trying again soon is of no use. */
export type EndKind = SocketEnd['kind'] | 'refused';

/** What a dialect knows of its handshake. */
export interface Handshake {
  /** The dialect's name. */
  readonly dialect: string;
  /** The server's message that completes it, such as `hello`. */
  readonly greeting: string;
  /** What to do when the server turns the device away, such as `Check the token`. */
  readonly loginAdvice: string;
  readonly urlAdvice: string;
  readonly describe: Describe;
}

export interface Target {
  readonly url: string;
  readonly headers?: Readonly<Record<string, string>>;
  /** Added to the URL. Unlike the URL's own query, it is no secret. */
  readonly query?: Readonly<Record<string, string>>;
  readonly subprotocol?: string;
  /** Blanked in errors and on the wire view, as are the Authorization header and what the URL carries. */
  readonly secrets?: readonly (string | undefined)[];
}

/** What a connection takes from its channel, or from a probe. */
export interface ConnectionParts extends Omit<SocketSettings, 'outward' | 'maxMessagesPerS'> {
  readonly secureContext?: SecureContext;
  /** For the server's greeting. */
  readonly timeoutMs: number;
  readonly wire?: Emitter<WireFrame>;
  /** A message was not understood. */
  refused?(error: VoxpinError): void;
  alive?(): void;
  /** Called once, unless this side closed it. */
  closed(error: VoxpinError, kind: EndKind): void;
}

export interface ConnectionListener {
  opened(): void;
  /** What it throws goes to `refused`, or ends a connection that has had no greeting. */
  message(data: string | Buffer, stale: boolean): void;
}

/** Whether a refusal with this code says only that the server cannot reach its agent for now. */
export function isAgentAbsent(code: ErrorCode): boolean {
  return ['agent_unreachable', 'unreachable', 'cut_short', 'timeout'].includes(code);
}

/** A device's WebSocket. It limits the wait for the server's greeting, hides secrets, and names the cause of its end. */
export class Connection {
  readonly #handshake: Handshake;
  readonly #parts: ConnectionParts;
  readonly #listener: ConnectionListener;
  readonly #name: string;
  readonly #secrets: readonly (string | undefined)[];
  readonly #timer: Timer;
  readonly #keepAlive: Timer;
  readonly #socket: Socket;
  readonly #meter: ConnectionParts['meter'];
  #state: 'dialling' | 'open' | 'closed' = 'dialling';
  #greeted = false;
  #closeCode = 0;

  constructor(target: Target, handshake: Handshake, parts: ConnectionParts, listener: ConnectionListener) {
    const { url, query = {}, headers, subprotocol, secrets = [] } = target;
    const { clock, timeoutMs, secureContext } = parts;
    this.#handshake = handshake;
    this.#parts = parts;
    this.#meter = parts.meter;
    this.#listener = listener;
    this.#name = publicUrl(url);
    this.#secrets = [...secrets, credentialIn(headers?.Authorization ?? ''), ...secretsOf(new URL(url))];
    const options = { ...SOCKET_OPTIONS, headers, secureContext, ...webSocketProxy(url, timeoutMs) };
    const address = new URL(url);
    for (const [name, value] of Object.entries(query)) address.searchParams.set(name, value);
    const socket = new (parts.WebSocket ?? WebSocket)(address, subprotocol ?? [], options);
    socket.on('close', (code) => {
      this.#closeCode = code;
    });
    this.#socket = new Socket(
      socket,
      { ...parts, outward: 'up', maxMessagesPerS: MAX_MESSAGES_PER_S },
      {
        message: (data, stale) => this.#receive(data, stale),
        flooded: (error) => parts.refused?.(error),
        alive: parts.alive,
        closed: (end) => this.#closed(end),
      },
    );
    socket.on('unexpected-response', (_, response) => void this.#answeredHttp(response));
    socket.on('open', () => {
      this.#state = 'open';
      listener.opened();
      // Later pings are measured against it.
      this.#socket.ping();
    });
    this.#keepAlive = new Timer(clock);
    this.#timer = new Timer(clock);
    this.#timer.set(timeoutMs, () =>
      this.fail('session_timeout', `sent no ${handshake.greeting} within ${timeoutMs / 1000} s`),
    );
  }

  get greeted(): boolean {
    return this.#greeted;
  }

  /** The server's greeting has come. */
  markGreeted(): void {
    this.#timer.clear();
    this.#greeted = true;
  }

  /** Drops the message unless the socket is open. Sound is binary, or comes with a `describe` that leaves it out. */
  send(data: string | Uint8Array, describe?: Describe): void {
    if (!this.#meter) this.#show('up', data, describe);
    else if (describe || typeof data !== 'string') this.#meter.sentFrame();
    this.#socket.send(data);
  }

  ping(answered: (lateMs: number) => void): void {
    this.#socket.ping(answered);
  }

  /** Calls `send` at each interval until the connection ends, for a server that wants a ping in its own protocol. */
  keepAlive(intervalMs: number, send: () => void): void {
    this.#keepAlive.set(intervalMs, () => {
      this.keepAlive(intervalMs, send);
      send();
    });
  }

  close(): Promise<void> {
    this.#release();
    return this.#socket.close();
  }

  terminate(): void {
    this.#release();
    this.#socket.terminate();
  }

  /** Ends the connection, since the server has turned the device away. After a `temporary` refusal it tries again soon. */
  refuse(code: ErrorCode, reason: string, temporary: boolean = isAgentAbsent(code)): void {
    this.fail(code, `refused the device: ${reason}`, temporary ? 'broken' : 'refused');
  }

  /** Ends the connection. `problem` completes "the server at URL". */
  fail(code: ErrorCode, problem: string, kind: EndKind = 'broken'): void {
    if (this.#state === 'closed') return;
    this.terminate();
    this.#parts.closed(new VoxpinError(code, `the server at ${this.#name} ${this.redact(problem)}`), kind);
  }

  /** For what the server has said. */
  redact(text: string): string {
    return redact(text, this.#secrets);
  }

  #release(): void {
    this.#state = 'closed';
    this.#timer.clear();
    this.#keepAlive.clear();
  }

  #receive(data: string | Buffer, stale: boolean): void {
    this.#parts.alive?.();
    if (this.#meter) this.#meter.received();
    else this.#show('down', data);
    try {
      this.#listener.message(data, stale);
    } catch (cause) {
      const { code, message } = asVoxpinError(cause);
      if (this.greeted) this.#parts.refused?.(new VoxpinError(code, this.redact(message)));
      else this.fail('bad_response', `does not speak ${this.#handshake.dialect}: ${message}`, 'refused');
    }
  }

  async #answeredHttp(incoming: IncomingMessage): Promise<void> {
    const { loginAdvice, urlAdvice } = this.#handshake;
    const origin = { name: this.#name, clock: this.#parts.clock, limits: REFUSAL_LIMITS, redact: String };
    const response = new HttpResponse(incoming, origin);
    const body = this.redact(await response.text().catch(() => '')).trim();
    const said = body && !body.startsWith('<') ? ` (${body.replace(/\s+/g, ' ').slice(0, 200)})` : '';
    const { status } = response;
    const answer = `HTTP ${status}${said}`;
    if (status === 401 || status === 403) this.refuse('unauthorized', `${answer}. ${loginAdvice}`);
    else if (status === 429) this.refuse('rate_limited', `${answer}. A quota or a rate limit is used up`);
    else if (status >= 500) this.refuse('session_refused', answer, true);
    else this.refuse('session_refused', `${answer}. ${urlAdvice}`);
  }

  #closed({ kind, reason, said }: SocketEnd): void {
    const { greeting, loginAdvice } = this.#handshake;
    if (this.greeted) this.fail(kind === 'orderly' ? 'session_ended' : 'link_lost', `is gone: ${reason}`, kind);
    else if (this.#state !== 'open') this.fail('unreachable', `cannot be reached: ${withClockAdvice(reason)}`);
    else if (UNAVAILABLE_CLOSE_CODES.includes(this.#closeCode))
      this.fail('link_lost', `is gone: ${reason} before its ${greeting}`);
    else if (said) this.refuse('session_refused', `${reason} before its ${greeting}. ${loginAdvice}`);
    // It says nothing of the login, but a server that always does this must not be called every second.
    else this.fail('link_lost', `is gone: ${reason} before its ${greeting}`, 'refused');
  }

  #show(way: 'up' | 'down', data: string | Uint8Array, describe = this.#handshake.describe): void {
    const { wire } = this.#parts;
    if (!wire?.observed) return;
    const frame = wireFrame(describe, way, this.#name, data);
    wire.emit(frame.audio ? frame : { ...frame, text: this.redact(frame.text) });
  }
}
