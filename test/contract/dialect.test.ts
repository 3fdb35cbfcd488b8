import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { EventLog } from '../../scripts/rigs/event-log.ts';
import { concat, durationMs, sampleCount, slices, tone } from '../../src/audio/pcm.ts';
import { Device } from '../../src/bridge/device.ts';
import type { Agent } from '../../src/conversation/agent.ts';
import { systemClock as clock } from '../../src/core/clock.ts';
import { VoxpinError } from '../../src/core/errors.ts';
import { Events } from '../../src/core/events.ts';
import { STALE_MS } from '../../src/core/heartbeat.ts';
import { DIALECT_NAMES, DIALECTS } from '../../src/dialects/index.ts';
import { VirtualMicrophone } from '../../src/hardware/virtual/microphone.ts';
import { VirtualPins } from '../../src/hardware/virtual/pins.ts';
import { VirtualSpeaker } from '../../src/hardware/virtual/speaker.ts';
import { defineProfile } from '../../src/profile/profile.ts';

const ACTUATORS = { light: { type: 'switch', line: 17 }, heater: { type: 'switch', line: 22, safeOnLinkLoss: true } };
const WAIT = { timeout: 20_000 };
/** A lossy codec smears each edge of a sound by less than this. */
const SMEAR_MS = 80;

const set = (name, value) => ({ name: `set_${name}`, params: { value } });

/** How much of the sound is not silence. */
function loudMs(samples) {
  const windows = [...slices(samples, sampleCount(10))];
  return 10 * windows.filter((window) => window.some((sample) => Math.abs(sample) > 1000)).length;
}

/** An agent that does nothing by itself, so that the test can play its part. */
function puppet() {
  const received = [];
  const agent: Agent = {
    hears: true,
    async open(manifest, caller) {
      return { send: (message) => received.push({ ...message, manifest, caller }), close() {} };
    },
    async close() {},
  };
  /** Waits for a message from the device, which comes with its session's manifest and caller. */
  const next = async (matches) => {
    await expect.poll(() => received.some(matches), WAIT).toBe(true);
    return received.find(matches);
  };
  return { agent, received, next };
}

