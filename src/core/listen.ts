import { once } from 'node:events';
import type { AddressInfo, Server } from 'node:net';
import { authorityOf, LOOPBACK } from './addresses.ts';
import { messageOf, VoxpinError } from './errors.ts';

interface Bound {
  readonly port: number;
  /** Host and port as a URL on this machine takes them. */
  readonly authority: string;
}

/** Starts a server. `remedy` says what to do when the port is in use. */
export async function listenOn(
  server: Server,
  at: { port: number; host: string; backlog?: number },
  remedy: string,
): Promise<Bound> {
  try {
    await once(server.listen(at), 'listening');
  } catch (cause) {
    const taken = (cause as NodeJS.ErrnoException).code === 'EADDRINUSE';
    const reason = taken ? `the port is in use. ${remedy}` : messageOf(cause);
    throw new VoxpinError('cannot_listen', `cannot listen on ${at.host} port ${at.port}: ${reason}`, { cause });
  }
  const { address, port } = server.address() as AddressInfo;
  const host = ['0.0.0.0', '::'].includes(address) ? LOOPBACK : address;
  return { port, authority: authorityOf(host, port) };
}
