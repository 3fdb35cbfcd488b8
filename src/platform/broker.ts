import { randomBytes } from 'node:crypto';
import { createServer, type Socket } from 'node:net';
import { Aedes, type Client, type Connection } from 'aedes';
import { isLoopback, LOOPBACK } from '../core/addresses.ts';
import { messageOf, VoxpinError } from '../core/errors.ts';
import type { Events } from '../core/events.ts';
import { listenOn } from '../core/listen.ts';
import { PacketGuard } from '../link/packet-guard.ts';
import type { BrokerUsers } from '../profile/platform-settings.ts';
import { isLogin, type Login, loginRefusal, topicRules } from './broker-access.ts';

/** Above the message limit, so that a message past that limit reaches its reader and is refused by name. */
const MAX_PACKET_BYTES = 4 * 1024 * 1024;
const MAX_BACKLOG_BYTES = 16 * 1024 * 1024;
const PLATFORM_BUFFER_BYTES = 8 * 1024 * 1024;
const MAX_CONNECTIONS = 20_000;
const CONNECT_MS = 10_000;

export interface BrokerOptions {
  /** 0 picks a free port. */
  readonly port: number;
  readonly host?: string;
  /** With users, a device must log in and can use only its own topics. Without, anyone on this machine may do anything. */
  readonly users?: BrokerUsers;
  /** Hears why a client was turned away. */
  readonly events?: Events;
  /** An earlier broker's `platformLogin`, for a restart under a running platform. */
  readonly platformLogin?: Login;
}

export interface Broker {
  readonly url: string;
  readonly port: number;
  /** The one login that may use every topic. */
  readonly platformLogin: Login;
  stop(): Promise<void>;
}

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
function widen(socket: Connection): void {
  socket.read(PLATFORM_BUFFER_BYTES);
}

/** An MQTT 3.1.1 broker over plain TCP. */
export async function startBroker(options: BrokerOptions): Promise<Broker> {
  const { host = LOOPBACK, users = {}, events } = options;
  const guarded = Object.keys(users).length > 0;
  if (!guarded && !isLoopback(host)) {
    throw new VoxpinError('usage', `will not listen on ${host} without logins: add platform.users to the profile`);
  }
  const platformLogin = options.platformLogin ?? { username: 'voxpin', password: randomBytes(24).toString('hex') };
  const trusted = new WeakSet<Client>();
  const turnAway = (client: Client, error: Error): void => {
    if (!(error instanceof VoxpinError)) return;
    const message = `the broker turned a client away: ${error.message}`;
    events?.report({ type: 'error', clientId: client.id?.slice(0, 128), code: error.code, message });
  };
  const aedes = await Aedes.createBroker({
    ...(guarded && topicRules(trusted)),
    concurrency: 0,
    connectTimeout: CONNECT_MS,
    authenticate(client, username, password, done) {
      if (isLogin(platformLogin, username, password)) {
        trusted.add(client);
        widen(client.conn);
      } else {
        neverPushBack(client.conn);
      }
      const refusal = guarded && !trusted.has(client) && loginRefusal(users, client.id, username, password);
      if (refusal) turnAway(client, new VoxpinError('bad_login', refusal));
      done(null, !refusal);
    },
  });
  aedes.on('clientError', turnAway).on('connectionError', turnAway);

  const sockets = new Set<Socket>();
  const server = createServer({ noDelay: true }, (socket) => {
    const guard = new PacketGuard(MAX_PACKET_BYTES);
    aedes.handle(socket);
    sockets.add(socket);
    // This only watches: aedes listens for `readable`, so its reads still set the pace.
    socket.on('data', (chunk: Buffer) => {
      if (!guard.admits(chunk)) socket.destroy(new VoxpinError('too_large', 'it sent a packet of over 4 MB'));
    });
    socket.on('close', () => sockets.delete(socket));
  });
  server.maxConnections = MAX_CONNECTIONS;
  const stop = async (): Promise<void> => {
    const closed = new Promise((resolve) => server.close(resolve));
    await new Promise<void>((resolve) => aedes.close(resolve));
    for (const socket of sockets) socket.destroy();
    await closed;
  };

  const remedy = 'Give another --port, or --broker to use a running one.';
  const { port, authority } = await listenOn(server, { port: options.port, host, backlog: 4096 }, remedy).catch(
    async (error: unknown) => {
      await stop();
      throw error;
    },
  );
  server.on('error', (error) => events?.reportError(new VoxpinError('cannot_listen', messageOf(error))));
  return { url: `mqtt://${authority}`, port, platformLogin, stop };
}
