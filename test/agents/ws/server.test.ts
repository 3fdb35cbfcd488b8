import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { createEchoAgent } from '../../../src/agents/echo.ts';
import { createLocalAgent } from '../../../src/agents/local/agent.ts';
import { createWsEndpoint } from '../../../src/agents/ws/server.ts';
import { systemClock } from '../../../src/core/clock.ts';
import { watchedEvents } from '../../platform/rig.ts';
import { OFFER, plainPlatform } from '../../support/plain-peers.ts';

const ADDRESS = { clientId: 'xxx', agentId: 'xxx' };
const TASK = { ...ADDRESS, taskId: 'abc' };

async function serve(agent = createEchoAgent()) {
  const { events, log } = watchedEvents();
  const endpoint = createWsEndpoint(agent, { clock: systemClock, events });
  const server = createServer().on('upgrade', endpoint.upgrade).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => endpoint.close().then(() => void server.close()));
  const url = `ws://127.0.0.1:${server.address().port}`;
  return { url, log, ...(await plainPlatform(url)) };
}

test("the document's messages get the document's answers, even sent in one frame", async () => {
  const { socket, inbox, log } = await serve();
  const voice = { ...TASK, audioEncoding: 'pcm', sampleRate: 16000, audioBase64: 'xxxxxxxx', duration: 2023 };
  const messages = [
    { jsonrpc: '2.0', method: 'initializeSession', id: '1', params: ADDRESS },
    { jsonrpc: '2.0', method: 'textTalk', params: { ...TASK, text: 'xxx' } },
    { jsonrpc: '2.0', method: 'voiceTalk', params: voice },
  ];
  socket.send(messages.map((message) => `${JSON.stringify(message)}\n`).join(''));
  await inbox.next('voiceTalk');
  expect(inbox.all).toEqual([
    { jsonrpc: '2.0', id: '1', result: { ...ADDRESS, status: 'sessionInitialized' } },
    { jsonrpc: '2.0', method: 'textTalkDelta', params: { ...TASK, textDelta: 'xxx', tts: false } },
    { jsonrpc: '2.0', method: 'textTalkFinished', params: TASK },
    messages[2],
  ]);
  socket.send(JSON.stringify({ jsonrpc: '2.0', method: 'destroySession', params: ADDRESS }));
  await log.next('session', { open: false });
});

test("the local agent commands an offered tool and tells of the device's refusal", async () => {
  const { send, tell, inbox } = await serve(createLocalAgent());
  send({ id: '1', method: 'initializeSession', params: { ...ADDRESS, voxpin: OFFER } });
  expect((await inbox.answer('1')).result.voxpin).toEqual({ version: 1 });
  tell('textTalk', { ...TASK, text: 'turn on the light' });
  const { id, params } = await inbox.next('command');
  expect(params).toMatchObject({ ...TASK, name: 'set_light', params: { value: true } });
  send({ id, error: { code: -32000, message: 'the bulb is out' } });
  expect((await inbox.next('textTalkDelta')).params.textDelta).toMatch(/the bulb is out/);
  expect((await inbox.next('textTalkFinished')).params.final).toBe(true);
});

test('a platform that does not know of a restart gets its answer without a new session', async () => {
  const { tell, inbox } = await serve();
  tell('textTalk', { ...TASK, text: 'still here' });
  expect((await inbox.next()).params.textDelta).toBe('still here');
});

test("one socket cannot end another's session, and its own end with it", async () => {
  const { url, send, socket, inbox, log } = await serve();
  send({ id: '1', method: 'initializeSession', params: ADDRESS });
  await inbox.answer('1');
  const other = await plainPlatform(url);
  other.send({ id: '2', method: 'destroySession', params: ADDRESS });
  await other.inbox.answer('2');
  expect(log.of('session', { open: false })).toEqual([]);
  socket.terminate();
  await log.next('session', { open: false });
});

test('bad lines are answered with their cause, and the socket carries on', async () => {
  const { socket, inbox, tell } = await serve();
  for (const [line, code, id] of [
    ['nonsense', -32700, null],
    ['{"id":1,"method":"initializeSession","params":{}}', -32602, 1],
    [JSON.stringify({ id: 2, method: 'reboot', params: ADDRESS }), -32601, 2],
    ['x'.repeat(2 << 20), -32000, null],
  ]) {
    socket.send(`${line}\n`);
    expect(await inbox.next()).toMatchObject({ id, error: { code } });
  }
  tell('textTalk', { ...TASK, text: 'fine' });
  await inbox.next('textTalkFinished');
});
