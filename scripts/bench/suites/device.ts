/** The device alone on Mosquitto, and a spoken turn through the offline loop. */
import { mkdtemp, rm } from 'node:fs/promises';
import type { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import mqtt from 'mqtt';
import { concat, sampleCount } from '../../../src/audio/pcm.ts';
import { readSpeech, writeWav } from '../../../src/audio/wav.ts';
import { startMosquitto } from '../../rigs/mosquitto.ts';
import { NodeProcess, voxpin } from '../../rigs/processes.ts';
import { type Figure, percentile } from '../figures.ts';

const PLAIN_DEVICE = fileURLToPath(new URL('../peers/plain-device.mjs', import.meta.url));
/** Each has a reply of its own, so that none comes from the synthesiser's cache. The first only warms up. */
const REQUESTS = [
  'set the volume to ninety',
  'turn on the light',
  'turn on the fan',
  'set the brightness to thirty',
  'turn off the light',
  'switch off the fan',
  'set the brightness to eighty five',
];

/** Publishes commands one at a time, as a platform would, and times each until its result. */
async function commandTimes(
  broker: string,
  device: () => NodeProcess,
  count: number,
): Promise<{ times: number[]; idleMb: number; busyMb: number }> {
  const platform = await mqtt.connectAsync(broker);
  (platform.stream as Socket).setNoDelay(true);
  const send = (message: object): unknown =>
    platform.publish('$agent-client/bench/home', JSON.stringify({ jsonrpc: '2.0', ...message }), { qos: 1 });
  let answered = (): void => {};
  platform.on('message', (_topic, payload) => {
    const { id, method, result } = JSON.parse(payload.toString());
    if (method === 'initializeSession') send({ id, result: { status: 'sessionInitialized' } });
    else if (result?.ok) answered();
  });
  await platform.subscribeAsync('$agent/home/bench', { qos: 1 });
  const process = device();
  await process.events.next('state', { state: 'idle' });
  await setTimeout(1000);
  const idleMb = process.residentMb();
  const times: number[] = [];
  for (let index = 0; index < count; index++) {
    const start = performance.now();
    await new Promise<void>((resolve) => {
      answered = resolve;
      send({
        id: index,
        method: 'command',
        params: { name: 'set_light', params: { value: index % 2 === 0 }, commandRequestId: `r${index}` },
      });
    });
    times.push(performance.now() - start);
  }
  const busyMb = process.residentMb();
  await Promise.all([process.stop(), platform.endAsync()]);
  return { times, idleMb, busyMb };
}

async function commands(): Promise<Figure[]> {
  const { url, stop } = await startMosquitto();
  const plain = await commandTimes(url, () => new NodeProcess([PLAIN_DEVICE, url, 'bench']), 100);
  const options = ['--broker', url, '--client-id', 'bench', '--mic', 'none', '--speaker', 'none', '--json'];
  const ours = await commandTimes(url, () => voxpin(['run', ...options]), 2000);
  await stop();
  return [
    { name: 'command to result, p50', value: percentile(ours.times, 50), unit: 'ms', atMost: 1 },
    { name: 'command to result, p99', value: percentile(ours.times, 99), unit: 'ms', atMost: 3 },
    { name: 'command to result, p50, a plain MQTT.js device', value: percentile(plain.times, 50), unit: 'ms' },
    { name: 'resident, idle', value: ours.idleMb, unit: 'MB', atMost: 75 },
    { name: 'resident, after 2,000 commands', value: ours.busyMb, unit: 'MB', atMost: 75 },
    { name: 'resident, idle, a plain MQTT.js device', value: plain.idleMb, unit: 'MB' },
  ];
}

/** One long recording holds all the requests, with room for each reply, and a hands-free device listens to it. */
async function spokenTurns(): Promise<Figure[]> {
  const folder = await mkdtemp(join(tmpdir(), 'voxpin-bench-'));
  const file = join(folder, 'requests.wav');
  const parts: Int16Array[] = [];
  for (const text of REQUESTS) {
    await voxpin(['ask', '--say', text, '--echo', '--fast', '--out', file]).exited;
    parts.push(await readSpeech(file), new Int16Array(sampleCount(4500)));
  }
  await writeWav(file, { samples: concat(parts), sampleRate: 16_000 });

  const device = voxpin(['run', '--mic', file, '--speaker', 'none', '--json']);
  const toPin: number[] = [];
  const toAudio: number[] = [];
  for (const [index] of REQUESTS.entries()) {
    const { at, taskId } = await device.events.next('utterance');
    const speaking = await device.events.next('state', { state: 'speaking' });
    if (index === 0) continue;
    const [moved] = [...device.events.of('pin', { taskId }), ...device.events.of('pwm', { taskId })];
    toPin.push((moved?.at ?? Number.POSITIVE_INFINITY) - at);
    toAudio.push(speaking.at - at);
  }
  await device.stop();
  await rm(folder, { recursive: true });
  return [
    { name: 'last frame of speech to pin, p50', value: percentile(toPin, 50), unit: 'ms', atMost: 100 },
    { name: 'last frame of speech to pin, worst', value: Math.max(...toPin), unit: 'ms', atMost: 100 },
    { name: 'last frame of speech to first reply audio, p50', value: percentile(toAudio, 50), unit: 'ms', atMost: 200 },
    { name: 'last frame of speech to first reply audio, worst', value: Math.max(...toAudio), unit: 'ms', atMost: 200 },
  ];
}

export async function measure(): Promise<Figure[]> {
  return [...(await commands()), ...(await spokenTurns())];
}
