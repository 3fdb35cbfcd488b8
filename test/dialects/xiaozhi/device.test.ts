import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { sampleCount, slices, tone } from '../../../src/audio/pcm.ts';
import { xiaozhi } from '../../../src/dialects/xiaozhi/index.ts';
import { defineProfile } from '../../../src/profile/profile.ts';
import { lockstep, startDevice } from './lockstep.ts';
import { loudMs, strictServer } from './strict-server.mjs';

const SPEECH = tone(300, 1700);
const LIGHT_ON = 'call set_light {"value":true}';
const GUARDED_FAN = { actuators: { fan: { type: 'switch', line: 27, safeOnLinkLoss: true } } };

async function startServer(options) {
  const { clock, ports, wait } = lockstep();
  const server = await strictServer(clock, options);
  ports.add(server.port);
  onTestFinished(server.stop);
  return { clock, wait, server };
}

async function connected({ profile, microphone, ...options } = {}) {
  const rig = await startServer(options);
  const device = await startDevice(rig.clock, rig.server.socketUrl, profile, microphone);
  await device.device.ready;
  return { ...rig, ...device };
}

function expectWhole(recognised, spanMs = 1700) {
  expect(Math.abs(recognised.loudMs - spanMs)).toBeLessThan(20);
}

describe('a turn', () => {
  test('a typed question is answered with text and sound, and its echo is no transcript', async () => {
    const { device, log, played, server } = await connected();
    expect(await device.type('hello')).toMatchObject({ outcome: 'done', reply: 'One. Two.', heard: undefined });
    // The server's hello says 16 kHz, while it encodes at 24 kHz.
    expect(Math.abs(loudMs(played()) - 600)).toBeLessThan(20);
    expect(log.of('playback')).toMatchObject([{ interrupted: false, underruns: 0 }]);
    expect(server.upgrades).toMatchObject([
      {
        'protocol-version': '1',
        'device-id': expect.stringMatching(/^02(:[\da-f]{2}){5}$/),
        'client-id': expect.stringMatching(/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/),
      },
    ]);
    expect(server.last.received.at(-1)).toEqual({
      type: 'listen',
      state: 'detect',
      text: 'hello',
      session_id: 'strict',
    });
  });

  test('Chinese sentences are joined without spaces', async () => {
    const { device, server } = await connected();
    server.sentences = ['你好。', '再见。'];
    expect((await device.type('hello')).reply).toBe('你好。再见。');
  });

  test('the device is ready only once the server has its tools', async () => {
    const { device, server } = await connected();
    await device.type('hello');
    expect(server.questions[0].tools).toEqual(device.tools.map(({ name }) => name));
  });

  test('a server that does not use MCP can still be asked', async () => {
    const { device } = await connected({ mcp: false });
    expect((await device.type('hello')).outcome).toBe('done');
  });

  test.each([
    ['in real time', {}],
    ['in chunks of 200 ms', { chunkMs: 200 }],
    ['in one burst', { paced: false }],
  ])('speech that comes %s is recognised whole', async (_, microphone) => {
    const { say, server } = await connected({ microphone });
    expect(await say(SPEECH)).toMatchObject({ outcome: 'done', heard: 'hello there' });
    expect(server.recognised).toMatchObject([{ totalMs: 1740 }]);
    expectWhole(server.recognised[0]);
  });

  test.each([1500, 1650, 1720])('speech is recognised whole by a server that is busy from %i ms on', async (fromMs) => {
    const { say, server, wait } = await connected();
    void wait(fromMs).then(() => server.last.block(500));
    await say(SPEECH);
    expect(server.recognised).toMatchObject([{ totalMs: 1740 }]);
  });

  test('a shared clip is sent as it was encoded once', async () => {
    const { channel, profile, server } = await connected();
    const { frameMs, encodeOnce } = await xiaozhi.sharedSound(profile);
    const frames = [...slices(tone(300, 10 * frameMs), sampleCount(frameMs))];
    encodeOnce(frames);
    channel.send({ type: 'speech-start', turn: 'a', endedBy: 'device' });
    for (const [seq, samples] of frames.entries()) {
      // Encoding it again would now give silence.
      const frame = { samples: samples.fill(0), sampleRate: 16_000, seq, final: seq === 9 };
      channel.send({ type: 'audio', turn: 'a', frame });
    }
    await expect.poll(() => server.recognised).toHaveLength(1);
    expectWhole(server.recognised[0], 600);
  });

  test('speech after a typed question is recognised whole, however much later', async () => {
    const { device, say, server, wait } = await connected();
    await device.type('hello');
    await wait(5000);
    expect((await say(SPEECH)).outcome).toBe('done');
    const packets = server.last.packets;
    await say(SPEECH);
    for (const recognised of server.recognised) expectWhole(recognised);
    expect(server.recognised[0].totalMs).toBeLessThan(1900);
    expect(server.last.packets - packets).toBe(29);
  });

  test('the leading silence is sent again if the speech that it led was cancelled', async () => {
    const { device, microphone, say, server } = await connected();
    await device.type('hello');
    void device.press();
    await microphone.speak(tone(300, 300));
    device.interrupt();
    await say(SPEECH);
    expect(server.recognised).toHaveLength(1);
    expectWhole(server.recognised[0]);
  });

  test('a reply that comes unasked is played', async () => {
    const { log, server } = await connected();
    server.last.send({ type: 'tts', state: 'start' });
    await server.last.speak('Goodbye.');
    expect(await log.next('reply')).toMatchObject({ text: 'Goodbye.' });
    expect(await log.next('turn')).toMatchObject({ outcome: 'done' });
  });
});

