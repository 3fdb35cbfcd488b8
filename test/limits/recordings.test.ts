import { appendFileSync, readdirSync, readFileSync, statSync, truncateSync } from 'node:fs';
import mqtt from 'mqtt';
import { expect, onTestFinished, test } from 'vitest';
import { voxpin } from '../../scripts/rigs/processes.ts';
import { decodeWav } from '../../src/audio/wav.ts';
import { summon } from '../../src/rig/targets/summon.ts';
import { scratch, started, stockBroker } from '../support/vendor-platform.ts';
import { capped, expectAliveWithin, MB, times } from './capped.ts';

const heapOf = (heapMb, more = '') => ({
  env: { ...process.env, NODE_OPTIONS: `--max-old-space-size=${heapMb} ${more}` },
});

/** A recording of one typed turn that is still open, and the means to go on with it. */
async function recording(listen = 'push') {
  const path = await scratch();
  await capped(['ask', '--text', 'hi', '--echo', '--fast', '--record', path()]).exited;
  const lines = readFileSync(path('recording-0001.jsonl'), 'utf8').split(/(?<=\n)/);
  const begun = lines.slice(0, 1 + lines.findIndex((line) => line.includes('"kind":"up"')));
  const { at, message } = JSON.parse(begun.at(-1));
  const file = (await scratch({ 'r.jsonl': begun.join('').replace(/"listen":"\w+"/, `"listen":"${listen}"`) }))(
    'r.jsonl',
  );
  const append = (...entries) =>
    appendFileSync(file, entries.map((entry) => `${JSON.stringify({ at, ...entry })}\n`).join(''));
  const add = (down) => append({ kind: 'down', message: { ...down, turn: message.turn } });
  const replay = (heapMb) => capped(['replay', file, '--at', 'device'], heapMb).exited;
  return { path, file, append, add, replay };
}

test('a line of 100 MB is refused by its limit, and not kept', async () => {
  const { file, replay } = await recording();
  truncateSync(file, 100 * MB);
  appendFileSync(file, '\n');
  expect(await replay()).toMatchObject({ code: 2, stderr: expect.stringContaining('16 MB') });
});

test('a turn of over 128 MB is refused by its limit', async () => {
  const { add, replay } = await recording();
  times(20, () => add({ type: 'delta', text: 'x'.repeat(7 * MB), tts: false }));
  expect(await replay(200)).toMatchObject({ code: 2, stderr: expect.stringContaining('128 MB') });
});

test('a recording stops at --record-limit, and the device goes on without keeping the rest', async () => {
  const path = await scratch();
  const device = capped([
    ...'run --echo --mic none --speaker none --listen push --record-limit 2 --record'.split(' '),
    path(),
  ]);
  await device.events.next('state', { state: 'idle' });
  for (let n = 0; n < 30; n++) {
    device.child.stdin.write(`${'x'.repeat(200_000)}\n`);
    expect(await device.events.next('turn')).toMatchObject({ outcome: 'done' });
  }
  expect(device.events.of('error')).toMatchObject([{ code: 'recording_stopped' }]);
  expect(statSync(path('recording-0001.jsonl')).size).toBeLessThanOrEqual(2 * MB);
  expectAliveWithin(device, 300);
});

/** A device that records to a disk which takes nothing until SIGUSR2. Each question adds 1 MB to its recording. */
async function onStalledDisk() {
  const path = await scratch();
  const args = [...'run --echo --mic none --speaker none --listen push --record'.split(' '), path()];
  const device = started(args, heapOf(64, `--import=${new URL('stalled-disk.mjs', import.meta.url)}`));
  await device.events.next('state', { state: 'idle' });
  const ask = async (count) => {
    for (let n = 0; n < count; n++) {
      device.child.stdin.write(`${'x'.repeat(MB / 5 - 500)}\n`);
      expect(await device.events.next('turn')).toMatchObject({ outcome: 'done' });
    }
  };
  return { device, ask, file: path('recording-0001.jsonl') };
}

test.skipIf(process.platform === 'win32')(
  '63 MB wait for a stalled disk and are all written, and past 64 MB the recording stops and the device goes on',
  async () => {
    const { device, ask, file } = await onStalledDisk();
    await ask(63);
    expect(device.events.of('error')).toEqual([]);
    await ask(17);
    expect(device.events.of('error')).toMatchObject([{ message: 'the recording stopped: the disk is too slow' }]);
    expectAliveWithin(device, 300);
    device.child.kill('SIGUSR2');
    await expect.poll(() => statSync(file).size).toBeGreaterThan(64 * MB);
    await device.stop();
    const written = readFileSync(file, 'latin1');
    expect(written.length).toBeLessThan(65 * MB);
    expect(written.match(/"outcome":"done"/g).length).toBeGreaterThanOrEqual(63);
    expect(written.slice(-100)).toMatch(/"reason":"failed"}\n$/);
  },
);

