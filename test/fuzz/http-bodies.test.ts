import { once } from 'node:events';
import { createServer, request, validateHeaderValue } from 'node:http';
import { text } from 'node:stream/consumers';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { systemClock as clock } from '../../src/core/clock.ts';
import { VoxpinError } from '../../src/core/errors.ts';
import { Login } from '../../src/dialects/joyinside/device/login.ts';
import { sign } from '../../src/dialects/joyinside/signature.ts';
import { discover } from '../../src/dialects/xiaozhi/device/discovery.ts';
import { authorizationFor } from '../../src/dialects/xiaozhi/device/identity.ts';
import { defineProfile } from '../../src/profile/profile.ts';
import { standIn } from '../dialects/vendor-stub.ts';
import { byteEdits, campaign, edited, FAULTS_OF_OURS, INHERITED, oddValue, PATIENT, placesIn } from './damage.ts';

const KEYS = { accessKeyId: 'planted-id-4711', accessKeySecret: 'planted-secret-4712' };
const TOKEN = 'planted-token-4713';
const JOYINSIDE = { dialect: 'joyinside', joyinside: KEYS };
const MAX_MESSAGE_LENGTH = 1500;

const damage = fc.record({
  kind: fc.constantFrom('odd', 'odd', 'append', 'append', 'remove', 'inherit', 'whole', 'bytes', 'none'),
  pick: fc.nat(),
  value: oddValue,
  tail: fc.constantFrom('\n', '\r\nx: y', '\0x', '#a', '%', ' ', '字', '\ud800'),
  edits: byteEdits,
});
const status = fc.constantFrom(200, 200, 200, 200, 202, 204, 302, 400, 401, 429, 500);

/** The JSON of `message`, with one thing wrong. */
function damaged(message, { kind, pick, value, tail, edits }) {
  if (kind === 'bytes') return edited(JSON.stringify(message), edits);
  const data = structuredClone(message);
  const places = placesIn(data);
  const [holder, key] = places[pick % places.length];
  if (kind === 'odd') holder[key] = value;
  else if (kind === 'append') holder[key] += tail;
  else if (kind === 'remove') delete holder[key];
  else if (kind === 'inherit') Object.defineProperty(holder, INHERITED[pick % 4], { value, enumerable: true });
  return JSON.stringify(kind === 'whole' ? value : data);
}

function expectPlain(message) {
  expect(message).not.toMatch(FAULTS_OF_OURS);
  expect(message.length).toBeLessThan(MAX_MESSAGE_LENGTH);
  for (const secret of [KEYS.accessKeySecret, TOKEN]) expect(message).not.toContain(secret);
}

function expectNamed(error) {
  expect(error).toBeInstanceOf(VoxpinError);
  expect(error.code).not.toBe('internal');
  expectPlain(error.message);
}

