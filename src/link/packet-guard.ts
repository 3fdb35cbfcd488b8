/**
 * Follows the fixed headers in an MQTT byte stream, so that an oversized packet is known by its first bytes. aedes and
 * MQTT.js would buffer all 256 MB that a packet can announce.
 */
export class PacketGuard {
  readonly #maxBytes: number;
  /** Bytes of the present packet's body that are still to come. */
  #body = 0;
  /** Bytes of the present header that have been read: the type, then seven bits of the length in each. */
  #header = 0;
  #length = 0;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  /** False once a packet announces more than the limit. */
  admits(chunk: Buffer): boolean {
    let at = this.#body;
    while (at < chunk.length) {
      const byte = chunk.readUInt8(at++);
      if (++this.#header === 1) continue;
      this.#length += (byte & 0x7f) * 128 ** (this.#header - 2);
      if (this.#length > this.#maxBytes) return false;
      if (byte < 0x80) {
        at += this.#length;
        this.#header = 0;
        this.#length = 0;
      }
    }
    this.#body = at - chunk.length;
    return true;
  }
}
