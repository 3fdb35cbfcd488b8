import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import type { Server } from '../../../conversation/server.ts';
import type { Endpoint } from '../../../core/addresses.ts';
import { sleep } from '../../../core/clock.ts';
import { asVoxpinError, messageOf, VoxpinError } from '../../../core/errors.ts';
import { listenOn } from '../../../core/listen.ts';
import { Retry } from '../../../transport/retry.ts';
import { GREETING_MS } from '../connection.ts';
import { deviceUrl } from '../settings.ts';
import { type HubParts, Session } from './session.ts';

interface Ending {
  readonly error: VoxpinError | undefined;
  readonly wasOpen: boolean;
}

/** Keeps a connection to one device, Voxpin's or any other. It does not wait for the device to be there. */
export function dialDevice(at: Endpoint, hub: HubParts): Server {
  const { clock, events, sounds } = hub;
  const url = deviceUrl(at);
  const stopping = new AbortController();
  const { signal } = stopping;

  const keepConnected = async (): Promise<void> => {
    const retry = new Retry();
    let reported: string | undefined;
    while (!signal.aborted) {
      const startedAt = clock.now();
      const { error, wasOpen } = await serveOnce(at, hub, signal).catch((cause) => ({
        error: asVoxpinError(cause),
        wasOpen: false,
      }));
      if (!error || signal.aborted) return;
      if (wasOpen || error.code !== reported) events.reportError(error);
      reported = error.code;
      const refused = error.code === 'unauthorized';
      await sleep(clock, wasOpen ? retry.afterDrop(clock.now() - startedAt) : retry.afterFailure(refused), signal);
    }
  };
  const done = keepConnected();
  return {
    url,
    async stop() {
      stopping.abort();
      await done;
      sounds.close();
    },
  };
}

/** One connection, to its end. Sounds are served at `host`, or else where the device sees this machine. */
async function serveOnce(at: Endpoint, hub: HubParts, signal: AbortSignal): Promise<Ending> {
  const peer = `the device at ${deviceUrl(at)}`;
  const socket = connect(at).on('error', () => {});
  const server = createServer(hub.sounds.serve);
  const cancel = hub.clock.after(GREETING_MS, () => socket.destroy(new Error(`no answer in ${GREETING_MS / 1000} s`)));
  let session: Session | undefined;
  const stop = (): unknown => session?.end();
  signal.addEventListener('abort', stop);
  try {
    await once(socket, 'connect', { signal })
      .catch((cause) => Promise.reject(new VoxpinError('unreachable', `cannot reach ${peer}: ${messageOf(cause)}`)))
      .finally(cancel);
    const { authority } = await listenOn(server, { host: hub.host ?? String(socket.localAddress), port: 0 }, '');
    signal.throwIfAborted();
    if (socket.destroyed) throw new VoxpinError('link_lost', `${peer} closed the connection`);
    return await new Promise((resolve) => {
      const ended = (error: VoxpinError | undefined, wasOpen: boolean): void => resolve({ error, wasOpen });
      session = new Session(socket, { ...hub, peer, origin: `http://${authority}`, ended });
    });
  } finally {
    signal.removeEventListener('abort', stop);
    if (!session) socket.destroy();
    server.close().closeAllConnections();
  }
}
