import { connect, Socket } from 'node:net';
import type { Writable } from 'node:stream';
import { gatherWrites } from './gathered-writes.ts';
import { MAX_PACKET_BYTES, oversizedPacket } from './mqtt-options.ts';
import { PacketGuard } from './packet-guard.ts';

/** Every socket of a thread reads into this. Node would allocate as much for each read, however short. */
const INBOX = Buffer.allocUnsafeSlow(64 * 1024);

/**
 * A TCP connection for MQTT.js alone, on which a packet needs no buffer of its own. A payload is therefore valid only
 * while MQTT.js emits it.
 */
export function connectPlain(host: string, port: number): Socket {
  const guard = new PacketGuard(MAX_PACKET_BYTES);
  let parser: Writable | undefined;
  const callback = (length: number): true => {
    for (let start = 0; start < length && !socket.destroyed; ) {
      const end = guard.advance(INBOX, start, length);
      if (end === undefined) socket.destroy(oversizedPacket());
      // An idle parser is done with the end of a packet when `write` returns. Anything else it keeps, so that is copied.
      else if (guard.between && parser?.writableLength === 0) parser.write(INBOX.subarray(start, end));
      else socket.emit('data', Buffer.copyBytesFrom(INBOX, start, end - start));
      start = end ?? length;
    }
    return true;
  };
  const socket: Socket = connect({ host, port, onread: { buffer: INBOX, callback } });
  socket.pipe = <T extends NodeJS.WritableStream>(destination: T): T => {
    parser = destination as T & Writable;
    Socket.prototype.pipe.call(socket, destination);
    return destination;
  };
  gatherWrites(socket);
  return socket;
}
