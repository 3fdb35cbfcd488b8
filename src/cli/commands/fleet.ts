import type { Command } from 'commander';
import { systemClock } from '../../core/clock.ts';
import { beginReport, writeOutputs } from '../../core/output-file.ts';
import { guardOutputs, type Inputs } from '../../core/output-guard.ts';
import { mergeReports, readReport } from '../../fleet/report/merge.ts';
import { type Report, reportOf } from '../../fleet/report/report.ts';
import { parseThreshold, type Threshold } from '../../fleet/report/thresholds.ts';
import { describeRun } from '../../fleet/report/wording.ts';
import { Tally } from '../../fleet/tally.ts';
import { jsonLine } from '../event-lines.ts';
import { reportLines } from '../fleet/lines.ts';
import { addFleetOptions, type FleetOptions } from '../fleet/options.ts';
import { prepareFleet, runFleet } from '../fleet/run.ts';
import { redactor } from '../secrets.ts';
import { stopSignal } from '../signals.ts';
import { printable } from '../terminal.ts';

export function define(command: Command): void {
  addFleetOptions(command).action(fleet);
}

async function fleet(options: FleetOptions): Promise<void> {
  const { merge, json } = options;
  const thresholds = (options.threshold ?? []).map(parseThreshold);
  const report = merge ? await merged(merge, thresholds, options) : await measured(thresholds, options);
  const heading = merge ? [printable(describeRun(report.run))] : [];
  process.stdout.write(`${(json ? [jsonLine(report)] : [...heading, ...reportLines(report)]).join('\n')}\n`);
  if (!report.passed) process.exitCode = 1;
  await writeOutputs(await filesOf(report, options));
}

/** Only the free text is redacted, since a figure that happens to equal a password must stay. */
function withoutSecrets(report: Report): Report {
  const { run, failures } = report;
  return {
    ...report,
    run: {
      ...run,
      broker: redactor.text(run.broker),
      agent: run.agent && redactor.text(run.agent),
      workload: redactor.text(run.workload),
    },
    failures: failures.map((cause) => ({ ...cause, example: redactor.text(cause.example) })),
  };
}

async function filesOf(whole: Report, { report: json, html }: FleetOptions): Promise<[string, string][]> {
  const report = withoutSecrets(whole);
  const files: [string, string][] = [];
  if (json !== undefined) files.push([json, `${JSON.stringify(report)}\n`]);
  if (html !== undefined) files.push([html, (await import('../../fleet/report/page.ts')).reportPage(report)]);
  return files;
}

/** Call it once the input has been checked, so that a mistake there does not overwrite an earlier report. */
async function beginReports(report: Report, options: FleetOptions, inputs: Inputs): Promise<void> {
  await guardOutputs(
    [
      { label: '--report', path: options.report, kind: 'json' },
      { label: '--html', path: options.html },
    ],
    inputs,
  );
  for (const [path, content] of await filesOf(report, options)) await beginReport(path, content);
}

async function measured(thresholds: Threshold[], options: FleetOptions): Promise<Report> {
  const prepared = await prepareFleet(options);
  const at = Math.round(systemClock.now());
  const unfinished = { at, startedAt: at, run: prepared.run, shards: [options.shard.index], stopped: true, series: [] };
  await beginReports(reportOf(unfinished, new Tally().figures, thresholds), options, prepared.inputs);
  return runFleet(prepared, options, thresholds, stopSignal());
}

async function merged(files: readonly string[], thresholds: Threshold[], options: FleetOptions): Promise<Report> {
  const reports: Report[] = [];
  for (const file of files) reports.push(await readReport(file));
  const report = mergeReports(reports, thresholds);
  await beginReports(report, options, files);
  return report;
}
