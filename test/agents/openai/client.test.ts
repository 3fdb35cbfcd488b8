import OpenAI from 'openai';
import { expect, onTestFinished, test } from 'vitest';
import { connect, eventStream, join, scripted, stubServer, TOOLS } from '../../support/agent-rig.ts';
import { chunk, completion, MODEL, serveOpenai, streamEnd } from '../../support/openai-server.ts';
import { LIGHT_CALL, plainOpenai } from '../../support/plain-agents.ts';

const talkTo = async (url, settings = {}, info = {}) =>
  join(await connect({ protocol: 'openai', url, ...settings }), info);
const contents = ({ body }) => body.messages.slice(1).map(({ content }) => content);

test.each([true, false])('with stream %s our requests are those of the openai package', async (stream) => {
  const both = scripted(async (turn) => {
    await Promise.all(['set_light', 'set_fan'].map((name) => turn.run({ name, params: { value: true } })));
    turn.say('都打开了。');
  });
  const server = await serveOpenai(both, { token: 'sk-test' });
  onTestFinished(() => server.close());
  const device = await talkTo(server.url, { token: 'sk-test', systemPrompt: 'Be brief.', stream });
  expect(await device.ask('all on')).toMatchObject({ text: '都打开了。' });
  expect(device.commands.map(({ name }) => name)).toEqual(['set_light', 'set_fan']);
  const ours = server.requests.splice(0);

  const result = () => ({ ok: true, state: { light: true } });
  const runner = new OpenAI({ baseURL: server.url, apiKey: 'sk-test' }).chat.completions.runTools({
    model: MODEL,
    stream,
    messages: [
      { role: 'system', content: 'Be brief.' },
      { role: 'user', content: 'all on' },
    ],
    tools: TOOLS.map(({ name, inputSchema }) => ({
      type: 'function',
      function: { name, parameters: inputSchema, function: result },
    })),
  });
  expect(await runner.finalContent()).toBe('都打开了。');
  // The package adds fields of its own, such as tool_choice: auto, which is the default.
  const essence = ({ url, headers, body }) => ({
    url,
    body,
    key: headers.authorization,
    type: headers['content-type'],
  });
  expect(server.requests.map(essence)).toMatchObject(ours.map(essence));
  expect(ours).toHaveLength(2);
});

test('history is capped by whole turns, and belongs to one session', async () => {
  const { url, requests } = await plainOpenai();
  const agent = await connect({ protocol: 'openai', url, model: 'm', historyTurns: 1 });
  const device = await join(agent);
  for (const text of ['one', 'light', 'three']) await device.ask(text);
  expect(
    requests
      .at(-1)
      .body.messages.map(({ role }) => role)
      .join(),
  ).toBe('system,user,assistant,tool,assistant,user');
  await (await join(agent)).ask('other');
  expect(contents(requests.at(-1))).toEqual(['other']);
});

test('history is capped by size', async () => {
  const { url, requests } = await plainOpenai();
  const device = await talkTo(url);
  for (const text of ['a'.repeat(20_000), 'b'.repeat(20_000), 'c']) await device.ask(text);
  expect(contents(requests.at(-1)).map((content) => content.at(-1))).toEqual(['b', 'b', 'c']);
});

test('images go with their own turn only', async () => {
  const { url, requests } = await stubServer((_, response) =>
    response.end(JSON.stringify(completion({ content: 'A cat.' }))),
  );
  const device = await talkTo(`${url}/v1/chat/completions`, { model: 'm' });
  await device.ask('What is it?', [
    { type: 'base64', value: 'iVBORw0K' },
    { type: 'url', value: 'https://example.com/cat.jpg' },
  ]);
  await device.ask('Sure?');
  expect(requests[0].url).toBe('/v1/chat/completions');
  expect(contents(requests[0])[0]).toEqual([
    { type: 'text', text: 'What is it?' },
    { type: 'image_url', image_url: { url: 'data:image/png;base64,iVBORw0K' } },
    { type: 'image_url', image_url: { url: 'https://example.com/cat.jpg' } },
  ]);
  expect(contents(requests[1])).toEqual(['What is it?', 'A cat.', 'Sure?']);
});

test('the model is told the language and the city, and nothing that identifies the user', async () => {
  const { url, requests } = await plainOpenai();
  const device = await talkTo(url, {}, { tools: [], context: { lang: 'zh', city: '杭州', userId: 'user-7' } });
  await device.ask('你好');
  const { body } = requests.at(-1);
  expect(body.messages[0].content).toContain('{"lang":"zh","city":"杭州"}');
  expect(JSON.stringify(body)).not.toMatch(/user-7|"tools"/);
});

test('reasoning is never spoken', async () => {
  const deltas = [
    { reasoning_content: 'Hmm.' },
    { reasoning: 'Hmm.' },
    { content: '<think>Hm' },
    { content: 'm</think>Hi.' },
  ];
  const { url } = await stubServer((_, response) =>
    eventStream(response).end(deltas.map((delta) => chunk(delta)).join('') + streamEnd()),
  );
  expect(await (await talkTo(url, { model: 'm' })).ask('Hi')).toMatchObject({ text: 'Hi.' });
});

test('a turn that fails after its command is remembered, and one that got no answer is not', async () => {
  const tamper = (_, { body }) => (/"ok"|door/.test(body.messages.at(-1).content) ? { status: 400 } : undefined);
  const { url, requests } = await plainOpenai({ tamper });
  const device = await talkTo(url, { model: 'm' });
  for (const text of ['open the door', 'light', 'hello']) await device.ask(text);
  expect(contents(requests.at(-1))).toEqual([
    'light',
    '你好 light',
    expect.stringContaining('"ok"'),
    '(no reply)',
    'hello',
  ]);
  expect(device.commands).toHaveLength(1);
});

test('bad arguments go back as a result, in a request that a strict server can parse', async () => {
  const broken = { ...LIGHT_CALL, function: { name: 'set_light', arguments: '{"value": on' } };
  const { url, requests } = await stubServer(({ body }, response) =>
    eventStream(response).end(streamEnd(body.messages.length === 2 ? [broken] : [])),
  );
  await (await talkTo(url, { model: 'm' })).ask('light');
  expect(requests[1].body.messages.slice(2)).toMatchObject([
    { tool_calls: [{ function: { arguments: '{}' } }] },
    { tool_call_id: 'call_0', content: expect.stringContaining('bad_arguments') },
  ]);
});

test('a server with no model says how to name one', async () => {
  const { url } = await plainOpenai({ tamper: () => '{"data":[]}' });
  await expect(talkTo(url)).rejects.toThrow('agent.model');
});
