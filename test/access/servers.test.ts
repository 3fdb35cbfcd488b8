import { once } from 'node:events';
import { request } from 'node:http';
import { connect } from 'node:net';
import { describe, expect, test } from 'vitest';
import { WebSocket } from 'ws';
import { mqttClient, plainAgent, plainDevice } from '../support/plain-peers.ts';
import { runDevice, scratch, started } from '../support/vendor-platform.ts';

const PAGE = 'http://page.invalid';
const LIGHT_ON = JSON.stringify({
  jsonrpc: '2.0',
  method: 'command',
  params: { name: 'set_light', params: { value: 1 } },
});

const field = (text) => [0, text.length, ...Buffer.from(text)];
const packet = (type, body) => Buffer.from([type, body.length, ...body]);
const connectPacket = (id, ...login) =>
  packet(0x10, [...field('MQTT'), 4, login.length > 0 ? 0xc2 : 2, 0, 0, ...[id, ...login].flatMap(field)]);
const publishPacket = (topic, text) => packet(0x30, [...field(topic), ...Buffer.from(text)]);

async function urlOf(process, service) {
  return (await process.events.next('listening', { service })).url;
}

/** Sends the bytes at once, and waits for the server to hang up. */
async function sendRaw(url, ...pieces) {
  const socket = connect(Number(new URL(url).port), '127.0.0.1').on('error', () => {});
  socket.resume().write(Buffer.concat(pieces.map((piece) => Buffer.from(piece))));
  await new Promise((resolve) => socket.on('close', resolve));
}

async function statusOf(url, headers, method = 'GET') {
  const [response] = await once(request(url.replace(/^ws/, 'http'), { method, headers }).end(), 'response');
  return response.resume().statusCode;
}

async function upgradeFailure(url, options) {
  const [error] = await once(new WebSocket(url.replace(/^\w+/, 'ws'), 'mqtt', options), 'error');
  return error.message;
}

test.for([
  [['platform', '--port', '0', '--host', '0.0.0.0'], 'platform.users'],
  [['agent', '--echo', '--port', '0', '--host', '::'], 'VOXPIN_AGENT_TOKEN'],
  [['run', '--echo', '--panel', '0', '--panel-host', '0.0.0.0'], 'VOXPIN_PANEL_TOKEN'],
])('%j is refused for want of %s, which may not be empty', async ([args, remedy]) => {
  const { exited } = started(args, { env: { VOXPIN_AGENT_TOKEN: '', VOXPIN_PANEL_TOKEN: '' } });
  expect(await exited).toMatchObject({ code: 2, stderr: expect.stringContaining(remedy) });
});

describe('a web page', () => {
  test('reaches no protocol of the agent', async () => {
    const agent = started(['agent', '--echo', '--port', '0']);
    for (const service of ['ws', 'joyinside', 'bailian', 'dolphinx']) {
      const url = await urlOf(agent, service);
      for (const headers of [{ origin: PAGE }, { origin: 'null' }, { host: '127.0.0.1.page.invalid' }]) {
        for (const method of ['GET', 'POST', 'OPTIONS']) expect(await statusOf(url, headers, method)).toBe(403);
        expect(await upgradeFailure(url, { headers })).toContain('403');
      }
    }
  });

  test("reaches none of a running device's three servers", async () => {
    const device = runDevice(['--echo', '--panel', '0']);
    const [agent, broker, panel] = [
      await urlOf(device, 'ws'),
      await urlOf(device, 'broker'),
      await urlOf(device, 'panel'),
    ];
    await device.events.next('state', { state: 'idle' });
    // Another local server's page is foreign too.
    for (const headers of [{ origin: PAGE }, { origin: 'http://127.0.0.1:1' }, { host: 'page.invalid' }]) {
      expect(await statusOf(`${panel}speech`, headers, 'POST')).toBe(403);
      for (const url of [agent, panel]) expect(await upgradeFailure(url, { headers })).toContain('403');
    }
    expect(await upgradeFailure(broker, { origin: PAGE })).toMatch(/hang up|ECONNRESET/);
    // To an MQTT parser "PO" opens a packet of 79 bytes. The request is cut so that its body would be the next packets.
    const head = `${'POST / HTTP/1.1\r\nHost: 127.0.0.1\r\nAccept: '.padEnd(77, 'x')}\r\n\r\n`;
    const body = [connectPacket('page'), publishPacket('$agent-client/dev/home', LIGHT_ON)];
    await sendRaw(broker, head, ...body);
    (await mqttClient(broker)).publish('$agent-client/dev/home', LIGHT_ON.replace('light', 'fan'));
    expect(await device.events.next('command')).toMatchObject({ name: 'set_fan' });
    // The body by itself does work.
    await sendRaw(broker, ...body, packet(0xe0, []));
    await device.events.next('command', { name: 'set_light' });
  });
});

