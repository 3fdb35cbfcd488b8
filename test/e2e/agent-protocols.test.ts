import { afterAll, beforeAll, expect, test } from 'vitest';
import { type NodeProcess, voxpin } from '../../scripts/rigs/processes.ts';
import { createLocalAgent } from '../../src/agents/local/agent.ts';
import { PROTOCOLS, serveIn } from '../support/every-protocol.ts';
import { startSdkAgent } from '../support/sdk-agent.ts';

const env = { ...process.env, VOXPIN_AGENT_TOKEN: 'sesame-42' };
let agent: NodeProcess;

beforeAll(() => {
  agent = voxpin(['agent', '--port', '0', '--json'], { env });
});

afterAll(async () => {
  expect(await agent.stop()).toMatchObject({ code: 0, stderr: '', stdout: expect.not.stringContaining('sesame') });
});

async function ask(target: string, ...question: string[]) {
  const device = voxpin(['ask', ...question, '--agent', target, '--fast', '--json'], { env });
  expect(await device.exited).toMatchObject({ code: 0, stderr: '' });
  return device.events;
}

test.each(PROTOCOLS)('over %s a spoken command moves the pin, and the reply is played', async (protocol) => {
  const { url } =
    protocol === 'openai'
      ? await serveIn(protocol, createLocalAgent())
      : await agent.events.next('listening', { service: protocol });
  const events = await ask(`${protocol}=${url}`, '--say', 'turn on the light');
  expect(events.of('heard')).toMatchObject([{ text: 'turn on the light' }]);
  expect(events.of('pin', { line: 17, level: 1 })).toHaveLength(1);
  expect(events.of('reply')).toHaveLength(1);
  expect(events.of('playback')[0]?.playedMs).toBeGreaterThan(300);
});

test("an agent on the A2A SDK's server works behind the stand-in, and is sent the image", async () => {
  const { url, messages } = await startSdkAgent(true);
  const events = await ask(`bailian=${url}`, '--text', 'light', '--image', 'https://example.com/cat.png');
  expect(events.of('pin', { line: 17, level: 1 })).toHaveLength(1);
  expect(events.of('reply')).toMatchObject([{ text: 'One moment. It is on.' }]);
  expect(messages[0]?.metadata?.images).toEqual([{ type: 'url', value: 'https://example.com/cat.png' }]);
});

test('the agent will not listen beyond loopback without a token', async () => {
  const open = voxpin(['agent', '--port', '0', '--host', '0.0.0.0'], { env: { ...env, VOXPIN_AGENT_TOKEN: '' } });
  expect(await open.exited).toMatchObject({ code: 2, stderr: expect.stringContaining('VOXPIN_AGENT_TOKEN') });
});
