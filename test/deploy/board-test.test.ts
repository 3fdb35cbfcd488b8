import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'vitest';
import { stringify } from 'yaml';
import { freePort, voxpin } from '../../scripts/rigs/processes.ts';
import { Cable } from '../../src/rig/faults/cable.ts';
import { scratchFolder, startBoard } from '../support/scratch-board.ts';

/** The board has no GPIO chip, and `--board` takes mock pins beside a real speaker. */
const PROFILE = { audio: { mic: 'none', speaker: { command: ['sh', '-c', 'cat >/dev/null'] } } };
const lampOn = [
  { command: { name: 'set_lamp', params: { value: true } } },
  { check: { actuator: 'lamp', value: 'on' } },
];

function writeFiles(context, files) {
  const folder = scratchFolder(context);
  mkdirSync(join(folder, 'profiles'));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), stringify(content));
  return folder;
}

const stateOf = (board) => /ActiveState=(\w+)/.exec(board.read('/run/unit/state'))[1];

test('scenarios run on a board, their reports come back, and its service is left as it was however they end', async (context) => {
  const { expect } = context;
  const board = await startBoard(context);
  const installed = { ...PROFILE, broker: 'mqtt://127.0.0.1:1', actuators: { lamp: { type: 'switch', line: 4 } } };
  const folder = writeFiles(context, {
    'profiles/installed.yaml': installed,
    'profiles/own.yaml': { ...PROFILE, actuators: { pump: { type: 'switch', line: 5 } } },
    'a.yaml': { steps: lampOn },
    'b.yaml': {
      name: `\${TITLE}`,
      profile: 'profiles/own.yaml',
      steps: [{ check: { actuator: 'pump', value: 'on' } }],
    },
    'slow.txt': { steps: [{ wait: '10min' }] },
  });
  const at = (name) => join(folder, name);
  await board.deploy(['--profile', at('profiles/installed.yaml'), '--allow-offline']);
  const expectAsItWas = async () => {
    await expect.poll(() => readdirSync(board.path('/var/tmp'))).toEqual([]);
    expect(stateOf(board)).toBe('active');
    expect(readdirSync(board.path('/opt/voxpin/releases'))).toEqual(['1']);
  };
  const reports = ['--junit', at('out/r.xml'), '--html', at('out/r.html')];

  const title = `it's $(here) "语"`;
  const failed = await board.deploy(['--test', folder, ...reports], { env: { TITLE: title } });
  expect(failed).toMatchObject({ code: 1, stdout: expect.stringContaining(`FAIL  ${title}`) });
  expect(failed.stdout).toMatch(/reported {2}check lamp on.*1 passed, 1 failed on this board/s);
  expect(readFileSync(at('out/r.xml'), 'utf8')).toContain('tests="2" failures="1" errors="0"');
  expect(readFileSync(at('out/r.html'), 'utf8')).toContain('1 of 2 did not pass');
  await expectAsItWas();

  const slow = ['--test', at('a.yaml'), at('slow.txt'), '--json', ...reports];
  const interrupted = board.start(slow);
  await interrupted.events.next('scenario');
  expect(stateOf(board)).toBe('inactive');
  expect((await interrupted.stop('SIGINT')).code).toBe(1);
  expect(readFileSync(at('out/r.xml'), 'utf8')).toMatch(/tests="2" failures="0" errors="1".*was stopped/s);
  await expectAsItWas();

  const cable = new Cable(() => board.port);
  context.onTestFinished(() => cable.stop());
  const lost = board.start(slow, { via: await cable.start() });
  await lost.events.next('scenario');
  cable.cut();
  expect(await lost.exited).toMatchObject({ code: 1, stderr: expect.stringContaining('was lost') });
  expect(readFileSync(at('out/r.xml'), 'utf8')).toContain('is still going on');
  await expectAsItWas();
}, 180_000);

test('a board without the service is tested and gets none', async (context) => {
  const board = await startBoard(context);
  const folder = writeFiles(context, {
    'profiles/it.yaml': { ...PROFILE, actuators: { lamp: { type: 'switch', line: 4 } } },
    'a.yaml': { steps: lampOn },
  });
  const refused = await board.deploy(['--test', folder]);
  context
    .expect(refused)
    .toMatchObject({ code: 2, stderr: context.expect.stringMatching(/^voxpin: .*a.yaml names no profile/) });
  const outcome = await board.deploy(['--test', folder, '--profile', join(folder, 'profiles/it.yaml')]);
  context.expect(outcome).toMatchObject({ code: 0, stdout: context.expect.stringContaining('1 passed') });
  context.expect([...readdirSync(board.path('/var/tmp')), ...readdirSync(board.path('/run/unit'))]).toEqual([]);
});

const WAIT = { steps: [{ wait: '1s' }] };
const LAMP = { ...PROFILE, actuators: { lamp: { type: 'switch', line: 4 } } };

test.for([
  ['a profile with nothing real', WAIT, ['--profile', 'profiles/mock.yaml'], 2, /mock.yaml has mock pins/],
  ['wires to mock pins', { ...WAIT, profile: 'profiles/lamp.yaml', wires: { lamp: 5 } }, [], 2, /lamp.yaml has mock/],
  ['a filter that fits nothing', WAIT, ['--filter', 'absent'], 1, /no scenario has "absent"/],
])('%s is refused before the board is reached', async ([, scenario, more, exitCode, message], context) => {
  const profiles = { 'profiles/mock.yaml': { clientId: 'it' }, 'profiles/lamp.yaml': LAMP };
  const cwd = writeFiles(context, { ...profiles, 'a.yaml': scenario });
  const args = ['deploy', '127.0.0.1', '-p', String(await freePort()), '--test', 'a.yaml', ...more];
  const { code, stderr } = await voxpin(args, { cwd }).exited;
  context.expect([code, stderr]).toEqual([exitCode, context.expect.stringMatching(message)]);
});

test('mock pins are no fault in a scenario that the filter leaves out', async (context) => {
  const cwd = writeFiles(context, {
    'profiles/mock.yaml': { clientId: 'it' },
    'desk.yaml': { ...WAIT, profile: 'profiles/mock.yaml' },
    'b.yaml': { ...WAIT, name: 'On the Board' },
  });
  const args = ['deploy', '127.0.0.1', '-p', String(await freePort()), '--test', '.', '--filter', 'board'];
  context.expect((await voxpin(args, { cwd }).exited).stderr).toMatch(/cannot log in/);
});
