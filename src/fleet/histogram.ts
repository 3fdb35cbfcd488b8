/** Pairs of a time in milliseconds and how often it was seen, in rising order of time. */
export type Buckets = [ms: number, count: number][];

/** Rounds up to three significant digits, and to no finer than 0.1 ms. */
function bucketOf(ms: number): number {
  if (ms <= 100) return Math.max(0, Math.ceil(ms * 10)) / 10;
  const width = 10 ** (Math.floor(Math.log10(ms)) - 2);
  return Math.ceil(ms / width) * width;
}

/** Every histogram has the same buckets, so the sum of two is exactly the histogram of all their samples. */
export class Histogram {
  readonly #counts = new Map<number, number>();

  record(ms: number, count = 1): void {
    this.#add(bucketOf(ms), count);
  }

  merge(buckets: Buckets): void {
    for (const [ms, count] of buckets) this.#add(ms, count);
  }

  get buckets(): Buckets {
    return [...this.#counts].sort(([a], [b]) => a - b);
  }

  #add(bucket: number, count: number): void {
    this.#counts.set(bucket, (this.#counts.get(bucket) ?? 0) + count);
  }
}

export function countOf(buckets: Buckets): number {
  return buckets.reduce((total, [, count]) => total + count, 0);
}

/** The nearest-rank percentile, or null without samples. */
export function percentile(buckets: Buckets, rank: number): number | null {
  let left = Math.ceil((rank * countOf(buckets)) / 100 - 1e-9);
  for (const [ms, count] of buckets) {
    left -= count;
    if (left <= 0) return ms;
  }
  return null;
}
