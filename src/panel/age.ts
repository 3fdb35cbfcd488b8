import type { Clock } from '../core/clock.ts';
import { staleError } from '../core/heartbeat.ts';

/** A person who has waited this long for a click has given it up, or clicked again. */
const MAX_AGE_MS = 2000;

/** Throws `stale` for a request that was held up, as when the process was frozen or the network stalled. */
export function checkAge(sentAt: number | undefined, clock: Clock): void {
  if (sentAt !== undefined && clock.now() - sentAt > MAX_AGE_MS) throw staleError('a request from the panel');
}

/** Reads an upload. It may be slow, but is `stale` once it has stood still for as long as a request may take. */
export async function readUnlessStale(body: AsyncIterable<Buffer>, clock: Clock): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let lastAt = clock.now();
  for await (const chunk of body) {
    checkAge(lastAt, clock);
    lastAt = clock.now();
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
