import { connect, type Socket } from 'node:net';

/** Every socket of a thread reads into this. Nothing stays in it from one read to the next. */
const INBOX = Buffer.allocUnsafeSlow(64 * 1024);

/** One character for each byte. */
function asLatin1(piece: string | Buffer): string {
  if (typeof piece === 'string')
    return Buffer.byteLength(piece) === piece.length ? piece : Buffer.from(piece).toString('latin1');
  if (piece.length === 1) return String.fromCharCode(piece[0] as number);
  if (piece.length === 2) return String.fromCharCode(piece[0] as number, piece[1] as number);
  return piece.toString('latin1');
}

/**
 * MQTT.js corks the socket, writes a packet in up to seven pieces, and uncorks it in the next tick. Node would queue
 * each piece and then copy them all to the heap. One Latin-1 string goes straight from its stack to the kernel.
 */
function joinWrites(socket: Socket): void {
  const write = socket.write;
  let pending = '';
  socket.cork = (): void => {};
  socket.write = (piece: string | Buffer): boolean => {
    pending += asLatin1(piece);
    return true;
  };
  socket.uncork = (): void => {
    const packets = pending;
    pending = '';
    if (packets !== '' && socket.writable) write.call(socket, packets, 'latin1');
  };
}

/** A TCP connection for MQTT.js alone, which spends less on each packet than a stock socket does. */
export function connectPlain(host: string, port: number): Socket {
  const socket: Socket = connect({
    host,
    port,
    onread: {
      buffer: INBOX,
      // Node would allocate 64 KB for each read, most of which bring an acknowledgement of four bytes.
      callback(length) {
        const bytes = Buffer.allocUnsafe(length);
        INBOX.copy(bytes, 0, 0, length);
        socket.emit('data', bytes);
        return true;
      },
    },
  });
  joinWrites(socket);
  return socket;
}
