import { durationMs, slices } from '../../audio/pcm.ts';
import { describeEvent } from '../../core/describe-event.ts';
import type { VoxpinEvent } from '../../core/events.ts';
import { shorten } from '../../core/shorten.ts';
import type { ScenarioResult, TimedAudio } from '../scenario/result.ts';
import { describeDuration } from '../scenario/values.ts';
import { html, type Markup } from './html.ts';

/** The width of the drawings' own coordinates. Whatever shares one of these columns is drawn once. */
const COLUMNS = 4000;
const MAX_SPANS = 300;
const MAX_TRACES = 32;
const WAVE_COLUMNS = 1200;

interface Span {
  readonly from: number;
  readonly to: number;
  readonly kind: string;
  readonly text: string;
}

/** Places the moments of one run. */
class Axis {
  readonly startedAt: number;
  readonly endedAt: number;
  readonly spanMs: number;

  constructor({ startedAt, durationMs }: ScenarioResult) {
    this.spanMs = Math.max(1, durationMs);
    this.startedAt = startedAt;
    this.endedAt = startedAt + this.spanMs;
  }

  share(at: number): number {
    return Math.max(0, Math.min(1, (at - this.startedAt) / this.spanMs));
  }

  column(at: number): number {
    return Math.round(this.share(at) * COLUMNS);
  }

  place(from: number, to: number): string {
    const percent = (share: number): string => `${(100 * share).toFixed(3)}%`;
    return `left:${percent(this.share(from))};width:${percent(this.share(to) - this.share(from))}`;
  }
}

function lane(name: string, kind: string, content: Markup | readonly Markup[]): Markup {
  return html`<div class="lane ${kind}"><span title="${name}">${name}</span><div>${content}</div></div>`;
}

function drawing(path: string, width = COLUMNS): Markup {
  return html`<svg viewBox="0 0 ${width} 100" preserveAspectRatio="none"><path d="${path}"/></svg>`;
}

function spans(axis: Axis, all: readonly Span[]): Markup[] {
  return all.slice(-MAX_SPANS).map(({ from, to, kind, text }) => {
    const hint = `${shorten(text, 300)}\nat ${describeDuration(from - axis.startedAt)}`;
    return html`<i class="${kind}" style="${axis.place(from, to)}" title="${hint}">${shorten(text, 120)}</i>`;
  });
}

/** Spans that each last until the next begins. */
function untilNext(axis: Axis, marks: readonly Omit<Span, 'to'>[]): Markup[] {
  return spans(
    axis,
    marks.map((mark, index) => ({ ...mark, to: marks[index + 1]?.from ?? axis.endedAt })),
  );
}

function ruler(axis: Axis): Markup {
  const power = 10 ** Math.floor(Math.log10(axis.spanMs / 10));
  const stepMs = power * ([1, 2, 5].find((factor) => axis.spanMs / (power * factor) <= 10) ?? 10);
  const marks = Array.from({ length: Math.round(axis.spanMs / stepMs) }, (_, index) => ({
    from: axis.startedAt + index * stepMs,
    kind: '',
    text: index === 0 ? '0' : describeDuration(index * stepMs),
  }));
  return lane('', 'ruler', untilNext(axis, marks));
}

/** `id` names the sound's player. The square root keeps quiet sound in sight. */
function wave(axis: Axis, { at, samples, sampleRate }: TimedAudio, id: string): Markup {
  const lastsMs = durationMs(samples.length, sampleRate);
  const size = Math.ceil(samples.length / Math.ceil((WAVE_COLUMNS * lastsMs) / axis.spanMs));
  const bars = [...slices(samples, size)].map((slice) => {
    let peak = 0;
    for (const sample of slice) peak = Math.max(peak, Math.abs(sample));
    return Math.max(1, Math.round(48 * Math.sqrt(peak / 32_768)));
  });
  const edge = (sign: number): string[] => bars.map((height, index) => `${index},${50 + sign * height}`);
  const outline = drawing(`M${edge(-1).join(' ')} ${edge(1).reverse().join(' ')}z`, bars.length);
  return html`<a data-plays="${id}" data-seconds="${lastsMs / 1000}"
style="${axis.place(at, at + lastsMs)}" title="Play from here">${outline}</a>`;
}

