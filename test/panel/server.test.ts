import { once } from 'node:events';
import { request } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { voxpin } from '../../scripts/rigs/processes.ts';
import { toBytes } from '../../src/audio/pcm.ts';
import { Events } from '../../src/core/events.ts';
import { DIALECT_NAMES } from '../../src/dialects/index.ts';
import { Journal } from '../../src/panel/journal.ts';
import { KEPT_MESSAGES, KEPT_TEXT, KEPT_TURNS } from '../../src/panel/kept.ts';
import { scratch, started, stockBroker, vendorPlatform } from '../support/vendor-platform.ts';
import { ramp, virtualDevice } from '../support/virtual-device.ts';

async function panel(args = [], env = {}) {
  const device = started(['run', '--panel', '0', '--client-id', 'dev', ...args], { env });
  const { url } = await device.events.next('listening', { service: 'panel' });
  await device.events.next('state', { state: 'idle' });
  return { device, url };
}

async function tab(url, options) {
  const socket = new WebSocket(url.replace('http', 'ws'), options);
  onTestFinished(() => socket.terminate());
  const received = [];
  socket.on('message', (data, binary) => binary || received.push(data.toString()));
  await once(socket, 'open');
  return { socket, received, send: (message) => socket.send(JSON.stringify(message)) };
}

async function statusOf(url, headers, method = 'GET') {
  const [response] = await once(request(url, { method, headers }).end(), 'response');
  return response.resume().statusCode;
}

test('it listens on loopback, refuses a foreign Host or Origin, and cannot be framed', async () => {
  const { url } = await panel(['--echo']);
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:/);
  expect((await fetch(url)).headers.get('content-security-policy')).toContain("frame-ancestors 'none'");
  for (const headers of [{ host: 'rebound.example' }, { origin: 'https://other.example' }, { origin: 'null' }]) {
    expect([await statusOf(url, headers), await statusOf(`${url}speech`, headers, 'POST')]).toEqual([403, 403]);
    await expect(tab(url, { headers })).rejects.toThrow(/403/);
  }
  expect(await statusOf(`${url}..%2f..%2fpackage.json`)).toBe(404);
  expect(await statusOf(`${url}speech`, { 'content-length': 20_000_000 }, 'POST')).toBe(413);
});

test.for(DIALECT_NAMES)('in %s it shows the wire, cuts the link and saves a scenario that passes', async (dialect) => {
  const { device, url } = await panel(['--dialect', dialect]);
  const { received, send } = await tab(url);
  send({ type: 'type', text: 'turn on the light' });
  await device.events.next('turn');
  const rows = () => received.flatMap((message) => JSON.parse(message).wire ?? []);
  await expect.poll(rows).toContainEqual(expect.objectContaining({ way: 'down', audio: true }));
  expect(rows()).toContainEqual(expect.objectContaining({ way: 'up', text: expect.stringContaining('the light') }));
  send({ type: 'cut', cut: true });
  await device.events.next('link', { up: false });
  send({ type: 'cut', cut: false });
  await device.events.next('link', { up: true });

  const path = await scratch({ 'saved.yaml': await (await fetch(`${url}scenario`)).text() });
  expect(await voxpin(['test', path('saved.yaml'), '--dialect', dialect]).exited).toMatchObject({ code: 0 });
});

test('beyond loopback it needs a token', async () => {
  const exit = await voxpin(['run', '--panel', '0', '--panel-host', '0.0.0.0', '--echo'], { env: {} }).exited;
  expect(exit).toMatchObject({ code: 2, stderr: expect.stringContaining('VOXPIN_PANEL_TOKEN') });
});

test('with a token, only the bare page is given without it', async () => {
  const { device, url } = await panel(['--echo'], { VOXPIN_PANEL_TOKEN: 'planted-token' });
  expect([await statusOf(url), await statusOf(`${url}scenario`), await statusOf(`${url}access?token=wrong`)]).toEqual([
    200, 401, 401,
  ]);
  await expect(tab(url)).rejects.toThrow(/401/);
  const { received } = await tab(`${url}?token=planted-token`);
  await expect.poll(() => received.join()).toContain('"snapshot"');
  expect(device.stdout + received.join()).not.toContain('planted-token');
});

