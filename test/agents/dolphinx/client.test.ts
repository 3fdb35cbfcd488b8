import { expect, test } from 'vitest';
import { connect, join } from '../../support/agent-rig.ts';
import { dolphinxAgent, LIGHT_CALL, plainDolphinx } from '../../support/plain-agents.ts';

const talkTo = async (url, settings = {}) => join(await connect({ protocol: 'dolphinx', url, ...settings }));
const sent = (requests, path) => requests.filter(({ url }) => url.includes(path));
const chats = (requests) => sent(requests, '/chat/').map(({ body }) => body);

test.each([true, false])(
  'with stream %s a call is run and its result goes back, and reasoning is not spoken',
  async (stream) => {
    const { url, requests } = await plainDolphinx();
    const device = await talkTo(`${url}/agent-bus/v1`, { stream });
    expect(await device.ask('light')).toMatchObject({ text: '你好 lightDone.', failure: undefined });
    expect(device.commands).toMatchObject([{ name: 'set_light', params: { value: true } }]);
    const [first, second] = chats(requests);
    expect(first).toMatchObject({ sessionId: 'sess_1', message: 'light', stream });
    expect(first.tools[0]).toMatchObject({ type: 'function', function: { name: 'set_light' } });
    expect(second.toolResults).toEqual([{ toolCallId: 'call_0', content: '{"ok":true,"state":{"light":true}}' }]);
    expect(second).not.toHaveProperty('message');
  },
);

test('calls come from stream_end, or from the fragments if it has none', async () => {
  const chunks = [
    { toolCallDeltas: [{ index: 1, id: 'b', function: { name: 'set_fan', arguments: '{"val' } }] },
    { toolCallDeltas: [{ index: 0, id: 'a', function: { name: 'get_state' } }] },
    { toolCallDeltas: [{ index: 1, function: { arguments: 'ue":false}' } }] },
  ];
  const reply = ({ message }) => (message ? { chunks, toolCalls: message === 'whole' ? [LIGHT_CALL] : undefined } : {});
  const device = await talkTo((await plainDolphinx({ reply })).url);
  await device.ask('whole');
  await device.ask('pieces');
  expect(device.commands).toMatchObject([{ name: 'set_light' }, { name: 'get_state' }, { params: { value: false } }]);
});

test('text that only stream_end holds is spoken too', async () => {
  const { url } = await plainDolphinx({ reply: () => ({ chunks: [{ content: 'Hel' }], content: 'Hello.' }) });
  expect((await (await talkTo(url)).ask('hi')).text).toBe('Hello.');
});

test('an agent on the third page, a model and a skill are found by name', async () => {
  const { url, requests } = await plainDolphinx({
    agents: Array.from({ length: 250 }, (_, index) => dolphinxAgent(index)),
  });
  await (await talkTo(url, { agentName: 'Agent 230', model: 'qwen', skills: ['home'] })).ask('hi');
  expect(sent(requests, 'accessible').map((request) => request.url.split('?')[1])).toEqual(
    [0, 100, 200].map((offset) => `offset=${offset}&limit=100`),
  );
  expect(sent(requests, 'create')[0].body).toMatchObject({ agentId: 'agent_230', llmConfigId: 'llm_1', title: 'desk' });
  expect(chats(requests)[0].activeSkillNames).toEqual(['home']);
});

test.each([
  [{ agentName: 'Agent 2' }, 'no active agent called "Agent 2"; it has ["Agent 1"]'],
  [{ model: 'gpt' }, 'no model called "gpt"; it has ["fast"]'],
  [{ skills: ['hidden'] }, 'called "hidden"; it has ["home"]'],
])('%j is refused with what there is to choose from', async (settings, message) => {
  const { url } = await plainDolphinx({ agents: [dolphinxAgent(1), { ...dolphinxAgent(2), status: 2 }] });
  await expect(talkTo(url, settings)).rejects.toThrow(message);
});

