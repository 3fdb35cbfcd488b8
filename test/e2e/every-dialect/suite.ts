import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { voxpin } from '../../../scripts/rigs/processes.ts';
import { DIALECT_NAMES, DIALECTS } from '../../../src/dialects/index.ts';
import { VERSION_1 } from '../../support/recordings.ts';
import { EXAMPLES, folderOf, verdictsOf } from '../../support/scenarios.ts';
import { scratch, started } from '../../support/vendor-platform.ts';

export const run = (...args) => voxpin(args).exited;
export const light = [{ type: 'turn on the light' }, { expect: { actuator: 'light', value: 'on' } }];

async function verdicts(...args) {
  const program = voxpin(['test', '--json', ...args]);
  const { code } = await program.exited;
  return { code, all: verdictsOf(program) };
}

/** The tests that every dialect passes. Each dialect has its own file, so that they can run in parallel. */
export function testDialect(dialect) {
  const inDialect = ['--dialect', dialect];

  test('every example passes, or says that it does not apply', async () => {
    const files = readdirSync(EXAMPLES).filter((name) => name.endsWith('.yaml'));
    const applies = (name) => parse(readFileSync(join(EXAMPLES, name), 'utf8')).dialects?.includes(dialect) ?? true;
    const { code, all } = await verdicts(EXAMPLES, ...inDialect);
    expect(Object.fromEntries(all.map(({ file, outcome, actual }) => [file, actual ?? outcome]))).toEqual(
      Object.fromEntries(files.map((name) => [join(EXAMPLES, name), applies(name) ? 'passed' : 'skipped'])),
    );
    expect(code).toBe(0);
  });

  test('a fault that means nothing on its transport is an error', async () => {
    const faults = { duplicate: '1%', lose: '1%', broker: 'restart' };
    const files = Object.entries(faults).map(([kind, how]) => [
      `${kind}.yaml`,
      { steps: [{ fault: { [kind]: how } }] },
    ]);
    const { all } = await verdicts(folderOf(Object.fromEntries(files)), ...inDialect);
    expect(all).toHaveLength(3);
    for (const { name, outcome, actual } of all) {
      expect([outcome, actual]).toEqual(
        DIALECTS[dialect].faults.includes(name)
          ? ['passed', undefined]
          : ['error', expect.stringContaining(`"${name}" means nothing in the dialect ${dialect}`)],
      );
    }
  });

  test('a recording replays at the device and in every dialect, and becomes a scenario that passes', async () => {
    const path = await scratch();
    const asked = await run('ask', '--say', 'turn on the light', '--fast', '--record', path('r'), ...inDialect);
    expect(asked).toMatchObject({ code: 0 });
    const same = { code: 0, stdout: expect.stringContaining('no difference in 1 turn') };
    expect(await run('replay', path('r'), '--at', 'device')).toMatchObject(same);
    for (const other of DIALECT_NAMES) expect(await run('replay', path('r'), '--dialect', other)).toMatchObject(same);
    await run('replay', path('r'), '--scenario', path('s/light.yaml'));
    expect(readFileSync(path('s/light.profile.yaml'), 'utf8')).toContain(`dialect: ${dialect}`);
    expect(await run('test', path('s'))).toMatchObject({ code: 0 });
  });

  test('scenarios and recordings run against a server in another process', async () => {
    const platform = started(['platform', '--port', '0', ...inDialect]);
    const { url } = await platform.events.next('listening', { service: dialect });
    const atServer = [...inDialect, '--server', url];
    const folder = folderOf({
      '1.yaml': {
        steps: [
          { fault: { link: 'drop', for: '100ms' } },
          { expect: { state: 'offline' } },
          { expect: { state: 'idle' } },
          ...light,
        ],
      },
      '2.yaml': { steps: [{ fault: { agent: 'dead' } }] },
      '3.yaml': { steps: [{ fault: { link: 'black-hole' } }] },
      '4.yaml': { agent: { answers: [{ reply: 'Yes.' }] }, steps: light },
    });
    expect((await verdicts(folder, ...atServer)).all.map(({ outcome, actual }) => actual ?? outcome)).toEqual([
      'passed',
      expect.stringContaining('cannot cause the fault "agent"'),
      expect.stringContaining('cannot cause the fault "link"'),
      expect.stringContaining("scripts its agent's answers"),
    ]);
    expect(await run('replay', VERSION_1, ...atServer)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(`at the server at ${url}`),
    });
  });
}
