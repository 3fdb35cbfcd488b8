import { isatty } from 'node:tty';
import { writeOutputs } from '../core/output-file.ts';
import { packArchive } from '../deploy/archive/pack.ts';
import type { ReleaseOptions } from '../deploy/archive/release.ts';
import { BoardScenarios, type RunChoices } from '../deploy/board-scenarios.ts';
import { reachBoard } from '../deploy/remote-board.ts';
import type { Ssh } from '../deploy/ssh.ts';
import type { Target } from '../deploy/targets.ts';
import { beginReports, type ReportPaths } from '../rig/report/reports.ts';
import { megabytes } from './release-options.ts';
import { stopSignal } from './signals.ts';
import { printable } from './terminal.ts';

const INSTALLED_PROFILE = '/etc/voxpin/profile.yaml';

export interface DeployTestOptions extends ReleaseOptions, ReportPaths, RunChoices {
  readonly test: readonly string[];
  readonly profile?: string;
  readonly target?: Target;
  readonly repeat?: number;
  readonly json?: boolean;
}

function passedOn({ wire = [], mouth, filter, repeat, json }: DeployTestOptions): string[] {
  const values = Object.entries({ mouth, filter, repeat }).filter(([, value]) => value !== undefined);
  return [
    ...wire.map((each) => `--wire=${each}`),
    ...values.map(([name, value]) => `--${name}=${value}`),
    ...(json ? ['--json'] : []),
  ];
}

/** Runs scenarios on a board's own pins, and gives the exit code. It installs nothing. */
export async function testOnBoard(ssh: Ssh, options: DeployTestOptions): Promise<number> {
  const scenarios = await BoardScenarios.read(options.test, options.profile, process.env);
  scenarios.requireRealParts(options);
  const reports = await beginReports(options, scenarios.sources);
  const board = await reachBoard(ssh, isatty(0));
  if (!board.installed) scenarios.requireRealPartsOfDefault(options);
  const archive = await packArchive(await scenarios.release(options.target ?? board.target, options));
  process.stderr.write(
    `${printable(`Sending ${megabytes(archive.length)} to ${ssh.destination}: the scenarios and their runner`)}\n`,
  );
  const folder = await board.upload(archive, { variables: {} }, () => {});
  const args = [
    ...passedOn(options),
    ...reports.map(({ format }) => `--${format}=${folder}/report.${format}`),
    ...(board.installed ? [`--default-profile=${INSTALLED_PROFILE}`] : []),
    ...scenarios.args,
  ];
  const code = await board.test(folder, scenarios.workdir, args, stopSignal());
  const texts = await board.collect(
    folder,
    reports.map(({ format }) => `report.${format}`),
  );
  // A run that was refused wrote none, and so each goes on saying that it did not finish.
  await writeOutputs(reports.flatMap(({ path }, index) => (texts[index] ? [[path, texts[index]] as const] : [])));
  return code;
}