describe('open listening', () => {
  const open = (more) => ({ profile: { audio: { listen: 'open', ...more } } });
  const modes = (server) => server.last.received.filter(({ state }) => state === 'start').map(({ mode }) => mode);

  test('the server ends each utterance, and is told to listen again after each reply', async () => {
    const { log, microphone, server, wait } = await connected(open());
    for (let turn = 0; turn < 2; turn++) {
      await wait(500);
      await microphone.speak(SPEECH);
      expect(await log.next('turn')).toMatchObject({ outcome: 'done' });
      expectWhole(server.recognised[turn]);
    }
    expect(log.of('heard')).toHaveLength(2);
    expect(modes(server).slice(0, 2)).toEqual(['auto', 'auto']);
  });

  test.each([true, false])('a stream that just stops is ended with silence (paced: %s)', async (paced) => {
    const { log, microphone, server } = await connected({ ...open(), microphone: { continuous: false, paced } });
    await microphone.speak(tone(300, 1680));
    await log.next('heard');
    expectWhole(server.recognised[0], 1680);
  });

  test('speech after a typed question is recognised whole', async () => {
    const { device, log, microphone, server, wait } = await connected(open());
    await device.type('hello');
    await wait(300);
    await microphone.speak(SPEECH);
    await log.next('heard');
    expectWhole(server.recognised[0]);
  });

  test('with echo cancellation, speech interrupts a reply and gets its own', async () => {
    const { log, microphone, server } = await connected(open({ echoCancelled: true }));
    server.transcript = 'a story';
    await microphone.speak(SPEECH);
    await log.next('state', { state: 'speaking' });
    server.transcript = 'something else';
    await microphone.speak(SPEECH);
    expect(await log.next('playback')).toMatchObject({ interrupted: true });
    const { taskId } = await log.next('heard', { text: 'something else' });
    expect(await log.next('turn', { taskId })).toMatchObject({ outcome: 'done' });
    expect(new Set(modes(server))).toEqual(new Set(['realtime']));
  });

  test('the stream goes on over a new socket after the server has said goodbye', async () => {
    const { log, microphone, server, wait } = await connected(open());
    await wait(500);
    server.last.socket.close(1000);
    await wait(200);
    await microphone.speak(SPEECH);
    await log.next('heard');
    expectWhole(server.recognised[0]);
    expect(log.of('error')).toEqual([]);
  });
});

