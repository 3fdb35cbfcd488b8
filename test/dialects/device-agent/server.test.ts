import { once } from 'node:events';
import { describe, expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { startMosquitto } from '../../../scripts/rigs/mosquitto.ts';
import { voxpin } from '../../../scripts/rigs/processes.ts';
import { toBytes, tone } from '../../../src/audio/pcm.ts';
import { systemClock as clock } from '../../../src/core/clock.ts';
import { Events } from '../../../src/core/events.ts';
import { deviceAgent } from '../../../src/dialects/device-agent/index.ts';
import { defineProfile } from '../../../src/profile/profile.ts';
import { needPrograms } from '../../support/needs.ts';
import { scratch } from '../../support/vendor-platform.ts';
import { client, frame, inbox } from './vendor.ts';

const at = (last, id = 't-1') => `device-agent/thermostat/device/${id}/${last}`;
const ofType = (wanted) => (message) => message.type === wanted;
const HELLO = { type: 'hello', version: 3, audio_params: { format: 'pcm', sample_rate: 16_000, channels: 1 } };
/** The example in the vendor's manual, with a command of the kind that its SDK's sample has. */
const SPEC = {
  name: 'SmartThermostat',
  commands: {
    set_target_temperature: { description: 'Sets it.', parameters: { value: { type: 'float', required: true } } },
    set_mode: { parameters: { mode: { type: 'enum', enum: ['heat', 'cool'] } } },
  },
  telemetry: { current_temperature: { type: 'float', defaultValue: 26 } },
};

/** Our server, with the test as its agent. */
async function serve(input = {}, parts = {}) {
  const asked = inbox();
  const agent = {
    hears: true,
    open: async (device, caller) => ({ send: (message) => asked.all.push({ ...message, device, caller }), close() {} }),
    async close() {},
  };
  const profile = defineProfile({ dialect: 'device-agent', ...input });
  const server = await deviceAgent.serve(agent, { profile, clock, events: new Events(clock), port: 0, ...parts });
  onTestFinished(() => server.stop());
  return { ...server, asked };
}

/** With the Host and Origin that the SDK sends. */
async function dial(url) {
  const headers = { host: '127.0.0.1', origin: 'http://127.0.0.1' };
  const socket = new WebSocket(url, 'voice-protocol-v3', { headers });
  const heard = inbox();
  socket.on('message', (data, binary) => heard.all.push(binary ? { type: 'binary', data } : JSON.parse(data)));
  await once(socket, 'open');
  onTestFinished(() => socket.terminate());
  return {
    ...heard,
    socket,
    send: (message) => socket.send(Buffer.isBuffer(message) ? message : JSON.stringify(message)),
  };
}

async function greeted(url) {
  const voice = await dial(url);
  voice.send({ ...HELLO, deviceId: 't-1', productId: 'thermostat' });
  expect(await voice.next()).toMatchObject({ type: 'hello', session_id: expect.any(String) });
  return voice;
}

function reply({ caller, turn }, text) {
  caller.emit({ type: 'delta', turn, text, tts: false });
  caller.emit({ type: 'finished', turn, final: true });
}

test('firmware with a voice socket gets one answer to each typed question, however the reply ends', async () => {
  const { url, voiceUrl, asked } = await serve({ timeouts: { lingerMs: 20 } });
  const firmware = await client(url, at('out'));
  await greeted(voiceUrl);
  const ask = async (prompt, ...endings) => {
    await firmware.publish(at('in'), { prompt });
    const { caller, turn } = await asked.next(ofType('text'));
    for (const part of [{ type: 'delta', text: prompt }, ...endings]) caller.emit({ ...part, turn });
    const answer = await firmware.next();
    expect([answer.text, answer.error]).toEqual([prompt, undefined]);
  };
  await ask('unmarked', { type: 'audio', frame: { samples: tone(440, 100), sampleRate: 16_000 } });
  await ask('failed when whole', { type: 'finished', final: false }, { type: 'failed', code: 'busy', message: 'late' });
  await ask('usual', { type: 'finished', final: true });
});

test.for(['no voice socket', 'a voice socket'])(
  'firmware with %s is asked by its DeviceSpec, and gets its answer over MQTT',
  async (kind) => {
    const path = await scratch({ 'spec.json': `\ufeff${JSON.stringify(SPEC)}` });
    const { url, voiceUrl, asked } = await serve({ 'device-agent': { spec: path('spec.json') } });
    const firmware = await client(url, [at('commands'), at('out')]);
    if (kind === 'a voice socket') await greeted(voiceUrl);
    await firmware.publish(at('in'), { sessionId: 's' });
    expect((await firmware.next()).error).toContain('prompt');
    await firmware.publish(at('in'), { prompt: '查看当前温度', sessionId: 's' });
    const question = await asked.next();
    expect(question.device).toMatchObject({
      clientId: 't-1',
      agentId: 'thermostat',
      tools: [
        {
          name: 'set_target_temperature',
          inputSchema: { properties: { value: { type: 'number' } }, required: ['value'] },
        },
        { name: 'set_mode', inputSchema: { properties: { mode: { type: 'string', enum: ['heat', 'cool'] } } } },
      ],
    });
    for (const [response, result] of [
      [
        { code: 0, msg: 'ok', data: { target: 24 } },
        { ok: true, state: { target: 24 } },
      ],
      [
        { code: 404, msg: 'unknown command' },
        { ok: false, code: 'unknown_command', error: 'unknown command' },
      ],
    ]) {
      const running = question.caller.run({ name: 'set_target_temperature', params: { value: 24 } }, question.turn);
      const { requestId, ...command } = await firmware.next();
      expect(command).toMatchObject({ cmd: 'set_target_temperature', params: { value: 24 } });
      await firmware.publish(at('responses'), { requestId, ...response });
      expect(await running).toMatchObject(result);
    }
    reply(question, '24 度。');
    expect(await firmware.next()).toMatchObject({ on: 'out', text: '24 度。', sessionId: 's' });
  },
);

test("a spoken turn works on the broker's port too, and a broken frame fails its question", async () => {
  const { url, asked } = await serve();
  const voice = await greeted(`${url.replace('mqtt', 'ws')}/ws/voice`);
  const sound = frame(0, toBytes(tone(300, 100)));
  const speak = (taskId, ...frames) => {
    for (const message of [{ type: 'listen', mode: 'manual', taskId }, ...frames, { type: 'stop', taskId }])
      voice.send(message);
  };
  speak('task-1', sound, sound.subarray(0, 50));
  expect(await voice.next()).toMatchObject({ type: 'error', code: 'bad_audio', taskId: 'task-1' });
  expect(await voice.next()).toEqual({ type: 'tts_complete', taskId: 'task-1' });

  speak('task-2', sound);
  const { caller, turn } = await asked.next(({ frame }) => frame?.final);
  caller.emit({ type: 'transcript', turn, text: 'hello' });
  caller.emit({ type: 'audio', turn, frame: { samples: tone(300, 100), sampleRate: 16_000, seq: 0, final: true } });
  reply({ caller, turn }, 'Hello.');
  await voice.next(ofType('tts_complete'));
  const taskId = 'task-2';
  expect(voice.all.slice(3)).toEqual([
    { type: 'asr', text: 'hello', definite: true, taskId },
    { type: 'binary', data: sound },
    { type: 'agent_reply', text: 'Hello.', streaming: true, taskId },
    { type: 'agent_reply', text: 'Hello.', streaming: false, taskId },
    { type: 'tts_complete', taskId },
  ]);
});

test.for([
  [{ ...HELLO, audio_params: { format: 'opus' } }, /format.*pcm/],
  [{ type: 'listen' }, /before hello/],
])('the opening %j is refused by name', async ([opening, why]) => {
  const voice = await dial((await serve()).voiceUrl);
  voice.send(opening);
  expect((await voice.next(ofType('error'))).message).toMatch(why);
});

describe.for([false, true])('with logins (Mosquitto: %s)', (mosquitto) => {
  const secured = { token: 'voice-secret-1', platform: { users: { 't-1': { password: 'one' } } } };
  const login = { clientId: 'default/dev/t-1', username: 't-1', password: 'one' };

  test('a device has only its own topics, and the voice socket needs the token', async (context) => {
    if (mosquitto) needPrograms(context, 'mosquitto');
    const { url, voiceUrl, asked } = await serve(secured, { mosquitto });
    await expect(client(url, at('out'), { ...login, clientId: 'default/dev/t-2' })).rejects.toThrow(/authorized/i);
    const intruder = await client(url, at('out'), login);
    const refused = once(intruder.connected, 'close');
    await Promise.race([intruder.publish(at('in', 't-2'), { prompt: 'not mine' }), refused]);
    await (await client(url, at('out'), login)).publish(at('in'), { prompt: 'mine' });
    expect((await asked.next()).text).toBe('mine');
    await expect(dial(voiceUrl)).rejects.toThrow(/401/);
    await greeted(`${voiceUrl}?token=${secured.token}`);
  });
});

test('questions that are never answered do not block the next, and a flood does not reach the agent', async () => {
  const { url, asked } = await serve({ platform: { maxMessagesPerS: 20 } });
  const firmware = await client(url, at('out'));
  await Promise.all(
    Array.from({ length: 1000 }, (_, n) => firmware.publish(at('in'), { prompt: 'hi', sessionId: `${n}` })),
  );
  expect(await firmware.next()).toMatchObject({ sessionId: '0', code: 'too_many_replies' });
  await firmware.publish(at('in', 't-2'), { prompt: 'another device' });
  await asked.next(({ text }) => text === 'another device');
  expect(asked.all.filter(ofType('text')).length).toBeLessThan(900);
});

test('beyond loopback it needs both logins and a token', async () => {
  const users = { platform: { users: { a: { password: 'b' } } } };
  await expect(serve({ token: 'secret' }, { host: '0.0.0.0' })).rejects.toThrow(/platform\.users/);
  await expect(serve(users, { host: '0.0.0.0' })).rejects.toThrow(/token/);
});

test("a board on a broker is its own platform, and does not dial the profile's voice socket", async (context) => {
  needPrograms(context, 'mosquitto');
  const broker = await startMosquitto();
  onTestFinished(() => broker.stop());
  const path = await scratch({
    'p.json': JSON.stringify({
      dialect: 'device-agent',
      broker: broker.url,
      'device-agent': { voice: 'ws://127.0.0.1:1/ws/voice' },
      actuators: { light: { type: 'switch', line: 17 } },
    }),
  });
  const args = ['--profile', path('p.json'), '--agent', 'local', '--text', 'turn on the light', '--fast'];
  expect(await voxpin(['ask', ...args]).exited).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/is on.*played/s),
  });
});

