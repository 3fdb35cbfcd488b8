import { readFileSync, statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { freePort, voxpin } from '../../../scripts/rigs/processes.ts';
import { tone } from '../../../src/audio/pcm.ts';
import { readWav } from '../../../src/audio/wav.ts';
import { scratch, started } from '../../support/vendor-platform.ts';
import { ramp, sameSamples } from '../../support/virtual-device.ts';
import { hubOf, KEY, serveFiles, wav } from './rig.ts';

const run = (...args) => voxpin(args).exited;
const SATELLITE = {
  dialect: 'esphome',
  esphome: { port: 0, key: KEY },
  actuators: { light: { type: 'switch', line: 17 } },
};
const QUIET = ['--mic=none', '--speaker=none'];

test('a client from npm does an encrypted voice run with the built device and switches its light', async () => {
  const question = tone(440, 500);
  const path = await scratch({ 'p.json': JSON.stringify(SATELLITE), 'q.wav': wav(question) });
  const url = await serveFiles({ 'reply.wav': wav(ramp(4000)) });
  const ask = started([
    'ask',
    '--profile',
    path('p.json'),
    '--wav',
    path('q.wav'),
    '--out',
    path('a.wav'),
    '--fast',
    '--record',
    path('r'),
  ]);
  const { port } = new URL((await ask.events.next('listening', { service: 'esphome' })).url);
  const hub = await hubOf({ port: Number(port), log: ask.events });
  expect(hub.client.health().encrypted).toBe(true);
  await hub.accept();
  await expect.poll(() => hub.audio.at(-1)?.end).toBe(true);
  expect(sameSamples(hub.heard(), question)).toBe(true);
  hub.client.command('switch-light', { state: true });
  hub.answer({ text: 'The light is on.', url: url('reply.wav') });
  await ask.events.next('pin', { line: 17, level: 1 });
  const { code, stdout } = await ask.exited;
  expect(code).toBe(0);
  expect(sameSamples((await readWav(path('a.wav'))).samples, ramp(4000))).toBe(true);
  expect(stdout + readFileSync(path('r/recording-0001.jsonl'), 'utf8')).not.toContain(KEY);
  expect(await run('replay', path('r'), '--at', 'device')).toMatchObject({ code: 0 });
});

test('the stand-in hub dials a device that listens, and doctor finds that device', async () => {
  const path = await scratch({ 'p.json': JSON.stringify(SATELLITE) });
  const device = started(['run', '--profile', path('p.json'), ...QUIET]);
  const { url } = await device.events.next('listening', { service: 'esphome' });
  const options = ['--profile', path('p.json'), '--server', url];
  started(['platform', ...options]);
  device.child.stdin.write('turn on the light\n');
  await device.events.next('reply', { text: 'The light is on.' });
  await device.events.next('playback', { interrupted: false });
  expect((await run('doctor', ...options, ...QUIET)).stdout).toMatch(/^ok +server .* is running at .* takes the key/m);
  expect(device.events.of('error').filter(({ code }) => code !== 'session_timeout')).toEqual([]);
});

test.for([
  ['--agent', {}, ['--agent', 'local']],
  ['its profile', { agent: 'local' }, []],
])('a device that listens is answered by the agent that %s names', async ([, keys, args]) => {
  const profile = { ...SATELLITE, esphome: { port: await freePort(), key: KEY }, ...keys };
  const path = await scratch({ 'p.json': JSON.stringify(profile) });
  const asked = await run('ask', '--profile', path('p.json'), '--text', 'light on', '--speaker=none', ...args);
  expect(asked).toMatchObject({ code: 0, stdout: expect.stringContaining('The light is on.') });
});

test('a device that is its own hub names the agent that it cannot reach', async () => {
  const profile = { ...SATELLITE, esphome: { port: await freePort(), key: KEY } };
  const path = await scratch({ 'p.json': JSON.stringify(profile) });
  const agent = `ws://127.0.0.1:${await freePort()}`;
  const asked = await run('ask', '--profile', path('p.json'), '--text=hi', '--speaker=none', `--agent=ws=${agent}`);
  expect(asked).toMatchObject({ code: 1, stderr: expect.stringContaining(agent) });
  expect(asked.stdout + asked.stderr).not.toContain('no hub has asked');
});

test('init gives each profile a key of its own, in a file that others cannot read', async () => {
  const path = await scratch();
  const keys = [];
  for (const file of [path('a.yaml'), path('b.json')]) {
    await run('init', file, '--dialect', 'esphome');
    keys.push(parse(readFileSync(file, 'utf8')).esphome.key);
    expect(statSync(file).mode & 0o077).toBe(0);
  }
  expect(keys.map((key) => Buffer.from(key, 'base64').length)).toEqual([32, 32]);
  expect(keys[0]).not.toBe(keys[1]);
});

test.for([
  [{ host: '0.0.0.0' }, ['run'], /esphome.host.*needs esphome.key/],
  [{ key: 'hunter2-hunter2' }, ['run'], /esphome.key.*32 bytes in base64/],
  [{ key: Buffer.alloc(32).toString('base64') }, ['run'], /all zeros/],
  [{}, ['run', '--server=esphome://0.0.0.0:0'], /will not listen on 0.0.0.0 without esphome.key/],
  [{}, ['platform', '--host=0.0.0.0'], /will not listen on 0.0.0.0 without esphome.key/],
  [{}, ['run', '--server=ws://127.0.0.1:1'], /must be a device's esphome:/],
])('the settings %j with %j are refused', async ([esphome, args, cause]) => {
  const path = await scratch({ 'p.json': JSON.stringify({ dialect: 'esphome', esphome }) });
  const { code, stderr } = await run(...args, '--profile', path('p.json'));
  expect([code, stderr]).toEqual([2, expect.stringMatching(cause)]);
  expect(stderr).not.toContain('hunter2');
});

test("a web server's address in place of the hub's says which way the connection goes", async () => {
  const url = await serveFiles({});
  const { code, stderr } = await run('ask', '--dialect=esphome', '--server', url(''), '--text=hi');
  expect([code, stderr]).toEqual([1, expect.stringContaining('Home Assistant connects to the device')]);
});

test('in open listening a gap in the sound loses none of the next question', async () => {
  const steps = [
    { wait: '1s' },
    { fault: { delay: '1500ms' } },
    { say: 'turn on the light' },
    { expect: { actuator: 'light', value: 'on', within: '30s' } },
  ];
  const profile = {
    audio: { listen: 'open' },
    actuators: SATELLITE.actuators,
    speech: { recogniser: { engine: 'small' } },
  };
  const path = await scratch({
    'p.json': JSON.stringify(profile),
    's.json': JSON.stringify({ profile: 'p.json', steps }),
  });
  expect(await run('test', path('s.json'), '--dialect=esphome')).toMatchObject({ code: 0 });
});