describe('tools', () => {
  test('a call runs although its id was used before, and its announcement is no transcript', async () => {
    const { device, log, say, server } = await connected();
    server.transcript = 'call set_brightness {"value":12.5}';
    const { taskId, reply } = await say(SPEECH);
    expect(reply).toBe('Done.');
    expect(device.read().brightness).toBe(12.5);
    expect(log.of('heard')).toHaveLength(1);
    expect(log.of('command')).toMatchObject([{ taskId, ok: true }]);
    expect(server.last.results).toMatchObject([{ isError: false, content: [{ type: 'text' }] }]);
  });

  test('a refusal has its reason where the server looks for it', async () => {
    const { device } = await connected();
    expect((await device.type('call set_brightness {"value":999}')).reply).toMatch(/^Failed: .*100/);
  });

  test('a call that comes twice runs once, but another under the same id runs', async () => {
    const { device, server } = await connected();
    const toggle = () => server.last.call('set_light', { value: 'toggle' }, 7);
    const [first, second] = await Promise.all([toggle(), toggle()]);
    expect(second).toEqual(first);
    await server.last.call('set_fan', { value: true }, 7);
    expect(device.read()).toMatchObject({ light: true, fan: true });
  });

  test('a call that may have been held up is refused', async () => {
    const { device, log, server } = await connected();
    const late = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 3_600_000);
    onTestFinished(() => late.mockRestore());
    expect(await server.last.call('set_light', { value: true })).toMatchObject({ isError: true });
    expect(log.of('error')).toMatchObject([{ code: 'stale' }]);
    expect(device.read().light).toBe(false);
  });
});

describe('interruption', () => {
  test('the second tts stop does not end the next turn', async () => {
    const { device, log, server } = await connected();
    const story = device.type('a story');
    await log.next('state', { state: 'speaking' });
    const next = device.type('another story');
    expect((await story).outcome).toBe('interrupted');
    expect(await next).toMatchObject({ outcome: 'done', reply: 'One. Two.' });
    expect(log.of('playback').at(-1)).toMatchObject({ playedMs: 6000, interrupted: false });
    expect(server.connections).toHaveLength(1);
    expect(server.last.received.filter(({ type }) => type === 'abort')).toHaveLength(1);
  });

  test('a call that crosses the abort moves nothing', async () => {
    const { device, log, server } = await connected();
    void device.type('a story');
    await log.next('state', { state: 'speaking' });
    device.interrupt();
    expect(await server.last.call('set_light', { value: true })).toMatchObject({ isError: true });
    expect(device.read().light).toBe(false);
    expect((await device.type(LIGHT_ON)).reply).toBe('Done.');
  });

  test('a model that was still thinking cannot act during the next turn', async () => {
    const { device, log, states, wait } = await connected();
    void device.type(`slow ${LIGHT_ON}`);
    await wait(300);
    expect((await device.type('a story')).outcome).toBe('done');
    expect(log.of('command')).toEqual([]);
    expect(states().slice(1)).not.toContain('offline');
  });
});

