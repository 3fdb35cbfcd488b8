import type { VoxpinEvent } from '../../core/events.ts';
import { shorten } from '../../core/shorten.ts';
import type { ScenarioResult } from '../scenario/result.ts';
import { titleOfRun } from './text.ts';

/** PulseView makes a sample of every tick, so a finer one would cost it gigabytes. */
const TICKS_PER_MS = 10;
const GAP_TICKS = 100 * TICKS_PER_MS;
const STATES = ['listening', 'thinking', 'speaking'] as const;

type Change = readonly [signal: string, value: boolean | number];

interface Signal {
  readonly id: string;
  readonly real: boolean;
  /** As it is written. Undefined while it is unknown. */
  value?: string;
  tick: number;
}

function changesOf(event: VoxpinEvent): Change[] {
  switch (event.type) {
    case 'pin':
      return [[`pin${event.line}_${event.name}`, event.level === 1]];
    case 'pwm':
      return [[`pwm${event.channel}_${event.name}`, (100 * event.dutyNs) / event.periodNs]];
    case 'actuator':
      return [[`${typeof event.value === 'number' ? 'value' : 'on'}_${event.name}`, event.value]];
    case 'input':
      return [[`input_${event.name}`, event.value]];
    case 'reading':
      return [[`reading_${event.name}`, event.value ?? Number.NaN]];
    case 'link':
      return [['link', event.up]];
    case 'state':
      return STATES.map((state) => [state, state === event.state]);
    default:
      return [];
  }
}

/** Counts in the 26 letters, which no reader mistakes for a keyword or a time. */
function idOf(index: number): string {
  return index.toString(26).replace(/./g, (digit) => String.fromCharCode(65 + Number.parseInt(digit, 26)));
}

class Dump {
  readonly signals = new Map<string, Signal>();
  readonly lines: string[] = [];
  tick = 0;

  moveTo(tick: number): void {
    if (tick <= this.tick) return;
    this.tick = tick;
    this.lines.push(`#${tick}`);
  }

  set([given, value]: Change): void {
    const name = given.slice(0, 80).replace(/[^\w-]/g, '_');
    const real = typeof value === 'number';
    const signal = this.signals.get(name) ?? { id: idOf(this.signals.size), real, tick: -1 };
    const written = real ? `r${value} ` : String(Number(value));
    this.signals.set(name, signal);
    if (written === signal.value) return;
    // A pulse shorter than a tick is drawn one tick wide, and not lost.
    if (signal.tick === this.tick) this.moveTo(this.tick + 1);
    Object.assign(signal, { value: written, tick: this.tick });
    this.lines.push(written + signal.id);
  }

  /** What one run left says nothing about the next. A real has no unknown value. */
  forget(): void {
    for (const [name, signal] of this.signals) {
      if (name === 'running' || name === 'failed' || signal.value === undefined) continue;
      signal.value = undefined;
      this.lines.push(signal.real ? `r0 ${signal.id}` : `x${signal.id}`);
    }
  }
}

/** A Value Change Dump of the runs, one after another on one time axis. */
export function vcdReport(results: readonly ScenarioResult[]): string {
  const dump = new Dump();
  const repeated = results.some(({ run }) => run > 1);
  const index: string[] = [];
  for (const result of results) {
    const { startedAt, durationMs, events, outcome } = result;
    const origin = dump.tick;
    const title = shorten(titleOfRun(result, repeated), 100).replace(/[^ -#%-~]/g, '?');
    index.push(`  ${(origin / TICKS_PER_MS / 1000).toFixed(4)} s: ${outcome}: ${title}`);
    dump.set(['running', true]);
    dump.set(['failed', outcome === 'failed' || outcome === 'error']);
    for (const event of events) {
      const changes = changesOf(event);
      if (changes.length > 0) dump.moveTo(origin + Math.round((event.at - startedAt) * TICKS_PER_MS));
      for (const change of changes) dump.set(change);
    }
    dump.moveTo(Math.max(dump.tick + 1, origin + Math.round(durationMs * TICKS_PER_MS)));
    dump.set(['running', false]);
    dump.set(['failed', false]);
    dump.forget();
    dump.moveTo(dump.tick + GAP_TICKS);
  }
  return [
    '$version Voxpin $end',
    '$comment',
    ...index,
    '$end',
    '$timescale 100 us $end',
    '$scope module voxpin $end',
    ...[...dump.signals].map(([name, { id, real }]) => `$var ${real ? 'real 64' : 'wire 1'} ${id} ${name} $end`),
    '$upscope $end',
    '$enddefinitions $end',
    '#0',
    ...dump.lines,
    '',
  ].join('\n');
}
