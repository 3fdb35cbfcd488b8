import { createHmac, randomUUID } from 'node:crypto';
import { Decoder, Encoder } from '@evan/opus/wasm/index.js';
import { expect, test } from 'vitest';
import { toBytes, tone } from '../../../src/audio/pcm.ts';
import { VirtualClock } from '../../../src/core/virtual-clock.ts';
import { firmware, standIn } from '../vendor-stub.ts';

const PROFILE = { dialect: 'joyinside', joyinside: { accessKeyId: 'the-id', accessKeySecret: 'the-secret' } };

async function getToken(url, { secret = 'the-secret', ...changes } = {}) {
  const { botId = 'bot-1', ...fields } = {
    ...{ accessVersion: 'V2', accessTimestamp: String(Date.now()), accessNonce: randomUUID(), accessKeyId: 'the-id' },
    ...changes,
  };
  const pairs = Object.entries(fields).map(([name, value]) => `${name.toLowerCase()}=${value}`);
  const accessSign = createHmac('md5', secret).update(pairs.sort().join('&')).digest('hex');
  const body = JSON.stringify({ ...fields, accessSign, botId });
  return (await fetch(`http://${new URL(url).host}/auth/getToken`, { method: 'POST', body })).json();
}

const enter = async (url, query = '&needManualCall=true') =>
  firmware(`${url}?botId=bot-1&sessionId=s&requestId=r${query}`, (await getToken(url)).accessToken);
const event = (eventType, eventData) => ({ mid: 'm', contentType: 'EVENT', content: { eventType, eventData } });
const nameOf = (message) => message.content?.eventType ?? message.contentType ?? message.code ?? 'binary';
const is = (name) => (message) => nameOf(message) === name;

function answer({ caller, turn }) {
  caller.emit({ type: 'delta', turn, text: 'Done.', tts: false });
  caller.emit({ type: 'audio', turn, frame: { samples: tone(660, 120), sampleRate: 16_000, seq: 0, final: true } });
  caller.emit({ type: 'finished', turn, final: true });
}

test.each([
  [{ secret: 'another' }, 401, 'signature'],
  [{ accessKeyId: 'another' }, 401, 'access key'],
  [{ accessTimestamp: String(Date.now() - 16 * 60_000) }, 401, '15 minutes'],
  [{ accessNonce: 'once' }, 401, 'used before'],
  [{ accessVersion: 'V1' }, 400, 'accessVersion'],
  [{ botId: 'b'.repeat(20_000) }, 400, 'too large'],
])('a request for a token is refused: case %#', async (changes, code, cause) => {
  const { url } = await standIn(PROFILE);
  expect(await getToken(url, { accessNonce: 'once' })).toMatchObject({
    code: 200,
    expireIn: 7200,
    refreshExpireIn: 604_800,
  });
  expect(await getToken(url, changes)).toEqual({ code, msg: expect.stringContaining(cause) });
});

test('a token admits its own bot for two hours, and the secret itself admits nobody', async () => {
  const clock = new VirtualClock();
  const { url } = await standIn(PROFILE, clock);
  const { accessToken } = await getToken(url);
  await expect(firmware(`${url}?botId=bot-2`, accessToken)).rejects.toThrow('401');
  await expect(firmware(`${url}?botId=bot-1`, 'the-secret')).rejects.toThrow('401');
  await clock.advance(7_199_000);
  await firmware(`${url}?botId=bot-1`, accessToken);
  await clock.advance(2000);
  await expect(firmware(`${url}?botId=bot-1`, accessToken)).rejects.toThrow('401');
});