describe('a socket that closes', () => {
  test.each(['close', 'terminate'])('while idle is no outage (%s)', async (how) => {
    const { log, say, server, states, wait } = await connected();
    server.last.socket[how]();
    await wait(5000);
    expect(server.connections).toHaveLength(how === 'close' ? 1 : 2);
    expect((await say(SPEECH)).outcome).toBe('done');
    expectWhole(server.recognised[0]);
    expect(server.questions[0].tools).toContain('set_light');
    expect([...log.of('error'), ...log.of('link', { up: false })]).toEqual([]);
    expect(states().slice(1)).not.toContain('offline');
  });

  test.each([
    ['close', 'session_ended', /closed with code 1005/],
    ['terminate', 'link_lost', /connection broke/],
  ])('in mid-reply fails that turn alone (%s)', async (how, code, cause) => {
    const { device, log, server } = await connected();
    const story = device.type('a story');
    await log.next('state', { state: 'speaking' });
    server.last.socket[how]();
    expect(await story).toMatchObject({ outcome: 'failed', error: { code, message: expect.stringMatching(cause) } });
    expect((await device.type('hello')).outcome).toBe('done');
  });

  test('counts what may not have arrived only if it broke', async () => {
    const { channel, device, log, server } = await connected();
    server.last.socket.close(1000);
    await device.type('hello');
    await device.type('hello');
    expect(channel.undelivered).toBe(0);
    const story = device.type('a story');
    channel.setCut(true);
    expect((await story).error).toMatchObject({ code: 'link_lost' });
    await expect.poll(() => channel.undelivered).toBeGreaterThan(0);
    log.skip();
    channel.setCut(false);
    await log.next('link', { up: true });
  });

  test('is an outage if the server cannot be reached again, until it can', async () => {
    const { device, log, server, wait } = await connected();
    server.last.socket.close(1000);
    await wait(1000);
    server.stop();
    log.skip();
    expect((await device.type('hello')).error).toMatchObject({ code: 'unreachable' });
    expect(device.state).toBe('offline');
    await server.restart();
    await log.next('link', { up: true });
    expect((await device.type('hello')).outcome).toBe('done');
    expect(server.questions).toHaveLength(1);
  });

  test('is opened again while an output depends on the server, which then cannot vanish unnoticed', async () => {
    const { device, log, server, wait } = await connected({ profile: GUARDED_FAN });
    server.last.socket.close(1000);
    await wait(1000);
    await device.run({ name: 'set_fan', params: { value: true } });
    await wait(3000);
    server.last.socket.close(1000);
    await wait(3000);
    expect(server.connections).toHaveLength(3);
    expect(device.read().fan).toBe(true);
    log.skip();
    server.stop();
    await log.next('actuator', { name: 'fan', value: false });
  });

  test('a server that keeps hanging up is called less and less often', async () => {
    const { log, server, wait } = await connected({ profile: { audio: { listen: 'open' } } });
    for (let step = 0; step < 600; step++) {
      if (server.last.received.some(({ type }) => type === 'listen')) server.last.socket.close(1000);
      await wait(100);
    }
    expect(server.connections.length).toBeLessThan(18);
    expect(log.of('error')[0]).toMatchObject({ code: 'session_ended' });
  });
});

describe('bad input', () => {
  test.each([
    ['a corrupt packet', Buffer.from([0xff, 0xff, 0xff]), 'bad_audio'],
    ['an oversized packet', Buffer.alloc(20_000, 1), 'bad_audio'],
    ['text that is not JSON', '服务器错误', 'bad_json'],
    ['a message without a type', '[1]', 'bad_message'],
    ['a call without a name', '{"type":"mcp","payload":{"id":9,"method":"tools/call"}}', 'bad_params'],
    ['a message of over 1 MB', JSON.stringify({ type: 'stt', text: 'x'.repeat(1_100_000) }), 'too_large'],
  ])('%s is named, and the reply goes on', async (_, data, code) => {
    const { device, log, server } = await connected({ mcp: false });
    const turn = device.type('hello');
    await log.next('delta');
    server.last.socket.removeAllListeners('message');
    server.last.socket.send(data);
    server.last.send({ type: 'iot', commands: [] });
    expect((await turn).outcome).toBe('done');
    expect(log.of('error')).toMatchObject([{ code }]);
    expect(log.of('command')).toEqual([]);
  });

  test('a flood fails its turn, does not fill the log, and leaves the next turn working', async () => {
    const { device, log, server } = await connected();
    const story = device.type('a story');
    await log.next('state', { state: 'speaking' });
    for (let count = 0; count < 6000; count++) server.last.socket.send('{"type":"noise"}');
    expect((await story).error).toMatchObject({ code: 'rate_limited' });
    expect((await device.type('hello')).outcome).toBe('done');
    expect(log.of('error').length).toBeLessThan(25);
  });

  test('a bad token is reported once as a refusal, without the token', async () => {
    const { clock, server, wait } = await startServer({ token: 'right-token-1' });
    const { log } = await startDevice(clock, server.socketUrl, { token: 'wrong-token-2' });
    await wait(10_000);
    expect(log.of('error')).toMatchObject([
      { code: 'session_refused', message: expect.stringMatching(/认证失败.*token/) },
    ]);
    expect(server.upgrades.length).toBeLessThan(9);
    server.token = 'wrong-token-2';
    await log.next('state', { state: 'idle' });
    server.last.send({ type: 'alert', status: 'Error', message: 'wrong-token-2 expires soon', emotion: 'sad' });
    await log.next('error', { code: 'server_error' });
    expect(JSON.stringify(log.all)).not.toContain('wrong-token-2');
  });
});

