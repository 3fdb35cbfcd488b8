/** The start of the device from an unpacked archive, as its unit starts it, beside a bare MQTT.js script. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { run, workFolder } from '../../package/steps.ts';
import { startMosquitto } from '../../rigs/mosquitto.ts';
import { CLI, voxpin } from '../../rigs/processes.ts';
import { type Figure, percentile } from '../figures.ts';

const BARE = fileURLToPath(new URL('../peers/bare-connect.mjs', import.meta.url));
const ROUNDS = 11;

interface Start {
  readonly ms: number;
  readonly residentMb: number;
}

/** From the spawn to the line that matches `ready`, and the memory a little later. */
async function timeStart(folder: string, [program = '', ...args]: string[], ready: RegExp): Promise<Start> {
  const env = { PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, RUNTIME_DIRECTORY: folder };
  const startedAt = performance.now();
  const child = spawn(program, args, { cwd: folder, env, stdio: ['ignore', 'pipe', 'inherit'], timeout: 30_000 });
  for await (const line of createInterface(child.stdout)) {
    if (!ready.test(line)) continue;
    const ms = performance.now() - startedAt;
    await setTimeout(300);
    const residentMb = Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))?.[1]) / 1024;
    child.kill();
    await once(child, 'exit');
    return { ms, residentMb };
  }
  throw new Error(`${program} ended before it printed ${ready}`);
}

export async function measure(): Promise<Figure[]> {
  const folder = workFolder();
  const broker = await startMosquitto();
  const platform = voxpin(['platform', '--broker', broker.url, '--echo', '--json']);
  await platform.events.next('listening', { service: 'broker' });
  // A recorder of silence, so that the speech detector and a child process count too.
  const mic = { command: ['sh', '-c', 'while head -c 3200 /dev/zero; do sleep 0.1; done'] };
  const profile = {
    broker: broker.url,
    audio: { mic, speaker: 'none' },
    actuators: { light: { type: 'switch', line: 17 } },
  };
  writeFileSync(join(folder, 'board.json'), JSON.stringify(profile));
  run(folder, [
    process.execPath,
    CLI,
    'bundle',
    `--target=linux-${process.arch}`,
    '--profile=board.json',
    '--out=board.tar.gz',
  ]);
  run(folder, ['tar', '-xzf', 'board.tar.gz']);

  const service = ['voxpin/bin/voxpin', 'service', 'run', '--profile=voxpin/defaults/profile.yaml'];
  const [bare, ours]: [Start[], Start[]] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    bare.push(await timeStart(folder, [process.execPath, BARE, broker.url], /connected/));
    ours.push(await timeStart(folder, service, /state +idle/));
  }
  await platform.stop();
  await broker.stop();

  const median = (starts: Start[], key: keyof Start): number =>
    percentile(
      starts.map((start) => start[key]),
      50,
    );
  return [
    { name: 'start to idle, p50', value: median(ours, 'ms'), unit: 'ms' },
    { name: 'start to connected, p50, a bare MQTT.js script', value: median(bare, 'ms'), unit: 'ms' },
    { name: 'the ratio of the two', value: median(ours, 'ms') / median(bare, 'ms'), unit: '×', atMost: 1.5 },
    { name: 'resident, idle and listening', value: median(ours, 'residentMb'), unit: 'MB', atMost: 65 },
    { name: 'resident, the bare script', value: median(bare, 'residentMb'), unit: 'MB' },
    {
      name: 'the device-only archive',
      value: statSync(join(folder, 'board.tar.gz')).size / 1e6,
      unit: 'MB',
      atMost: 5,
    },
  ];
}
