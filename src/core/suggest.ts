import { editDistance } from './edit-distance.ts';

/** The end of a message about an unknown name: the known one that was probably meant, or else the first few of them. */
export function suggest(unknown: string, known: readonly string[]): string {
  const [closest] = known
    .filter((name) => Math.abs(name.length - unknown.length) <= 2)
    .map((name) => ({
      name,
      distance: editDistance([...unknown.toLowerCase()], [...name.toLowerCase()], (a, b) => Number(a !== b), 1),
    }))
    .filter(({ name, distance }) => distance <= Math.min(2, name.length - 1))
    .sort((a, b) => a.distance - b.distance);
  if (closest) return `did you mean "${closest.name}"?`;
  if (known.length === 0) return 'there are none';
  return `known: ${known.slice(0, 16).join(', ')}${known.length > 16 ? ', …' : ''}`;
}