test.skipIf(process.platform === 'win32')('a device that stops gives a stalled disk 3 s, and says so', async () => {
  const { device } = await onStalledDisk();
  await device.stop();
  expect(device.events.of('error')).toMatchObject([{ message: expect.stringContaining('within 3 s') }]);
});

test.for([
  ['open', 29, 29],
  ['open', 120, 30],
  ['push', 16 * 60, 15 * 60],
])('with listen %s, of %i s of speech the last %i s are replayed', async ([listen, seconds, kept]) => {
  const { path, file, append } = await recording(listen);
  const event = (event) => ({ kind: 'event', event: { ...event, taskId: 'spoken' } });
  const down = (message) => ({ kind: 'down', message: { ...message, turn: 'spoken' } });
  // Each second's samples hold its number.
  for (let second = 1; second <= seconds; second++) {
    const audioBase64 = Buffer.from(new Int16Array(16_000).fill(second).buffer).toString('base64');
    append({ kind: 'up', message: { type: 'audio', turn: 'spoken', frame: { sampleRate: 16_000, audioBase64 } } });
  }
  append(
    event({ type: 'utterance', durationMs: 1000 * seconds, frames: seconds }),
    ...[down({ type: 'delta', text: 'Yes.', tts: false }), down({ type: 'finished', final: true })],
    ...[event({ type: 'reply', text: 'Yes.' }), event({ type: 'turn', outcome: 'done' })],
  );
  const replay = capped(['replay', file, '--at', 'device']);
  expect(await replay.exited).toMatchObject({ code: 0, stderr: '' });
  expect(replay.events.all.at(-1)).toMatchObject({ same: true, title: `said something for ${kept} s` });

  await voxpin(['replay', file, '--scenario', path('s.yaml'), '--no-script'], heapOf(64)).exited;
  const { samples } = decodeWav(readFileSync(path('s-1.wav')), 's-1.wav');
  expect([samples.length / 16_000, samples[0], samples.at(-1)]).toEqual([kept, seconds - kept + 1, seconds]);
});

test.for([
  [2000, 0, ''],
  [30_000, 1, expect.stringContaining('limit of 1 MB')],
])('a recording of %i Instructions becomes a scenario only if that fits 1 MB', async ([count, code, stderr]) => {
  const { path, file, append } = await recording();
  const event = { type: 'instruction', data: { note: 'x'.repeat(300) }, matched: true, source: 'local' };
  for (let n = 0; n < count; n += 1000) append(...times(1000, () => ({ kind: 'event', event })));
  expect(await voxpin(['replay', file, '--scenario', path('s/s.yaml')], heapOf(64)).exited).toMatchObject({
    code,
    stderr,
  });
  expect(readdirSync(path()).includes('s')).toBe(code === 0);
});

test('on a broker, a command that gets no answer in 8 s counts as a difference', async (context) => {
  const { url } = await stockBroker(context, 'aedes');
  const mute = await mqtt.connectAsync(url);
  onTestFinished(() => mute.endAsync(true));
  const open = { jsonrpc: '2.0', id: 1, method: 'initializeSession', params: {} };
  mute.on('message', (_, payload) => {
    if (String(payload).includes('renewSession')) mute.publish('$agent/home/mute', JSON.stringify(open));
  });
  await mute.subscribeAsync('$agent-client/mute/#');
  const { file, append } = await recording();
  append(
    { kind: 'call', id: 1, source: 'agent', command: { name: 'get_state', params: {} } },
    { kind: 'result', id: 1, result: { ok: true, state: {} } },
  );
  const replay = capped(['replay', file, '--broker', url, '--client-id', 'mute']);
  expect(await replay.exited).toMatchObject({ code: 1, stderr: '' });
  expect(replay.events.all).toMatchObject([{ differences: [{ kind: 'answer', replayed: [] }] }]);
});

test('on a broker, a device that opens no session in 30 s is an error', async () => {
  const waits = [];
  const never = async (withinMs) => void waits.push(withinMs);
  const summoned = summon({ url: 'mqtt://127.0.0.1' }, { clientId: 'dev', agentId: 'home' }, never);
  await expect(summoned).rejects.toMatchObject({ code: 'no_device', message: expect.stringContaining('within 30 s') });
  expect(waits.at(-1)).toBe(30_000);
});