test('a list that never ends is given up', async () => {
  const items = Array(100).fill(dolphinxAgent(1));
  const { url } = await plainDolphinx({ tamper: () => JSON.stringify({ type: 'RESPONSE', data: { items } }) });
  await expect(talkTo(url, { agentName: 'other' })).rejects.toMatchObject({ code: 'endless' });
});

test('a login refused with status 200 is named, without the password', async () => {
  const { url } = await plainDolphinx({ tamper: () => '{"code":"1","message":"hunter22 is wrong","result":[]}' });
  await expect(talkTo(url, { username: 'admin', password: 'hunter22' })).rejects.toThrow(
    /refused the login.*\*\*\* is wrong/,
  );
});

test('after a fallback the turn stays with the model that answered', async () => {
  const fallback = { llmConfigId: 'llm_spare', metadata: { fallbackApplied: 'true' } };
  const reply = ({ message }) => (message === 'light' ? { ...fallback, toolCalls: [LIGHT_CALL] } : {});
  const { url, requests } = await plainDolphinx({ reply });
  const device = await talkTo(url);
  await device.ask('light');
  await device.ask('next');
  expect(chats(requests).map(({ llmConfigId }) => llmConfigId)).toEqual([undefined, 'llm_spare', undefined]);
});

test.each([
  ['that the service did not record is sent again', { unrecorded: true }, 'true', 2],
  ['that the history already holds is not', {}, 'true', 1],
  ['that may not be retried is not', { unrecorded: true }, 'false', 1],
])('a failed message %s', async (_, fields, retryable, count) => {
  const error = { code: 'BUS_LLM_PROVIDER_ERROR', message: 'overloaded', retryable };
  const { url, requests } = await plainDolphinx({ reply: () => ({ ...fields, status: 502, error }) });
  expect((await (await talkTo(url)).ask('open the door')).failure.message).toMatch(
    /502.*BUS_LLM_PROVIDER_ERROR: overloaded/,
  );
  expect(chats(requests)).toHaveLength(count);
});

test('a lost session is replaced, but not once a command has run', async () => {
  const lost = { status: 404, error: { code: 'BUS_SESSION_NOT_FOUND', message: 'gone' } };
  const reply = ({ sessionId, message }) => (sessionId === 'sess_2' && message ? { toolCalls: [LIGHT_CALL] } : lost);
  const { url, requests } = await plainDolphinx({ reply });
  const device = await talkTo(url);
  expect((await device.ask('light')).failure.message).toContain('BUS_SESSION_NOT_FOUND');
  expect([sent(requests, 'create').length, device.commands.length]).toEqual([2, 1]);
});

test('a summary is asked for every so many turns', async () => {
  const { url, requests } = await plainDolphinx();
  const device = await talkTo(url, { summariseEvery: 2 });
  for (const text of 'abcde') await device.ask(text);
  expect(
    requests
      .slice(2)
      .map(({ body }) => body.message ?? '|')
      .join(''),
  ).toBe('ab|cd|e');
});

test("a tool that is not the device's goes to the service", async () => {
  const weather = { ...LIGHT_CALL, function: { name: 'weather', arguments: '{"city":"杭州"}' } };
  const { url, requests } = await plainDolphinx({ reply: ({ message }) => (message ? { toolCalls: [weather] } : {}) });
  const device = await talkTo(url);
  await device.ask('rain?');
  expect(sent(requests, '/mcp/')[0].body).toEqual({
    agentId: 'agent_1',
    sessionId: 'sess_1',
    toolName: 'weather',
    arguments: { city: '杭州' },
  });
  expect(chats(requests)[1].toolResults[0].content).toContain('sunny');
  expect(device.commands).toEqual([]);
});

test('images are refused rather than dropped', async () => {
  const device = await talkTo((await plainDolphinx()).url);
  expect((await device.ask('look', [{ type: 'base64', value: 'AAAA' }])).failure.code).toBe('text_only');
});
