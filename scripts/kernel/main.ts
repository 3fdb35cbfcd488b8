/**
 * `npm run test:kernel [-- NAME...]`: boots a real Linux kernel under QEMU and runs the files in checks/, or the named
 * ones, inside it. A check is a `node:test` file; guest/board.ts gives it simulated lines and the kernel's trace.
 */
import { spawn } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { createInterface } from 'node:readline';
import { packageFile } from '../../src/core/package-file.ts';
import { findProgram } from '../../test/support/needs.ts';
import { buildInitramfs } from './initramfs.ts';
import { prepareKernel } from './kernel.ts';

const PROGRAMS = ['qemu-system-x86_64', 'busybox', 'cpio', 'mosquitto', 'apt-get', 'gcc-12', 'make', 'xz'];
const INSTALL = 'apt-get install qemu-system-x86 busybox-static cpio mosquitto gcc-12 make xz-utils libelf1';
const TIME_LIMIT_MS = 20 * 60_000;

function whyNotHere(): string | undefined {
  if (process.platform !== 'linux' || process.arch !== 'x64') return 'it needs Debian 12 on x64';
  const missing = PROGRAMS.filter((name) => !findProgram(name));
  return missing.length > 0 ? `it needs ${missing.join(', ')}. On Debian 12: ${INSTALL}` : undefined;
}

function chooseChecks(wanted: readonly string[]): string[] {
  const folder = packageFile('scripts/kernel/checks');
  const names = readdirSync(folder).map((file) => basename(file, '.ts'));
  const unknown = wanted.find((name) => !names.includes(name));
  if (unknown) throw new Error(`There is no check "${unknown}". There are: ${names.join(', ')}.`);
  return (wanted.length > 0 ? wanted : names).map((name) => join(folder, `${name}.ts`));
}

/** Judges by the serial log: QEMU exits with 0 even after a kernel panic. The guest has no network card and no disk. */
async function runGuest(kernel: string, initramfs: string): Promise<{ passed: number; failed: number }> {
  const machine = '-accel tcg -cpu Nehalem -smp 2 -m 2048 -nodefaults -display none -no-reboot -serial stdio'.split(
    ' ',
  );
  const boot = ['-kernel', join(kernel, 'vmlinuz'), '-initrd', initramfs];
  const parameters = 'console=ttyS0 quiet loglevel=1 panic=-1 mitigations=off';
  const qemu = spawn('qemu-system-x86_64', [...machine, ...boot, '-append', parameters], {
    stdio: ['ignore', 'pipe', 'inherit'],
    timeout: TIME_LIMIT_MS,
  });
  for (const signal of ['SIGINT', 'SIGTERM'] as const) process.once(signal, () => qemu.kill());

  const totals: Record<string, number> = {};
  for await (const line of createInterface({ input: qemu.stdout, crlfDelay: Number.POSITIVE_INFINITY })) {
    const [, name, count] = /^ℹ (\w+) ([\d.]+)$/.exec(line) ?? [];
    if (name) totals[name] = Number(count);
    else console.log(line);
  }
  const { tests, pass = 0 } = totals;
  if (tests) return { passed: pass, failed: tests - pass };
  console.log('The guest stopped before it had run its checks.');
  return { passed: 0, failed: 1 };
}

const reason = whyNotHere();
if (reason) {
  console.log(`The kernel test ${process.env.CI ? 'cannot run' : 'is skipped'}: ${reason}`);
  process.exit(process.env.CI ? 1 : 0);
}

const checks = chooseChecks(process.argv.slice(2));
const kernel = prepareKernel(join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'voxpin'));
const work = mkdtempSync(join(tmpdir(), 'voxpin-kernel-'));
try {
  const { passed, failed } = await runGuest(kernel, buildInitramfs(work, kernel, checks));
  console.log(`${passed} passed, ${failed} failed`);
  process.exitCode = failed > 0 ? 1 : 0;
} finally {
  rmSync(work, { recursive: true, force: true });
}
