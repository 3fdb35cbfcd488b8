import { type Cancel, systemClock, Timer } from '../../core/clock.ts';
import type { Fleet } from '../../fleet/fleet.ts';
import { percentile } from '../../fleet/histogram.ts';
import type { Report } from '../../fleet/report/report.ts';
import {
  counted,
  countRows,
  describeMeasured,
  describeTime,
  timeRows,
  warningsOf,
} from '../../fleet/report/wording.ts';
import { failureCount } from '../../fleet/tally.ts';
import { jsonLine } from '../event-lines.ts';
import { printable } from '../terminal.ts';

const SECOND_MS = 1000;
/** The threads report on the second. This much later their figures are in. */
const SETTLE_MS = 100;
/** A log gets a line this often, where a terminal redraws one each second. */
const LOG_EVERY_S = 5;
const CLEAR_LINE = '\r\x1b[K';

/** Shows the figures so far each second, and each cause of failure as it first appears. */
export function showProgress(fleet: Fleet, devices: number, json = false): Cancel {
  const { stdout } = process;
  const live = stdout.isTTY && !json;
  const timer = new Timer(systemClock);
  const named = new Set<string>();
  const startedAt = systemClock.now();
  const show = (): void => {
    const { figures } = fleet.tally;
    const { online } = fleet;
    const { counts, failures } = figures;
    const at = Math.round(systemClock.now());
    const lagP99Ms = percentile(figures.times.lag.buckets, 99);
    if (json) {
      stdout.write(`${jsonLine({ type: 'progress', at, online, ...counts, failures, lagP99Ms })}\n`);
      return;
    }
    if (live) stdout.write(CLEAR_LINE);
    for (const { code, example } of failures) {
      if (!named.has(code)) stdout.write(`${printable(`${code}: ${example}`)}\n`);
      named.add(code);
    }
    const seconds = Math.ceil((at - startedAt) / SECOND_MS);
    const done = [counted(counts.turnsDone, 'turn'), counted(counts.framesSent, 'frame')].join(', ');
    const trouble = `${counted(failureCount(figures), 'failure')}, lag ${describeTime(lagP99Ms)}`;
    const line = `${String(seconds).padStart(4)} s  ${online}/${devices} online, ${done}, ${trouble}`;
    if (live) stdout.write(line.slice(0, (stdout.columns || 80) - 1));
    else if (seconds % LOG_EVERY_S === 0) stdout.write(`${line}\n`);
  };
  const wait = (): void => {
    timer.set(SECOND_MS + SETTLE_MS - (systemClock.now() % SECOND_MS), () => {
      show();
      wait();
    });
  };
  wait();
  return () => {
    timer.clear();
    if (live) stdout.write(CLEAR_LINE);
  };
}

export function reportLines(report: Report): string[] {
  const { failures, thresholds, passed } = report;
  const labelled = (label: string, text: string): string => `${label.padEnd(14)}${text}`;
  const sections = [
    timeRows(report).map(([title = '', ...cells]) => labelled(title, cells.map((cell) => cell.padStart(10)).join(''))),
    countRows(report).map(([title, text]) => labelled(title, text)),
    failures.map(({ code, count, example }) => `${count.toLocaleString('en')} × ${code}: ${example}`),
    thresholds.map(
      (verdict) => `${verdict.passed ? 'met   ' : 'MISSED'}  ${verdict.rule} (${describeMeasured(verdict)})`,
    ),
    [...warningsOf(report), passed ? 'Passed.' : 'Failed.'],
  ];
  return sections.flatMap((lines) => (lines.length > 0 ? ['', ...lines.map(printable)] : []));
}
