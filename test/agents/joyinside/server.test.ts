import { CozeAPI } from '@coze/api';
import { expect, test } from 'vitest';
import { createLocalAgent } from '../../../src/agents/local/agent.ts';
import { postJson, scripted, serve, TOOLS } from '../../support/agent-rig.ts';

async function throughCoze(url: string, parameters: Record<string, unknown>, token = 'pat_1') {
  const coze = new CozeAPI({ baseURL: new URL(url).origin, token, axiosOptions: { proxy: false } });
  const events = [];
  for await (const event of coze.workflows.runs.stream({ workflow_id: '1', parameters })) events.push({ ...event });
  return events;
}

test("Coze's client, which announces no tools, gets Message, Instruction and Done in order", async () => {
  const { urls } = await serve(createLocalAgent(), { tools: TOOLS, token: 'pat_1' });
  expect(await throughCoze(urls.joyinside, { bot_id: '122333444', input: 'turn on the light' })).toMatchObject([
    { id: 0, event: 'Message', data: { content: expect.stringMatching(/\w/), node_seq_id: '0' } },
    { id: 1, event: 'Message', data: { content: '', node_seq_id: '1', node_is_finish: true } },
    { id: 2, event: 'Instruction', data: { name: 'set_light', params: { value: true } } },
    { id: 3, event: 'Done' },
  ]);
  await expect(throughCoze(urls.joyinside, { input: 'hi' }, 'wrong')).rejects.toThrow();
});

test('an instruction that the agent gives early still follows every Message', async () => {
  const agent = scripted(async (turn) => {
    turn.instruct({ beep: 1 });
    turn.say('After.');
  });
  const events = await throughCoze((await serve(agent)).urls.joyinside, { input: 'hi' });
  expect(events.map(({ event }) => event)).toEqual(['Message', 'Message', 'Instruction', 'Done']);
});

test("the vendor's example request is answered in Chinese", async () => {
  const { urls } = await serve(createLocalAgent(), { tools: TOOLS });
  const parameters = { bot_id: '122333444', input: '讲个小故事' };
  const response = await postJson(`${urls.joyinside}?workflow_id=12345`, { parameters });
  expect(await response.text()).toMatch(
    /^id: 0\nevent: Message\ndata: \{"content":"\p{sc=Han}.*Done\ndata: \{\}\n\n$/su,
  );
});

test('a request with no input gets Error 4000, then Done', async () => {
  const { urls } = await serve(createLocalAgent());
  expect(await throughCoze(urls.joyinside, { bot_id: '1' })).toMatchObject([
    { event: 'Error', data: { error_code: 4000, error_message: expect.stringContaining('input') } },
    { event: 'Done' },
  ]);
});

test('a session is the pair of bot_id and session_id', async () => {
  const agent = scripted(async () => {});
  const { urls } = await serve(agent);
  for (const [bot_id, session_id] of ['a1', 'a1', 'b1', 'a2']) {
    await throughCoze(urls.joyinside, { bot_id, session_id, input: 'hi' });
  }
  expect(agent.opened.map(({ clientId }) => clientId)).toEqual(['a', 'b', 'a']);
});

test('the token is taken under the chosen name, from a header or the query', async () => {
  const { urls } = await serve(createLocalAgent(), { token: 'pat_1', tokenName: 'key' });
  const status = async (query: string, headers = {}) =>
    (await postJson(urls.joyinside + query, { parameters: { input: 'hi' } }, headers)).status;
  expect([await status('?key=pat_1'), await status('', { Key: 'pat_1' })]).toEqual([200, 200]);
  expect([await status(''), await status('?key=pat_2'), await status('?token=pat_1')]).toEqual([401, 401, 401]);
});
