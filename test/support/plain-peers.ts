// Peers written from the vendor's documents on MQTT.js and ws alone. They import nothing from src.
import { once } from 'node:events';
import mqtt from 'mqtt';
import { expect, onTestFinished } from 'vitest';
import { WebSocket, WebSocketServer } from 'ws';

/** Keeps messages, so that a test can wait for one that may have come already. */
export class Inbox {
  all = [];
  #taken = new Set();

  /** The oldest message not yet taken that has this method or passes this test. */
  async next(wanted = () => true) {
    const fits = typeof wanted === 'string' ? (message) => message.method === wanted : wanted;
    const find = () => this.all.find((message) => !this.#taken.has(message) && fits(message));
    await expect.poll(find, { interval: 2, message: `waiting for ${wanted}` }).toBeDefined();
    const message = find();
    this.#taken.add(message);
    return message;
  }

  answer(id) {
    return this.next((message) => message.id === id && !message.method);
  }

  of(method) {
    return this.all.filter((message) => message.method === method);
  }
}

export async function mqttClient(url, options = {}) {
  const client = await mqtt.connectAsync(url, { reconnectPeriod: 0, ...options }, false);
  client.stream.setNoDelay(true);
  client.on('error', () => {});
  onTestFinished(() => client.endAsync(true));
  return client;
}

export const LIGHT = {
  name: 'set_light',
  inputSchema: { type: 'object', properties: { value: { type: 'boolean' } }, required: ['value'] },
};
export const OFFER = { version: 1, tools: [LIGHT], context: { city: 'Hangzhou' } };

export async function plainDevice(url, { clientId = 'dev-1', agentId = 'home', ...options } = {}) {
  const client = await mqttClient(url, { clientId, ...options });
  const inbox = new Inbox();
  client.on('message', (topic, payload) => {
    if (topic === `$agent-client/${clientId}/${agentId}`) inbox.all.push(JSON.parse(payload));
  });
  await client.subscribeAsync(`$agent-client/${clientId}/#`, { qos: 1 });
  const raw = (payload, flags) => client.publishAsync(`$agent/${agentId}/${clientId}`, payload, { qos: 1, ...flags });
  const send = (message) => raw(JSON.stringify({ jsonrpc: '2.0', ...message }));
  let requests = 0;
  const ask = (method, params = {}) => {
    const id = `${clientId}-${++requests}`;
    void send({ id, method, params });
    return inbox.answer(id);
  };
  const tell = (method, params) => send({ method, params });
  return { client, inbox, raw, send, ask, tell, initialize: (voxpin) => ask('initializeSession', { voxpin }) };
}

/** Holds the other side to the framing rule: one newline, at the end. */
function readLine(frame) {
  expect(String(frame)).toMatch(/^[^\n]+\n$/);
  return JSON.parse(frame);
}

const line = (message) => `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`;

/** A `ws` agent that opens every session, adding `result` to its answer, and leaves the rest to the test. */
export async function plainAgent({ port = 0, result = {}, answers = true, onMessage, ...options } = {}) {
  const server = new WebSocketServer({ host: '127.0.0.1', port, ...options });
  await once(server, 'listening');
  const agent = {
    port: server.address().port,
    url: `ws://127.0.0.1:${server.address().port}`,
    inbox: new Inbox(),
    upgrades: [],
    raw(frame) {
      for (const socket of server.clients) socket.send(frame);
    },
    send: (message) => agent.raw(line(message)),
    tell: (method, params) => agent.send({ method, params }),
    stop() {
      for (const socket of server.clients) socket.terminate();
      return new Promise((resolve) => server.close(resolve));
    },
  };
  server.on('connection', (socket, request) => {
    agent.upgrades.push(request);
    socket.on('message', (frame) => {
      const message = readLine(frame);
      agent.inbox.all.push(message);
      if (message.method === 'initializeSession' && answers) {
        const { clientId, agentId } = message.params;
        agent.send({ id: message.id, result: { clientId, agentId, status: 'sessionInitialized', ...result } });
      }
      onMessage?.(message, agent);
    });
  });
  onTestFinished(agent.stop);
  return agent;
}

/** The platform's end of a `ws` agent's socket. */
export async function plainPlatform(url) {
  const socket = new WebSocket(url);
  const inbox = new Inbox();
  socket.on('message', (frame) => inbox.all.push(readLine(frame)));
  await once(socket, 'open');
  onTestFinished(() => socket.terminate());
  const send = (message) => socket.send(line(message));
  return { socket, inbox, send, tell: (method, params) => send({ method, params }) };
}
