import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Aedes } from 'aedes';
import mqtt from 'mqtt';
import { onTestFinished } from 'vitest';
import { startMosquitto } from '../../scripts/rigs/mosquitto.ts';
import { voxpin } from '../../scripts/rigs/processes.ts';
import { needPrograms } from './needs.ts';

export const BROKERS = ['aedes', 'mosquitto'];

/** A stock broker that is stopped when the test ends. */
export async function stockBroker(context, kind, options = {}) {
  if (kind === 'mosquitto') needPrograms(context, 'mosquitto');
  const broker = await (kind === 'mosquitto' ? startMosquitto(options) : startAedes(options));
  onTestFinished(() => broker.stop());
  return broker;
}

async function startAedes({ port = 0 }) {
  const aedes = await Aedes.createBroker();
  const sockets = [];
  const server = createServer({ noDelay: true }, (socket) => sockets.push(socket) && aedes.handle(socket));
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const stop = async () => {
    server.close();
    for (const socket of sockets) socket.destroy();
    await new Promise((resolve) => aedes.close(resolve));
  };
  return { port: server.address().port, url: `mqtt://127.0.0.1:${server.address().port}`, stop };
}

/**
 * A platform that knows only the vendor's messages and shares no code with Voxpin.
 * `answer` is called with each message from a device, and a function that sends one back.
 */
export async function vendorPlatform(url, answer = () => {}, options = {}) {
  const client = await mqtt.connectAsync(url, { reconnectPeriod: 50, ...options });
  onTestFinished(() => client.endAsync(true));
  const received = [];
  const send = (clientId, message, flags) => {
    const payload = typeof message === 'string' ? message : JSON.stringify({ jsonrpc: '2.0', ...message });
    return client.publishAsync(`$agent-client/${clientId}/home`, payload, { qos: 1, ...flags }).catch(() => {});
  };
  client.on('message', (topic, payload, { qos, retain }) => {
    const message = JSON.parse(payload);
    const reply = (back) => send(topic.split('/')[2], back);
    received.push({ topic, qos, retain, ...message });
    if (message.method === 'initializeSession') reply({ id: message.id, result: { status: 'sessionInitialized' } });
    else answer(message, reply);
  });
  await client.subscribeAsync('$agent/+/+', { qos: 1 });
  return { received, send };
}

export function answerInText({ method, params }, reply) {
  if (method !== 'textTalk') return;
  reply({ method: 'textTalkDelta', params: { taskId: params.taskId, textDelta: `You said ${params.text}` } });
  reply({ method: 'textTalkFinished', params: { taskId: params.taskId } });
}

/** A folder with these files in it, removed when the test ends. Gives a function from a name to its path. */
export async function scratch(files = {}) {
  const folder = await mkdtemp(join(tmpdir(), 'voxpin-test-'));
  onTestFinished(() => rm(folder, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) await writeFile(join(folder, name), content);
  return (name = '') => join(folder, name);
}

/** The built command line with `--json`, killed when the test ends. */
export function started(args, options) {
  const process = voxpin([...args, '--json'], options);
  onTestFinished(() => process.stop('SIGKILL'));
  return process;
}

export function runDevice(args, options) {
  return started(
    ['run', '--mic', 'none', '--speaker', 'none', '--listen', 'push', '--client-id', 'dev', ...args],
    options,
  );
}
