import { writeSync } from 'node:fs';
import { Socket } from 'node:net';

/** It holds the frames of one tick of a busy thread, and still fits a core's own cache. */
const OUTBOX_BYTES = 256 * 1024;
const MAX_BYTES_PER_CHARACTER = 3;

/**
 * Every socket of a thread makes its packets in this, and they all leave together, by the next tick at the latest.
 * Each system call drives other code out of the processor's caches, so it is cheaper to make them one after another.
 */
export const outbox = Buffer.allocUnsafeSlow(OUTBOX_BYTES);
/** Each part of the outbox starts where the one before it ends. */
const parts: { readonly writer: SocketWriter; end: number }[] = [];
let used = 0;
let flushDue = false;

/** The most room that a piece can take. */
export function mostBytesOf(piece: string | Uint8Array): number {
  return typeof piece === 'string' ? piece.length * MAX_BYTES_PER_CHARACTER : piece.length;
}

/** Gives the place in the outbox at which that many bytes are free. */
export function reserve(bytes: number): number {
  if (used + bytes > OUTBOX_BYTES) flush();
  return used;
}

/** Copies a piece into reserved room, and gives the place at which it ends. */
export function put(piece: string | Uint8Array, at: number): number {
  if (typeof piece === 'string') return at + outbox.write(piece, at);
  outbox.set(piece, at);
  return at + piece.length;
}

/** Sends what the outbox holds. */
export function flush(): void {
  let start = 0;
  for (const { writer, end } of parts) {
    writer.send(start, end);
    start = end;
  }
  parts.length = used = 0;
}

function flushAll(): void {
  flushDue = false;
  flush();
}

/** Runs `job`, and then sends what it wrote without waiting for the next tick. */
export function flushAfter(job: () => void): void {
  flushDue = true;
  try {
    job();
  } finally {
    flushAll();
  }
}

/** Node gives a socket's descriptor only here. It is -1 on Windows. */
type Handled = Socket & { readonly _handle?: { readonly fd: number } | null };

/** Takes over the writing of one socket, so that whatever is written to it keeps its order. */
export class SocketWriter {
  readonly #socket: Handled;
  readonly #encrypted: boolean;
  /** Known while the socket is idle. Bytes then go straight to the kernel, which spares a request and a callback. */
  #descriptor = -1;

  constructor(socket: Socket) {
    this.#socket = socket;
    this.#encrypted = 'encrypted' in socket;
    const write = (piece: string | Uint8Array, ...rest: unknown[]): boolean => this.#write(piece, rest.at(-1));
    Object.assign(socket, { write });
  }

  /** Bytes that the kernel had no room for. */
  get backlog(): number {
    return this.#descriptor < 0 ? this.#socket.writableLength : 0;
  }

  /** The bytes from the place that `reserve` gave, up to `end`, are this socket's. */
  commit(end: number): void {
    const last = parts.at(-1);
    if (last?.writer === this) last.end = end;
    else parts.push({ writer: this, end });
    used = end;
    if (!flushDue) process.nextTick(flushAll);
    flushDue = true;
  }

  /** Only for `flush`. It copies no bytes but those that have to wait. */
  send(start: number, end: number): void {
    const socket = this.#socket;
    // Its descriptor may belong to another socket by now.
    if (!socket._handle) return;
    if (this.#descriptor < 0 && socket.writableLength === 0 && !socket.connecting) {
      if (this.#encrypted) {
        // Before it returns, Node has encrypted or copied what an idle TLS socket is given.
        this.#queue(outbox.subarray(start, end));
        return;
      }
      this.#descriptor = socket._handle.fd;
    }
    const rest = start + this.#handToKernel(start, end);
    if (rest < end) this.#queue(Buffer.from(outbox.subarray(rest, end)));
  }

  #write(piece: string | Uint8Array, callback: unknown): boolean {
    const bytes = mostBytesOf(piece);
    if (bytes <= OUTBOX_BYTES && typeof callback !== 'function') this.commit(put(piece, reserve(bytes)));
    else {
      flush();
      this.#queue(piece, callback as (() => void) | undefined);
    }
    return true;
  }

  #handToKernel(start: number, end: number): number {
    try {
      return this.#descriptor < 0 ? 0 : writeSync(this.#descriptor, outbox, start, end - start);
    } catch {
      // The kernel has no room, or the connection has failed. The socket's own write finds out which.
      return 0;
    }
  }

  #queue(piece: string | Uint8Array, callback?: () => void): void {
    this.#descriptor = -1;
    if (this.#socket.writable || callback) Socket.prototype.write.call(this.#socket, piece, undefined, callback);
  }
}
