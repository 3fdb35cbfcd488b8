import { once } from 'node:events';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { expect, test } from 'vitest';
import { stubServer } from '../support/agent-rig.ts';
import { plainPlatform } from '../support/plain-peers.ts';
import { capped, expectAliveWithin, MB, nested, padded, times } from './capped.ts';

const DEV = { clientId: 'dev-1', agentId: 'home' };
const opening = (id, clientId = 'dev-1') => ({ id, method: 'initializeSession', params: { ...DEV, clientId } });

async function start(...args) {
  const agent = capped(['agent', '--port', '0', '--echo', ...args], 128);
  const { url } = await agent.events.next('listening', { service: 'ws' });
  const post = (path, body) =>
    fetch(new URL(path, url.replace('ws:', 'http:')), {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body,
    });
  return { agent, url, post };
}

test('1,024 sockets are taken, the next is refused, and one that closes makes room', async () => {
  const { agent, url } = await start();
  const peers = [];
  while (peers.length < 1024) peers.push(...(await Promise.all(times(128, () => plainPlatform(url)))));
  await expect(plainPlatform(url)).rejects.toThrow('503');
  peers[0].socket.close();
  await expect.poll(() => plainPlatform(url)).toBeDefined();
  expectAliveWithin(agent, 200);
});

test('a socket holds 10,000 sessions, and no more', async () => {
  const { agent, url } = await start();
  const peer = await plainPlatform(url);
  peer.socket.send(times(10_001, (id) => `${JSON.stringify(opening(id, `d${id}`))}\n`).join(''));
  await expect.poll(() => peer.inbox.all.length).toBe(10_001);
  expect(peer.inbox.all.filter(({ error }) => error)).toMatchObject([
    { id: 10_000, error: { data: { code: 'too_many_sessions' } } },
  ]);
  expectAliveWithin(agent, 250);
});

test('a peer that leaves 32 MB unread, or sends a frame of over 8 MB, is dropped alone', async () => {
  const { agent, url } = await start();
  const [deaf, loud, other] = await Promise.all(times(3, () => plainPlatform(url)));
  deaf.send(opening(1));
  await deaf.inbox.answer(1);
  deaf.socket.on('error', () => {}).pause();
  times(50, (n) => deaf.tell('textTalk', { ...DEV, taskId: `t${n}`, text: 'x'.repeat(1_000_000) }));
  await agent.events.next('session', { open: false });
  loud.socket.on('error', () => {}).send(Buffer.alloc(8 * MB + 1));
  await once(loud.socket, 'close');
  other.send(opening(1));
  expect(await other.inbox.answer(1)).toHaveProperty('result');
  expectAliveWithin(agent, 300);
});

test('an HTTP body is served at 1 MB and at 32 levels, and refused just past either', async () => {
  const { agent, post } = await start();
  const create = { agentId: 'agent_voxpin' };
  const statuses = [];
  for (const body of [padded(create, MB), nested(create, 32), padded(create, MB + 1), nested(create, 33)]) {
    statuses.push((await post('/agent-bus/v1/session/create', body)).status);
  }
  expect(statuses).toEqual([200, 200, 413, 400]);
  expectAliveWithin(agent, 200);
});

test('16 MCP servers may be registered, and then only those again', async () => {
  const { url } = await stubServer(async ({ body }, response) => {
    const mcp = new McpServer({ name: 'garden', version: '1' });
    mcp.registerTool('water', {}, () => ({ content: [] }));
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await mcp.connect(transport);
    await transport.handleRequest(response.req, response, body);
  });
  const { agent, post } = await start('--allow-fetch', new URL(url).host);
  const register = (n) =>
    post('/agent-bus/v1/mcp/server/register', JSON.stringify({ name: `m${n}`, endpoint: { url } }));
  const answers = await Promise.all(times(17, register));
  const refused = answers.filter(({ ok }) => !ok);
  expect(refused).toHaveLength(1);
  expect(await refused[0].text()).toContain('the limit of 16 MCP servers');
  expect((await register(answers.findIndex(({ ok }) => ok))).status).toBe(200);
  expectAliveWithin(agent, 200);
});