test("the exported DeviceSpec has the manual's form, and the stand-in reads the same commands from it", async () => {
  const profile = {
    broker: `\${NOT_YET_KNOWN}`,
    actuators: { pump: { type: 'switch', line: 17, label: '水泵' }, vent: { type: 'servo', pwm: 0, maxAngle: 90 } },
    sensors: { air: { type: 'mock', initial: 1, unit: '°C' } },
    commands: { water: { set: 'pump', to: 'on', phrases: ['water the plants'] } },
  };
  const path = await scratch({ 'shed.json': JSON.stringify(profile) });
  const { stdout } = await voxpin(['device-spec', '--profile', path('shed.json')]).exited;
  const spec = JSON.parse(stdout);
  expect(Object.keys(spec)).toEqual(['name', 'description', 'commands', 'telemetry', 'events']);
  expect(spec).toMatchObject({
    name: 'shed',
    commands: {
      set_pump: {
        description: expect.stringContaining('水泵'),
        parameters: { value: { type: 'bool', required: true }, forMs: { type: 'int', required: false } },
      },
      set_vent: { parameters: { value: { type: 'float', description: expect.stringContaining('0 to 90') } } },
      water: { description: expect.stringContaining('water the plants'), parameters: {} },
    },
    telemetry: { pump: { type: 'bool' }, air: { type: 'float', description: expect.stringContaining('°C') } },
    events: { sensor_failed: { eventType: 'alert', outputData: { sensor: { type: 'string' } } } },
  });
  const saved = await scratch({ 'spec.json': stdout, 'bad.json': '{"commands": []}' });
  const { url, asked } = await serve({ 'device-agent': { spec: saved('spec.json') } });
  await (await client(url, at('out'))).publish(at('in'), { prompt: 'hello' });
  expect((await asked.next()).device.tools.map(({ name }) => name)).toEqual(Object.keys(spec.commands));
  await expect(serve({ 'device-agent': { spec: saved('bad.json') } })).rejects.toThrow(/bad\.json: commands/);
});