function soundLane(axis: Axis, result: ScenarioResult, track: 'microphone' | 'speaker', id: string): Markup[] {
  const waves = result[track].slice(0, MAX_SPANS).map((audio, index) => wave(axis, audio, `${id}-${track}-${index}`));
  return waves.length > 0 ? [lane(track, `sound ${track}`, waves)] : [];
}

function messageLanes(axis: Axis, { wire }: ScenarioResult): Markup[] {
  return (['up', 'down'] as const).flatMap((way) => {
    const columns = new Set(wire.filter((message) => message.way === way).map(({ at }) => axis.column(at)));
    const ticks = [...columns].map((column) => `M${column},20v60`).join('');
    return columns.size > 0 ? lane(`messages ${way}`, `ticks ${way}`, drawing(ticks)) : [];
  });
}

function levelOf(event: VoxpinEvent): [name: string, level: number] | undefined {
  if (event.type === 'pin') return [`${event.name} · ${event.line}`, event.level];
  if (event.type === 'pwm') return [`${event.name} · pwm ${event.channel}`, event.dutyNs / event.periodNs];
  return event.type === 'input' ? [`${event.name} · in`, Number(event.value)] : undefined;
}

function traces(axis: Axis, events: readonly VoxpinEvent[]): Markup[] {
  const paths = new Map<string, string[]>();
  for (const event of events) {
    const [name, level] = levelOf(event) ?? [];
    if (name === undefined || level === undefined) continue;
    const [x, y] = [axis.column(event.at), Math.round(80 - 60 * level)];
    const path = paths.get(name) ?? [event.type === 'input' ? `M0,${100 - y}` : `M${x},${y}`];
    paths.set(name, path);
    path.push(`H${x}V${y}`);
  }
  // Of a large board, the lines that moved are the ones worth the room.
  const moved = (path: readonly string[]): number => Number(path.length > 2);
  return [...paths]
    .sort(([, a], [, b]) => (paths.size > MAX_TRACES ? moved(b) - moved(a) : 0))
    .slice(0, MAX_TRACES)
    .map(([name, path]) => lane(name, 'trace', drawing(`${path.join('')}H${COLUMNS}`)));
}

function noteLane(axis: Axis, name: string, events: readonly VoxpinEvent[], types: readonly string[]): Markup[] {
  const marks = events
    .filter(({ type }) => types.includes(type))
    .slice(-MAX_SPANS)
    .map((event) => {
      const text = event.type === 'state' ? event.state : (describeEvent(event) ?? '');
      const refused = event.type === 'command' && !event.ok;
      return { from: event.at, kind: event.type === 'state' ? event.state : refused ? 'error' : event.type, text };
    });
  return marks.length > 0 ? [lane(name, name === 'state' ? 'blocks' : 'notes', untilNext(axis, marks))] : [];
}

function readingLanes(axis: Axis, events: readonly VoxpinEvent[]): Markup[] {
  const readings = events.filter((event) => event.type === 'reading');
  return [...new Set(readings.map(({ name }) => name))].slice(0, MAX_TRACES).flatMap((name) =>
    noteLane(
      axis,
      name,
      readings.filter((event) => event.name === name),
      ['reading'],
    ),
  );
}

/** Steps, speech, messages and pins on one time axis. It is drawn without a script, which only adds the playing. */
export function timelineOf(result: ScenarioResult, id: string): Markup {
  const { events, steps } = result;
  const axis = new Axis(result);
  const played = steps
    .filter(({ outcome }) => outcome !== 'skipped')
    .map(({ startedAt, endedAt, outcome, title }) => ({ from: startedAt, to: endedAt, kind: outcome, text: title }));
  const pins = traces(axis, events);
  return html`<div class="scope"><div>
${ruler(axis)}
${lane('steps', 'blocks', spans(axis, played))}
${noteLane(axis, 'state', events, ['state'])}
${soundLane(axis, result, 'microphone', id)}
${noteLane(axis, 'question', events, ['heard', 'typed'])}
${messageLanes(axis, result)}
${noteLane(axis, 'reply', events, ['reply'])}
${soundLane(axis, result, 'speaker', id)}
${noteLane(axis, 'commands', events, ['command'])}
${pins.length > 0 ? pins : noteLane(axis, 'actuators', events, ['actuator'])}
${readingLanes(axis, events)}
${noteLane(axis, 'log', events, ['log'])}
${noteLane(axis, 'errors', events, ['error'])}
</div></div>`;
}