test("a round has the guide's order. To other firmware a command is a skill, which gives no result", async () => {
  const { url, next } = await standIn(PROFILE);
  const board = await enter(url);
  board.send({ contentType: 'AUDIO', content: { audioBase64: toBytes(tone(440, 100)).toString('base64'), index: -1 } });
  board.send(event('CLIENT_AUDIO_FINISH'));
  const question = await next(({ frame }) => frame.final);
  const { caller, turn } = question;
  caller.emit({ type: 'transcript', turn, text: 'light' });
  expect(await caller.run({ name: 'set_light', params: { value: true } }, turn)).toBeUndefined();
  caller.emit({ type: 'instruction', turn, data: { action: 'lamp' } });
  answer(question);
  const round = await board.take(is('COMPLETE'));
  expect(round.map(nameOf).join(' ')).toBe(
    'CFG_BOT_EVENT ASR CALL_AGENT_START_EVENT CALL_SKILL_EVENT CALL_SKILL_EVENT AGENT TTS_SENTENCE_START TTS AGENT TTS_COMPLETE COMPLETE',
  );
  expect(round.filter(is('CALL_SKILL_EVENT')).map(({ content }) => content.eventData.data)).toMatchObject([
    { intentCode: 'set_light', args: { value: true } },
    { action: 'lamp' },
  ]);
  expect(new Set(round.slice(2).map(({ content }) => content.roundId)).size).toBe(1);
});

test('binary Opus is refused until it is agreed, and then goes both ways in the free mode', async () => {
  const { url, next } = await standIn(PROFILE);
  const board = await enter(url, '');
  const packet = new Encoder({ channels: 1, sample_rate: 16_000 }).encode(tone(440, 60));
  board.send(packet);
  expect((await board.take(is(400))).at(-1).msg).toBe('audio binary not support.');
  const opus = { codec: 'opus', sampleRate: '16000' };
  board.send(
    event('CLIENT_VOICE_CHAT_UPDATE', { audio: { binary: true, input: opus, output: { ...opus, frameSizeMs: '40' } } }),
  );
  await board.take(is('SERVER_VOICE_CHAT_UPDATED'));
  board.send(packet);
  const question = await next(({ frame }) => frame?.samples.length === 960);
  answer(question);
  const decoder = new Decoder({ channels: 1, sample_rate: 16_000 });
  const packets = (await board.take(is('COMPLETE'))).filter(is('binary'));
  expect(packets.map((bytes) => decoder.decode(bytes).length / 32)).toEqual([40, 40, 40]);
});

test('joined Opus packets are cut by frameSize, which cannot make the work endless', async () => {
  const { url, heard, next } = await standIn(PROFILE);
  const board = await enter(url);
  const update = (frameSize) =>
    board.send(event('CLIENT_VOICE_CHAT_UPDATE', { audio: { binary: true, input: { codec: 'opus', frameSize } } }));
  for (const frameSize of [-1, 1e-9]) {
    update(frameSize);
    expect((await board.take(is(400))).at(-1).msg).toContain('frameSize');
  }
  const packet = new Encoder({ channels: 1, sample_rate: 16_000 }).encode(tone(440, 60));
  update(String(packet.length));
  board.send(Buffer.concat([packet, packet]));
  await next(({ frame }) => frame?.seq === 1);
  board.send(Buffer.concat(Array(501).fill(packet)));
  board.send(event('CLIENT_AUDIO_FINISH'));
  expect((await board.take(is(500))).at(-1).msg).toContain('500 Opus packets');
  expect(heard.map(({ type }) => type)).toEqual(['audio', 'audio', 'cancel']);
});

test('an interruption reaches the agent, and a second socket for the bot throws the first out', async () => {
  const { url, next } = await standIn(PROFILE);
  const board = await enter(url);
  board.send({ contentType: 'TEXT', content: { input: '讲个故事吧' } });
  board.send(event('CLIENT_INTERRUPT'));
  const { caller, turn } = await next(({ type }) => type === 'cancel');
  expect(await caller.run({ name: 'set_light', params: {} }, turn)).toMatchObject({ code: 'interrupted' });
  await enter(url);
  await board.closed;
  expect(board.received.slice(1).map(nameOf)).toEqual([
    ...['CALL_AGENT_START_EVENT', 'CALL_AGENT_INTERRUPTED', 'REPEAT_CLIENT_SESSION'],
  ]);
});
