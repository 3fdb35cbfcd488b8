import { styleText } from 'node:util';
import { shorten } from '../core/shorten.ts';
import { tallyOfFacts } from '../rig/report/text.ts';
import { explain } from '../rig/scenario/explain.ts';
import type { Outcome, ScenarioResult } from '../rig/scenario/result.ts';
import { describeDuration } from '../rig/scenario/values.ts';
import { jsonLine } from './event-lines.ts';
import { printable } from './terminal.ts';

const MAX_LINE_LENGTH = 400;
const COLOURS = { passed: 'green', failed: 'red', error: 'red', skipped: 'yellow' } as const;
const LABELS = { passed: 'pass ', failed: 'FAIL ', error: 'ERROR', skipped: 'skip ' } as const;

function label(outcome: Outcome): string {
  return process.stdout.isTTY && process.stdout.hasColors()
    ? styleText(COLOURS[outcome], LABELS[outcome])
    : LABELS[outcome];
}

/** A line made safe to print, and cut to a readable length. */
export function shownLine(line: string): string {
  return printable(shorten(line, MAX_LINE_LENGTH));
}

/** How each fact about a real device is known. */
function factLines({ steps }: ScenarioResult): string[] {
  return steps.flatMap(({ title, outcome, evidence }) =>
    evidence && evidence.kind !== 'emulated'
      ? `${evidence.kind}  ${shorten(title, 200)} (by ${evidence.by})${outcome === 'passed' ? '' : `: ${outcome}`}`
      : [],
  );
}

/** A scenario's verdict and its facts. If it did not pass, also where it failed, what was expected and the events around it. */
export function resultLines(result: ScenarioResult, repeated: boolean): string[] {
  const { name, file, run, outcome, reason, failure, startedAt, wallMs } = result;
  const notes = [
    ...(repeated ? [`run ${run}`] : []),
    reason ? `not run: ${reason}` : `${(wallMs / 1000).toFixed(1)} s`,
  ];
  const head = `${label(outcome)} ${shownLine(name)} (${notes.join(', ')})`;
  const detail = [
    ...factLines(result),
    ...(failure ? [`${file}:${failure.line}`, ...explain(failure, startedAt)] : []),
  ];
  return [head, ...detail.map((line) => `      ${shownLine(line)}`), ...(failure ? [''] : [])];
}

/** A scenario's events, and then its verdict as one of type `scenario`. */
export function resultJsonLines(result: ScenarioResult): string[] {
  const { name, file, run, seed, outcome, reason, failure, startedAt, durationMs, wallMs, events } = result;
  const why = failure && { line: failure.line, expected: failure.expected, actual: failure.actual };
  const times = { at: startedAt + durationMs, durationMs, wallMs };
  const facts = result.steps.flatMap(({ line, title, outcome, evidence }) =>
    evidence ? { line, title, outcome, evidence: evidence.kind, by: evidence.by } : [],
  );
  const verdict = { type: 'scenario', name, file, run, seed, outcome, reason, ...times, ...why, facts };
  return [...events, verdict].map(jsonLine);
}

export function summaryLine(
  results: readonly ScenarioResult[],
  planned: number,
  target: string,
  wallMs: number,
): string {
  const count = (outcome: Outcome): number => results.filter((result) => result.outcome === outcome).length;
  const others = {
    failed: count('failed'),
    'could not run': count('error'),
    'not run': count('skipped'),
    'not started': planned - results.length,
  };
  const parts = Object.entries(others).flatMap(([words, number]) => (number > 0 ? `${number} ${words}` : []));
  const tally = tallyOfFacts(results);
  return `${[`${count('passed')} passed`, ...parts].join(', ')} on ${printable(target)}, in ${describeDuration(Math.round(wallMs / 100) * 100)}${tally ? `: ${tally}` : ''}`;
}
