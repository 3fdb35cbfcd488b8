/** `voxpin test` on the emulated device: its speed against the length of the audio, and whether time still means time. */
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { durationMs } from '../../../src/audio/pcm.ts';
import { packageFile } from '../../../src/core/package-file.ts';
import type { ScenarioInput } from '../../../src/rig/scenario/schema.ts';
import { OfflineSynthesiser } from '../../../src/speech/offline/synthesiser.ts';
import type { EventLog } from '../../rigs/event-log.ts';
import { voxpin } from '../../rigs/processes.ts';
import { type Figure, percentile } from '../figures.ts';

interface Timed {
  /** Of the whole process, from its start. */
  readonly wallMs: number;
  readonly events: EventLog;
  readonly verdicts: readonly { outcome: string; wallMs: number }[];
}

async function run(scenarios: readonly ScenarioInput[], ...options: string[]): Promise<Timed> {
  const folder = mkdtempSync(join(tmpdir(), 'voxpin-bench-'));
  try {
    for (const [index, scenario] of scenarios.entries())
      writeFileSync(join(folder, `${index}.yaml`), stringify(scenario));
    const startedAt = performance.now();
    const { exited, events } = voxpin(['test', folder, '--json', ...options]);
    const { code, stderr } = await exited;
    const wallMs = performance.now() - startedAt;
    if (code === 2) throw new Error(stderr);
    return { wallMs, events, verdicts: events.of('scenario' as never) };
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const countOf = ({ verdicts }: Timed, outcome: string): number => verdicts.filter((v) => v.outcome === outcome).length;

/** Every sentence and every reply differs, so no cache of speech helps. */
async function spoken(): Promise<Figure[]> {
  const sentences = Array.from({ length: 100 }, (_, index) => `set the brightness to ${index + 1} percent`);
  const scenarios = sentences.map((say, index) => ({
    steps: [
      { say },
      { expect: { actuator: 'brightness', value: index + 1, within: '3s' } },
      { expect: { playback: {} } },
    ],
  }));
  const voice = new OfflineSynthesiser();
  let saidMs = 0;
  for (const sentence of sentences) saidMs += durationMs((await voice.synthesise(sentence)).samples.length);
  await voice.close();

  const figures: Figure[] = [];
  for (const jobs of ['1', '2']) {
    const timed = await run(scenarios, '--jobs', jobs);
    const audioMs = timed.events.of('playback').reduce((total, { playedMs }) => total + playedMs, saidMs);
    const name = `100 spoken scenarios, --jobs ${jobs}`;
    figures.push(
      { name, value: timed.wallMs / 1000, unit: 's' },
      {
        name: `${name}: share of their ${Math.round(audioMs / 1000)} s of audio`,
        value: timed.wallMs / audioMs,
        unit: '',
        atMost: 0.1,
      },
      { name: `${name}: not passed`, value: 100 - countOf(timed, 'passed'), unit: '', atMost: 0 },
    );
  }
  return figures;
}

async function budgets(): Promise<Figure[]> {
  const slowAgent = (within: string): ScenarioInput => ({
    agent: { answers: [{ delay: '2s', reply: 'Late.' }] },
    steps: [{ type: 'hello' }, { expect: { reply: {}, within } }],
  });
  const tight = await run([slowAgent('1s'), slowAgent('1990ms')], '--repeat', '10');
  const wide = await run([slowAgent('2100ms')], '--repeat', '20');

  const door = {
    profile: packageFile('device/scenarios/profiles/hall.yaml'),
    steps: [{ command: 'open_door' }, { wait: '1s' }],
  };
  const edges = (await run([door], '--repeat', '20')).events.of('actuator', { name: 'door' });
  const errorsMs = edges.flatMap(({ value, at }, index) =>
    value ? Math.abs((edges[index + 1]?.at ?? Number.NaN) - at - 500) : [],
  );

  const question = { steps: [{ say: 'turn on the light' }, { expect: { actuator: 'light' } }] };
  const latencyMs = async (...options: string[]): Promise<number> => {
    const { events } = await run([question], '--repeat', '5', ...options);
    const moved = events.of('command');
    return percentile(
      events.of('utterance').map(({ at }, index) => (moved[index]?.at ?? Number.NaN) - at),
      50,
    );
  };
  return [
    {
      name: 'a 2 s agent: passes of 20 with a budget of 1 s or 1.99 s',
      value: countOf(tight, 'passed'),
      unit: '',
      atMost: 0,
    },
    {
      name: 'a 2 s agent: failures of 20 with a budget of 2.1 s',
      value: 20 - countOf(wide, 'passed'),
      unit: '',
      atMost: 0,
    },
    { name: 'a 500 ms pulse: largest error of 20', value: Math.max(...errorsMs), unit: 'ms', atMost: 10 },
    { name: 'end of utterance to command, waits skipped', value: await latencyMs(), unit: 'ms' },
    { name: 'end of utterance to command, --real-time', value: await latencyMs('--real-time'), unit: 'ms' },
  ];
}

async function growth(): Promise<Figure[]> {
  const turns = (count: number): ScenarioInput => ({
    steps: Array.from({ length: count }, (_, index) => (index % 2 ? 'off' : 'on')).flatMap((value) => [
      { type: `turn ${value} the light` },
      { expect: { actuator: 'light', value } },
      { expect: { playback: {} } },
      { never: { actuator: 'fan', for: '100ms' } },
    ]),
  });
  // The first warms the process up.
  const timed = await run([turns(100), turns(100), turns(1000)]);
  const [, small = Number.NaN, large = Number.NaN] = timed.verdicts.map(({ outcome, wallMs }) =>
    outcome === 'passed' ? wallMs : Number.NaN,
  );
  return [
    { name: 'one scenario of 400 steps', value: small, unit: 'ms' },
    { name: 'one scenario of 4,000 steps, against that', value: large / small, unit: '×', atMost: 12 },
  ];
}

export async function measure(): Promise<Figure[]> {
  return [...(await spoken()), ...(await budgets()), ...(await growth())];
}
