import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { LOGIN_MS } from '../../../src/agents/dolphinx/logins.ts';
import * as structures from '../../../src/agents/dolphinx/structures.ts';
import { createLocalAgent } from '../../../src/agents/local/agent.ts';
import { VoxpinError } from '../../../src/core/errors.ts';
import { VirtualClock } from '../../../src/core/virtual-clock.ts';
import { connect, join, postJson, scripted, serve, stubServer, TOOLS } from '../../support/agent-rig.ts';

const AGENT_ID = 'agent_voxpin';
const echo = () => scripted(async (turn) => turn.say(turn.text));

async function start(agent = createLocalAgent(), options = {}) {
  const url = (await serve(agent, { protocols: ['dolphinx'], tools: TOOLS, ...options })).urls.dolphinx;
  async function call(path, body = undefined, init = {}) {
    const request = {
      method: body ? 'POST' : 'GET',
      body: typeof body === 'string' ? body : JSON.stringify(body),
      ...init,
    };
    const response = await fetch(`${url}/agent-bus/v1${path}`, request);
    return { status: response.status, ...(await response.json()) };
  }
  async function session(fields = {}) {
    const { data } = await call('/session/create', { agentId: AGENT_ID, ...fields });
    const chat = (body) => call('/chat/completions', { sessionId: data.sessionId, stream: false, ...body });
    return { info: data, path: `/session/${data.sessionId}`, chat };
  }
  const device = async (settings = {}, info = {}) =>
    join(await connect({ protocol: 'dolphinx', url, ...settings }), info);
  return { url, call, session, device };
}

test('a conversation gives whole structures and numbered messages', async () => {
  const { call, session } = await start();
  const whole = (structure, value) => structure.strict().parse(value);
  whole(structures.agentInfo, (await call('/agent/accessible')).data.items[0]);
  whole(structures.selectableLlmInfo, (await call(`/agent/${AGENT_ID}/llm/selectable`)).data.items[0]);
  whole(structures.skillInfo, (await call('/skill/list')).data.items[0]);
  const { info, path, chat } = await session();
  whole(structures.sessionInfo, info);

  const tools = [{ type: 'function', function: { name: 'set_pump', parameters: TOOLS[0].inputSchema } }];
  const asked = whole(structures.llmResponse, (await chat({ message: 'turn on the pump', tools })).data);
  expect(asked).toMatchObject({
    finishReason: 'tool_calls',
    toolCalls: [{ function: { arguments: '{"value":true}' } }],
  });
  const toolResults = [{ toolCallId: asked.toolCalls[0].id, content: '{"error":"it is dry"}' }];
  expect((await chat({ toolResults })).data).toMatchObject({
    content: expect.stringContaining('it is dry'),
    finishReason: 'stop',
  });
  expect(await chat({ toolResults })).toMatchObject({ status: 409, error: { code: 'BUS_CONFLICT' } });

  expect((await call(`${path}/summary`, {})).data).toMatchObject({ generated: false, summaryUpToSeqNum: 0 });
  const summary = whole(structures.summaryResult, (await call(`${path}/summary`, { force: true })).data);
  expect(summary).toMatchObject({ generated: true, summaryUpToSeqNum: 4, content: expect.stringContaining('pump') });
  const messages = (await call(`${path}/messages`)).data.items.map((item) => whole(structures.messageInfo, item));
  expect(messages.map(({ sequenceNum, role, contentType }) => `${sequenceNum} ${role} ${contentType}`)).toEqual([
    '1 user text',
    '2 assistant tool_call',
    '3 tool tool_result',
    '4 assistant text',
    '5 system summary',
  ]);
  expect((await call(`${path}/messages?offset=2&limit=1`)).data).toMatchObject({ items: [messages[2]], size: 1 });
});

test('a session can be changed, read and deleted', async () => {
  const { call, session } = await start();
  const { path } = await session({ metadata: { room: 1 } });
  await call(path, { title: 'Kitchen' }, { method: 'PUT' });
  expect((await call(path)).data).toMatchObject({ title: 'Kitchen', metadata: { room: 1 } });
  await call(path, undefined, { method: 'DELETE' });
  expect(await call(path)).toMatchObject({ status: 404, error: { code: 'BUS_SESSION_NOT_FOUND' } });
});