describe('discovery', () => {
  test('gives the socket and its token, under the same ids', async () => {
    const { clock, server } = await startServer({ token: 'found-token-1' });
    const xiaozhi = { deviceId: 'aa:bb:cc:00:11:22' };
    const { device } = await startDevice(clock, server.discoveryUrl, { xiaozhi });
    await device.ready;
    const ids = { 'device-id': xiaozhi.deviceId, 'client-id': server.upgrades[0]['client-id'] };
    expect(server.requests).toMatchObject([{ method: 'POST', headers: ids }]);
    expect(server.upgrades).toMatchObject([{ ...ids, authorization: 'Bearer found-token-1' }]);
  });

  test('shows an activation code, and asks every 3 s until the device is claimed', async () => {
    const asked = [];
    const discovery = ({ url }) => {
      if (url.endsWith('/activate')) return [asked.push(clock.now()) < 3 ? 202 : 200, {}];
      if (asked.length < 3) return [200, { activation: { code: '482913', message: 'a.example', challenge: 'c' } }];
    };
    const { clock, server } = await startServer({ discovery });
    const { device, log } = await startDevice(clock, server.discoveryUrl);
    await device.ready;
    expect(log.of('notice')).toMatchObject([{ message: expect.stringContaining('482913') }]);
    expect([asked[1] - asked[0], asked[2] - asked[1]].map((gapMs) => Math.round(gapMs / 100))).toEqual([30, 30]);
    expect(server.requests[1].url).toBe('/xiaozhi/ota/activate');
  });

  test('a server that gives a new code each time is not asked any faster', async () => {
    const asked = [];
    const discovery = () => (asked.push(clock.now()) < 5 ? [200, { activation: { code: asked.length } }] : undefined);
    const { clock, server } = await startServer({ discovery });
    await (await startDevice(clock, server.discoveryUrl)).log.next('state', { state: 'idle' });
    expect(asked[4] - asked[1]).toBeGreaterThanOrEqual(9000);
  });

  test("the profile's token does not follow discovery to another server", async () => {
    const discovery = () => [200, { websocket: { url: server.socketUrl.replace('127.0.0.1', 'localhost') } }];
    const { clock, server } = await startServer({ discovery });
    await (await startDevice(clock, server.discoveryUrl, { token: 'own-token-1' })).device.ready;
    expect(server.requests[0].headers.authorization).toBe('Bearer own-token-1');
    expect(server.upgrades[0].authorization).toBeUndefined();
  });

  test.each([
    [[401, 'no'], /401.*token/],
    [[200, 'OTA接口运行正常'], /in place of JSON/],
    [[200, { mqtt: { endpoint: 'x' } }], /only MQTT/],
    [[200, { success: false }], /named no WebSocket/],
    [[200, { websocket: { url: 'file:///etc/passwd' } }], /must be a URL that starts with ws/],
    [[200, { activation: { code: '482913' } }], /482913/],
  ])('names the cause of %j', async (answer, cause) => {
    const { clock, server } = await startServer({ discovery: () => answer });
    const { log, profile } = await startDevice(clock, server.discoveryUrl);
    expect((await log.next('error')).message).toMatch(cause);
    await expect(xiaozhi.probe(profile, clock)).rejects.toThrow(cause);
  });

  test("doctor's probe says whether the token is accepted", async () => {
    const { clock, server } = await startServer({ token: 'right-token-1' });
    const probe = (token) =>
      xiaozhi.probe(defineProfile({ dialect: 'xiaozhi', server: server.socketUrl, token }), clock);
    expect(await probe('right-token-1')).toMatch(/accepts the device 02:/);
    await expect(probe('other')).rejects.toThrow(/认证失败/);
  });
});
