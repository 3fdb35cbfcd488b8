/** One measurement. Lower is better for all of them. */
export interface Figure {
  readonly name: string;
  readonly value: number;
  readonly unit: string;
  readonly atMost?: number;
}

/** What each file in `suites/` exports as `measure`. */
export type Suite = () => Promise<Figure[]>;

/** The nearest-rank percentile. */
export function percentile(values: readonly number[], rank: number): number {
  return values.toSorted((a, b) => a - b)[Math.max(0, Math.ceil((rank / 100) * values.length) - 1)] ?? Number.NaN;
}