test('the unavailable model falls back', async () => {
  const { chat } = await (await start()).session({ llmConfigId: 'llm_unavailable' });
  expect((await chat({ message: 'hello' })).data).toMatchObject({
    llmConfigId: 'llm_local',
    metadata: { fallbackApplied: true, fallbackFromLlmConfigId: 'llm_unavailable', fallbackStatusCode: 503 },
  });
});

test('a long history is summarised and cut, and its numbers go on', async () => {
  const { call, session } = await start(echo());
  const { path, chat } = await session();
  for (let turn = 0; turn < 5; turn++) await chat({ message: 'x'.repeat(20_000) });
  const { items } = (await call(`${path}/messages`)).data;
  expect(items.map(({ sequenceNum }) => sequenceNum)).toEqual([6, 7, 8, 9, 10, 11]);
  expect(items[3].metadata).toEqual({ trigger: 'auto', summaryUpToSeqNum: 8 });
});

test.each([
  ['both inputs', { message: 'a', toolResults: [{ toolCallId: 'a' }] }, 400, /exactly one/],
  ['no input', {}, 400, /exactly one/],
  ['an unknown model', { message: 'a', llmConfigId: 'gpt' }, 404, /gpt/],
  ['an unknown skill', { message: 'a', activeSkillNames: ['sing'] }, 404, /sing/],
  ['a body over the cap', { message: 'x'.repeat(1_100_000) }, 413, /1 MB/],
  ['deep nesting', { message: JSON.parse(`${'['.repeat(40)}${']'.repeat(40)}`) }, 400, /nests/],
])('a chat request with %s is refused in an envelope, and the next works', async (_, body, status, cause) => {
  const { chat } = await (await start(echo())).session();
  expect(await chat(body)).toMatchObject({ status, type: 'ERROR', error: { message: expect.stringMatching(cause) } });
  expect((await chat({ message: 'next' })).data.content).toBe('next');
});

test('other bad requests are refused in an envelope', async () => {
  const { call } = await start();
  expect(await call('/session/create', '<html>')).toMatchObject({ status: 400, error: { code: 'BUS_BAD_REQUEST' } });
  expect(await call('/session/create', { agentId: 'x' })).toMatchObject({ error: { code: 'BUS_AGENT_NOT_FOUND' } });
  expect(await call('/agent/accessible?limit=-1')).toMatchObject({ status: 400 });
  expect(await call('/workspace/files')).toMatchObject({ status: 404, error: { code: 'BUS_NOT_FOUND' } });
});

test("an agent's failure is never taken for a lapsed login", async () => {
  const failing = scripted(() => Promise.reject(new VoxpinError('unauthorized', 'its own key is wrong')));
  const { chat } = await (await start(failing)).session();
  expect(await chat({ message: 'a' })).toMatchObject({ status: 502, error: { message: 'its own key is wrong' } });
});

test('the token is the password, and our client renews a lapsed login', async () => {
  const clock = new VirtualClock();
  const { url, call, device } = await start(echo(), { token: 'open-sesame', clock });
  const bearing = (token) => call('/skill/list', undefined, { headers: { authorization: `Bearer ${token}` } });
  await expect(device({ username: 'a', password: 'wrong' })).rejects.toThrow('refused the login');
  const { result } = await (await postJson(`${url}/api/login`, { username: 'a', password: 'open-sesame' })).json();
  expect((await bearing(result[0])).status).toBe(200);

  const user = await device({ username: 'a', password: 'open-sesame' });
  await clock.advance(LOGIN_MS);
  for (const token of [result[0], 'guess']) expect((await bearing(token)).error.code).toBe('BUS_UNAUTHENTICATED');
  expect((await user.ask('still here')).text).toBe('still here');
});

test("a device's phrases and its own names for tools survive the trip", async () => {
  const tools = [{ name: 'door.open', inputSchema: { type: 'object' }, phrases: ['let me in'] }];
  const user = await (await start()).device({}, { tools });
  await user.ask('let me in');
  expect(user.commands).toMatchObject([{ name: 'door.open' }]);
});

