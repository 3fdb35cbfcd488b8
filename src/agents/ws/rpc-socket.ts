import type { WebSocket } from 'ws';
import { type Clock, Timer } from '../../core/clock.ts';
import { asVoxpinError, messageOf, VoxpinError } from '../../core/errors.ts';
import { Heartbeat } from '../../core/heartbeat.ts';
import { parseRpc, type Rpc } from '../../transport/json-rpc.ts';
import { LineReader } from './framing.ts';

const CLOSE_MS = 1000;
/** Bytes that the other side has not read yet. Past this the socket is dropped. */
const MAX_BACKLOG_BYTES = 32 * 1024 * 1024;

/** A frame may hold many messages, and may end in the middle of a character. */
export const SOCKET_OPTIONS = { maxPayload: 8 * 1024 * 1024, perMessageDeflate: false, skipUTF8Validation: true };

interface RpcListener {
  message(rpc: Rpc): void;
  /** A line that is not a JSON-RPC message. The socket carries on. */
  fault(error: VoxpinError): void;
  /** Called once, also when the socket never opened. */
  closed(reason: string): void;
}

/** JSON-RPC messages over a WebSocket, one a line, with a heartbeat that ends it before a message can arrive late. */
export class RpcSocket {
  readonly #socket: WebSocket;
  readonly #timer: Timer;
  readonly #backlogs = new Map<string, number>();
  #heartbeat: Heartbeat | undefined;
  #reason: string | undefined;

  constructor(socket: WebSocket, clock: Clock) {
    this.#socket = socket;
    this.#timer = new Timer(clock);
  }

  get isOpen(): boolean {
    return this.#socket.readyState === this.#socket.OPEN;
  }

  start(listener: RpcListener): void {
    const reader = new LineReader();
    if (this.isOpen) this.#startHeartbeat();
    this.#socket
      .on('open', () => this.#startHeartbeat())
      .on('message', (frame: Buffer) => {
        if (!this.#heartbeat?.check()) return;
        for (const line of reader.read(frame)) {
          const rpc = typeof line === 'string' ? parsed(line) : line;
          if (rpc instanceof VoxpinError) listener.fault(rpc);
          else listener.message(rpc);
        }
      })
      .on('pong', () => this.#heartbeat?.answered())
      .on('error', (error) => this.#drop(messageOf(error)))
      .on('close', (code) => {
        this.#timer.clear();
        this.#heartbeat?.stop();
        listener.closed(this.#reason ?? `the socket closed with code ${code}`);
      });
  }

  /** How much of what was sent for `owner` still waits to leave, in characters. */
  backlogOf(owner: string): number {
    return this.#backlogs.get(owner) ?? 0;
  }

  /** Drops the message unless the socket is open. */
  send(message: string, owner?: string): void {
    if (!this.isOpen) return;
    const waits = owner !== undefined && this.#socket.bufferedAmount > 0;
    if (waits) this.#charge(owner, message.length);
    this.#socket.send(`${message}\n`, waits ? () => this.#charge(owner, -message.length) : undefined);
    if (this.#socket.bufferedAmount > MAX_BACKLOG_BYTES) this.#drop('the other side left 32 MB unread');
  }

  /** Sends what is in flight, within a time limit. */
  async close(): Promise<void> {
    if (this.#socket.readyState === this.#socket.CLOSED) return;
    const closed = new Promise((resolve) => this.#socket.once('close', resolve));
    this.#timer.set(CLOSE_MS, () => this.#socket.terminate());
    this.#socket.close(1001);
    await closed;
  }

  #charge(owner: string, length: number): void {
    const backlog = this.backlogOf(owner) + length;
    if (backlog > 0) this.#backlogs.set(owner, backlog);
    else this.#backlogs.delete(owner);
  }

  #startHeartbeat(): void {
    this.#heartbeat = new Heartbeat({
      ping: () => {
        this.#heartbeat?.pinged();
        this.#socket.ping();
      },
      stalled: ({ message }) => this.#drop(message),
    });
  }

  #drop(reason: string): void {
    this.#reason ??= reason;
    this.#socket.terminate();
  }
}

function parsed(line: string): Rpc | VoxpinError {
  try {
    return parseRpc(line);
  } catch (error) {
    return asVoxpinError(error);
  }
}
