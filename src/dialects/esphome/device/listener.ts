import { createServer, type Socket } from 'node:net';
import { type Endpoint, isLoopback } from '../../../core/addresses.ts';
import type { Clock } from '../../../core/clock.ts';
import type { Events } from '../../../core/events.ts';
import { listenOn } from '../../../core/listen.ts';
import { deviceUrl } from '../settings.ts';
import type { Identity } from './identity.ts';

export const PORT_REMEDY = 'Choose another in esphome.port';

export interface ListenerParts {
  readonly identity: Identity;
  readonly clock: Clock;
  readonly events: Events;
  accept(socket: Socket): void;
}

export interface Listener {
  readonly url: string;
  /** Connections that were accepted stay open. */
  close(): Promise<void>;
}

/** Waits for hubs, and announces the device by mDNS if they can reach it from other machines. */
export async function listen(at: Endpoint, parts: ListenerParts): Promise<Listener> {
  const mdns = isLoopback(at.host) ? undefined : await import('./mdns.ts');
  const server = createServer(parts.accept);
  const { port } = await listenOn(server, at, PORT_REMEDY);
  server.on('error', (error) => parts.events.reportError(error));
  const withdraw = mdns?.announce({ host: at.host, port }, parts);
  return {
    url: deviceUrl({ host: at.host, port }),
    async close() {
      server.close();
      await withdraw?.();
    },
  };
}
