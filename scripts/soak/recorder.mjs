// A microphone: raw 16 kHz PCM in real time. It is silent until a file appears at the given path, which it takes and plays.
import { existsSync, readFileSync, rmSync } from 'node:fs';

const BYTES_PER_MS = 32;
const spool = process.argv[2];
let speech = Buffer.alloc(0);
let writtenMs = Math.floor(performance.now()) - 20;

function write() {
  if (speech.length === 0 && existsSync(spool)) {
    speech = readFileSync(spool);
    rmSync(spool);
  }
  const now = Math.floor(performance.now());
  const chunk = Buffer.alloc((now - writtenMs) * BYTES_PER_MS);
  speech = speech.subarray(speech.copy(chunk));
  writtenMs = now;
  process.stdout.write(chunk);
}

write();
setInterval(write, 100);
