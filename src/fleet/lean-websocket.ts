import { randomFillSync } from 'node:crypto';
import { type ClientOptions, WebSocket } from 'ws';
import { flush, mostBytesOf, outbox, put, reserve, SocketWriter } from './outbox.ts';

/** A longer frame states its length in eight bytes, and is left to `ws`. */
const MAX_PAYLOAD_BYTES = 0xffff;
const MAX_SHORT_BYTES = 125;
const [HEADER_BYTES, LENGTH_BYTES, KEY_BYTES] = [2, 2, 4];
const [WHOLE_TEXT, WHOLE_BINARY, PING, MASKED, LENGTH_FOLLOWS] = [0x81, 0x82, 0x89, 0x80, 126];
const NOTHING = new Uint8Array(0);

const words = new DataView(outbox.buffer);
const keys = new Int32Array(2048);
let keysLeft = 0;

/** RFC 6455, section 5.3: each frame has a fresh key from a strong source. It may change three bytes past `end`. */
function mask(keyAt: number, end: number): void {
  if (keysLeft === 0) keysLeft = randomFillSync(keys).length;
  const key = keys[--keysLeft] as number;
  words.setInt32(keyAt, key, true);
  for (let at = keyAt + KEY_BYTES; at < end; at += 4) words.setInt32(at, words.getInt32(at, true) ^ key, true);
}

/** Makes a frame in the outbox, and gives the place at which it ends. */
function putFrame(kind: number, data: string | Uint8Array): number {
  const start = reserve(HEADER_BYTES + LENGTH_BYTES + 2 * KEY_BYTES + mostBytesOf(data));
  // A text of more characters than that has more bytes too, and so need not be measured.
  const isLong = data.length > MAX_SHORT_BYTES || Buffer.byteLength(data) > MAX_SHORT_BYTES;
  const keyAt = start + HEADER_BYTES + (isLong ? LENGTH_BYTES : 0);
  const end = put(data, keyAt + KEY_BYTES);
  const length = end - keyAt - KEY_BYTES;
  outbox[start] = kind;
  outbox[start + 1] = MASKED | (isLong ? LENGTH_FOLLOWS : length);
  if (isLong) words.setUint16(start + HEADER_BYTES, length);
  mask(keyAt, end);
  return end;
}

/** A client that sends a message as `ws` would without compression, but with no buffer of its own for each. */
export class LeanWebSocket extends WebSocket {
  #writer: SocketWriter | undefined;

  constructor(address: URL, protocols: string | string[], options: ClientOptions) {
    super(address, protocols, { ...options, perMessageDeflate: false });
    this.once('upgrade', ({ socket }) => {
      this.#writer = new SocketWriter(socket);
    });
  }

  // @ts-expect-error: the types of `ws` call this accessor a property.
  override get bufferedAmount(): number {
    return this.#writer?.backlog ?? 0;
  }

  override send(data: string | Uint8Array): void {
    if (this.readyState !== WebSocket.OPEN || mostBytesOf(data) > MAX_PAYLOAD_BYTES) super.send(data);
    else this.#writer?.commit(putFrame(typeof data === 'string' ? WHOLE_TEXT : WHOLE_BINARY, data));
  }

  override ping(): void {
    if (this.readyState === WebSocket.OPEN) this.#writer?.commit(putFrame(PING, NOTHING));
  }

  override terminate(): void {
    flush();
    super.terminate();
  }
}
