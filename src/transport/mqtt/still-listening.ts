import { connect } from 'node:net';
import { endpointOf } from '../../core/addresses.ts';

/** A proxy may accept a connection, and close it when it finds the broker away. */
const HOLD_MS = 50;

/** Whether a broker that has just dropped a client takes connections. One that restarts does not. */
export function isStillListening(broker: string, signal: AbortSignal): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect({ ...endpointOf(broker), signal }, () =>
      socket.setTimeout(HOLD_MS, () => {
        resolve(true);
        socket.destroy();
      }),
    );
    socket.on('error', () => {}).on('close', () => resolve(false));
    socket.resume();
  });
}
