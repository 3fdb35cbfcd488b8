import { connect, createServer, type Socket } from 'node:net';
import { type Endpoint, publicUrl } from '../../../core/addresses.ts';
import type { Clock } from '../../../core/clock.ts';
import { quote, type VoxpinError } from '../../../core/errors.ts';
import { listenOn } from '../../../core/listen.ts';
import type { Profile } from '../../../profile/schema.ts';
import { Connection } from '../connection.ts';
import { API_VERSION } from '../messages.ts';
import { checkKey, deviceEndpoint, deviceUrl } from '../settings.ts';
import { dialStandIn } from './dial.ts';
import { type Identity, identityOf } from './identity.ts';
import { PORT_REMEDY } from './listener.ts';

/** A device cannot call Home Assistant, so this finds out whether Home Assistant could call it. */
export async function probe(profile: Profile, clock: Clock): Promise<string> {
  const url = profile.server ?? deviceUrl(profile.esphome as Endpoint);
  const key = profile.esphome?.key;
  const identity = identityOf(profile.clientId);
  const at = deviceEndpoint(url);
  /** Goes as far as the other side's hello, and gives the name in it. With `device`, it takes the device's part. */
  const greet = (socket: Socket, device?: Identity): Promise<string> =>
    new Promise((resolve, reject) => {
      const connection: Connection = new Connection(
        socket,
        { key, device, clock, peer: publicUrl(url), via: url, heartbeat: false },
        {
          opened: () => device ?? connection.send({ type: 'HelloRequest', clientInfo: 'doctor', ...API_VERSION }),
          message: (hello) => resolve(connection.close().then(() => ('name' in hello ? hello.name : ''))),
          closed: reject,
        },
      );
      connection.start();
    });

  if (!at) {
    await greet(await dialStandIn(url, clock), identity);
    return `${publicUrl(url)} is a stand-in hub${key ? ', and has the same key' : ''}`;
  }
  checkKey(at.host, key);
  const server = createServer((socket) => socket.destroy());
  const failure = await listenOn(server, at, PORT_REMEDY).then(
    () => void server.close(),
    (error: VoxpinError) => error,
  );
  if (!failure) return `the device can wait for a hub at ${url}, under the name ${identity.name}`;
  const isTaken = (failure.cause as NodeJS.ErrnoException).code === 'EADDRINUSE';
  const name = isTaken && (await greet(connect(at)).catch(() => undefined));
  if (name !== identity.name) throw failure;
  return `the device ${quote(name)} is running at ${url}${key ? ', and takes the key' : ''}`;
}
