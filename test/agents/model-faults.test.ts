import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { VirtualClock } from '../../src/core/virtual-clock.ts';
import { connect, join } from '../support/agent-rig.ts';
import { plainDolphinx, plainOpenai } from '../support/plain-agents.ts';

const TOKEN = 'correct-horse';

const PROTOCOLS = {
  openai: { start: plainOpenai, error: '{"error":{"message":"out of memory"}}' },
  dolphinx: {
    start: plainDolphinx,
    error: '{"type":"STREAM_ERROR","error":{"code":"BUS_X","message":"out of memory"}}',
  },
};

/** A stream as far as the end of the event that holds the reply's text. */
const opening = (body) => body.slice(0, body.indexOf('\n\n', body.indexOf('你好')) + 2);

describe.each(Object.entries(PROTOCOLS))('%s', (protocol, { start, error }) => {
  /** The fault applies to every chat request until it is cured. */
  async function faulty(fault, clock = undefined) {
    let cured = false;
    const tamper = (body, request) =>
      !cured && request.url.endsWith('/completions') ? fault(body, request) : undefined;
    const stub = await start({ token: TOKEN, tamper });
    const device = await join(await connect({ protocol, url: stub.url, token: TOKEN }, clock));
    return { ...stub, device, cure: () => (cured = true) };
  }

  test.each([
    ['a 401', () => ({ status: 401, body: JSON.stringify({ said: `bad key ${TOKEN}` }) }), 'unauthorized', /401/],
    ['a 429', () => ({ status: 429, body: '{}' }), 'rate_limited', /429/],
    ['a 500', () => ({ status: 500, body: 'disk full' }), 'server_error', /500.*disk full/],
    ['HTML', () => ({ type: 'text/html', body: '<html>Sign in</html>' }), 'bad_response', /HTML/],
    ['JSON of another kind', () => ({ type: 'application/json', body: '{"hello":1}' }), 'bad_response', /hello/],
    ['an event that is not JSON', (body) => `${opening(body)}data: {"a\n\n`, 'bad_response', /JSON/],
    ['a stream cut short', opening, 'cut_short', /cut short/],
    ['an error in mid-stream', (body) => `${opening(body)}data: ${error}\n\n`, 'agent_failed', /out of memory/],
    ['an endless stream', () => ({ body: `: ${'.'.repeat(9_000_000)}`, open: true }), 'too_large', /endless/],
  ])('%s fails the turn with its cause, runs nothing, and the next turn works', async (_, fault, code, cause) => {
    const { device, cure } = await faulty(fault);
    const { failure } = await device.ask('light');
    expect(failure).toMatchObject({ code, message: expect.stringMatching(cause) });
    expect(failure.message).not.toContain(TOKEN);
    expect(device.commands).toEqual([]);
    cure();
    expect(await device.ask('again')).toMatchObject({ text: expect.stringContaining('again'), failure: undefined });
  });

  test('a stream that falls silent times out', async () => {
    const clock = new VirtualClock();
    const { device } = await faulty((body) => ({ body: opening(body), open: true }), clock);
    const turn = device.start('hello');
    await expect.poll(turn.said).toBe('你好 hello');
    await clock.advance(20_000);
    expect((await turn.ended()).failure.code).toBe('timeout');
  });

  test('CRLF line ends and characters split across chunks are read', async () => {
    let whole = Buffer.of();
    const { device, server } = await faulty((body) => {
      whole = Buffer.from(body.replaceAll('\n', '\r\n'));
      return { body: '', open: true };
    });
    const turn = device.start('灯');
    const [, response] = await once(server, 'request');
    await expect.poll(() => whole.length).toBeGreaterThan(0);
    for (const byte of whole) await setImmediate(response.write(Buffer.of(byte)));
    expect(await turn.ended()).toMatchObject({ text: '你好 灯', failure: undefined });
  });

  test('an interruption aborts the request, and the next turn works', async () => {
    const { device, server, cure } = await faulty((body) => ({ body: opening(body), open: true }));
    const turn = device.start('light');
    const [, response] = await once(server, 'request');
    await expect.poll(turn.said).not.toBe('');
    turn.cancel();
    await once(response, 'close');
    cure();
    expect((await device.ask('again')).failure).toBeUndefined();
    expect(device.commands).toEqual([]);
  });

  test('a 500 for the results is retried without running the command again', async () => {
    let count = 0;
    const { device } = await faulty(() => (++count === 2 ? { status: 500 } : undefined));
    expect((await device.ask('light')).failure).toBeUndefined();
    expect([count, device.commands.length]).toEqual([3, 1]);
  });
});
