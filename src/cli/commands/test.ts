import { type Command, Option } from 'commander';
import { systemClock } from '../../core/clock.ts';
import { asVoxpinError, messageOf, VoxpinError } from '../../core/errors.ts';
import { guardOutputs } from '../../core/output-guard.ts';
import { speakerFileOf } from '../../profile/files.ts';
import { isWavPath, loadProfile } from '../../profile/profile.ts';
import type { ReportPaths } from '../../rig/report/reports.ts';
import { filterScenarios } from '../../rig/scenario/filter.ts';
import { findScenarioFiles } from '../../rig/scenario/find.ts';
import { loadScenario, type Scenario } from '../../rig/scenario/load.ts';
import { notStarted, type ScenarioResult } from '../../rig/scenario/result.ts';
import { type Run, runScenarios } from '../../rig/scenario/run.ts';
import { StepValidator } from '../../rig/scenario/step-validator.ts';
import { integer } from '../arguments.ts';
import { agentFrom } from '../loop.ts';
import { addReportOptions } from '../report-options.ts';
import { addRigOptions, withRigOptions } from '../rig-options.ts';
import { resultJsonLines, resultLines, summaryLine } from '../scenario-lines.ts';
import { hide } from '../secrets.ts';
import { neverPause, stopSignal } from '../signals.ts';
import {
  addTargetOptions,
  checkDialect,
  checkTargetOptions,
  describeTarget,
  isFirmware,
  openTargetSpec,
  type TargetOptions,
} from '../target-options.ts';
import { exitCodeFor, printFailure, warnOnce } from '../terminal.ts';

interface Options extends ReportPaths, TargetOptions {
  readonly defaultProfile?: string;
  readonly filter?: string;
  readonly repeat?: number;
  readonly seed?: number;
  readonly realTime?: boolean;
  readonly runPrograms?: boolean;
}

/** A script without answers, which the local agent then gives. */
const LOCAL_SCRIPT = { protocol: 'ws' } as const;

export function define(command: Command): void {
  addRigOptions(command)
    .argument('<path...>', 'scenario files, or folders of them')
    .option('--profile <file>', "use this profile in place of each scenario's own")
    // For `deploy --test`, which names the installed one.
    .addOption(new Option('--default-profile <file>', 'for scenarios that name no profile').hideHelp());
  addTargetOptions(command);
  addReportOptions(command)
    .option('--jobs <n>', 'run this many side by side', integer(1, 16), 1)
    .option('--seed <n>', "override each scenario's seed", integer(0, 0xffff_ffff))
    .option('--real-time', 'skip no waits on the emulated device')
    .option('--run-programs', "let the profile's commands run their programs on the emulated device")
    .action(test);
}

