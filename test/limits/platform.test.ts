import { describe, expect, test } from 'vitest';
import { writeWav } from '../../src/audio/wav.ts';
import { needPrograms } from '../support/needs.ts';
import { OFFER, plainAgent, plainDevice } from '../support/plain-peers.ts';
import { scratch } from '../support/vendor-platform.ts';
import { capped, expectAliveWithin, MB, nested, padded, silence, times } from './capped.ts';

const DEV = { clientId: 'dev-1', agentId: 'home' };
const codeOf = ({ error }) => error?.data.code;

async function start(args, profile = {}) {
  const path = await scratch({ 'profile.json': JSON.stringify(profile) });
  const platform = capped(['platform', '--port', '0', '--profile', path('profile.json'), ...args], 128);
  const { url } = await platform.events.next('listening', { service: 'broker' });
  const join = async (clientId, options) => {
    const device = await plainDevice(url, { clientId, ...options });
    return Object.assign(device, { welcome: await device.initialize(OFFER) });
  };
  return { platform, url, join };
}

async function withAgent(options, profile) {
  const agent = await plainAgent({ result: { voxpin: { version: 1 } }, ...options });
  return { agent, ...(await start(['--agent', `ws=${agent.url}`], profile)) };
}

test('a message passes at 1 MB and at 32 levels, and is refused by name just past either', async () => {
  const { platform, join } = await start(['--echo']);
  const device = await join('dev-1');
  const ask = (id) => ({ id, method: 'startVoiceChat' });
  for (const message of [padded(ask(1), MB + 1), nested(ask(2), 33), padded(ask(3), MB), nested(ask(4), 32)]) {
    await device.raw(message);
  }
  await device.inbox.answer(4);
  expect(device.inbox.all.slice(1).map((answer) => codeOf(answer) ?? answer.id)).toEqual([
    'too_large',
    'too_deep',
    3,
    4,
  ]);
  expectAliveWithin(platform, 250);
});

test('sessions are refused past 16 for a device and past maxSessions for all', async () => {
  const { platform, url, join } = await withAgent({}, { platform: { maxSessions: 17 } });
  const codes = [];
  // A session with an offer would end the device's last one.
  for (let n = 0; n < 17; n++) codes.push(codeOf(await (await plainDevice(url, { agentId: `a${n}` })).initialize()));
  for (const clientId of ['dev-2', 'dev-3']) codes.push(codeOf((await join(clientId)).welcome));
  expect(codes).toEqual([...times(16, () => undefined), 'too_many_sessions', undefined, 'too_many_sessions']);
  expectAliveWithin(platform, 250);
});

test('256 commands may await their results, and the next is refused as busy', async () => {
  const { platform, agent, join } = await withAgent();
  const device = await join('dev-1');
  times(2000, (id) => agent.send({ id, method: 'command', params: { ...DEV, name: 'set_light' } }));
  await agent.inbox.answer(1999);
  expect(agent.inbox.all.filter((answer) => codeOf(answer) === 'busy').map(({ id }) => id)).toEqual(
    times(1744, (n) => n + 256),
  );
  await device.send({ id: (await device.inbox.next('command')).id, result: { ok: true, state: {} } });
  expect(await agent.inbox.answer(0)).toHaveProperty('result');
  expectAliveWithin(platform, 250);
});

