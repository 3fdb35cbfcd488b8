import { percentile } from '../bench/figures.ts';

/** Code is compiled and heaps find their size in this first share of the samples. */
const WARM_UP = 1 / 3;

/**
 * How much evenly spaced samples rise from the end of the warm-up to the last, by Theil and Sen's line: the median of
 * the slopes between all pairs. A spike, such as a player that happens to be running, does not move it.
 */
export function rise(samples: readonly number[]): number {
  const warm = samples.slice(Math.floor(samples.length * WARM_UP));
  const slopes = warm.flatMap((from, index) => warm.slice(index + 1).map((to, gap) => (to - from) / (gap + 1)));
  return percentile(slopes, 50) * (warm.length - 1);
}