/** A server that gives its latest `answer` to every request. */
async function answering() {
  const stub = { answer: [] };
  const server = createServer((incoming, response) => {
    const [code, body, headers] = stub.answer;
    incoming.resume().on('end', () => response.writeHead(code, headers).end(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return Object.assign(stub, { url: `http://127.0.0.1:${server.address().port}/` });
}

/** Gives the status and the JSON of the answer. */
async function post(url, body, headers = {}) {
  const [response] = await once(request(url, { method: 'POST', headers, agent: false }).end(body), 'response');
  return [response.statusCode, JSON.parse(await text(response))];
}

describe("JoyInside's token request", () => {
  test('the stand-in grants only what is signed, and names the fault of the rest', PATIENT, async () => {
    const url = new URL('/auth/getToken', (await standIn(JOYINSIDE)).url.replace('ws', 'http'));
    const [codes, accessTimestamp] = [[], String(Date.now())];
    const property = fc.asyncProperty(damage, async (how) => {
      const accessNonce = `nonce-${codes.length}`;
      const fields = { accessKeyId: KEYS.accessKeyId, accessNonce, accessTimestamp, accessVersion: 'V2' };
      const signed = { ...fields, accessSign: sign(fields, KEYS.accessKeySecret) };
      const body = damaged({ ...signed, botId: 'bot-1' }, how);
      const [code, answer] = await post(url, body);
      codes.push(code);
      if (how.kind === 'none') expect(code).toBe(200);
      if (code === 200) expect(JSON.parse(body)).toMatchObject(signed);
      else expect(answer).toEqual({ code, msg: expect.any(String) });
      expectPlain(answer.msg);
    });
    await fc.assert(property, campaign(0.6));
    expect(new Set(codes)).toEqual(new Set([200, 400, 401]));
  });

  test('the device gets a token that fits in a header, or an error that names the cause', PATIENT, async () => {
    const [server, outcomes] = [await answering(), new Set()];
    const login = new Login(server.url, defineProfile(JOYINSIDE), { clock });
    const answers = fc.constantFrom(
      { code: 200, msg: 'success', accessToken: TOKEN, expireIn: 7200, refreshToken: 'r' },
      { code: 401, msg: `no such secret: ${KEYS.accessKeySecret}` },
    );
    const date = fc.constantFrom('', 'soon', 'Thu, 01 Jan 1970 00:00:00 GMT', '+275760-09-13');
    const property = fc.asyncProperty(answers, damage, status, date, async (answer, how, code, date) => {
      // Only a success holds a token.
      server.answer = [answer.accessToken ? 200 : code, damaged(answer, how), { date }];
      const outcome = await login.renew(expectPlain).catch((error) => error);
      outcomes.add(typeof outcome);
      if (typeof outcome === 'string') validateHeaderValue('authorization', outcome);
      else expectNamed(outcome);
    });
    await fc.assert(property, campaign(0.6));
    expect(outcomes).toEqual(new Set(['string', 'object']));
  });
});

describe("xiaozhi's discovery", () => {
  test('the stand-in answers any body, and tells the token only to a device that has it', PATIENT, async () => {
    const { url } = await standIn({ dialect: 'xiaozhi', token: TOKEN });
    const board = { version: 2, application: { name: 'xiaozhi', version: '2.0.0' }, board: { type: 'wifi' } };
    const property = fc.asyncProperty(damage, fc.boolean(), async (how, hasToken) => {
      const headers = { connection: 'keep-alive', ...(hasToken && { authorization: `Bearer ${TOKEN}` }) };
      const [code, answer] = await post(url, damaged({ ...board, token: TOKEN }, how), headers);
      expect(code).toBe(hasToken ? 200 : 401);
      if (hasToken) expect(answer.websocket).toMatchObject({ url: `ws://${new URL(url).host}/xiaozhi/v1/` });
      else expectPlain(JSON.stringify(answer));
    });
    await fc.assert(property, campaign(0.4));
  });

  // What discovery finds is checked here, and never dialled.
  test('the device gets an address that it can dial, or an error that names the cause', PATIENT, async () => {
    const [server, outcomes] = [await answering(), new Set()];
    const answers = fc.constantFrom(
      { websocket: { url: 'ws://127.0.0.1:1/xiaozhi/v1/', token: 'from-the-server' }, firmware: { version: '1' } },
      { activation: { code: '482913', message: 'Enter the code', challenge: 'c' }, mqtt: { endpoint: 'e' } },
    );
    const unclaimed = (advice) => {
      throw new VoxpinError('unauthorized', advice);
    };
    const parts = { clock, headers: {}, timeoutMs: 30_000, signal: new AbortController().signal, unclaimed };
    const property = fc.asyncProperty(answers, damage, status, async (answer, how, code) => {
      server.answer = [code, damaged(answer, how)];
      const outcome = await discover({ url: server.url, token: TOKEN }, parts).catch((error) => error);
      outcomes.add(outcome instanceof Error);
      if (outcome instanceof Error) return expectNamed(outcome);
      expect(new URL(outcome.url)).toMatchObject({ protocol: expect.stringMatching(/^wss?:$/), hash: '' });
      expect(outcome.token).not.toBe(TOKEN);
      validateHeaderValue('authorization', authorizationFor(outcome.token ?? ''));
    });
    await fc.assert(property, campaign());
    expect(outcomes).toEqual(new Set([true, false]));
  });
});
