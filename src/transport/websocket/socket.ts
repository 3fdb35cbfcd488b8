import type { ClientOptions, WebSocket } from 'ws';
import type { Network } from '../../conversation/dialect.ts';
import type { Clock } from '../../core/clock.ts';
import { messageOf, type VoxpinError } from '../../core/errors.ts';
import { Heartbeat, STALE_MS } from '../../core/heartbeat.ts';
import type { RateLimit } from '../../core/rate-limit.ts';
import { MAX_MESSAGE_BYTES } from '../json-rpc.ts';
import { floodError, messageRate } from '../message-rate.ts';

const CLOSE_MS = 1000;
const BYTES_PER_MESSAGE = 16 * 1024;
/** Bytes that the other side has not read yet. Past this the socket is dropped. */
const MAX_BACKLOG_BYTES = 4 * 1024 * 1024;
/** Normal closure, and a close frame with no code. */
const ORDERLY = [1000, 1005];
const BROKEN = 1006;
/** Going away, a restart, try again later, and a bad gateway. */
export const UNAVAILABLE_CLOSE_CODES = [1001, 1012, 1013, 1014];

/** A message somewhat past our limit is refused with the socket kept. A larger one ends the socket. */
export const SOCKET_OPTIONS = { maxPayload: 2 * MAX_MESSAGE_BYTES, perMessageDeflate: false, closeTimeout: CLOSE_MS };

export interface SocketEnd {
  /** `orderly` is a close that either side meant, and `stalled` a connection that stopped answering. */
  readonly kind: 'orderly' | 'broken' | 'stalled';
  readonly reason: string;
  /** Whether the other side closed it with a close frame. */
  readonly said?: boolean;
}

export interface SocketListener {
  /** `stale` says that it may have been on its way for too long to act on. */
  message(data: string | Buffer, stale: boolean): void;
  /** A message was dropped unread, since too many have come. */
  flooded(error: VoxpinError): void;
  /** The other side has answered a ping. */
  alive?(): void;
  /** Called once, also when the socket never opened, unless this side closed it. */
  closed(end: SocketEnd): void;
}

/** What a fleet adds to the parts of a channel, to make each of its sockets cheaper. */
export interface SocketSavings {
  /** Runs the pings of many sockets in batches. It must keep real time. */
  readonly pingClock?: Clock;
  /** Counts messages in place of the wire view, which would describe each. */
  readonly meter?: { received(): void; sentFrame(): void };
  readonly WebSocket?: new (address: URL, protocols: string | string[], options: ClientOptions) => WebSocket;
}

export interface SocketSettings extends SocketSavings {
  /** The way that this end's own messages go. */
  readonly outward: 'up' | 'down';
  readonly clock: Clock;
  readonly maxMessagesPerS: number;
  readonly network?: Network;
  /** The connection has ended with no close handshake, and no answer to a ping shows that these messages arrived. */
  undelivered?(count: number): void;
}

/** Either end of a WebSocket, with a limit on the rate of messages and a heartbeat that tells when one is late. */
export class Socket {
  readonly #socket: WebSocket;
  readonly #settings: SocketSettings;
  readonly #network: Network | undefined;
  readonly #rate: RateLimit;
  #listener: SocketListener | undefined;
  #heartbeat: Heartbeat | undefined;
  #sent = 0;
  /** How many had been sent at the last ping that was answered. */
  #delivered = 0;
  #quickestPingMs = Number.POSITIVE_INFINITY;
  readonly #pings: { readonly at: number; readonly sent: number; answered?(lateMs: number): void }[] = [];
  #flood: VoxpinError | undefined;

