import { beginReport, writeOutputs } from '../../core/output-file.ts';
import { guardOutputs, type Inputs, type OutputFile, startOf } from '../../core/output-guard.ts';
import { type Hide, withoutSecrets } from '../recording/redact.ts';
import { notStarted, type ScenarioResult } from '../scenario/result.ts';
import { junitReport } from './junit.ts';
import { htmlReport } from './test-page.ts';
import { vcdReport } from './vcd.ts';

const FORMATS = { junit: junitReport, html: htmlReport, vcd: vcdReport };
const REPORT_START = /^(<\?xml|<testsuite|<!doctype html|<html|\$version)/i;

type Format = keyof typeof FORMATS;
export type ReportPaths = Readonly<Partial<Record<Format, string>>>;
type Report = OutputFile & { readonly format: Format; readonly path: string };
export type WriteReports = (results: readonly ScenarioResult[], hide: Hide) => Promise<void>;

function redacted(
  { wire, microphone, speaker, outcome, steps, events, ...texts }: ScenarioResult,
  hide: Hide,
): ScenarioResult {
  const messages = wire.map((message) => ({ ...message, text: hide(message.text) }));
  // A serial log may have 200,000 of them, so only those with a secret are copied.
  const shownEvents = events.map((event) => {
    const json = JSON.stringify(event);
    const shown = hide(json);
    return shown === json ? event : JSON.parse(shown);
  });
  // A password that happens to be "pass" must not change a verdict.
  const shownSteps = steps.map((step) => ({
    ...withoutSecrets(step, hide),
    outcome: step.outcome,
    evidence: step.evidence,
  }));
  return {
    ...withoutSecrets(texts, hide),
    outcome,
    steps: shownSteps,
    events: shownEvents,
    wire: messages,
    microphone,
    speaker,
  };
}

function outputsOf(paths: ReportPaths): Report[] {
  return (Object.keys(FORMATS) as Format[]).flatMap((format) => {
    const path = paths[format];
    return path === undefined ? [] : { format, label: `--${format}`, path };
  });
}

function unfinished(format: Format): string {
  const why = 'the run was refused, was killed or is still going on: see its output';
  return FORMATS[format]([notStarted({ name: 'voxpin test', file: 'voxpin test', seed: 0 }, 1, why)]);
}

/** Makes each report say that the run has not finished. None may be one of `inputs`, or one of the run's `others`. */
export async function beginReports(
  paths: ReportPaths,
  inputs: Inputs,
  others: readonly OutputFile[] = [],
): Promise<Report[]> {
  const wanted = outputsOf(paths);
  await guardOutputs([...others, ...wanted], inputs);
  for (const { format, path } of wanted) await beginReport(path, unfinished(format));
  return wanted;
}

/** Begins the reports, and gives the function that writes them after the run. */
export async function openReports(...setup: Parameters<typeof beginReports>): Promise<WriteReports> {
  const wanted = await beginReports(...setup);
  return async (results, hide) => {
    const shown = results.map((result) => redacted(result, hide));
    await writeOutputs(wanted.map(({ format, path }) => [path, FORMATS[format](shown)]));
  };
}

/**
 * Spoils the reports of an earlier run, so that none passes for this run's if this one is refused. It comes before
 * the inputs are known, so it touches only a file that begins as a report does.
 */
export async function outdateReports(paths: ReportPaths): Promise<void> {
  for (const { format, path } of outputsOf(paths)) {
    // A path that cannot be written is reported with the rest, later.
    if (REPORT_START.test(await startOf(path))) await beginReport(path, unfinished(format)).catch(() => {});
  }
}
