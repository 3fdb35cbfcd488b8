import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import { VoxpinError } from '../../core/errors.ts';
import { MAX_PACKET_BYTES } from './port.ts';

const NOT_FOUND = 127;
/** Ends Mosquitto when its standard input closes, which it does however this process ends. */
const SCRIPT = `PATH="$PATH:/usr/sbin:/usr/local/sbin:/opt/homebrew/sbin"
exec 3<&0
(read -r _ <&3; kill $$; rm -rf "$1") >/dev/null 2>&1 &
exec mosquitto -c "$1/mosquitto.conf"`;

export interface MosquittoProcess {
  readonly socketPath: string;
  stop(): Promise<void>;
}

/** A Mosquitto that listens on nothing but a Unix socket in a folder that only this user can enter. */
export async function runMosquitto(
  accessList: string | undefined,
  died: (error: VoxpinError) => void,
): Promise<MosquittoProcess> {
  const folder = await mkdtemp(join(tmpdir(), 'voxpin-'));
  const socketPath = join(folder, 'mqtt');
  const settings = [
    `user ${userInfo().username}`,
    'allow_anonymous true',
    'connection_messages false',
    `max_packet_size ${MAX_PACKET_BYTES}`,
    // The platform's one connection carries every device's messages.
    'max_inflight_messages 1000',
    'max_queued_messages 30000',
    'max_queued_bytes 16777216',
    ...(accessList ? [`acl_file ${join(folder, 'acl')}`] : []),
    `listener 0 ${socketPath}`,
  ];
  await writeFile(join(folder, 'acl'), accessList ?? '', { mode: 0o600 });
  await writeFile(join(folder, 'mosquitto.conf'), `${settings.join('\n')}\n`);

  // Its own process group keeps a Ctrl-C from ending it before the platform has sent its last messages.
  const child = spawn('sh', ['-c', SCRIPT, 'sh', folder], { stdio: ['pipe', 'ignore', 'pipe'], detached: true });
  let state: 'starting' | 'running' | 'stopping' = 'starting';
  let log = '';
  const closed = once(child, 'close').then(
    ([status]) => status,
    () => NOT_FOUND,
  );
  const stop = async (): Promise<void> => {
    state = 'stopping';
    child.stdin.destroy();
    await closed;
    await rm(folder, { recursive: true, force: true });
  };
  await new Promise<void>((resolve, reject) => {
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      log = (log + text).slice(-1000);
      if (state !== 'starting' || !/version \S+ running/.test(log)) return;
      state = 'running';
      resolve();
    });
    void closed.then((status) => {
      if (state === 'running') died(failure(status, log));
      else if (state === 'starting') stop().finally(() => reject(failure(status, log)));
    });
  });
  return { socketPath, stop };
}

function failure(status: unknown, log: string): VoxpinError {
  const remedy = 'Install Mosquitto 2, with apt install mosquitto or brew install mosquitto. On Windows use --broker.';
  const message = status === NOT_FOUND ? `cannot run mosquitto. ${remedy}` : `Mosquitto ended: ${log.trim()}`;
  return new VoxpinError('cannot_listen', message);
}
