import { expect, test } from 'vitest';
import { connect, eventStream, join, stubServer, TOOLS } from '../../support/agent-rig.ts';

const DONE = 'id: 5\nevent: Done\ndata: {}\n\n';
const message = (content: string) => `event: Message\ndata: ${JSON.stringify({ content })}\n\n`;

async function answering(stream: string, settings = {}, info = {}) {
  const { url, requests } = await stubServer((_, response) => eventStream(response).end(stream));
  const agent = await connect({ protocol: 'joyinside', url: `${url}/v1/workflow?workflow_id=12345`, ...settings });
  return { requests, agent, device: await join(agent, info) };
}

const EXAMPLE = [
  'id: 0\nevent: Message\ndata: {"content":"msg","node_is_finish":false,"node_seq_id":"0","node_title":"Message"}',
  'id: 1\nevent: Message\ndata: {"content":"为什么小明要带一把尺子去看电影？\\n因","node_is_finish":false,"node_seq_id":"1"}',
  'id: 4\nevent: Message\ndata: {"content":"坐不下！","node_is_finish":true,"node_seq_id":"4","node_title":"Message"}',
  DONE,
];

test("the vendor's example stream is read whole", async () => {
  const { device } = await answering(EXAMPLE.join('\n\n'));
  expect(await device.ask('讲个小故事')).toEqual({
    text: 'msg为什么小明要带一把尺子去看电影？\n因坐不下！',
    instructions: [],
  });
});

test('the same events without their blank lines fail by name, and do not pass for an empty reply', async () => {
  const { device } = await answering(EXAMPLE.join('\n'));
  expect((await device.ask('讲个小故事')).failure?.message).toMatch(/no blank line/);
});

test("the vendor's example Error fails the turn with its code and message", async () => {
  const { device } = await answering(
    'id: 0\nevent: Error\ndata: {"error_code":4000,"error_message":"Request parameter error"}\n\n',
  );
  expect((await device.ask('hi')).failure?.message).toMatch(/4000.*Request parameter error/);
});

test('PING and an Error of code 0 change nothing', async () => {
  const success = 'event: Error\ndata: {"error_code":0,"error_message":""}\n\n';
  const { device } = await answering(`event: PING\ndata: x\n\n${message('Fine.')}${success}${DONE}`);
  expect(await device.ask('hi')).toEqual({ text: 'Fine.', instructions: [] });
});

test('Instruction data arrives untouched, whatever its shape', async () => {
  const instructions = [{ action: 'lamp', deep: { 灯: [1, null, 'on'] } }, [1, 2], 'beep', { name: 'x', params: [] }];
  const events = instructions.map((data) => `event: Instruction\ndata: ${JSON.stringify(data)}\n\n`);
  const { device } = await answering(message('Ok.') + events.join('') + DONE);
  expect(await device.ask('hi')).toEqual({ text: 'Ok.', instructions });
});

test('an Instruction that nests too deep is refused', async () => {
  const { device } = await answering(`event: Instruction\ndata: ${'['.repeat(5000)}${']'.repeat(5000)}\n\n${DONE}`);
  expect(await device.ask('hi')).toMatchObject({ instructions: [], failure: { code: 'too_deep' } });
});

test("every body field is filled, with real history and the device's context", async () => {
  const context = { deviceId: 'sn-7', lang: 'zh', city: '北京', params: { room: 'den', floor: 2 } };
  const settings = { longTermMemory: 'likes tea', ragRecallResult: 'tea is hot' };
  const { device, requests } = await answering(message('Hel') + message('lo.') + DONE, settings, { context });
  await device.ask('first');
  const turn = device.start('second');
  await turn.ended();

  const [first, second] = requests.map(({ body }) => body.parameters);
  expect(second).toEqual({
    request_id: expect.not.stringMatching(first.request_id),
    session_id: first.session_id,
    round_id: turn.taskId,
    bot_id: 'sn-7',
    app_id: 'home',
    lang: 'zh',
    long_term_memory: 'likes tea',
    messages: [
      { role: 'user', content: 'first' },
      { role: 'assistant', content: 'Hello.' },
      { role: 'user', content: 'second' },
    ],
    input: 'second',
    system_time: expect.stringMatching(/^\d{4}-\d\d-\d\d \d\d:\d\d:00$/),
    location: '北京',
    rag_recall_result: 'tea is hot',
    ext_info: { room: 'den', floor: 2, voxpin: expect.any(String) },
  });
  expect(JSON.parse(second.ext_info.voxpin).tools).toEqual(TOOLS);
});

test('a turn that was answered with no text is still in the history', async () => {
  const { device, requests } = await answering(DONE);
  await device.ask('beep');
  await device.ask('again');
  expect(requests[1]?.body.parameters.messages).toMatchObject([
    { content: 'beep' },
    { content: '' },
    { content: 'again' },
  ]);
});

test('history holds the last 20 turns of its own session', async () => {
  const { device, agent, requests } = await answering(message('Ok.') + DONE);
  for (let turn = 0; turn <= 22; turn++) await device.ask(`turn ${turn}`);
  await (await join(agent, { clientId: 'hall' })).ask('mine');
  const [long, other] = requests.slice(-2).map(({ body }) => body.parameters);
  expect(long.messages).toHaveLength(41);
  expect(long.messages[0].content).toBe('turn 2');
  expect(other.messages).toEqual([{ role: 'user', content: 'mine' }]);
  expect(other.session_id).not.toBe(long.session_id);
});

test.each([
  [{}, '', { authorization: 'Bearer pat_1' }],
  [{ token: 'Bearer pat_1' }, '', { authorization: 'Bearer pat_1' }],
  [{ tokenName: 'X-Key', headers: { 'X-Team': 'a' } }, '', { 'x-key': 'pat_1', 'x-team': 'a' }],
  [{ tokenIn: 'query' }, '&token=pat_1', {}],
  [{ tokenIn: 'query', tokenName: 'key', token: 'a&b' }, '&key=a%26b', {}],
])('with %j the token travels where it should, and only there', async (settings, query, headers) => {
  const { device, requests } = await answering(DONE, { token: 'pat_1', ...settings });
  await device.ask('hi');
  expect(requests[0]).toMatchObject({ url: `/v1/workflow?workflow_id=12345${query}`, headers });
  expect(requests[0]?.headers.authorization).toBe(Reflect.get(headers, 'authorization'));
});
