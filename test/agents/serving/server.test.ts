import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { createEchoAgent } from '../../../src/agents/echo.ts';
import { serve } from '../../support/agent-rig.ts';

const QUESTION = JSON.stringify({ parameters: { input: 'hello' } });
const UPGRADE = {
  connection: 'Upgrade',
  upgrade: 'websocket',
  'sec-websocket-version': '13',
  'sec-websocket-key': 'dGhlIHNhbXBsZSBub25jZQ==',
};

async function send(url: string, headers: Record<string, string>, body?: string) {
  const outgoing = request(url.replace('ws:', 'http:'), { method: body ? 'POST' : 'GET', headers, agent: false });
  const [response] = (await once(outgoing.on('error', () => {}).end(body), 'response')) as [IncomingMessage];
  return { status: response.statusCode, text: await text(response) };
}

test('web pages are refused, by Origin or by Host, on requests and on WebSockets', async () => {
  const { urls } = await serve(createEchoAgent());
  for (const headers of [{ origin: 'https://example.com' }, { host: 'example.com' }] as Record<string, string>[]) {
    expect((await send(urls.joyinside, headers, QUESTION)).status).toBe(403);
    expect((await send(urls.ws, { ...UPGRADE, ...headers })).status).toBe(403);
  }
});

test('with a token, the card names the address that a tunnel was called by', async () => {
  const { urls } = await serve(createEchoAgent(), { token: 'secret' });
  const card = await send(urls.bailian, { host: 'example.com', 'x-forwarded-proto': 'https' });
  expect(JSON.parse(card.text)).toMatchObject({ url: 'https://example.com/a2a', security: [{ apiKey: [] }] });
});

test('a body over 1 MB is refused, whether or not it states its length, and the server goes on', async () => {
  const { urls } = await serve(createEchoAgent());
  const body = JSON.stringify('x'.repeat(1_100_000));
  for (const url of [urls.joyinside, new URL('/a2a', urls.bailian).href]) {
    expect((await send(url, { connection: 'keep-alive' }, body)).status).toBe(413);
    expect((await send(url, { connection: 'keep-alive', 'transfer-encoding': 'chunked' }, body)).status).toBe(413);
  }
  expect((await send(urls.joyinside, {}, QUESTION)).text).toContain('hello');
});

test("a request that offers an upgrade to HTTP/2, as Java's do, is served as it is", async () => {
  const { urls } = await serve(createEchoAgent());
  const answer = await send(urls.joyinside, { connection: 'Upgrade, HTTP2-Settings', upgrade: 'h2c' }, QUESTION);
  expect(answer.text).toContain('hello');
});

test('only the protocols asked for are served', async () => {
  const { urls } = await serve(createEchoAgent(), { protocols: ['ws'] });
  expect(Object.keys(urls)).toEqual(['ws']);
  expect((await send(`${urls.ws}/v1/workflow`, {}, QUESTION)).status).toBe(426);
});

test('a port in use is named', async () => {
  const { urls } = await serve(createEchoAgent());
  await expect(serve(createEchoAgent(), { port: Number(new URL(urls.ws).port) })).rejects.toThrow(/port is in use/);
});
