import { shorten } from '../../core/shorten.ts';
import { explain } from '../scenario/explain.ts';
import type { Outcome, ScenarioResult } from '../scenario/result.ts';
import { describeEvidence, MAX_TEXT, titleOfRun } from './text.ts';

/** What XML 1.0 has no way to write, even as a reference. */
const FORBIDDEN = /[^\t\n\r\u{20}-\u{d7ff}\u{e000}-\u{fffd}\u{10000}-\u{10ffff}]/gu;

function escaped(text: string, special: RegExp): string {
  return text.replace(FORBIDDEN, '\ufffd').replace(special, (character) => `&#${character.charCodeAt(0)};`);
}

function attributes(values: Record<string, string | number>): string {
  return Object.entries(values)
    .map(([name, value]) => ` ${name}="${escaped(shorten(String(value), MAX_TEXT), /[&<>"\t\n\r]/g)}"`)
    .join('');
}

function content(lines: readonly string[]): string {
  return escaped(lines.map((line) => shorten(line, MAX_TEXT)).join('\n'), /[&<>\r]/g);
}

function seconds(spanMs: number): string {
  return (spanMs / 1000).toFixed(3);
}

function testcase(result: ScenarioResult, repeated: boolean): string[] {
  const { file, outcome, reason, failure, startedAt, wallMs, steps } = result;
  const tag = outcome === 'failed' ? 'failure' : 'error';
  const why = failure && {
    head: attributes({ message: `expected ${failure.expected}, but ${failure.actual}`, type: outcome }),
    body: content([`${file}:${failure.line}`, ...explain(failure, startedAt)]),
  };
  const log = steps.map(
    ({ outcome, line, title, evidence }) =>
      `${outcome.padEnd(7)} line ${line}: ${shorten(title, 300)}${evidence ? ` (${describeEvidence(evidence)})` : ''}`,
  );
  return [
    `    <testcase${attributes({ name: titleOfRun(result, repeated), classname: file, time: seconds(wallMs) })}>`,
    ...(why ? [`      <${tag}${why.head}>${why.body}</${tag}>`] : []),
    ...(reason ? [`      <skipped${attributes({ message: reason })}/>`] : []),
    `      <system-out>${content(log)}</system-out>`,
    '    </testcase>',
  ];
}

/** One suite with a case for each run. It keeps to the attributes that strict consumers allow. */
export function junitReport(results: readonly ScenarioResult[]): string {
  const count = (outcome: Outcome): number => results.filter((result) => result.outcome === outcome).length;
  const repeated = results.some(({ run }) => run > 1);
  const totals = attributes({
    name: 'voxpin',
    tests: results.length,
    failures: count('failed'),
    errors: count('error'),
    time: seconds(results.reduce((total, { wallMs }) => total + wallMs, 0)),
  });
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites${totals}>`,
    `  <testsuite${totals} skipped="${count('skipped')}">`,
    ...results.flatMap((result) => testcase(result, repeated)),
    '  </testsuite>',
    '</testsuites>\n',
  ].join('\n');
}
