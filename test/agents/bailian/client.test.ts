import { expect, test, vi } from 'vitest';
import { INTENT_EXTENSION } from '../../../src/agents/bailian/schema.ts';
import { connect, eventStream, gate, join, type SeenRequest, stubServer } from '../../support/agent-rig.ts';
import { startSdkAgent } from '../../support/sdk-agent.ts';

const parts = (text: string) => [{ kind: 'text', text }];
const artifact = (text: string, metadata?: object) => ({ artifactId: 'a', parts: parts(text), metadata });
const task = (state: string, artifacts: object[] = [], text?: string) => ({
  id: 'task-1',
  contextId: 'context-1',
  kind: 'task',
  status: { state, message: text && { parts: parts(text) } },
  artifacts,
});
const update = (text: string, metadata?: object, append = true) => ({
  kind: 'artifact-update',
  artifact: artifact(text, metadata),
  append,
});
const COMPLETED = { kind: 'status-update', status: { state: 'completed' }, final: true };

/** An agent that gives what `answer` returns: one result as JSON, or a list of them as a stream. */
async function agentThat(answer: (body: SeenRequest['body']) => object, { card = {}, settings = {}, info = {} } = {}) {
  const { url, requests } = await stubServer(({ body, headers }, response) => {
    if (!body) return response.end(JSON.stringify({ url: `http://${headers.host}/rpc`, ...card }));
    const result = answer(body);
    const wrap = (one: object) => JSON.stringify({ jsonrpc: '2.0', id: body.id, result: one });
    if (!Array.isArray(result)) return response.end(wrap(result));
    eventStream(response).end(result.map((one) => `data: ${wrap(one)}\n\n`).join(''));
  });
  const device = await join(await connect({ protocol: 'bailian', url: `${url}/card.json`, ...settings }), info);
  const messages = () => requests.flatMap(({ body }) => body?.params.message ?? []);
  return { device, requests, messages };
}

const STREAMING = { card: { capabilities: { streaming: true } } };

test("the vendor's example, given to every message, is spoken once and its command run once", async () => {
  const params = [{ name: '参数名', value: '参数值', normValue: '参数归一化值' }];
  const commands = [{ name: '下发指令名称', params, commandRequestId: '指令请求ID' }];
  const { device, messages } = await agentThat(() =>
    task('completed', [artifact('今天天气晴，'), artifact('没有雨。', { commands })]),
  );
  expect(await device.ask('今天会下雨吗？')).toEqual({ text: '今天天气晴，没有雨。', instructions: [] });
  expect(device.commands).toEqual([
    { name: '下发指令名称', params: { 参数名: '参数归一化值' }, commandRequestId: '指令请求ID' },
  ]);
  const [question, followUp, ...more] = messages();
  expect(more).toEqual([]);
  expect(followUp).not.toHaveProperty('taskId');
  expect(followUp).toMatchObject({
    contextId: 'context-1',
    metadata: {
      chatId: question.metadata.chatId,
      commandResults: [
        {
          commandRequestId: '指令请求ID',
          invokeResult: { content: { type: 'text', text: '{"light":true}' }, structuredContent: { success: true } },
        },
      ],
    },
  });
});

test('a message carries every metadata field, and the key in X-API-KEY', async () => {
  const place = { city: '杭州', longitude: '120.1', latitude: '30.2' };
  const context = { userId: 'u1', deviceId: 'd1', clientIp: '192.0.2.7', ...place, params: { param1: 'value1' } };
  const { device, requests } = await agentThat(() => task('completed'), {
    settings: { token: 'key-1' },
    info: { context },
  });
  const images = [{ type: 'base64' as const, value: 'aGk=' }];
  const turn = device.start('今天会下雨吗？', images);
  await turn.ended();
  expect(requests[1]).toMatchObject({
    url: '/rpc',
    headers: { 'x-api-key': 'key-1' },
    body: { method: 'message/send' },
  });
  expect(requests[1]?.body.params.message).toEqual({
    messageId: expect.any(String),
    kind: 'message',
    role: 'user',
    parts: parts('今天会下雨吗？'),
    metadata: {
      user: { userId: 'u1' },
      device: { clientIp: '192.0.2.7', deviceId: 'd1' },
      location: place,
      userDefinedParams: { param1: 'value1', voxpin: expect.any(String) },
      images,
      chatId: turn.taskId,
    },
  });
});

test('a streaming card is called at /stream, and equal pieces are all kept', async () => {
  const { device, requests } = await agentThat(
    () => [task('submitted'), update('ha'), update('ha'), COMPLETED],
    STREAMING,
  );
  expect((await device.ask('hi')).text).toBe('haha');
  expect(requests[1]).toMatchObject({ url: '/rpc/stream', body: { method: 'message/stream' } });
});

test('text and commands that a stream shows again, whole, count once', async () => {
  const metadata = { commands: [{ name: 'mute' }] };
  const { device, messages } = await agentThat(
    () => [
      update('Going', undefined, false),
      update('Going quiet', metadata, false),
      task('completed', [artifact('Going quiet.', metadata)]),
    ],
    STREAMING,
  );
  expect((await device.ask('hush')).text).toBe('Going quiet.');
  expect(device.commands).toEqual([{ name: 'mute', params: {} }]);
  expect(messages()).toHaveLength(1);
});

