import type { Socket } from 'node:net';
import { Aedes, type Client, type Connection } from 'aedes';
import { VoxpinError } from '../../core/errors.ts';
import { PacketGuard } from '../../transport/mqtt/packet-guard.ts';
import { isLogin, loginRefusal, secretLogin, topicRules } from './access.ts';
import { BrokerLog, openingRefusal } from './log.ts';
import {
  type Broker,
  type BrokerOptions,
  CONNECT_MS,
  MAX_PACKET_BYTES,
  NO_TOPICS,
  needsLogins,
  openPort,
} from './port.ts';
import { deviceIdOf } from './topic-template.ts';

const MAX_BACKLOG_BYTES = 16 * 1024 * 1024;
const PLATFORM_BUFFER_BYTES = 8 * 1024 * 1024;
/** What aedes says of a client that has merely gone, or whose refusal is logged where it is made. */
const NOT_LOGGED = /keep alive timeout|did not arrive in time|connection closed|protocol version|not authorized/;

/**
 * aedes reads no more from a publisher until each subscriber has drained, so one frozen device would stall the platform
 * and with it every other device. Such a device is dropped instead, once its backlog passes the cap.
 */
function neverPushBack(socket: Connection): void {
  const write = socket.write;
  socket.write = (...args: unknown[]): boolean => {
    Reflect.apply(write, socket, args);
    if (socket.writableLength > MAX_BACKLOG_BYTES) socket.destroy(new VoxpinError('too_slow', 'it left 16 MB unread'));
    return true;
  };
}

/**
 * aedes takes one buffer's worth from each connection in turn, but the platform's carries as much as all the others
 * together: with the same share it would fall ever further behind on a busy machine. Asking a stream for more than it
 * has takes nothing from it and enlarges its buffer.
 */
function enlargeReadBuffer(socket: Connection): void {
  socket.read(PLATFORM_BUFFER_BYTES);
}

/** An MQTT 3.1.1 broker over plain TCP. */
export async function startBroker(options: BrokerOptions): Promise<Broker> {
  const { users = {}, topics = NO_TOPICS } = options;
  const platformLogin = secretLogin();
  const guarded = needsLogins(options);
  const trusted = new WeakSet<Client>();
  const strangers = new WeakSet<Connection>();
  const log = new BrokerLog(options.events);
  const turnAway = ({ id, conn }: Client, error: Error): void => {
    if (error instanceof VoxpinError) log.refused(error, id ?? undefined);
    else if (!strangers.has(conn) && !('code' in error) && !NOT_LOGGED.test(error.message))
      log.refusedAgain(
        new VoxpinError('not_mqtt', `it does not keep to MQTT 3.1.1: ${error.message}`),
        id ?? undefined,
      );
  };
  const aedes = await Aedes.createBroker({
    ...(guarded && topicRules(topics, trusted, (error, id) => log.refusedAgain(error, id))),
    concurrency: 0,
    connectTimeout: CONNECT_MS,
    // MQTT 3.1 allows a broker to refuse a longer id than 23 characters.
    maxClientsIdLength: 128,
    preConnect(_client, packet, done) {
      log.connecting(packet.clientId, packet.protocolVersion);
      // A kept session queues without limit, and aedes stores even the subscriptions that it has refused.
      if (guarded) packet.clean = true;
      done(null, true);
    },
    authenticate(client, username, password, done) {
      if (isLogin(platformLogin, username, password)) {
        trusted.add(client);
        enlargeReadBuffer(client.conn);
      } else {
        neverPushBack(client.conn);
      }
      const refusal =
        guarded && !trusted.has(client) && loginRefusal(users, deviceIdOf(topics, client.id), username, password);
      if (refusal) turnAway(client, refusal);
      done(null, !refusal);
    },
  });
  aedes.on('clientError', turnAway).on('connectionError', turnAway);

  const accept = (socket: Socket): void => {
    const guard = new PacketGuard(MAX_PACKET_BYTES);
    aedes.handle(socket);
    // These only watch: aedes listens for `readable`, so its reads still set the pace.
    socket.once('data', (chunk: Buffer) => {
      const refusal = openingRefusal(chunk);
      if (!refusal) return;
      log.refusedAgain(refusal);
      strangers.add(socket.destroy());
    });
    socket.on('data', (chunk: Buffer) => {
      if (!guard.admits(chunk)) socket.destroy(new VoxpinError('too_large', 'it sent a packet of over 4 MB'));
    });
  };
  const close = (): Promise<void> => new Promise((resolve) => aedes.close(resolve));
  return { ...(await openPort(options, log, accept, close)), platformLogin };
}
