import type { Socket } from 'node:net';
import type { WireFrame } from '../../conversation/channel.ts';
import type { Network } from '../../conversation/dialect.ts';
import { type Clock, Timer } from '../../core/clock.ts';
import { asVoxpinError, messageOf, VoxpinError } from '../../core/errors.ts';
import { Heartbeat } from '../../core/heartbeat.ts';
import { checkSendable, MAX_MESSAGE_BYTES } from '../../transport/json-rpc.ts';
import { type Extension, isExtension, parseExtension } from './extension.ts';
import { createFraming, type Framing, type FramingParts, MAX_PAYLOAD_BYTES } from './framing.ts';
import { fromPacket, type Message, type Outgoing, type Packet, toPacket } from './messages.ts';

/** For the handshake and the hello. */
export const GREETING_MS = 10_000;
/** For what is still to be written when a connection closes. */
const CLOSE_MS = 1000;
const MAX_UNSENT_BYTES = 8 * 1024 * 1024;
/** What a frame that waits takes in memory besides its bytes, of which it may have only three. */
const FRAME_COST_BYTES = 200;
/** Leaves room for the fields around it. */
const PIECE_BYTES = MAX_PAYLOAD_BYTES - 16;

export type Received = Message | Extension;

export interface ConnectionParts extends Pick<FramingParts, 'key' | 'device'> {
  /** The other side, as an error names it. */
  readonly peer: string;
  /** What the wire view says that the messages travel on. */
  readonly via: string;
  readonly clock: Clock;
  readonly network?: Network;
  readonly heartbeat?: boolean;
  readonly wire?: { readonly observed: boolean; emit(frame: WireFrame): void };
}

export interface ConnectionListener {
  /** Messages can be sent from now on. */
  opened?(): void;
  /** Whatever it throws ends the connection. */
  message(message: Received, stale: boolean): void;
  alive?(): void;
  /** Called once, unless this side called `close`. */
  closed(error: VoxpinError): void;
}

/** Either end of one connection. It frames and encrypts, answers pings, and names the cause of its end. */
export class Connection {
  readonly #socket: Socket;
  readonly #parts: ConnectionParts;
  readonly #listener: ConnectionListener;
  readonly #framing: Framing;
  readonly #timer: Timer;
  readonly #ways: readonly [outward: WireFrame['way'], inward: WireFrame['way']];
  #heartbeat: Heartbeat | undefined;
  #state: 'new' | 'greeted' | 'closed' = 'new';
  #unsentFrames = 0;
  #unread: Buffer = Buffer.alloc(0);
  /** The start of an extension's JSON. */
  #pieces: Buffer = Buffer.alloc(0);

