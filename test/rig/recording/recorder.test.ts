import { createWriteStream, existsSync } from 'node:fs';
import { readFile, stat, symlink } from 'node:fs/promises';
import { Writable } from 'node:stream';
import { expect, test } from 'vitest';
import { concat, toSamples } from '../../../src/audio/pcm.ts';
import { createNext, prepareFolder } from '../../../src/rig/recording/folder.ts';
import { MAX_QUEUED_BYTES } from '../../../src/rig/recording/recorder.ts';
import { turnsOf } from '../../../src/rig/recording/turns.ts';
import { collect, recordedDevice } from '../../support/recordings.ts';
import { scratch } from '../../support/vendor-platform.ts';
import { ramp, sameSamples } from '../../support/virtual-device.ts';

test('what was sent and played is kept bit for bit, and what was only heard is not', async () => {
  // Silence is AAAA in base64, so this password is all over the sound.
  const rig = await recordedDevice({ password: 'AAAA' });
  const [aside, speech, answer] = [ramp(8000, 20_000), concat([ramp(5000), new Int16Array(900)]), ramp(4000, 77)];
  const say = (samples) => Promise.all([rig.microphone.speak(samples), rig.clock.advance(600)]);
  await say(aside);
  const before = rig.text();
  rig.device.press();
  await say(speech);
  rig.device.release();
  rig.voice(rig.events.of('utterance')[0].taskId, answer, { seq: 0, final: true });
  await rig.clock.advance(1000);
  const recording = await rig.save((await scratch())('r'));

  expect(before).not.toContain('audioBase64');
  const [, turn] = await collect(turnsOf(recording));
  expect(sameSamples(turn.question.speech, speech)).toBe(true);
  const played = (await collect(recording.entries())).filter(({ kind }) => kind === 'played');
  const samples = played.map(({ audioBase64 }) => toSamples(Buffer.from(audioBase64, 'base64')));
  expect(sameSamples(concat(samples), answer)).toBe(true);
});

test('no secret is kept, wherever it stands and however it is escaped', async () => {
  const rig = await recordedDevice({ password: 'n0pe/é-4711', context: { params: { apiKey: 'context-4711' } } });
  rig.ask('my password is n0pe/é-4711');
  rig.link.deliver('{"method": "textTalkDelta", "params": {"textDelta": "\\u006e0pe\\/\\u00e9-4711"}}');
  rig.link.deliver('{"broken": n0pe/é-4711, "token": "broken-4711"');
  rig.link.deliver(`{"method": "x", "params": {"audioBase64": "n0pe/é-4711"}}`);
  rig.link.deliver(`"${'x'.repeat(2 ** 20)} n0pe/é-4711"`);
  await rig.command('set_light', { value: 'on', accessToken: 'param-4711' });
  await rig.request('instruction', { data: { deep: [{ secret: 'data-4711' }] } });
  const recording = await rig.save((await scratch())('r'));

  const text = rig.text().replace(/"at":[\d.]+|[\da-f-]{12,}/g, '');
  expect(text.match(/.{0,80}(4711|n0pe).{0,20}/g)).toBeNull();
  expect(text).toContain('my password is [hidden]');
  expect((await collect(recording.entries())).at(-1)).toMatchObject({ kind: 'end', reason: 'stopped' });
});

async function expectToGoOn(rig, cause) {
  await expect.poll(() => rig.failures.length).toBe(1);
  expect(await rig.command('set_light', { value: 'on' })).toMatchObject({ result: { ok: true } });
  await Promise.all([rig.recorder.stop(), rig.clock.advance(5000)]);
  expect(rig.failures).toMatchObject([{ code: 'recording_stopped', message: expect.stringContaining(cause) }]);
}

test('the size limit ends the recording in good order, with one error', async () => {
  const rig = await recordedDevice({}, { room: 20_000 });
  for (let count = 0; count < 100; count++) await rig.command('get_state');
  await expectToGoOn(rig, 'size limit');
  expect(rig.text().length).toBeGreaterThan(19_000);
  expect(rig.text().length).toBeLessThanOrEqual(20_000);
  expect(rig.text()).toMatch(/"reason":"size_limit"}\n$/);
});

test('a full disk stops the recording and not the device', async (context) => {
  context.skip(!existsSync('/dev/full'), 'needs /dev/full');
  await expectToGoOn(await recordedDevice({}, { file: createWriteStream('/dev/full') }), 'no space left');
});

test('a disk that hangs holds up neither the device nor its stop, and fills no more than the queue', async () => {
  const file = new Writable({ write() {} });
  const rig = await recordedDevice({}, { file });
  for (let count = 0; count < 70; count++) rig.down('transcript', { text: 'x'.repeat(1_000_000) });
  await expectToGoOn(rig, 'too slow');
  expect(file.writableLength).toBeLessThan(MAX_QUEUED_BYTES + 2 ** 21);
});

test('short lines that wait for the disk are kept in a few large pieces, and none is lost', async () => {
  const pieces = [];
  let recover = () => {};
  const recovered = new Promise((resolve) => {
    recover = resolve;
  });
  const file = new Writable({ write: (piece, _, done) => void (pieces.push(piece) && recovered.then(done)) });
  const rig = await recordedDevice({}, { file });
  for (let count = 0; count < 10_000; count++) rig.device.mute(count % 2 === 0);
  recover();
  await expect.poll(() => pieces.join('').match(/"muted"/g)?.length).toBe(10_000);
  expect(pieces.length).toBeLessThan(20);
});

test('recorders that start at once get a private file each, and touch nothing that was there', async () => {
  const path = await scratch({ 'recording-0009.jsonl': 'earlier', 'notes.txt': 'mine' });
  await symlink(path('notes.txt'), path('recording-0010.jsonl'));
  const files = await Promise.all([1, 2, 3].map(() => createNext(path())));
  await Promise.all(files.map(({ handle }) => handle.close()));

  expect(files.map((file) => file.path).sort()).toEqual([11, 12, 13].map((n) => path(`recording-00${n}.jsonl`)));
  expect((await stat(files[0].path)).mode & 0o777).toBe(0o600);
  expect([await readFile(path('recording-0009.jsonl'), 'utf8'), await readFile(path('notes.txt'), 'utf8')]).toEqual([
    'earlier',
    'mine',
  ]);
  expect(await prepareFolder(path('a/b'))).toBe(0);
  expect((await stat(path('a/b'))).mode & 0o777).toBe(0o700);
});
