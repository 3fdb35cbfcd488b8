import { toSamples } from '../../audio/pcm.ts';

/** A pipe may cut a sample in two. The returned function keeps the odd byte for the next chunk. */
export function wholeSamples(): (bytes: Buffer) => Int16Array {
  let odd: Buffer | undefined;
  return (chunk) => {
    const bytes = odd ? Buffer.concat([odd, chunk]) : chunk;
    odd = bytes.length % 2 === 1 ? bytes.subarray(-1) : undefined;
    return toSamples(bytes);
  };
}