describe('/network/fetch', () => {
  async function site() {
    const stub = await stubServer(({ url }, response) => {
      if (url === '/moved') response.writeHead(302, { location: '/' }).end();
      else if (url === '/image') response.writeHead(200, { 'content-type': 'image/png' }).end('PNG');
      else if (url !== '/silent') response.writeHead(200, { 'content-type': 'text/plain' }).end('晴天');
    });
    return { ...stub, host: new URL(stub.url).host };
  }

  test('reaches nothing by default, nor another port of an allowed host', async () => {
    const [allowed, other] = [await site(), await site()];
    for (const allowFetch of [undefined, [allowed.host], ['127.0.0.1']]) {
      const { call } = await start(echo(), { allowFetch });
      const refused = { status: 403, error: { code: 'BUS_PERMISSION_DENIED' } };
      expect(await call('/network/fetch', { url: other.url })).toMatchObject(refused);
      expect(await call('/mcp/server/register', { name: 'm', endpoint: { url: other.url } })).toMatchObject(refused);
    }
    expect(other.requests).toEqual([]);
  });

  test('reports text, truncation, other content and redirects', async () => {
    const { url, host, requests } = await site();
    const { call } = await start(echo(), { allowFetch: [host] });
    const get = async (path, fields = {}) =>
      structures.networkFetchResponse.parse((await call('/network/fetch', { url: url + path, ...fields })).data);
    expect(await get('/#top')).toMatchObject({
      url: `${url}/`,
      body: '晴天',
      truncated: false,
      bodyUtf8Sanitized: false,
    });
    expect(await get('/', { maxBodyBytes: 4 })).toMatchObject({
      body: '晴\ufffd',
      truncated: true,
      bodyUtf8Sanitized: true,
    });
    expect(await get('/image')).toMatchObject({ body: '', bodyOmitted: true, contentType: 'image/png' });
    expect(await get('/moved', { method: 'post', body: '{"a":1}' })).toMatchObject({ statusCode: 302, method: 'POST' });
    expect(requests.at(-1)).toMatchObject({ url: '/moved', body: { a: 1 } });
    expect((await call('/network/fetch', { url: `${url}/silent`, timeoutMs: 20 })).error.code).toBe('BUS_TIMEOUT');
  });

  test('refuses credentials and headers that would redirect the request', async () => {
    const { url, host, requests } = await site();
    const { call } = await start(echo(), { allowFetch: [host] });
    for (const body of [
      { url: `http://a:b@${host}` },
      { url, headers: { Host: 'x' } },
      { url, headers: { a: '1\r\nb: 2' } },
    ]) {
      expect((await call('/network/fetch', body)).status).toBe(400);
    }
    expect(requests).toEqual([]);
  });

  test('is a tool for the model only when the settings say so', async () => {
    const { url, host, requests } = await site();
    const agent = scripted(async (turn) =>
      turn.say(String((await turn.run({ name: 'network_fetch', params: { url } })).ok)),
    );
    const { device } = await start(agent, { allowFetch: [host] });
    expect((await (await device()).ask('weather')).text).toBe('false');
    expect((await (await device({ webFetch: true })).ask('weather')).text).toBe('true');
    expect(requests).toHaveLength(1);
  });
});

test("a registered MCP server's tools can be called, by hand and by the agent", async () => {
  const values = [];
  const { url } = await stubServer(async ({ body }, response) => {
    const mcp = new McpServer({ name: 'garden', version: '1' });
    mcp.registerTool('set_pump', { inputSchema: { value: z.boolean() } }, ({ value }) => {
      values.push(value);
      return { content: [{ type: 'text', text: 'pumping' }] };
    });
    mcp.registerTool('dump', {}, () => ({ content: [{ type: 'text', text: 'x'.repeat(1_100_000) }] }));
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await mcp.connect(transport);
    await transport.handleRequest(response.req, response, body);
  });
  const { call, device } = await start(createLocalAgent(), { allowFetch: [new URL(url).host] });
  const use = async (toolName, params = {}) =>
    structures.mcpToolCallResult.parse((await call('/mcp/tools/call', { toolName, arguments: params })).data);
  expect(await use('set_pump')).toMatchObject({ ok: false, error: expect.stringContaining('no registered') });

  await call('/mcp/server/register', { name: 'garden', endpoint: { url } });
  expect(await use('set_pump', { value: false })).toMatchObject({ ok: true, content: [{ text: 'pumping' }] });
  expect(await use('set_pump', { value: 7 })).toMatchObject({ ok: false, isError: true });
  expect(await use('dump')).toMatchObject({ ok: false, truncated: true });
  expect((await (await device()).ask('turn on the pump')).failure).toBeUndefined();
  expect(values).toEqual([false, true]);
});
