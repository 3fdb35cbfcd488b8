import { systemClock } from '../../core/clock.ts';
import { asVoxpinError, messageOf, VoxpinError } from '../../core/errors.ts';
import type { AgentSettings } from '../../profile/agent-settings.ts';
import type { Profile } from '../../profile/schema.ts';
import { type Engines, openEngines } from '../../speech/select.ts';
import { RunContext } from '../run-context.ts';
import { maySkip, openTarget, type TargetSpec } from '../targets/open-target.ts';
import type { Scenario } from './load.ts';
import { playSteps } from './player.ts';
import { type Outcome, outcomeOf, type ScenarioResult, type StepResult, skipped } from './result.ts';
import type { Script } from './schema.ts';
import { titleOf } from './titles.ts';

export interface RunOptions {
  readonly spec: TargetSpec;
  /** Someone's own agent, or the local one. A scenario that scripts its answers cannot run with one. */
  readonly agent?: AgentSettings | Script;
  readonly runPrograms?: boolean;
  readonly realTime?: boolean;
  /** Whether results keep messages and sound. */
  readonly keep?: boolean;
  /** Ends the runs under way as errors, and starts no more. */
  readonly signal: AbortSignal;
}

export interface Run {
  readonly scenario: Scenario;
  /** Counts the repeats from 1. */
  readonly run: number;
  readonly options: RunOptions;
}

/** What the command line gives replaces the scenario's own. */
function specFor({ wires, start }: Scenario, spec: TargetSpec): TargetSpec {
  if (spec.kind === 'emulated') return spec;
  return { ...spec, wires: spec.wires ?? wires, ...(spec.kind === 'firmware' && { start: spec.start ?? start }) };
}

export async function runScenario(
  { scenario, run, options }: Run,
  engines: () => Promise<Engines>,
): Promise<ScenarioResult> {
  const { name, file, seed, profile, dialects = [profile.dialect] } = scenario;
  if (!dialects.includes(profile.dialect)) return skipped(scenario, run, `it applies only to ${dialects.join(', ')}`);
  const { keep, runPrograms } = options;
  // Its own, since Node warns of a leak when many runs listen to one signal.
  const signal = AbortSignal.any([options.signal]);
  const agent = options.agent ?? scenario.agent ?? profile.agent;
  const spec = specFor(scenario, options.spec);
  const context = new RunContext({ skips: !options.realTime && maySkip({ spec, agent }), seed, keep });
  const [startedAt, wallStart] = [context.clock.now(), systemClock.now()];
  const idle = { outcome: 'skipped', startedAt, endedAt: startedAt } as const;
  let steps: StepResult[] = scenario.steps.map((step) => ({ line: step.line, title: titleOf(step), ...idle }));
  let failure: ScenarioResult['failure'];
  let outcome: Outcome | undefined;
  let misused: boolean | undefined;
  const attempt = (expected: string, work: Promise<unknown>): Promise<unknown> =>
    work.catch((error: unknown) => {
      outcome ??= outcomeOf(error);
      failure ??= { line: 1, expected, actual: messageOf(error), events: context.timeline.lastEvents() };
    });

  const play = async (): Promise<void> => {
    if ((options.agent || spec.server) && scenario.agent?.answers) {
      throw new VoxpinError('usage', "the scenario scripts its agent's answers, so it cannot test another agent");
    }
    const target = await openTarget(
      context,
      { spec, profile, agent, runPrograms, steps: scenario.steps, engines: await engines() },
      signal,
    ).catch((error: unknown) => {
      if (asVoxpinError(error).code === 'usage') misused = true;
      throw error;
    });
    steps = await playSteps(scenario, target, signal, context.skipping);
  };
  await attempt('a device with its session up', play());
  await attempt('a clean stop', context.teardown.run());

  const last = steps.find((step) => step.failure);
  return {
    name,
    file,
    run,
    seed,
    outcome: last?.outcome ?? outcome ?? 'passed',
    failure: last?.failure ? { ...last.failure, line: last.line } : failure,
    misused,
    startedAt,
    durationMs: context.clock.now() - startedAt,
    wallMs: systemClock.now() - wallStart,
    steps,
    events: context.timeline.entries.map(({ event }) => event),
    ...(context.traffic?.traffic ?? { wire: [], microphone: [], speaker: [] }),
  };
}

/** An agent knows a session by its device's id, so runs that go on side by side need one each. */
function inLane(profile: Profile, lane: number): Profile {
  return lane === 0 ? profile : { ...profile, clientId: `${profile.clientId.slice(0, 120)}-${lane + 1}` };
}

/** Runs up to `jobs` at once, tells `finished` of each as it ends, and gives the results in the order of `runs`. */
export async function runScenarios(
  runs: readonly Run[],
  jobs: number,
  finished: (result: ScenarioResult) => void,
): Promise<ScenarioResult[]> {
  const results: ScenarioResult[] = [];
  const queue = runs.entries();
  // Each lane has its own engines, so that no budget pays for waiting behind another run's speech.
  const work = async (lane: number): Promise<void> => {
    const opened = new Map<string | undefined, Engines>();
    const enginesFor = async ({ speech }: Profile): Promise<Engines> => {
      const key = JSON.stringify(speech);
      opened.set(key, opened.get(key) ?? (await openEngines(speech)));
      return opened.get(key) as Engines;
    };
    for (const [index, run] of queue) {
      if (run.options.signal.aborted || results.some(({ misused }) => misused)) break;
      const profile = inLane(run.scenario.profile, lane);
      const result = await runScenario({ ...run, scenario: { ...run.scenario, profile } }, () => enginesFor(profile));
      results[index] = result;
      finished(result);
    }
    await Promise.all([...opened.values()].map((engines) => engines.close()));
  };
  await Promise.all(Array.from({ length: Math.min(jobs, runs.length) }, (_, lane) => work(lane)));
  return results;
}
