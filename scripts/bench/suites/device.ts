/** The device alone on Mosquitto. */
import type { Socket } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import mqtt from 'mqtt';
import { startMosquitto } from '../../rigs/mosquitto.ts';
import { NodeProcess, voxpin } from '../../rigs/processes.ts';
import { type Figure, percentile } from '../figures.ts';

const PLAIN_DEVICE = fileURLToPath(new URL('../peers/plain-device.mjs', import.meta.url));
const COMMANDS = 2000;

/** Publishes commands one at a time, as a platform would, and times each until its result. */
async function commandTimes(
  broker: string,
  device: () => NodeProcess,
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
  for (let index = 0; index < COMMANDS; index++) {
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

export async function measure(): Promise<Figure[]> {
  const { url, stop } = await startMosquitto();
  const plain = await commandTimes(url, () => new NodeProcess([PLAIN_DEVICE, url, 'bench']));
  const options = ['--broker', url, '--client-id', 'bench', '--mic', 'none', '--speaker', 'none', '--json'];
  const ours = await commandTimes(url, () => voxpin(['run', ...options]));
  await stop();
  return [
    { name: 'command to result, p50', value: percentile(ours.times, 50), unit: 'ms', atMost: 1 },
    { name: 'command to result, p99', value: percentile(ours.times, 99), unit: 'ms', atMost: 3 },
    { name: 'command to result, p50, a plain MQTT.js device', value: percentile(plain.times, 50), unit: 'ms' },
    { name: 'command to result, p99, a plain MQTT.js device', value: percentile(plain.times, 99), unit: 'ms' },
    { name: 'resident, idle', value: ours.idleMb, unit: 'MB', atMost: 75 },
    { name: 'resident, after 2,000 commands', value: ours.busyMb, unit: 'MB', atMost: 75 },
    { name: 'resident, idle, a plain MQTT.js device', value: plain.idleMb, unit: 'MB' },
  ];
}
