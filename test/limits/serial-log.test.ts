import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { voxpin } from '../../scripts/rigs/processes.ts';
import { plugInPort } from '../support/serial-port.ts';

/** Runs a scenario with a small heap, on a firmware that prints `count` lines and then `done`. */
async function log(context, count, length) {
  const { folder, path, send, received } = await plugInPort(context);
  const [scenario, junit, html] = ['log.yaml', 'report.xml', 'report.html'].map((name) => join(folder, name));
  writeFileSync(scenario, stringify({ steps: [{ write: 'go' }, { expect: { log: 'done', within: '1min' } }] }));
  received.once('data', () => send(`${`${'I (1) x'.padEnd(length, ' x').slice(0, -1)}.\n`.repeat(count)}done\n`));
  const env = { ...process.env, NODE_OPTIONS: '--max-old-space-size=128' };
  const exit = await voxpin(['test', scenario, '--serial', path, '--junit', junit, '--html', html], { env }).exited;
  return { ...exit, junit: readFileSync(junit, 'utf8') };
}

test('200,000 lines of 20 million characters pass, and get their reports', async (context) => {
  const passed = { code: 0, stderr: '', junit: expect.stringContaining('failures="0" errors="0"') };
  expect(await log(context, 199_999, 100)).toMatchObject(passed);
});

test.for([
  ['2 million lines', 2_000_000, 8, 'longer than 200000 lines'],
  ['50 million characters', 3125, 16_000, 'or 20000000 characters'],
  ['a line of 50 million characters', 1, 50_000_000, 'over 16384 characters with no line end'],
])('a log of %s is refused by its limit', async ([, count, length, why], context) => {
  const refused = { code: 1, stderr: '', junit: expect.stringContaining(why) };
  expect(await log(context, count, length)).toMatchObject(refused);
});
