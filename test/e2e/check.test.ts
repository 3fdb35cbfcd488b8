import { afterAll, beforeAll, expect, test } from 'vitest';
import { freePort, type NodeProcess, voxpin } from '../../scripts/rigs/processes.ts';
import { plainJoyinside } from '../support/plain-agents.ts';

const env = { ...process.env, VOXPIN_AGENT_TOKEN: 'correct-horse' };
let agent: NodeProcess;

beforeAll(() => {
  agent = voxpin(['agent', '--port', '0', '--json'], { env });
});
afterAll(() => agent.stop());

test.each([
  ['ws', ['voice']],
  ['joyinside', ['error-data']],
  ['bailian', []],
  ['dolphinx', []],
])('our own agent passes as %s', async (service, unexercised) => {
  const { url } = await agent.events.next('listening', { service });
  const { code, stdout } = await voxpin(['check', `${service}=${url}`, '--json'], { env }).exited;
  const lines = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(lines.pop()).toMatchObject({ type: 'checked', protocol: service, broken: 0 });
  expect(lines.filter(({ status }) => status !== 'passed').map(({ rule }) => rule)).toEqual(unexercised);
  expect(code).toBe(0);
});

test('a broken rule is shown with its bytes, and the exit code is 1', async () => {
  const { url, requests } = await plainJoyinside({ tamper: (text) => text.replace(/id: \d\nevent: Done.*/s, '') });
  const { code, stdout } = await voxpin(['check', `joyinside=${url}`, '--text', '开灯']).exited;
  expect(stdout).toMatch(/BROKEN +done .*\n +no Done came.*\n +> id: 0\\nevent: Message/);
  expect([code, requests[0].body.parameters.input]).toEqual([1, '开灯']);
});

test('an unreachable agent exits with 1, and a bad target with 2', async () => {
  const gone = await voxpin(['check', `ws=ws://127.0.0.1:${await freePort()}`, '--json']).exited;
  expect([gone.code, JSON.parse(gone.stdout).code]).toEqual([1, 'unreachable']);
  expect((await voxpin(['check', 'grpc=http://127.0.0.1']).exited).code).toBe(2);
});
