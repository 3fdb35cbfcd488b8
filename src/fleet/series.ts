import { countOf, percentile } from './histogram.ts';
import { type Figures, failureCount, recordOf } from './tally.ts';

export const SUMS = ['onlineSeconds', 'framesSent', 'turnsDone', 'failures', 'replies', 'replyEndSumMs'] as const;
export const PEAKS = ['replyEndMaxMs', 'lagMaxMs'] as const;
const MAX_POINTS = 600;

/** One step of a run. `at` is a multiple of the step's length, so that the points of all shards line up. */
export type Point = Readonly<Record<'at' | (typeof SUMS)[number] | (typeof PEAKS)[number], number>>;

export function stepMsFor(durationMs: number): number {
  return Math.ceil(durationMs / MAX_POINTS / 1000) * 1000;
}

/** `online` devices stood for one second at `at`, and did what `figures` say. */
export function pointOf(at: number, online: number, figures: Figures): Point {
  const { buckets } = figures.times.replyEnd;
  return {
    at,
    onlineSeconds: online,
    framesSent: figures.counts.framesSent,
    turnsDone: figures.counts.turnsDone,
    failures: failureCount(figures),
    replies: countOf(buckets),
    replyEndSumMs: Math.round(buckets.reduce((total, [ms, count]) => total + ms * count, 0)),
    replyEndMaxMs: percentile(buckets, 100) ?? 0,
    lagMaxMs: percentile(figures.times.lag.buckets, 100) ?? 0,
  };
}

/** The course of a run, for its plots. */
export class Series {
  readonly #stepMs: number;
  readonly #points = new Map<number, Point>();

  constructor(stepMs: number) {
    this.#stepMs = stepMs;
  }

  add(point: Point): void {
    const at = point.at - (point.at % this.#stepMs);
    const known = this.#points.get(at);
    this.#points.set(at, {
      at,
      ...recordOf(SUMS, (name) => point[name] + (known?.[name] ?? 0)),
      ...recordOf(PEAKS, (name) => Math.max(point[name], known?.[name] ?? 0)),
    });
  }

  get points(): Point[] {
    return [...this.#points.values()].sort((a, b) => a.at - b.at);
  }
}
