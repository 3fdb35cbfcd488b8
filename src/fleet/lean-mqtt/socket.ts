import { connect, isIP, type OnReadOpts, type Socket } from 'node:net';
import type { Writable } from 'node:stream';
import type { SecureContext } from 'node:tls';
import type { Endpoint } from '../../core/addresses.ts';
import { BoundedMap } from '../../core/bounded-map.ts';
import { MAX_PACKET_BYTES, oversizedPacket } from '../../transport/mqtt/mqtt-options.ts';
import { PacketGuard } from '../../transport/mqtt/packet-guard.ts';
import type { TlsCredentials } from '../../transport/tls.ts';
import { flush, flushAfter, SocketWriter } from '../outbox.ts';

/** Every socket of a thread reads into this. Node would allocate as much for each read, however short. */
const INBOX = Buffer.allocUnsafeSlow(64 * 1024);
/** Devices with the same credentials share one, of which Node would make another for each socket. */
const contexts = new BoundedMap<string, SecureContext>(1);

export interface Broker extends Endpoint {
  /** Only for TLS. */
  readonly credentials?: TlsCredentials;
}

export type LeanSocket = Socket & { readonly writer: SocketWriter };

/** Is offered each packet that came in one piece, and says whether it has dealt with it. */
export type Shortcut = (bytes: Buffer, start: number, end: number) => boolean;

function dial({ host, port, credentials }: Broker, onread: OnReadOpts): Socket {
  if (!credentials) return connect({ host, port, onread });
  const tls = process.getBuiltinModule('node:tls');
  const id = Object.values(credentials).join('\0');
  const secureContext = contexts.get(id) ?? tls.createSecureContext(credentials);
  contexts.set(id, secureContext);
  const options = { host, port, onread, secureContext, servername: isIP(host) ? undefined : host };
  return tls.connect({ ...options, rejectUnauthorized: true });
}

/**
 * A connection for MQTT.js alone, on which a packet needs no buffer of its own. A payload is therefore valid only
 * while MQTT.js emits it.
 *
 * Given no more than one packet, MQTT.js's parser is done with it when it returns, so nothing needs to be queued.
 * The one exception is a message that comes before CONNACK, which MQTT forbids.
 */
export function connectLean(broker: Broker, shortcut: Shortcut): LeanSocket {
  const guard = new PacketGuard(MAX_PACKET_BYTES);
  let parser: Writable;
  let unfinished = 0;
  const finished = (): void => void unfinished--;
  const parse = (length: number): void => {
    for (let start = 0, end: number | undefined = 0; start < length; start = end) {
      const begins = guard.between;
      end = guard.advance(INBOX, start, length);
      if (end === undefined) return void socket.destroy(oversizedPacket());
      if (begins && guard.between && shortcut(INBOX, start, end)) continue;
      if (unfinished++ > 0)
        return void socket.destroy(new Error('it sent a message before it accepted the connection'));
      const bytes = INBOX.subarray(start, end);
      // The parser keeps the start of a packet, so that is copied.
      parser._write(guard.between ? bytes : Buffer.from(bytes), 'binary', finished);
      if (socket.destroyed) return;
    }
  };
  const callback = (length: number): true => {
    flushAfter(() => parse(length));
    return true;
  };
  const socket: Socket = dial(broker, { buffer: INBOX, callback }).setNoDelay(true);
  socket.pipe = <T extends NodeJS.WritableStream>(destination: T): T => {
    parser = destination as T & Writable;
    socket.resume();
    return destination;
  };
  // Without `cork`, MQTT.js does not ask for a tick of its own for each packet.
  return Object.assign(socket, { writer: new SocketWriter(socket), cork: undefined, uncork: flush });
}
