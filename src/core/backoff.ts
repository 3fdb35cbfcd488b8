/** The wait before a retry: it doubles with each failure up to `maxMs`, less up to half at random so that devices spread out. */
export function backoffMs(failures: number, firstMs: number, maxMs: number): number {
  return Math.min(maxMs, firstMs * 2 ** failures) * (1 - Math.random() / 2);
}
