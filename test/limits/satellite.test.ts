import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { wavHeader } from '../../src/audio/wav.ts';
import { createFraming } from '../../src/dialects/esphome/framing.ts';
import { fromPacket, toPacket } from '../../src/dialects/esphome/messages.ts';
import { serveFiles } from '../dialects/esphome/rig.ts';
import { scratch } from '../support/vendor-platform.ts';
import { capped, expectAliveWithin, flood, MB, times } from './capped.ts';

function framed(message) {
  const written = [];
  createFraming({ write: (bytes) => written.push(bytes) }).send(toPacket(message));
  return Buffer.concat(written);
}

/** A client that has said hello. It answers pings for as long as it reads. */
async function clientAt(port) {
  const socket = connect(port, '127.0.0.1').on('error', () => {});
  onTestFinished(() => socket.destroy());
  const send = (message) => socket.write(framed(message));
  const [received, closed] = [[], new Promise((resolve) => socket.on('close', resolve))];
  const framing = createFraming({
    packet: (packet) => (packet.id === 7 ? send({ type: 'PingResponse' }) : received.push(fromPacket(packet))),
  });
  let unread = Buffer.alloc(0);
  socket.on('data', (bytes) => {
    unread = Buffer.concat([unread, bytes]);
    for (let taken = 1; taken > 0 && unread.length > 0; unread = unread.subarray(taken)) taken = framing.read(unread);
  });
  send({ type: 'HelloRequest' });
  await Promise.race([once(socket, 'data').catch(() => {}), closed]);
  return { socket, send, received, closed, of: (type) => received.filter((message) => message.type === type) };
}

async function start() {
  const path = await scratch({ 'p.json': JSON.stringify({ dialect: 'esphome', esphome: { port: 0 } }) });
  const device = capped(['run', '--profile', path('p.json'), ...'--mic none --speaker none --listen push'.split(' ')]);
  const port = Number(new URL((await device.events.next('listening')).url).port);
  const join = () => clientAt(port);
  const hub = async () => {
    const client = await join();
    client.send({ type: 'SubscribeVoiceAssistantRequest', subscribe: true });
    await device.events.next('state', { state: 'idle' });
    return client;
  };
  const expectWorking = async (residentMb) => {
    expect((await join()).of('HelloResponse'), device.stderr.slice(0, 500)).toHaveLength(1);
    expectAliveWithin(device, residentMb);
  };
  return { device, join, hub, expectWorking };
}

test('a satellite takes 16 clients, turns the next away, and has room when one has left', async () => {
  const { device, join, expectWorking } = await start();
  const clients = await Promise.all(times(16, join));
  expect((await join()).received).toEqual([]);
  await device.events.next('error', { code: 'too_many_sessions' });
  clients[0].send({ type: 'DisconnectRequest' });
  await clients[0].closed;
  await expectWorking(120);
});

test.for(['PingRequest', 'ListEntitiesRequest'])(
  'a client that repeats %s and reads nothing is dropped',
  async (type) => {
    const { join, expectWorking } = await start();
    const { socket } = await join();
    await flood(socket.pause(), Buffer.concat(times(10_000, () => framed({ type }))));
    await expectWorking(180);
  },
);

test('an extension that never ends is refused past 1 MB', async () => {
  const { device, join, expectWorking } = await start();
  await flood((await join()).socket, framed({ type: 'Voxpin', json: Buffer.alloc(60_000), more: true }));
  await device.events.next('error', { code: 'too_large' });
  await expectWorking(120);
});

test('an extension in tiny pieces is refused, since each piece would copy all before it', async () => {
  const { device, join } = await start();
  const { send } = await join();
  for (const length of [60_000, 1]) send({ type: 'Voxpin', json: Buffer.alloc(length), more: true });
  await device.events.next('error', { code: 'bad_message' });
});

/** Sound for as long as it is read. */
const endless = (header) => (response) => void flood(response, Buffer.alloc(MB / 16), header);

test.for([
  ['one sound', 1, 'too_large', wavHeader(16_000, 0)],
  [
    'one header',
    1,
    'bad_audio',
    Buffer.concat([wavHeader(16_000, 0).subarray(0, 36), Buffer.from('LIST\xff\xff\xff\x7f', 'latin1')]),
  ],
  ['200 sounds at 8 kHz', 200, 'reply_too_long', wavHeader(8000, 0)],
])('announcements of %s without end fail', async ([, count, code, header]) => {
  const { device, hub, expectWorking } = await start();
  const [client, url] = [await hub(), (await serveFiles({ sound: endless(header) }))('sound')];
  times(count, () => client.send({ type: 'VoiceAssistantAnnounceRequest', url }));
  await device.events.next('error', { code });
  await expectWorking(250);
});

test('of timers that finish without end, a satellite keeps only so many', async () => {
  const { hub, expectWorking } = await start();
  const client = await hub();
  for (let n = 0; n < 1200; n++) {
    client.send({ type: 'VoiceAssistantTimerEventResponse', event: 3, id: String(n).padEnd(60_000, '.') });
  }
  client.send({ type: 'DeviceInfoRequest' });
  await Promise.race([expect.poll(() => client.of('DeviceInfoResponse')).toHaveLength(1), client.closed]);
  await expectWorking(200);
});
