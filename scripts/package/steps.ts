import { type ExecFileSyncOptions, execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const TIME_LIMIT_MS = 10 * 60_000;

/** A folder outside the checkout, which goes when the script ends. */
export function workFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'voxpin-'));
  process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Gives the standard output. A failure throws, with all that the program printed. */
export function run(
  cwd: string,
  [program = '', ...args]: readonly string[],
  options: ExecFileSyncOptions = {},
): string {
  return execFileSync(program, args, { cwd, stdio: 'pipe', timeout: TIME_LIMIT_MS, ...options, encoding: 'utf8' });
}
