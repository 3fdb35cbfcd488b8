/** The cheapest way to turn one sequence into another, given the costs of swapping two items and of adding or dropping one. */
export function editDistance<T>(
  from: readonly T[],
  to: readonly T[],
  swap: (a: T, b: T) => number,
  gap: number,
): number {
  let row = Array.from({ length: to.length + 1 }, (_, index) => index * gap);
  for (const item of from) {
    const above = row;
    row = [(above[0] as number) + gap];
    for (const [index, other] of to.entries()) {
      const gapped = Math.min(row[index] as number, above[index + 1] as number) + gap;
      row.push(Math.min(gapped, (above[index] as number) + swap(item, other)));
    }
  }
  return row[to.length] as number;
}
