import { percentile } from '../bench/figures.ts';

/** Code is compiled and heaps find their size in this first share of the samples. */
const WARM_UP = 1 / 3;

/** Theil and Sen's: the median of the slopes between all pairs. A spike, such as a running player, does not move it. */
function slope(samples: readonly number[]): number {
  return percentile(
    samples.flatMap((from, index) => samples.slice(index + 1).map((to, gap) => (to - from) / (gap + 1))),
    50,
  );
}

/**
 * How much evenly spaced samples rise steadily from the end of the warm-up to the last. A leak shows in both halves of
 * that time. A single step, such as a library that loads on first use, shows in one, so the lesser slope counts.
 */
export function rise(samples: readonly number[]): number {
  const warm = samples.slice(Math.floor(samples.length * WARM_UP));
  const half = Math.floor(warm.length / 2);
  return Math.min(slope(warm.slice(0, half)), slope(warm.slice(half))) * (warm.length - 1);
}
