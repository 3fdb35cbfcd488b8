import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { voxpin } from '../../scripts/rigs/processes.ts';
import { DIALECT_NAMES, DIALECTS } from '../../src/dialects/index.ts';
import { startDevice } from '../../src/index.ts';
import { scratchFolder } from '../support/scratch-board.ts';

const LIGHT = ['--fast', '--text', 'turn on the light'];
const QUIET = ['--mic=none', '--speaker=none'];

function profileFile(context, profile) {
  const file = join(scratchFolder(context), 'profile.json');
  writeFileSync(file, JSON.stringify(profile));
  return file;
}

async function platformIn(dialect, ...args) {
  const platform = voxpin(['platform', '--dialect', dialect, '--port=0', '--json', ...args]);
  onTestFinished(() => platform.stop());
  return (await platform.events.next('listening', { service: dialect })).url;
}

describe.each(DIALECT_NAMES)('%s', (dialect) => {
  test("the platform's url is what --server and the library take", async () => {
    const server = await platformIn(dialect);
    const options = ['--dialect', dialect, '--server', server];
    expect(await voxpin(['ask', ...options, ...LIGHT]).exited).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('line 17 high'),
    });
    expect((await voxpin(['doctor', ...options, ...QUIET]).exited).stdout).toMatch(/^ok +(broker|server) /m);

    const device = await startDevice({ dialect, server });
    onTestFinished(() => device.stop());
    await device.ready;
    expect(await device.ask('turn on the fan')).toBe('The fan is on.');
  });

  test('with no address the offline loop starts in the dialect', async () => {
    const ask = voxpin(['ask', '--dialect', dialect, '--json', ...LIGHT]);
    await ask.events.next('listening', { service: dialect });
    expect(await ask.exited).toMatchObject({ code: 0, stdout: expect.stringContaining('The light is on.') });
  });
});

describe.each(DIALECT_NAMES.filter((name) => DIALECTS[name].addressKey === 'server' && !DIALECTS[name].listensAt))(
  '%s',
  (dialect) => {
    const token = 'a-token-for-one-server';
    const { loginKeys } = DIALECTS[dialect];
    const login = loginKeys ? { [dialect]: Object.fromEntries(loginKeys.map((key) => [key, token])) } : { token };

    /** A server that refuses everyone, and remembers all that it was sent. */
    async function listener() {
      const seen = [];
      const server = createServer(async (request, response) => {
        seen.push(JSON.stringify([request.url, request.headers, await text(request)]));
        response.writeHead(401).end();
      }).listen(0, '127.0.0.1');
      await once(server, 'listening');
      onTestFinished(() => void server.close());
      return { url: `ws://127.0.0.1:${server.address().port}/`, seen };
    }

    test("the profile's token goes to its own server and to no other", async (context) => {
      const [own, other] = [await listener(), await listener()];
      const ask = (server) =>
        voxpin([
          'ask',
          '--profile',
          profileFile(context, { dialect, server: own.url, ...login }),
          '--server',
          server,
          ...LIGHT,
        ]).exited;
      expect((await ask(other.url)).stderr).toMatch(/the profile's (token|login) is not sent to --server/);
      expect(other.seen).not.toEqual([]);
      expect(other.seen.join()).not.toContain(token);
      await ask(`${own.url}another/path`);
      expect(own.seen.join()).toContain(token);
    });

    test('a profile may hold the keys of the dialect that --dialect names', async (context) => {
      const profile = ['--profile', profileFile(context, { ...login, broker: 'mqtt://127.0.0.1:1' })];
      const options = [
        '--dialect',
        dialect,
        '--server',
        await platformIn(dialect, ...profile),
        '--fast',
        '--text=hello',
      ];
      expect((await voxpin(['ask', ...options, ...profile]).exited).code).toBe(0);
      expect((await voxpin(['ask', ...options]).exited).code).toBe(1);
    });

    test.for([
      [['ask', '--text=hi', '--broker=mqtt://127.0.0.1:1'], 'give its address with --server'],
      [['ask', '--text=hi', '--server=mqtt://127.0.0.1:1'], '--server must be a URL that starts with ws://'],
      [['ask', '--text=hi', '--server=ws://127.0.0.1:1', '--echo'], 'cannot join a server'],
      [['platform', '--mosquitto'], 'cannot use Mosquitto'],
    ])('%j is refused', async ([args, cause]) => {
      expect(await voxpin([...args, '--dialect', dialect]).exited).toMatchObject({
        code: 2,
        stderr: expect.stringContaining(cause),
      });
    });
  },
);

test('an address of another dialect names the dialect in use', async () => {
  expect(await voxpin(['ask', '--text=hi', '--server=http://127.0.0.1:1/']).exited).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('the dialect is emqx'),
  });
});

test("a fleet takes --dialect for the keys of its scenario's own profile", async (context) => {
  const profile = profileFile(context, { xiaozhi: { deviceId: '02:00:00:00:00:01' } });
  const scenario = profileFile(context, { profile, steps: [{ wait: '10ms' }] });
  const args = ['--devices=1', '--turns=1', '--echo', '--dialect=xiaozhi', '--scenario', scenario];
  expect(await voxpin(['fleet', ...args]).exited).toMatchObject({ code: 0, stderr: '' });
});
