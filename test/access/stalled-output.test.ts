import { spawn } from 'node:child_process';
import { expect, onTestFinished, test } from 'vitest';
import { CLI } from '../../scripts/rigs/processes.ts';
import { needPrograms } from '../support/needs.ts';
import { scratch, stockBroker, vendorPlatform } from '../support/vendor-platform.ts';

const CTRL_S = '\x13';

test('maxOnMs is kept while the terminal takes no output', async (context) => {
  context.skip(process.platform !== 'linux', "uses util-linux's script");
  needPrograms(context, 'script');
  const { url } = await stockBroker(context, 'aedes');
  const platform = await vendorPlatform(url);
  const audio = { mic: 'none', speaker: 'none', listen: 'push' };
  const actuators = { door: { type: 'switch', line: 1, maxOnMs: 20 } };
  const path = await scratch({ 'p.json': JSON.stringify({ broker: url, clientId: 'dev', audio, actuators }) });
  const terminal = spawn('script', ['-qc', 'exec "$NODE" "$CLI" run --json --profile p.json', '/dev/null'], {
    cwd: path(),
    env: { PATH: process.env.PATH, NODE: process.execPath, CLI },
  });
  onTestFinished(() => terminal.kill('SIGKILL'));
  let shown = '';
  terminal.stdout.on('data', (text) => {
    shown += text;
  });
  await expect.poll(() => shown).toContain('"idle"');
  terminal.stdin.write(CTRL_S);

  // Each round prints events, so the rounds go on well past the moment at which the terminal stops.
  for (let round = 0; round < 10; round++) {
    const id = `round-${round}`;
    await platform.send('dev', { method: 'command', params: { name: 'set_door', params: { value: true } } });
    const door = async () => {
      await platform.send('dev', { id, method: 'command', params: { name: 'get_state' } });
      return platform.received.findLast((message) => message.id === id)?.result.state.door;
    };
    await expect.poll(door).toBe(false);
  }
  expect(shown.split('"set_door"').length).toBeLessThan(10);
});