  constructor(socket: WebSocket, settings: SocketSettings, listener: SocketListener) {
    const { clock, maxMessagesPerS } = settings;
    this.#socket = socket;
    this.#settings = settings;
    this.#network = settings.network;
    this.#listener = listener;
    this.#rate = messageRate(maxMessagesPerS, clock);
    if (socket.readyState === socket.OPEN) this.#startHeartbeat();
    socket
      .on('open', () => this.#startHeartbeat())
      .on('message', (data: Buffer, binary) => this.#receive(data, binary))
      .on('pong', () => this.#pong())
      .on('error', (error) => this.#fail({ kind: 'broken', reason: messageOf(error) }))
      .on('close', (code, reason) => {
        this.#heartbeat?.stop();
        if (code === BROKEN) settings.undelivered?.(this.#sent - this.#delivered);
        this.#carry('in', () => this.#fail(endOf(code, reason.toString())));
      });
  }

  /** Drops the message unless the socket is open. */
  send(data: string | Uint8Array): void {
    if (this.#network) this.#carry('out', () => this.#write(data));
    else this.#write(data);
  }

  /** `answered` is told how much later than the quickest so far the answer came. Only for an open socket. */
  ping(answered?: (lateMs: number) => void): void {
    this.#heartbeat?.pinged();
    this.#pings.push({ at: this.#settings.clock.now(), sent: this.#sent, answered });
    this.#socket.ping();
  }

  /** Sends what is in flight, within a time limit. The listener hears no more. */
  async close(code = 1000): Promise<void> {
    this.#detach();
    if (this.#socket.readyState === this.#socket.CLOSED) return;
    const closed = new Promise((resolve) => this.#socket.once('close', resolve));
    this.#socket.close(code);
    await closed;
  }

  /** Drops the connection without a word. The listener hears no more. */
  terminate(): void {
    this.#detach();
    this.#socket.terminate();
  }

  #write(data: string | Uint8Array): void {
    const socket = this.#socket;
    if (socket.readyState !== socket.OPEN) return;
    socket.send(data);
    this.#sent++;
    if (socket.bufferedAmount > MAX_BACKLOG_BYTES) this.#fail({ kind: 'stalled', reason: '4 MB were left unread' });
  }

  #receive(data: Buffer, binary: boolean): void {
    if (!this.#listener || this.#heartbeat?.check() === false) return;
    const { clock, maxMessagesPerS } = this.#settings;
    if (!this.#rate.admits(1 + Math.floor(data.length / BYTES_PER_MESSAGE))) {
      this.#flood ??= floodError(maxMessagesPerS);
      this.#listener.flooded(this.#flood);
      return;
    }
    const isStale = this.#heartbeat?.staleness;
    const arrivedAt = clock.now();
    this.#carry('in', () =>
      this.#listener?.message(
        binary ? data : data.toString(),
        isStale?.() === true || clock.now() - arrivedAt > STALE_MS,
      ),
    );
  }

  #pong(): void {
    const ping = this.#pings.shift();
    if (!ping) return;
    const tookMs = this.#settings.clock.now() - ping.at;
    this.#quickestPingMs = Math.min(this.#quickestPingMs, tookMs);
    this.#delivered = ping.sent;
    this.#heartbeat?.answered();
    this.#listener?.alive?.();
    ping.answered?.(tookMs - this.#quickestPingMs);
  }

  #carry(way: 'in' | 'out', deliver: () => void): void {
    if (this.#network)
      this.#network.carry((way === 'out') === (this.#settings.outward === 'up') ? 'up' : 'down', deliver);
    else deliver();
  }

  #startHeartbeat(): void {
    this.#heartbeat = new Heartbeat(
      { ping: () => this.ping(), stalled: ({ message }) => this.#fail({ kind: 'stalled', reason: message }) },
      this.#settings.pingClock,
    );
  }

  #fail(end: SocketEnd): void {
    const listener = this.#listener;
    if (!listener) return;
    this.terminate();
    listener.closed(end);
  }

  #detach(): void {
    if (this.#listener) this.#network?.clear();
    this.#listener = undefined;
    this.#heartbeat?.stop();
  }
}

function endOf(code: number, reason: string): SocketEnd {
  if (code === BROKEN) return { kind: 'broken', reason: 'the connection broke' };
  const kind = ORDERLY.includes(code) ? 'orderly' : 'broken';
  return { kind, said: true, reason: `the connection was closed with code ${code}${reason && ` (${reason})`}` };
}