async function test(paths: string[], options: Options): Promise<void> {
  const { repeat = 1, jobs, realTime, runPrograms, json } = options;
  checkTargetOptions(options);
  const loaded = await loadAll(paths, options);
  const scenarios = filterScenarios(loaded, options.filter).map((scenario) => overridden(scenario, options));
  const writeReports = await reportsFor(loaded, options);
  const signal = stopSignal();
  if (options.board) neverPause();
  const planned = scenarios.flatMap((scenario) => {
    const agent =
      options.agent === undefined ? undefined : (agentFrom(options.agent, scenario.profile) ?? LOCAL_SCRIPT);
    const runOptions = { agent, realTime, runPrograms, keep: options.html !== undefined, signal };
    return Array.from({ length: repeat }, (_, index) => ({ scenario, run: index + 1, options: runOptions }));
  });

  const print = (lines: string[]): unknown => process.stdout.write(`${lines.join('\n')}\n`);
  let unstarted = 'the run was stopped';
  const show = (result: ScenarioResult): void => {
    if (result.misused) {
      unstarted = String(result.failure?.actual);
      warnOnce(unstarted);
      process.exitCode = 2;
    }
    if (json) print(resultJsonLines(result));
    else if (!result.misused) print(resultLines(result, repeat > 1));
  };
  const startedAt = systemClock.now();
  let results: ScenarioResult[] = [];
  try {
    const spec = await openTargetSpec(
      options,
      scenarios.map(({ profile }) => profile),
      signal,
    );
    const runs = planned.map((run): Run => ({ ...run, options: { ...run.options, spec } }));
    results = await runScenarios(runs, jobs, show);
    if (spec.kind === 'firmware') await spec.fixture.close();
  } catch (error) {
    // A port or a flash that fails belongs in the reports.
    unstarted = messageOf(error);
    printFailure(error);
    process.exitCode = exitCodeFor(asVoxpinError(error));
  }
  if (!json) print([summaryLine(results, planned.length, describeTarget(options), systemClock.now() - startedAt)]);
  const left = planned
    .slice(results.length)
    .map(({ scenario, run }) => notStarted(scenario, run, `it was not started: ${unstarted}`));
  if (json) left.forEach(show);
  const all = [...results, ...left];
  const outcomes = new Set(all.map(({ outcome }) => outcome));
  // A run in which every scenario was skipped has shown nothing.
  if (outcomes.has('failed') || outcomes.has('error') || !outcomes.has('passed')) process.exitCode ||= 1;
  await writeReports?.(all);
}

/** Checks the files that the run will write, and gives the function that fills the reports. */
async function reportsFor(
  scenarios: readonly Scenario[],
  options: Options,
): Promise<((results: readonly ScenarioResult[]) => Promise<void>) | undefined> {
  const inputs = [options.profile, ...scenarios.flatMap((scenario) => scenario.inputs)];
  // Scenarios may share a speaker's file, since they take turns.
  const speakers = new Map(scenarios.map(({ profile }) => speakerFileOf(profile)).map((file) => [file.path, file]));
  const mouth = { label: '--mouth', path: isWavPath(options.mouth) ? options.mouth : undefined, kind: 'wav' } as const;
  const sounds = [mouth, ...(options.board ? speakers.values() : [])];
  await guardOutputs(sounds, inputs);
  if ((options.junit ?? options.html ?? options.vcd) === undefined) return undefined;
  const { openReports } = await import('../../rig/report/reports.ts');
  const write = await openReports(options, inputs, sounds);
  return (results) => write(results, hide);
}

/** Reads every file before anything runs, and reports the faults of all of them at once. */
async function loadAll(paths: readonly string[], options: Options): Promise<Scenario[]> {
  const { profile, defaultProfile, dialect } = options;
  const given = profile === undefined ? undefined : await loadProfile(profile, process.env, [], dialect);
  const foreign = (options.agent ?? options.server) !== undefined || isFirmware(options);
  const faults = new Set<string>();
  const scenarios: Scenario[] = [];
  for (const file of await findScenarioFiles(paths)) {
    try {
      scenarios.push(
        await loadScenario(file, process.env, {
          profile: given,
          defaultProfile,
          dialect,
          foreign,
          firmware: isFirmware(options),
        }),
      );
    } catch (error) {
      if (asVoxpinError(error).code !== 'bad_file') throw error;
      faults.add(asVoxpinError(error).message);
    }
  }
  if (faults.size > 0) throw new VoxpinError('bad_file', [...faults].join('\n'));
  return scenarios;
}

function overridden(scenario: Scenario, options: Options): Scenario {
  const { profile, file, seed } = scenario;
  const [problem] = new StepValidator(profile, { firmware: isFirmware(options) }).problemsOfWires(options.wire ?? {});
  if (problem) throw new VoxpinError('usage', `--wire does not fit ${file}: ${problem.message}`);
  const agent = agentFrom(undefined, profile);
  checkDialect(options, { dialect: options.dialect ?? profile.dialect });
  return { ...scenario, seed: options.seed ?? seed, profile: { ...withRigOptions(profile, options), agent } };
}