test('the wire inspector shortens audio and hides secrets', async (context) => {
  const broker = await stockBroker(context, 'aedes');
  const platform = await vendorPlatform(broker.url);
  const path = await scratch({
    'device.yaml': `username: dev\npassword: planted-password\ncontext: { params: { apiKey: planted-key } }
inputs: { go: { type: button, line: 1, action: command, run: get_state, with: { pwd: planted } } }`,
  });
  const { url } = await panel(['--broker', broker.url, '--profile', path('device.yaml')]);
  const { received } = await tab(url);
  platform.send('dev', { method: 'voiceTalk', params: { audioBase64: toBytes(ramp(3000)).toString('base64') } });
  platform.send('dev', {
    method: 'instruction',
    params: {
      data: {
        token: 'planted-token',
        password: 73_519,
        accessKey: 'planted',
        wifi_pwd: 'planted',
        note: 'it is planted-password',
      },
    },
  });
  await expect.poll(() => received.join()).toContain('unmatched_instruction');
  expect(received.join()).toMatch(/audioBase64\\":\\"[\w+/]{16}… \(8000 characters\)/);
  expect(received.join()).not.toMatch(/planted|password\W+73519/);
});

test('a bad request is refused by name, and a tab that closes in mid-utterance cancels it', async () => {
  const { device, url } = await panel(['--echo']);
  const { socket, received, send } = await tab(url);
  send({ type: 'input', name: 'constructor', active: true });
  socket.send('{');
  send({ type: 'command', command: { name: 'set_light', params: 5 }, id: 7 });
  const refusals = () => received.map((text) => JSON.parse(text)).filter(({ type }) => type === 'refusal');
  await expect.poll(refusals).toMatchObject([{ code: 'bad_params' }, { code: 'bad_json' }, { id: 7 }]);
  send({ type: 'microphone', sampleRate: 48_000 });
  send({ type: 'talk', down: true });
  socket.send(toBytes(ramp(48_000)));
  await device.events.next('state', { state: 'listening' });
  socket.close();
  expect(await device.events.next('turn')).toMatchObject({ outcome: 'interrupted' });
});

test('a tab that stops reading is dropped, and the device and the other tabs go on', async (context) => {
  const broker = await stockBroker(context, 'aedes');
  const platform = await vendorPlatform(broker.url);
  const { device, url } = await panel(['--broker', broker.url]);
  const [frozen, lively] = [await tab(url), await tab(url)];
  const lately = ({ received }) => received.splice(0).join();
  frozen.socket.pause();
  const closed = once(frozen.socket, 'close');
  // Only the latest of a burst is sent on, so each message waits for the one before to be shown.
  for (let round = 0; round < 24; round++) {
    platform.send('dev', { method: 'instruction', params: { data: { text: `${'灯'.repeat(300_000)} #${round}#` } } });
    await expect.poll(() => lately(lively)).toContain(`#${round}#`);
  }
  platform.send('dev', { method: 'command', params: { name: 'set_light', params: { value: 'on' } } });
  await device.events.next('pin', { line: 17, level: 1 });
  await expect.poll(() => lately(lively)).toContain('"light":true');
  frozen.socket.resume();
  await closed;
  expect(frozen.received.join()).not.toContain('"light":true');
});

test('what is kept for a new tab is bounded', async () => {
  const rig = await virtualDevice();
  const events = new Events(rig.clock);
  const journal = new Journal(rig.clock, (json) => json);
  journal.follow(rig.device, events);
  rig.device.events.on((event) => events.emit(event));
  for (let index = 0; index < 3000; index++)
    rig.down('command', { taskId: `t${index}`, name: 'set_light', params: { value: 'toggle' } });
  const { exchanges, wire } = journal.snapshot();
  expect([exchanges.length, wire.length]).toEqual([KEPT_TURNS, KEPT_MESSAGES]);

  for (let index = 0; index < 9; index++) rig.down('instruction', { data: { text: 'x'.repeat(500_000) } });
  const later = journal.snapshot();
  expect(JSON.stringify(later.exchanges.at(-1).notes.at(-2)).length).toBeLessThan(5000);
  expect(later.wire.at(-1).text.length).toBeGreaterThan(500_000);
  expect(later.wire.map(({ text }) => text).join('').length).toBeLessThanOrEqual(KEPT_TEXT);
});
