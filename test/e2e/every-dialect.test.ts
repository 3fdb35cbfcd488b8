import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { systemClock } from '../../src/core/clock.ts';
import { DIALECT_NAMES } from '../../src/dialects/index.ts';
import { strictServer } from '../dialects/xiaozhi/strict-server.mjs';
import { folderOf } from '../support/scenarios.ts';
import { scratch } from '../support/vendor-platform.ts';
import { light, run } from './every-dialect/suite.ts';

test('each dialect has a file that runs the shared suite', () => {
  const lacksFile = (name) => !existsSync(new URL(`every-dialect/${name}.test.ts`, import.meta.url));
  expect(DIALECT_NAMES.filter(lacksFile)).toEqual([]);
});

test('a talk with a xiaozhi server that shares no code with ours is tested, recorded and replayed', async () => {
  const server = await strictServer(systemClock, { token: 'planted-4711' });
  onTestFinished(() => server.stop());
  const atServer = ['--dialect', 'xiaozhi', '--server', server.discoveryUrl];
  const question = 'call set_light {"value":true}';
  const path = await scratch({
    'dark.yaml': 'actuators: { fan: { type: switch, line: 1 } }',
    's.json': JSON.stringify({ steps: [{ type: question }, light[1]] }),
  });
  expect(await run('test', path('s.json'), ...atServer)).toMatchObject({ code: 0 });

  await run('ask', '--text', question, '--record', path('r'), ...atServer);
  expect(readFileSync(path('r/recording-0001.jsonl'), 'utf8')).not.toContain('planted');
  expect(await run('replay', path('r'), '--at', 'device')).toMatchObject({ code: 0 });
  const again = ['replay', path('r'), '--server', server.discoveryUrl];
  expect(await run(...again)).toMatchObject({ code: 0 });
  expect(await run(...again, '--profile', path('dark.yaml'), '--dialect', 'xiaozhi')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/- reply +"Done."\n +\+ reply +"Failed/),
  });
  await run('replay', path('r'), '--scenario', path('s/talk.yaml'));
  expect(await run('test', path('s'))).toMatchObject({ code: 0 });
});

test('a scenario for another dialect is reported as not run, and a run of nothing else fails', async () => {
  const folder = folderOf({ 'a.yaml': { dialects: ['xiaozhi'], steps: light }, 'b.yaml': { steps: light } });
  const report = (format) => readFileSync(join(folder, format), 'utf8');
  expect(await run('test', folder, '--junit', join(folder, 'junit'), '--html', join(folder, 'html'))).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^skip {2}a \(not run: it applies only to \w+\)\n.*\n1 passed, 1 not run on/),
  });
  expect(report('junit')).toMatch(/skipped="1">.*<skipped message="it applies only/s);
  expect(report('html')).toContain('<h1>1 passed</h1>');
  expect(await run('test', join(folder, 'a.yaml'))).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('0 passed'),
  });
});