describe('while a session opens', () => {
  async function opening() {
    const { platform, agent, url } = await withAgent({ answers: false });
    const device = await plainDevice(url);
    const welcome = device.initialize(OFFER);
    const { id } = await agent.inbox.next('initializeSession');
    const open = () => {
      agent.send({ id, result: { status: 'sessionInitialized' } });
      return welcome;
    };
    return { platform, agent, device, open };
  }

  test("the agent's first 256 messages are kept", async () => {
    const { platform, agent, device, open } = await opening();
    times(1000, (n) => agent.tell('textTalkDelta', { ...DEV, taskId: 'early', textDelta: `${n}` }));
    await open();
    agent.tell('textTalkFinished', { ...DEV, taskId: 'early' });
    await device.inbox.next('textTalkFinished');
    expect(device.inbox.of('textTalkDelta').map(({ params }) => params.textDelta)).toEqual(times(256, String));
    expectAliveWithin(platform, 250);
  });

  test("the agent's first 2 MB are kept", async () => {
    const { platform, agent, device, open } = await opening();
    times(10, () => agent.tell('textTalkDelta', { ...DEV, taskId: 'early', textDelta: 'x'.repeat(1_000_000) }));
    await open();
    agent.tell('textTalkFinished', { ...DEV, taskId: 'early' });
    await device.inbox.next('textTalkFinished');
    expect(device.inbox.of('textTalkDelta')).toHaveLength(2);
    expectAliveWithin(platform, 300);
  });

  test('2 MB of input is held, and the task that passes it fails as busy', async () => {
    const { platform, agent, device, open } = await opening();
    for (const taskId of ['a', 'b', 'c']) await device.tell('textTalk', { taskId, text: 'x'.repeat(1_000_000) });
    expect((await device.inbox.next('taskFailed')).params).toMatchObject({ taskId: 'c', code: 'busy' });
    await open();
    await agent.inbox.next(({ params }) => params?.taskId === 'b');
    expectAliveWithin(platform, 250);
  });
});

describe('speech', () => {
  const say = (agent, address, taskId, textDelta) =>
    agent.tell('textTalkDelta', { ...address, taskId, textDelta, tts: true });

  test('the 33rd open reply of a session ends the oldest', async () => {
    const { platform, agent, join } = await withAgent();
    const device = await join('dev-1');
    times(33, (n) => say(agent, DEV, `t${n}`, 'Hello'));
    await device.inbox.next('textTalkFinished');
    await device.ask('startVoiceChat');
    expect(device.inbox.of('textTalkFinished').map(({ params }) => params.taskId)).toEqual(['t0']);
    expectAliveWithin(platform, 300);
  });

  test('a long reply arrives whole as text, and its speech stops at the limit', async () => {
    const { platform, agent, join } = await withAgent();
    const device = await join('dev-1');
    const text = 'The light is on. '.repeat(50_000);
    say(agent, DEV, 'long', text);
    expect((await device.inbox.next('textTalkDelta')).params.textDelta).toHaveLength(text.length);
    expect((await platform.events.next('error', { code: 'speech_failed' })).message).toContain('20000 characters');
    await device.inbox.next('voiceTalk');
    expectAliveWithin(platform, 300);
  });

  test("a synthesiser's program runs 64 times at once, and the next reply goes as text", async (context) => {
    needPrograms(context, 'sh', 'cat', 'sleep');
    const path = await scratch();
    await writeWav(path('hush.wav'), { samples: new Int16Array(160), sampleRate: 16_000 });
    const command = ['sh', '-c', 'read text; [ "$text" = 1 ] || exec sleep 5; cat "$0"', path('hush.wav')];
    const { platform, agent, join } = await withAgent({}, { speech: { synthesiser: { engine: 'program', command } } });
    await Promise.all(times(65, (n) => join(`d${n}`)));
    times(65, (n) => say(agent, { clientId: `d${n}`, agentId: 'home' }, 't', 'Hello.\n'));
    expect(await platform.events.next('error')).toMatchObject({
      clientId: 'd64',
      message: expect.stringContaining('64 times'),
    });
    expectAliveWithin(platform, 250);
    await platform.stop();
  });

  test('an utterance may last 60 s, and no longer', async () => {
    const { platform, join } = await withAgent({}, { platform: { recognise: true } });
    const device = await join('dev-1');
    for (const [taskId, lastMs] of [
      ['fits', 0],
      ['over', 1],
    ]) {
      for (const [seq, spanMs] of [20_000, 20_000, 20_000, lastMs].entries()) {
        await device.tell('voiceTalk', silence(taskId, spanMs, { seq, final: seq === 3 }));
      }
    }
    expect((await device.inbox.next('textTalkFinished')).params.taskId).toBe('fits');
    expect((await device.inbox.next('taskFailed')).params).toMatchObject({ taskId: 'over', code: 'too_long' });
    expectAliveWithin(platform, 350);
  });
});