describe.each(DIALECT_NAMES)('our %s device against our server', (name) => {
  const dialect = DIALECTS[name];
  const profile = defineProfile({ dialect: name, clientId: 'dev-1', actuators: ACTUATORS, audio: { listen: 'push' } });

  async function serve(agent, port = 0) {
    const server = await dialect.serve(agent, { profile, clock, events: new Events(clock), port });
    onTestFinished(() => server.stop());
    return server;
  }

  async function startDevice(url, network?) {
    const channel = await dialect.device(profile, { url, clock, network });
    const microphone = new VirtualMicrophone(clock, { paced: false, continuous: false });
    const speaker = new VirtualSpeaker(clock, { paced: false });
    const device = new Device({ profile, clock, channel, pins: new VirtualPins(clock), microphone, speaker });
    const [log, played, wire] = [new EventLog(), [], []];
    device.events.on(log.add);
    device.wire.on((frame) => wire.push(frame));
    speaker.sound.on((samples) => played.push(samples));
    onTestFinished(() => device.stop());
    await device.start();
    return { device, channel, microphone, log, played, wire };
  }

  async function connect(network?) {
    const { agent, received, next } = puppet();
    const server = await serve(agent);
    const parts = await startDevice(server.url, network);
    await parts.device.ready;
    let questions = 0;
    /** Types a question, and gives the agent's side of its turn. */
    const ask = async (text = `question ${++questions}`) => {
      const result = parts.device.type(text);
      const { turn, caller, manifest } = await next((message) => message.text === text);
      const answer = (reply) => {
        caller.emit({ type: 'delta', turn, text: reply, tts: false });
        caller.emit({ type: 'finished', turn, final: true });
        return result;
      };
      return { turn, caller, manifest, result, answer };
    };
    const expectWorking = async () =>
      expect(await (await ask()).answer('Still here.')).toMatchObject({ outcome: 'done', reply: 'Still here.' });
    return { ...parts, agent, server, received, next, ask, expectWorking };
  }

  test('a typed question and its answer arrive unchanged, and the agent knows the commands by then', async () => {
    const { device, ask } = await connect();
    const { manifest, answer } = await ask('开灯 🔦 "quoted" \\ end');
    expect(manifest.tools).toEqual(device.tools);
    expect(await answer('灯 is "on".')).toMatchObject({ outcome: 'done', reply: '灯 is "on".' });
  });

  test('an agent that cannot be reached is named as the cause', async () => {
    const open = () => Promise.reject(new VoxpinError('agent_unreachable', 'the agent is switched off'));
    const { log } = await startDevice((await serve({ ...puppet().agent, open })).url);
    expect((await log.next('error')).message).toContain('the agent is switched off');
  });

  test('speech arrives whole with its end marked, and so does a spoken reply', async () => {
    const { device, microphone, received, next, played, wire } = await connect();
    const result = device.press();
    await microphone.speak(tone(440, 730));
    device.release();
    const { turn, caller } = await next(({ frame }) => frame?.final);
    const frames = received.filter((message) => message.type === 'audio' && message.turn === turn);
    expect(Math.abs(loudMs(concat(frames.map(({ frame }) => frame.samples))) - 730)).toBeLessThan(SMEAR_MS);

    caller.emit({ type: 'transcript', turn, text: 'a tone' });
    caller.emit({ type: 'delta', turn, text: 'Another.', tts: false });
    caller.emit({ type: 'audio', turn, frame: { samples: tone(660, 500), sampleRate: 16_000, seq: 0, final: true } });
    caller.emit({ type: 'finished', turn, final: true });
    expect(await result).toMatchObject({ outcome: 'done', heard: 'a tone', reply: 'Another.' });
    expect(Math.abs(loudMs(concat(played)) - 500)).toBeLessThan(SMEAR_MS);

    const sound = wire.filter(({ audio }) => audio);
    expect(new Set(sound.map(({ way }) => way))).toEqual(new Set(['up', 'down']));
    expect(Math.max(...sound.map(({ text }) => text.length))).toBeLessThan(400);
    expect(wire.filter(({ name, via, bytes }) => !name || name === '?' || !via || !(bytes > 0))).toEqual([]);
  });

  test('sound that was encoded once for a fleet arrives as any other does', async () => {
    const { channel, received, next } = await connect();
    const { frameMs, encodeOnce } = await dialect.sharedSound(profile);
    const frames = [...slices(tone(440, 4 * frameMs), sampleCount(frameMs))];
    encodeOnce(frames);
    channel.send({ type: 'speech-start', turn: 'shared', endedBy: 'device' });
    for (const [seq, samples] of frames.entries())
      channel.send({ type: 'audio', turn: 'shared', frame: { samples, sampleRate: 16_000, seq, final: seq === 3 } });
    await next(({ frame }) => frame?.final);
    const heard = concat(received.flatMap(({ frame }) => (frame ? [frame.samples] : [])));
    expect(Math.abs(loudMs(heard) - durationMs(concat(frames).length))).toBeLessThan(SMEAR_MS);
  });

  test('a command moves its output and gives its result, and a refused one moves nothing', async () => {
    const { device, log, ask } = await connect();
    const { turn, caller, answer } = await ask();
    expect(await caller.run(set('light', true), turn)).toMatchObject({ ok: true, state: { light: true } });
    expect(log.of('command')).toMatchObject([{ name: 'set_light', source: 'agent', ok: true }]);
    expect(log.of('actuator')).toMatchObject([{ name: 'light', cause: { type: 'command', name: 'set_light' } }]);

    expect(await caller.run(set('heater', 'purple'), turn)).toMatchObject({
      ok: false,
      error: expect.stringContaining('purple'),
    });
    expect(await caller.run(set('pump', true), turn)).toMatchObject({ ok: false });
    expect(device.read()).toMatchObject({ light: true, heater: false });
    expect(await answer('Done.')).toMatchObject({ outcome: 'done' });
  });

  test('a command that is given twice runs twice, and one that is delivered twice runs once', async () => {
    const copies = dialect.faults.includes('duplicate') ? 2 : 1;
    const ways = new Set();
    const carry = (way, deliver) => {
      ways.add(way);
      for (let copy = 0; copy < copies; copy++) setImmediate(deliver);
    };
    const { log, ask } = await connect({ carry, clear() {} });
    const { turn, caller, answer } = await ask();
    await caller.run(set('light', 'toggle'), turn);
    await caller.run(set('light', 'toggle'), turn);
    await answer('Done.');
    expect(log.of('actuator').map(({ value }) => value)).toEqual([true, false]);
    expect(ways).toEqual(new Set(['up', 'down']));
  });

  test('a command that was held up on the way is refused as stale', async () => {
    const held = [];
    let holding = false;
    const carry = (way, deliver) => (holding && way === 'down' ? held.push(deliver) : deliver());
    const { log, ask } = await connect({ carry, clear() {} });
    const { turn, caller } = await ask();
    holding = true;
    const result = caller.run(set('light', true), turn);
    await expect.poll(() => held.length, WAIT).toBeGreaterThan(0);
    // As after a suspend, which only the wall clock sees.
    const later = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + STALE_MS + 1);
    holding = false;
    for (const deliver of held) deliver();
    later.mockRestore();
    expect(await result).toMatchObject({ ok: false });
    await log.next('error', { code: 'stale' });
    expect(log.of('actuator')).toEqual([]);
  });

  test('an interruption reaches the agent, and nothing more of that turn is heard or run', async () => {
    const { device, log, next, ask, expectWorking } = await connect();
    const { turn, caller, result, answer } = await ask();
    device.interrupt();
    // The agent has not heard of it yet.
    const late = caller.run(set('light', true), turn);
    answer('Too late.');
    expect(await result).toMatchObject({ outcome: 'interrupted' });
    expect(await late).toMatchObject({ ok: false });
    await expectWorking();
    expect(log.of('reply').map(({ text }) => text)).toEqual(['Still here.']);
    expect(log.of('actuator')).toEqual([]);

    const second = await ask();
    device.interrupt();
    await next((message) => message.type === 'cancel' && message.turn === second.turn);
  });

  test('a turn that the agent fails names the cause, and the next one works', async () => {
    const { ask, expectWorking } = await connect();
    const { turn, caller, result } = await ask();
    caller.emit({ type: 'failed', turn, code: 'task_failed', message: 'the model is away' });
    const { outcome, error } = await result;
    expect([outcome, error.message]).toEqual(['failed', expect.stringContaining('the model is away')]);
    await expectWorking();
  });

  test('after an utterance that the agent fails midway, the next one is heard whole and by itself', async () => {
    const { device, microphone, received, next } = await connect();
    const failed = device.press();
    await microphone.speak(tone(440, 500));
    const first = await next(({ frame }) => frame);
    first.caller.emit({ type: 'failed', turn: first.turn, code: 'agent_unreachable', message: 'it has gone' });
    expect(await failed).toMatchObject({ outcome: 'failed' });
    device.release();

    const result = device.press();
    await microphone.speak(tone(440, 730));
    device.release();
    const { turn, caller } = await next((message) => message.frame?.final && message.turn !== first.turn);
    const frames = received.filter((message) => message.type === 'audio' && message.turn === turn);
    expect(Math.abs(loudMs(concat(frames.map(({ frame }) => frame.samples))) - 730)).toBeLessThan(SMEAR_MS);
    caller.emit({ type: 'delta', turn, text: 'Heard.', tts: false });
    caller.emit({ type: 'finished', turn, final: true });
    expect(await result).toMatchObject({ outcome: 'done', reply: 'Heard.' });
  });

  test('a reply that comes unasked is a turn of its own', async () => {
    const { log, ask } = await connect();
    const { caller, answer } = await ask();
    const { taskId } = await answer('Timer set.');
    caller.emit({ type: 'delta', turn: 'alarm', text: 'Time is up.', tts: false });
    caller.emit({ type: 'finished', turn: 'alarm', final: true });
    expect((await log.next('reply', { text: 'Time is up.' })).taskId).not.toBe(taskId);
  });

  test('a cut in mid-turn fails the turn and makes outputs safe, and the device comes back', async () => {
    const { device, channel, log, ask, expectWorking } = await connect();
    const { turn, caller, result } = await ask();
    await caller.run(set('light', true), turn);
    await caller.run(set('heater', true), turn);
    log.skip();
    channel.setCut(true);
    expect(await result).toMatchObject({ outcome: 'failed' });
    await log.next('actuator', { name: 'heater', value: false, cause: { type: 'link' } });
    expect([device.state, device.read().light]).toEqual(['offline', true]);
    channel.setCut(false);
    await log.next('state', { state: 'idle' });
    await expectWorking();
  });

  test('a server that is away is named, and is found when it comes', async () => {
    const { agent, next } = puppet();
    const first = await serve(agent);
    const { port } = new URL(first.url);
    await first.stop();
    const { device, log } = await startDevice(first.url);
    expect((await log.next('error')).message).toContain(port);
    expect(await device.type('anyone?')).toMatchObject({ outcome: 'failed', error: { code: 'offline' } });
    await serve(agent, Number(port));
    await device.ready;
    void device.type('hello');
    await next(({ text }) => text === 'hello');
  });

  test('a probe finds the server, and leaves the device connected', async () => {
    const { server, log, expectWorking } = await connect();
    expect(await dialect.probe({ ...profile, [dialect.addressKey]: server.url }, clock)).toMatch(/\w/);
    await expectWorking();
    expect(log.of('error')).toEqual([]);
  });
});
