/**
 * `npm run test:kernel [-- NAME...]`: boots a real Linux kernel under QEMU and runs the files in checks/, or the named
 * ones, inside it. A check is a `node:test` file; guest/board.ts gives it simulated lines and the kernel's trace.
 */
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { packageFile } from '../../src/core/package-file.ts';
import { findProgram } from '../../test/support/needs.ts';
import { buildInitramfs } from './initramfs.ts';
import { prepareKernel } from './kernel.ts';
import { runGuest } from './qemu.ts';

const PROGRAMS = ['qemu-system-x86_64', 'busybox', 'cpio', 'mosquitto', 'apt-get', 'gcc-12', 'make', 'xz'];
const INSTALL = 'apt-get install qemu-system-x86 busybox-static cpio mosquitto gcc-12 make xz-utils libelf1';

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