  constructor(socket: Socket, parts: ConnectionParts, listener: ConnectionListener) {
    this.#socket = socket;
    this.#parts = parts;
    this.#listener = listener;
    this.#timer = new Timer(parts.clock);
    this.#ways = parts.device ? ['up', 'down'] : ['down', 'up'];
    this.#framing = createFraming({
      ...parts,
      write: (bytes) => {
        this.#unsentFrames++;
        socket.write(bytes, () => this.#unsentFrames--);
      },
      opened: () => listener.opened?.(),
      packet: (packet) => this.#carry(this.#ways[1], () => this.#guard(() => this.#receive(packet))),
    });
  }

  /** The hello has been exchanged. */
  get greeted(): boolean {
    return this.#state === 'greeted';
  }

  start(): void {
    this.#socket
      .setNoDelay(true)
      .on('data', (bytes: Buffer) => this.#guard(() => this.#read(bytes)))
      .on('error', (error) => this.#fail(new VoxpinError('link_lost', `is gone: ${messageOf(error)}`)))
      .on('end', () => this.#fail(new VoxpinError('link_lost', 'closed the connection')))
      .on('close', () => this.#fail(new VoxpinError('link_lost', 'closed the connection')));
    const silent = new VoxpinError('session_timeout', `sent no hello within ${GREETING_MS / 1000} s`);
    this.#timer.set(GREETING_MS, () => this.#fail(silent));
    this.#framing.start();
  }

  /** Throws `too_large` for an extension that is, and drops any message once the connection has closed. */
  send(message: Outgoing | Extension): void {
    const packets = isExtension(message) ? piecesOf(message) : [toPacket(message)];
    if (this.#state === 'closed') return;
    this.#show(this.#ways[0], message, packets);
    for (const packet of packets) this.#carry(this.#ways[0], () => this.#write(packet));
  }

  /** Says goodbye, and sends what is in flight within a time limit. */
  close(): Promise<void> {
    if (this.greeted) this.#write(toPacket({ type: 'DisconnectRequest' }));
    return this.#end();
  }

  /** Drops the connection without a word, and without telling the listener. */
  terminate(): void {
    this.#socket.destroy();
    void this.#end();
  }

  #read(bytes: Buffer): void {
    let unread = this.#unread.length === 0 ? bytes : Buffer.concat([this.#unread, bytes]);
    while (unread.length > 0 && this.#state !== 'closed') {
      const taken = this.#framing.read(unread);
      if (taken === 0) break;
      unread = unread.subarray(taken);
    }
    this.#unread = unread;
  }

  #receive(packet: Packet): void {
    if (this.#heartbeat?.check() === false) return;
    const decoded = fromPacket(packet);
    const message = decoded?.type === 'Voxpin' ? this.#assemble(decoded) : decoded;
    if (this.greeted) this.#listener.alive?.();
    if (!message) return;
    this.#show(this.#ways[1], message, [packet]);
    if (message.type === 'PingRequest') this.send({ type: 'PingResponse' });
    else if (message.type === 'PingResponse') this.#heartbeat?.answered();
    else if (message.type === 'DisconnectRequest') {
      this.#write(toPacket({ type: 'DisconnectResponse' }));
      throw new VoxpinError('link_lost', 'closed the connection');
    } else {
      if (!this.greeted) this.#greet(message);
      this.#listener.message(message, this.#heartbeat?.staleness() ?? false);
    }
  }

  #greet({ type }: Received): void {
    if (type !== (this.#parts.device ? 'HelloRequest' : 'HelloResponse')) {
      throw new VoxpinError('bad_message', `sent ${type} before its hello`);
    }
    this.#state = 'greeted';
    this.#timer.clear();
    if (this.#parts.heartbeat === false) return;
    this.#heartbeat = new Heartbeat({
      ping: () => {
        this.#heartbeat?.pinged();
        this.send({ type: 'PingRequest' });
      },
      stalled: (cause) => this.#fail(new VoxpinError('link_lost', `is gone: ${cause.message}`)),
    });
  }

  #assemble({ json, more }: Message<'Voxpin'>): Extension | undefined {
    // Each piece copies all before it, so there must be few.
    if (more && json.length < PIECE_BYTES / 2) throw new VoxpinError('bad_message', 'cut a message into small pieces');
    const all = Buffer.concat([this.#pieces, json]);
    if (all.length > MAX_MESSAGE_BYTES) throw new VoxpinError('too_large', 'sent a message of over 1 MB');
    this.#pieces = more ? all : Buffer.alloc(0);
    return more ? undefined : parseExtension(all);
  }

  #write(packet: Packet): void {
    // A frame that the system took at once is called back only after this tick, and leaves no length.
    const { writableLength } = this.#socket;
    const unsentBytes = writableLength && writableLength + this.#unsentFrames * FRAME_COST_BYTES;
    if (unsentBytes <= MAX_UNSENT_BYTES) this.#framing.send(packet);
    else this.#fail(new VoxpinError('too_slow', 'does not read what it is sent'));
  }

  #carry(way: WireFrame['way'], deliver: () => void): void {
    const { network } = this.#parts;
    if (network) network.carry(way, () => this.#state === 'closed' || deliver());
    else deliver();
  }

  #show(way: WireFrame['way'], message: Outgoing | Extension, packets: readonly Packet[]): void {
    const { wire, via } = this.#parts;
    if (!wire?.observed || message.type.startsWith('Ping')) return;
    const bytes = packets.reduce((total, { payload }) => total + payload.length + 3, 0);
    const audio = message.type === 'VoiceAssistantAudio';
    const shown = audio ? { ...message, data: `${message.data?.length ?? 0} bytes` } : message;
    wire.emit({ way, name: message.type, via, bytes, audio, text: JSON.stringify(shown, withoutLinks) });
  }

  #guard(work: () => void): void {
    try {
      if (this.#state !== 'closed') work();
    } catch (error) {
      this.#fail(asVoxpinError(error));
    }
  }

  #fail({ code, message }: VoxpinError): void {
    if (this.#state === 'closed') return;
    void this.#end();
    this.#listener.closed(new VoxpinError(code, `${this.#parts.peer} ${message}`));
  }

  async #end(): Promise<void> {
    const socket = this.#socket;
    if (this.#state === 'closed') return;
    this.#state = 'closed';
    this.#heartbeat?.stop();
    this.#parts.network?.clear();
    this.#timer.clear();
    if (socket.destroyed) return;
    this.#timer.set(CLOSE_MS, () => socket.destroy());
    await new Promise((resolve) => socket.end().once('close', resolve));
    this.#timer.clear();
  }
}

function piecesOf(extension: Extension): Packet[] {
  const json = Buffer.from(JSON.stringify(extension));
  checkSendable(json);
  return Array.from({ length: Math.ceil(json.length / PIECE_BYTES) }, (_, index) => {
    const end = (index + 1) * PIECE_BYTES;
    return toPacket({ type: 'Voxpin', json: json.subarray(end - PIECE_BYTES, end), more: end < json.length });
  });
}

/** Whoever has the address of a sound can hear it, so only its host is shown. */
function withoutLinks(_name: string, value: unknown): unknown {
  const isLink = typeof value === 'string' && /^https?:\/\/\S+$/.test(value) && URL.canParse(value);
  return isLink ? `${new URL(value).origin}/***` : value;
}
