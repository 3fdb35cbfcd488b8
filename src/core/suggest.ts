function editDistance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let i = 1; i <= a.length; i++) {
    const next = [i];
    for (let j = 1; j <= b.length; j++) {
      const swap = (row[j - 1] as number) + (a[i - 1] === b[j - 1] ? 0 : 1);
      next[j] = Math.min(swap, (row[j] as number) + 1, (next[j - 1] as number) + 1);
    }
    row = next;
  }
  return row[b.length] as number;
}

/** The end of a message about an unknown name: the known one that was probably meant, or else the first few of them. */
export function suggest(unknown: string, known: readonly string[]): string {
  const [closest] = known
    .filter((name) => Math.abs(name.length - unknown.length) <= 2)
    .map((name) => ({ name, distance: editDistance(unknown.toLowerCase(), name.toLowerCase()) }))
    .filter(({ name, distance }) => distance <= Math.min(2, name.length - 1))
    .sort((a, b) => a.distance - b.distance);
  if (closest) return `did you mean "${closest.name}"?`;
  if (known.length === 0) return 'there are none';
  return `known: ${known.slice(0, 16).join(', ')}${known.length > 16 ? ', …' : ''}`;
}
