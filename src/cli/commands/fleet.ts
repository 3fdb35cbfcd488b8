import { writeFile } from 'node:fs/promises';
import type { Command } from 'commander';
import { onFile } from '../../audio/wav.ts';
import { mergeReports, readReport } from '../../fleet/report/merge.ts';
import type { Report } from '../../fleet/report/report.ts';
import { parseThreshold, type Threshold } from '../../fleet/report/thresholds.ts';
import { describeRun } from '../../fleet/report/wording.ts';
import { claimOutput } from '../../rig/report/output.ts';
import { jsonLine } from '../event-lines.ts';
import { reportLines } from '../fleet/lines.ts';
import { addFleetOptions, type FleetOptions } from '../fleet/options.ts';
import { prepareFleet, runFleet } from '../fleet/run.ts';
import { stopSignal } from '../signals.ts';
import { printable } from '../terminal.ts';

export function define(command: Command): void {
  addFleetOptions(command).action(fleet);
}

async function fleet(options: FleetOptions): Promise<void> {
  const { merge, json, report: jsonFile, html: htmlFile } = options;
  const thresholds = (options.threshold ?? []).map(parseThreshold);
  const report = merge ? await merged(merge, thresholds, options) : await measured(thresholds, options);
  const heading = merge ? [printable(describeRun(report.run))] : [];
  process.stdout.write(`${(json ? [jsonLine(report)] : [...heading, ...reportLines(report)]).join('\n')}\n`);
  if (jsonFile !== undefined) await save(jsonFile, `${JSON.stringify(report)}\n`);
  if (htmlFile !== undefined) await save(htmlFile, (await import('../../fleet/report/page.ts')).reportPage(report));
  if (!report.passed) process.exitCode = 1;
}

/** Comes once the input is known to be good, so that a mistake in it costs no earlier report. */
async function claimOutputs({ report, html }: FleetOptions): Promise<void> {
  for (const file of [html, report]) if (file !== undefined) await claimOutput(file);
}

function save(file: string, text: string): Promise<void> {
  return onFile('write', file, () => writeFile(file, text));
}

async function measured(thresholds: Threshold[], options: FleetOptions): Promise<Report> {
  const prepared = await prepareFleet(options);
  await claimOutputs(options);
  return runFleet(prepared, options, thresholds, stopSignal());
}

async function merged(files: readonly string[], thresholds: Threshold[], options: FleetOptions): Promise<Report> {
  const reports: Report[] = [];
  for (const file of files) reports.push(await readReport(file));
  const report = mergeReports(reports, thresholds);
  await claimOutputs(options);
  return report;
}
