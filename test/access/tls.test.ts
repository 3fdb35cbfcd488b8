import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import * as http from 'node:http';
import { connect } from 'node:net';
import { createServer } from 'node:tls';
import { describe, expect, onTestFinished, test } from 'vitest';
import { createEchoAgent } from '../../src/agents/echo.ts';
import { encodeWav, writeWav } from '../../src/audio/wav.ts';
import { PROTOCOLS, serveIn } from '../support/every-protocol.ts';
import { needPrograms } from '../support/needs.ts';
import { answerInText, scratch, started, stockBroker, vendorPlatform } from '../support/vendor-platform.ts';
import { ramp } from '../support/virtual-device.ts';

const TOKEN = 'for-verified-servers';
const SOUND = { samples: ramp(1600), sampleRate: 16_000 };

/** A TLS front for a plain server, with a self-signed certificate for `name`. `passed` is all that came through it. */
async function tlsFront(context, plainUrl, name = 'IP:127.0.0.1') {
  needPrograms(context, 'openssl');
  const path = await scratch();
  const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', path('key.pem')];
  const subject = ['-subj', '/CN=front', '-addext', `subjectAltName=${name}`];
  execFileSync('openssl', ['req', '-x509', ...key, ...subject, '-out', path('cert.pem')], { stdio: 'ignore' });
  const url = new URL(plainUrl);
  const port = Number(url.port);
  const passed = [];
  const server = createServer({ key: readFileSync(path('key.pem')), cert: readFileSync(path('cert.pem')) }, (outer) => {
    const inner = connect(port, '127.0.0.1').on('error', () => outer.destroy());
    outer.on('error', () => inner.destroy());
    outer.on('data', (bytes) => passed.push(bytes));
    outer.pipe(inner).pipe(outer);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  url.port = server.address().port;
  return { url: url.href.replace(':', 's:'), passed, trusting: { NODE_EXTRA_CA_CERTS: path('cert.pem') } };
}

async function ask(profile, env, question = ['--text', 'hello']) {
  const silent = { synthesiser: { engine: 'program', command: [process.execPath, '--version'] } };
  const path = await scratch({ 'p.json': JSON.stringify({ speech: silent, timeouts: { lingerMs: 1 }, ...profile }) });
  await writeWav(path('in.wav'), SOUND);
  const run = started(['ask', ...question, '--fast', '--profile', 'p.json'], { cwd: path(), env });
  const { code, stdout, stderr } = await run.exited;
  return { code, printed: stdout + stderr, events: run.events };
}

test.for(PROTOCOLS)('a %s agent over TLS gets nothing until its certificate is trusted', async (protocol, context) => {
  const front = await tlsFront(context, (await serveIn(protocol, createEchoAgent(), { token: TOKEN })).url);
  // Behind a plain TLS front, the card cannot know its own scheme.
  const endpoint = protocol === 'bailian' ? new URL('/a2a', front.url).href : undefined;
  const agent = { protocol, url: front.url, token: TOKEN, endpoint };
  expect(await ask({ agent }, {})).toMatchObject({ code: 1, printed: expect.stringMatching(/self.signed/) });
  expect(front.passed).toEqual([]);
  expect((await ask({ agent }, front.trusting)).events.of('reply')).toMatchObject([{ text: 'hello' }]);
});

test('speech engines over TLS get nothing until their certificate is trusted', async (context) => {
  const server = http.createServer((request, response) =>
    response.end(request.url.endsWith('/speech') ? encodeWav(SOUND) : '{"text":"turn on the fan"}'),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const front = await tlsFront(context, `http://127.0.0.1:${server.address().port}`);
  const engine = { engine: 'openai', url: front.url, token: TOKEN };
  const profile = {
    speech: { recogniser: engine, synthesiser: engine },
    actuators: { fan: { type: 'switch', line: 1 } },
  };
  for (const question of [
    ['--wav', 'in.wav'],
    ['--say', 'hello'],
  ]) {
    expect(await ask(profile, {}, question)).toMatchObject({ code: 1, printed: expect.stringMatching(/self.signed/) });
  }
  expect(front.passed).toEqual([]);
  const { events } = await ask(profile, front.trusting, ['--wav', 'in.wav']);
  expect(events.of('actuator')[0]).toMatchObject({ name: 'fan', value: true });
  expect(events.of('playback')[0].playedMs).toBeGreaterThan(0);
});

describe('a trusted certificate for another name is refused', () => {
  test('from a broker', async (context) => {
    const broker = await stockBroker(context, 'aedes');
    await vendorPlatform(broker.url, answerInText);
    const { url, trusting, passed } = await tlsFront(context, broker.url, 'DNS:other.invalid');
    const { events } = await ask({ broker: url }, trusting);
    expect(events.of('error')).toMatchObject([{ code: 'tls_failed', message: expect.stringContaining('altnames') }]);
    expect(passed).toEqual([]);
  });

  test.for(['ws', 'joyinside'])('from a %s agent', async (protocol, context) => {
    const server = await serveIn(protocol, createEchoAgent());
    const { url, trusting, passed } = await tlsFront(context, server.url, 'DNS:other.invalid');
    expect((await ask({ agent: { protocol, url } }, trusting)).printed).toContain('altnames');
    expect(passed).toEqual([]);
  });
});
