// A program like aplay, on the optional `speaker` package: speaker-child.js RATE DEVICE < raw PCM
import { createRequire } from 'node:module';
import { Transform, type Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { toBytes } from '../../audio/pcm.ts';
import { messageOf } from '../../core/errors.ts';
import { wholeSamples } from './whole-samples.ts';

const [sampleRate, device] = process.argv.slice(2);

try {
  // Required, not imported, so that the project compiles where the package did not install.
  const Speaker: new (options: object) => Writable = createRequire(import.meta.url)('speaker');
  const align = wholeSamples();
  await pipeline(
    process.stdin,
    new Transform({ transform: (bytes, _, done) => done(null, toBytes(align(bytes))) }),
    new Speaker({
      channels: 1,
      bitDepth: 16,
      sampleRate: Number(sampleRate),
      device: device === 'default' ? null : device,
    }),
  );
} catch (error) {
  process.stderr.write(`${messageOf(error).split('\n')[0]}\n`);
  process.exitCode = 1;
}
