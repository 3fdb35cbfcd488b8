import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { setImmediate } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import type { Answer } from '../../src/agents/turn-based.ts';
import { type Clock, systemClock } from '../../src/core/clock.ts';
import { connect, eventStream, gate, join, scripted, stubServer } from '../support/agent-rig.ts';
import { HTTP_PROTOCOLS, serveIn } from '../support/every-protocol.ts';

const TOKEN = 'sesame-42';
const REPLY = '灯开了。🔦';

/** What becomes of an event stream, given the bytes that the agent sent. */
type Fault = (response: ServerResponse, stream: Buffer) => unknown;

const status =
  (code: number): Fault =>
  (response) =>
    response.writeHead(code).end(`no, not even with ${TOKEN}`);

const untilReply = (stream: Buffer) => stream.subarray(0, stream.indexOf('\n\n', stream.indexOf(REPLY)) + 2);

const FAILURES: [name: string, fault: Fault, cause: RegExp][] = [
  ['a 401', status(401), /401/],
  ['a 429', status(429), /429/],
  ['a 500', status(500), /500/],
  ['HTML', (response) => response.writeHead(200, { 'content-type': 'text/html' }).end('<html>Sign in</html>'), /HTML/],
  ['an empty answer', (response) => response.end(), /nothing/],
  ['a stream that ends early', (response, stream) => eventStream(response).end(untilReply(stream)), /cut short/],
  [
    'a connection that breaks in mid-stream',
    (response, stream) => eventStream(response).write(stream.subarray(0, 40), () => response.destroy()),
    /cut short/,
  ],
  [
    'an endless stream',
    (response) => {
      const pour = () => response.write(`: ${'x'.repeat(65_536)}\n\n`);
      eventStream(response).on('drain', pour);
      pour();
    },
    /endless/,
  ],
];

const SILENCES: [name: string, fault: Fault][] = [
  ['before its headers', () => {}],
  ['in mid-stream', (response, stream) => eventStream(response).write(untilReply(stream))],
];

describe.each(HTTP_PROTOCOLS)('our %s client behind a faulty proxy', (protocol) => {
  async function rig(answer: Answer = async (turn) => turn.say(REPLY)) {
    const upstream = new URL((await serveIn(protocol, scripted(answer), { token: TOKEN })).url);
    const state: { fault?: Fault; speedUp: number } = { speedUp: 1 };
    const proxy = await stubServer(async ({ url, headers, body }, response) => {
      const sent = Object.entries(headers).filter(([name]) => /^(authorization|x-|content-type)/.test(name));
      const answered = await fetch(upstream.origin + url, {
        headers: sent as [string, string][],
        ...(body && { method: 'POST', body: JSON.stringify(body) }),
      });
      const bytes = Buffer.from((await answered.text()).replaceAll(upstream.origin, proxy.url));
      const type = answered.headers.get('content-type') ?? '';
      if (state.fault && type.includes('event-stream')) state.fault(response, bytes);
      else response.writeHead(answered.status, { 'content-type': type }).end(bytes);
    });
    const clock: Clock = { ...systemClock, after: (ms, callback) => systemClock.after(ms / state.speedUp, callback) };
    const client = await connect({ protocol, url: proxy.url + upstream.pathname, token: TOKEN }, clock);
    return { state, device: await join(client) };
  }

  test.each(FAILURES)('%s fails the turn by name, and the next turn works', async (_, fault, cause) => {
    const { state, device } = await rig();
    state.fault = fault;
    const { failure } = await device.ask('one');
    expect(failure?.message).toMatch(cause);
    expect(failure?.message).not.toContain(TOKEN);
    state.fault = undefined;
    expect(await device.ask('two')).toEqual({ text: REPLY, instructions: [] });
  });

  test.each(SILENCES)('silence %s fails the turn by name, and the next turn works', async (_, fault) => {
    const { state, device } = await rig();
    await device.ask('one');
    Object.assign(state, { fault, speedUp: 200 });
    expect((await device.ask('two')).failure).toMatchObject({
      code: 'timeout',
      message: expect.stringContaining('silent'),
    });
    Object.assign(state, { fault: undefined, speedUp: 1 });
    expect(await device.ask('three')).toEqual({ text: REPLY, instructions: [] });
  });

  test('CRLF line ends and characters split across chunks change nothing', async () => {
    const { state, device } = await rig();
    state.fault = async (response, stream) => {
      eventStream(response);
      for (const byte of Buffer.from(stream.toString().replaceAll('\n', '\r\n'))) {
        response.write(Buffer.of(byte));
        await setImmediate();
      }
      response.end();
    };
    expect(await device.ask('one')).toEqual({ text: REPLY, instructions: [] });
  });

  test('an interruption closes the request', async () => {
    const { state, device } = await rig();
    const closed = gate();
    state.fault = (response) => {
      void once(response, 'close').then(closed.open);
      turn.cancel();
    };
    const turn = device.start('one');
    await closed.opened;
    expect(device.outputs).toEqual([]);
  });

  test('a fault after a command never makes it run twice', async () => {
    const { state, device } = await rig(async (turn) => {
      if (turn.text === 'light') await turn.run({ name: 'set_light', params: { value: 'on' } });
      turn.say(REPLY);
    });
    const runs = () => device.commands.length + device.outputs.filter(({ type }) => type === 'instruction').length;
    state.fault = (response, stream) => {
      if (runs() === 0) return eventStream(response).end(stream);
      state.fault = undefined;
      return status(500)(response, stream);
    };
    await device.ask('light');
    state.fault = undefined;
    expect((await device.ask('hello')).text).toBe(REPLY);
    expect(runs()).toBe(1);
  });
});
