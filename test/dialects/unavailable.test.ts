import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocketServer } from 'ws';
import { VoxpinError } from '../../src/core/errors.ts';
import { Events } from '../../src/core/events.ts';
import { DIALECT_NAMES, DIALECTS } from '../../src/dialects/index.ts';
import { DEFAULT_PROFILE, defineProfile } from '../../src/profile/profile.ts';
import { lockstep, startDevice } from './xiaozhi/lockstep.ts';

/** A wait that doubles is over 6 s by the last of these. */
const ATTEMPTS = 8;
/** The longest wait is 1 s, and an attempt takes a few steps of the clock. */
const SOON_MS = 2000;

async function lastWaitMs(attempts) {
  await expect.poll(() => attempts.length).toBeGreaterThanOrEqual(ATTEMPTS);
  return attempts[ATTEMPTS - 1] - attempts[ATTEMPTS - 2];
}

test.for(DIALECT_NAMES)('in %s, a device whose agent is down asks again each second', async (dialect) => {
  const { clock, ports } = lockstep();
  const attempts = [];
  const open = async () => {
    if (attempts.push(clock.now()) < ATTEMPTS) throw new VoxpinError('agent_unreachable', 'the agent is down');
    return { send() {}, close() {} };
  };
  const parts = { profile: defineProfile({ ...DEFAULT_PROFILE, dialect }), clock, events: new Events(clock), port: 0 };
  const server = await DIALECTS[dialect].serve({ hears: true, open }, parts);
  onTestFinished(() => server.stop());
  ports.add(Number(new URL(server.url).port));
  const address = { server: undefined, [DIALECTS[dialect].addressKey]: server.url };
  const { log } = await startDevice(clock, server.url, { dialect, ...address });
  expect(await lastWaitMs(attempts)).toBeLessThan(SOON_MS);
  await log.next('state', { state: 'idle' });
});

/** The last wait of a device whose server answers with an HTTP status, or else closes each socket with a code. */
async function waitMsAfter(dialect, scheme, answer) {
  const { clock, ports } = lockstep();
  const attempts = [];
  const sockets = new WebSocketServer({ noServer: true });
  const server = createServer((_, response) => {
    attempts.push(clock.now());
    response.writeHead(answer, { connection: 'close' }).end();
  });
  if (answer >= 1000) {
    server.on('upgrade', (request, tcp, head) => {
      attempts.push(clock.now());
      sockets.handleUpgrade(request, tcp, head, (socket) => socket.close(answer));
    });
  }
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address();
  ports.add(port);
  await startDevice(clock, `${scheme}://127.0.0.1:${port}/`, { dialect });
  return lastWaitMs(attempts);
}

test.for([
  ['the upgrade', 'xiaozhi', 'ws', 503, 401],
  ['the upgrade', 'bailian', 'ws', 502, 404],
  ['the upgrade', 'esphome', 'http', 503, 404],
  ['the upgrade', 'esphome', 'http', 504, 403],
  ['discovery', 'xiaozhi', 'http', 502, 401],
  ['the token request', 'joyinside', 'ws', 504, 403],
  ['the greeting', 'xiaozhi', 'ws', 1012, 1008],
  ['the greeting', 'bailian', 'ws', 1013, 1000],
])('at %s in %s over %s, %i is tried again soon and %i is not', async ([, dialect, scheme, temporary, lasting]) => {
  expect(await waitMsAfter(dialect, scheme, temporary)).toBeLessThan(SOON_MS);
  expect(await waitMsAfter(dialect, scheme, lasting)).toBeGreaterThan(SOON_MS);
});
