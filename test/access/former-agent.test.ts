import { expect, test } from 'vitest';
import { plainAgent } from '../support/plain-peers.ts';
import { runDevice, started } from '../support/vendor-platform.ts';

test('a device that lost power and came back with another agent is out of reach of the first', async () => {
  const agent = await plainAgent();
  const platform = started(['platform', '--port', '0', '--agent', `ws=${agent.url}`]);
  const { url } = await platform.events.next('listening', { service: 'broker' });
  const before = runDevice(['--broker', url, '--agent-id', 'former']);
  await before.events.next('state', { state: 'idle' });
  await before.stop('SIGKILL');
  const device = runDevice(['--broker', url, '--agent-id', 'present']);
  await device.events.next('state', { state: 'idle' });

  for (const [agentId, name] of [
    ['former', 'set_light'],
    ['present', 'set_fan'],
  ]) {
    agent.tell('command', { clientId: 'dev', agentId, name, params: { value: true } });
  }
  expect(await device.events.next('command')).toMatchObject({ name: 'set_fan' });
  expect(agent.inbox.of('destroySession')).toMatchObject([{ params: { agentId: 'former' } }]);
});