test('with users, neither a stranger nor another device can act for a device', async () => {
  const users = { ann: { password: 'ann-secret' }, bob: { password: 'bob-secret' } };
  const path = await scratch({ 'p.json': JSON.stringify({ platform: { users } }) });
  const agent = await plainAgent();
  const platform = started(['platform', '--port', '0', '--profile', path('p.json'), '--agent', `ws=${agent.url}`]);
  const url = await urlOf(platform, 'broker');
  const ann = await plainDevice(url, { clientId: 'ann', username: 'ann', password: 'ann-secret' });
  const forged = JSON.stringify({ method: 'initializeSession', id: 'forged' });
  for (const login of [['ann'], ['ann', 'ann', 'wrong'], ['ann', 'bob', 'bob-secret'], ['bob', 'bob', 'bob-secret']]) {
    for (const topic of ['$agent/home/ann', '$agent-client/ann/home']) {
      await sendRaw(url, connectPacket(...login), publishPacket(topic, forged));
    }
  }
  // The ids in a message count for nothing: the topic names the sender.
  await ann.ask('initializeSession', { clientId: 'bob', agentId: 'other' });
  expect(agent.inbox.all.map(({ params }) => params)).toEqual([{ clientId: 'ann', agentId: 'home' }]);
  expect(ann.inbox.all).toHaveLength(1);
});

test('an agent commands only the devices that have a session with it', async () => {
  const agent = await plainAgent();
  const url = await urlOf(started(['platform', '--port', '0', '--agent', `ws=${agent.url}`]), 'broker');
  const device = runDevice(['--broker', url]);
  await device.events.next('state', { state: 'idle' });
  const watcher = await mqttClient(url);
  const topics = new Set();
  await watcher.on('message', (topic) => topics.add(topic)).subscribeAsync('$agent-client/#');
  const others = [
    ['dev', 'other'],
    ['stranger', 'home'],
    ['+', 'home'],
    ['dev', '#'],
    ['dev/home', 'x'],
  ];
  for (const [id, [clientId, agentId]] of [...others, ['dev', 'home']].entries()) {
    agent.send({ id, method: 'command', params: { clientId, agentId, name: 'set_brightness', params: { value: id } } });
    expect(await agent.inbox.answer(id)).toHaveProperty(id < others.length ? 'error' : 'result');
  }
  expect(await device.events.next('command')).toMatchObject({ params: { value: others.length } });
  await expect.poll(() => [...topics]).toEqual(['$agent-client/dev/home']);
});

test.for([
  ['ask', '--text', 'hi', '--agent-id', '+'],
  ['run', '--client-id', 'a\r\nx-admin: 1'],
  ['fleet', '--text', 'hi', '--client-id', '{n}/#'],
  ['fleet', '--text', 'hi', '--agent-id', '../{n}'],
  ['test', 'device/scenarios/any-device.yaml', '--client-id', '$SYS'],
])('an id that is syntax is refused by %s', async (args) => {
  expect(await started(args).exited).toMatchObject({ code: 2, stderr: expect.stringMatching(/-id .*must be/) });
});
