import { request } from 'node:http';
import type { Socket } from 'node:net';
import { publicUrl } from '../../../core/addresses.ts';
import type { Clock } from '../../../core/clock.ts';
import { messageOf, VoxpinError } from '../../../core/errors.ts';
import { GREETING_MS } from '../connection.ts';
import { UPGRADE } from '../settings.ts';
// The player would load it during the first reply, while a scenario's clock sees no work and skips ahead.
import './fetch-sound.ts';

const REMEDY =
  'Home Assistant connects to the device, so for that name no server, and give the profile an esphome section';

/** Opens a connection to the stand-in hub, which cannot know where a test's or a fleet's devices are. */
export function dialStandIn(url: string, clock: Clock, signal?: AbortSignal): Promise<Socket> {
  const name = publicUrl(url);
  const other = new VoxpinError(
    'refused',
    `${name} is not the hub of \`voxpin platform --dialect esphome\`. ${REMEDY}`,
  );
  if (new URL(url).protocol !== 'http:') return Promise.reject(other);
  return new Promise((resolve, reject) => {
    const attempt = request(url, { headers: { connection: 'upgrade', upgrade: UPGRADE }, agent: false, signal });
    attempt
      .on(
        'close',
        clock.after(GREETING_MS, () => attempt.destroy(new Error(`no answer in ${GREETING_MS / 1000} s`))),
      )
      .on('error', (cause) => reject(new VoxpinError('unreachable', `cannot reach ${name}: ${messageOf(cause)}`)))
      .on('response', ({ statusCode = 0, statusMessage }) => {
        const code = statusCode === 503 ? 'too_many_sessions' : 'server_error';
        reject(statusCode >= 500 ? new VoxpinError(code, `${name} refused the device: ${statusMessage}`) : other);
        attempt.destroy();
      })
      .on('upgrade', (_, socket, head) => {
        socket.unshift(head);
        resolve(socket);
      })
      .end();
  });
}
