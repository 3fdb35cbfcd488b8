import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { wavHeader } from '../../src/audio/wav.ts';
import { capped, expectAliveWithin, MB, times } from './capped.ts';

async function start() {
  const device = capped(['run', '--panel', '0', '--echo', ...'--mic none --speaker none --listen push'.split(' ')]);
  const { url } = await device.events.next('listening', { service: 'panel' });
  await device.events.next('state', { state: 'idle' });
  const openTab = async () => {
    const socket = new WebSocket(url.replace('http', 'ws'));
    onTestFinished(() => socket.terminate());
    const [snapshot] = await once(socket, 'message');
    let id = 0;
    /** Resolves when the device has done it. */
    const ask = (request) =>
      new Promise((resolve) => {
        const look = (data) =>
          String(data.subarray(0, 40)).includes(`"done","id":${id}`) && resolve(socket.off('message', look));
        socket.on('message', look).send(JSON.stringify({ id: ++id, ...request }));
      });
    return { socket: socket.on('error', () => {}), snapshot, ask };
  };
  return { device, url, openTab };
}

test('16 tabs are taken, the next is refused, and one that closes makes room', async () => {
  const { device, openTab } = await start();
  const tabs = await Promise.all(times(16, openTab));
  await expect(openTab()).rejects.toThrow('503');
  tabs[0].socket.terminate();
  await expect.poll(() => openTab().then(Boolean, () => false)).toBe(true);
  expectAliveWithin(device, 250);
});

test('through 10 MB of talk, tabs that read nothing are dropped, and a new one gets a bounded past', async () => {
  const { device, url, openTab } = await start();
  const [active, ...stuck] = await Promise.all(times(16, openTab));
  for (const { socket } of stuck) socket.pause();
  for (let n = 0; n < 100; n++) {
    await active.ask({ type: 'type', text: `${n} ${'x'.repeat(100_000)}` });
    await device.events.next('turn');
  }
  const closed = stuck.map(({ socket }) => once(socket, 'close'));
  for (const { socket } of stuck) socket.resume();
  await Promise.all(closed);
  const { snapshot } = await openTab();
  expect(snapshot.length).toBeLessThan(4 * MB);
  const kept = JSON.parse(snapshot).wire.reduce((length, row) => length + row.text.length, 0);
  expect([kept > 1_000_000, kept <= 1_200_000]).toEqual([true, true]);
  expect((await (await fetch(`${url}scenario`)).text()).length).toBeLessThan(MB);
  expectAliveWithin(device, 400);
});

test('a WAV of over 16 MB is refused by its size, and one of 16 MB by its length', async () => {
  const { device, url } = await start();
  const post = (bytes, rate) => {
    const body = Buffer.concat([wavHeader(rate, bytes - 44)], bytes);
    return fetch(`${url}speech`, { method: 'POST', body });
  };
  expect((await post(16 * MB + 2, 16_000)).status).toBe(413);
  const tooLong = await post(16 * MB, 8000);
  expect([tooLong.status, await tooLong.text()]).toEqual([400, expect.stringContaining('utteranceMs')]);
  expectAliveWithin(device, 400);
});

test('a new tab gets the last 300 messages', async () => {
  const { device, openTab } = await start();
  for (let n = 0; n < 200; n++) {
    device.child.stdin.write(`question ${n}\n`);
    await device.events.next('turn');
  }
  const { wire } = JSON.parse((await openTab()).snapshot);
  expect([wire.length, JSON.stringify(wire.slice(-5))]).toEqual([300, expect.stringContaining('question 199')]);
  expectAliveWithin(device, 250);
});

const toggle = (name, sentAt) => ({
  type: 'command',
  command: { name: `set_${name}`, params: { value: 'toggle' } },
  sentAt,
});

test('a click of 1.5 s ago runs, and after one of over 2 s ago nothing more from that tab does', async () => {
  const { device, openTab } = await start();
  // A busy machine may add the other half second. Then the click is rightly refused, and is tried again.
  const click = async () => {
    const { socket, snapshot, ask } = await openTab();
    const answered = ask(toggle('light', JSON.parse(snapshot).at - 1500));
    return Promise.race([answered.then(() => 'done'), once(socket, 'close')]);
  };
  await expect.poll(click).toBe('done');
  for (const ageMs of [2001, 24 * 3_600_000]) {
    const { socket, snapshot } = await openTab();
    const refusals = [];
    socket.on('message', (data) => String(data).includes('"refusal"') && refusals.push(JSON.parse(data).code));
    socket.send(JSON.stringify(toggle('fan', JSON.parse(snapshot).at - ageMs)));
    for (let n = 0; n < 20_000; n++) socket.send(JSON.stringify(toggle('fan')));
    await once(socket, 'close');
    expect(refusals).toEqual(['stale']);
  }
  await (await openTab()).ask(toggle('light'));
  await device.events.next('actuator', { name: 'light', value: false });
  expect(device.events.of('command').map(({ name }) => name)).toEqual(['set_light', 'set_light']);
  expectAliveWithin(device, 250);
});

test('a WAV that was sent long ago, or that stood still for over 2 s on the way, is not spoken', async () => {
  const { device, url } = await start();
  const wav = Buffer.concat([wavHeader(16_000, 16_000)], 16_044);
  const old = await fetch(`${url}speech?sentAt=1`, { method: 'POST', body: wav });
  expect(old.headers.get('x-error-code')).toBe('stale');

  const headers = { 'content-length': wav.length, expect: '100-continue' };
  const upload = request(`${url}speech`, { method: 'POST', headers });
  const answered = once(upload, 'response');
  await once(upload, 'continue');
  upload.write(wav.subarray(0, 8000));
  // Once this is answered, the device has begun to read the upload.
  await fetch(`${url}access`);
  await setTimeout(2100);
  upload.end(wav.subarray(8000));
  expect(await text((await answered)[0])).toContain('held up');
  expect(device.events.of('state', { state: 'listening' })).toEqual([]);
});
