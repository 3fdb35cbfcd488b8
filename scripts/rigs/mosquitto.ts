import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import { freePort } from './processes.ts';

export interface MosquittoOptions {
  readonly port?: number;
  /** Passwords by user name. Without them anyone may connect. */
  readonly users?: Readonly<Record<string, string>>;
  /** More lines of mosquitto.conf, placed after the first listener. */
  readonly config?: readonly string[];
}

export interface Mosquitto {
  readonly port: number;
  readonly url: string;
  stop(signal?: NodeJS.Signals): Promise<void>;
}

/** A private Mosquitto on loopback. */
export async function startMosquitto({ port: wanted, users, config = [] }: MosquittoOptions = {}): Promise<Mosquitto> {
  const port = wanted ?? (await freePort());
  const folder = await mkdtemp(join(tmpdir(), 'voxpin-mosquitto-'));
  const lines = [`user ${userInfo().username}`, 'set_tcp_nodelay true', 'connection_messages false'];
  if (users) {
    const file = join(folder, 'passwords');
    await writeFile(
      file,
      Object.entries(users).map(([name, password]) => `${name}:${password}\n`),
      { mode: 0o600 },
    );
    execFileSync('mosquitto_passwd', ['-U', file]);
    lines.push(`password_file ${file}`);
  }
  lines.push(`allow_anonymous ${!users}`, `listener ${port} 127.0.0.1`, ...config);
  await writeFile(join(folder, 'mosquitto.conf'), `${lines.join('\n')}\n`);

  const child = spawn('mosquitto', ['-c', join(folder, 'mosquitto.conf')], {
    env: { PATH: `${process.env.PATH}:/usr/sbin` },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const closed = once(child, 'close');
  await new Promise<void>((resolve, reject) => {
    let log = '';
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      log = (log + text).slice(-2000);
      if (/version \S+ running/.test(log)) resolve();
    });
    closed.then(() => reject(new Error(`Mosquitto did not start:\n${log}`)), reject);
  });
  return {
    port,
    url: `mqtt://127.0.0.1:${port}`,
    async stop(signal = 'SIGTERM') {
      child.kill(signal);
      await closed;
      await rm(folder, { recursive: true, force: true });
    },
  };
}