test.each([true, false])("an agent on the SDK's server gets its result back (streaming: %s)", async (streaming) => {
  const { url, messages } = await startSdkAgent(streaming);
  const device = await join(await connect({ protocol: 'bailian', url }));
  expect(await device.ask('light')).toEqual({ text: 'One moment. It is on.', instructions: [] });
  expect(await device.ask('again')).toEqual({ text: 'One moment. It is on.', instructions: [] });
  expect(device.commands).toMatchObject([{ params: { value: 'on' } }, { params: { value: 'on' } }]);
  expect(new Set(messages.map(({ contextId }) => contextId)).size).toBe(1);
  expect(new Set(messages.map(({ taskId }) => taskId)).size).toBe(2);
});

test('input-required keeps the next turn in the task', async () => {
  const { device, messages } = await agentThat(({ params }) =>
    params.message.taskId ? task('completed', [artifact('Done.')]) : task('input-required', [], 'Which room?'),
  );
  const said = [await device.ask('light'), await device.ask('hall'), await device.ask('fan')].map(({ text }) => text);
  expect(said).toEqual(['Which room?', 'Done.', 'Which room?']);
  expect(messages().map(({ taskId }) => taskId)).toEqual([undefined, 'task-1', undefined]);
});

test.each([
  ['failed', 'agent_failed'],
  ['canceled', 'agent_failed'],
  ['rejected', 'rejected'],
])('a task that is %s fails the turn and runs nothing', async (state, code) => {
  const { device } = await agentThat(() => task(state, [artifact('', { commands: [{ name: 'mute' }] })], 'not mine'));
  expect((await device.ask('hi')).failure).toMatchObject({
    code,
    message: expect.stringContaining(`${state} not mine`),
  });
  expect(device.commands).toEqual([]);
});

test('a task that message/send leaves working is polled to its end', async () => {
  const { device } = await agentThat(({ method }) =>
    method === 'tasks/get' ? task('completed', [artifact('Late, but here.')]) : task('working', [artifact('Late, ')]),
  );
  expect((await device.ask('hi')).text).toBe('Late, but here.');
});

test('a bare message is a whole reply', async () => {
  const { device } = await agentThat(() => ({ kind: 'message', parts: parts('Hello.') }));
  expect((await device.ask('hi')).text).toBe('Hello.');
});

test('an agent that answers each result with a new command is stopped', async () => {
  const { device } = await agentThat(({ id }) =>
    task('completed', [artifact('', { commands: [{ name: 'get_state', commandRequestId: id }] })]),
  );
  expect((await device.ask('hi')).failure?.code).toBe('too_many_rounds');
  expect(device.commands).toHaveLength(8);
});

test('intents go only to an agent that declares their extension', async () => {
  const intent = { intent: 'light', slots: [{ name: 'state', value: 'on' }] };
  const settings = { intents: { 'turn on the light': intent } };
  for (const extensions of [[{ uri: INTENT_EXTENSION }], []]) {
    const { device, messages } = await agentThat(() => task('completed'), {
      card: { capabilities: { extensions } },
      settings,
    });
    await device.ask('Turn on the light!');
    expect(messages()[0].metadata.intentInfos).toEqual(extensions.length > 0 ? [intent] : undefined);
  }
});

test('a card cannot send the token to another server, unless the settings name that server', async () => {
  const other = await stubServer((_, response) => response.end(JSON.stringify({ result: task('completed') })));
  const card = { url: other.url };
  const wary = await agentThat(() => ({}), { card, settings: { token: 'key-1' } });
  expect((await wary.device.ask('hi')).failure?.message).toMatch(/names another server/);
  expect(other.requests).toEqual([]);
  const told = await agentThat(() => ({}), { card, settings: { token: 'key-1', endpoint: other.url } });
  expect((await told.device.ask('hi')).failure).toBeUndefined();
});

test('in a task that goes on, a command that is given again runs again', async () => {
  const artifacts: object[] = [];
  const { device } = await agentThat(({ params }) => {
    artifacts.push(artifact('Done.', { commands: [{ name: params.message.parts[0].text }] }));
    return task('input-required', artifacts);
  });
  for (const text of ['on', 'off', 'on']) await device.ask(text);
  expect(device.commands.map(({ name }) => name)).toEqual(['on', 'off', 'on']);
});

test('an update without `append` replaces its artifact, as in the SDK, and so repeats no text or command', async () => {
  const commands = [{ name: 'increase_volume_default' }];
  const whole = (text: string) => ({ kind: 'artifact-update', artifact: artifact(text, { commands }) });
  const { device } = await agentThat(() => [task('working'), whole('Loud'), whole('Louder.'), COMPLETED], STREAMING);
  expect(await device.ask('louder')).toMatchObject({ text: 'Louder.' });
  expect(device.commands).toHaveLength(1);
});

test('a card that failed after its turn was cancelled is read again for the next turn', async () => {
  const cancelled = gate();
  const { url, requests } = await stubServer(async ({ body, headers }, response) => {
    if (body) return response.end(JSON.stringify({ result: task('completed', [artifact('Hello.')]) }));
    if (requests.length > 1) return response.end(JSON.stringify({ url: `http://${headers.host}/rpc` }));
    await cancelled.opened;
    response.writeHead(503).end();
  });
  const device = await join(await connect({ protocol: 'bailian', url: `${url}/card.json` }));
  const first = device.start('hi');
  await vi.waitUntil(() => requests.length > 0, { timeout: 20_000 });
  first.cancel();
  cancelled.open();
  expect(await device.ask('hi')).toEqual({ text: 'Hello.', instructions: [] });
});
