import { VoxpinError } from '../core/errors.ts';

export const TARGETS = {
  'linux-arm64': { debian: 'arm64', elfMachine: 183 },
  'linux-arm': { debian: 'armhf', elfMachine: 40 },
  'linux-x64': { debian: 'amd64', elfMachine: 62 },
} as const;

export type Target = keyof typeof TARGETS;

export const TARGET_NAMES = Object.keys(TARGETS) as Target[];

/** Raspberry Pi OS may run 32-bit programs on a 64-bit kernel, so the kernel's `uname -m` alone would mislead. */
export function targetOfMachine(machine: string, programBits: string): Target {
  if (/^(aarch64|arm64)$/.test(machine)) return programBits === '32' ? 'linux-arm' : 'linux-arm64';
  if (/^armv[78]/.test(machine)) return 'linux-arm';
  if (machine === 'x86_64' && programBits !== '32') return 'linux-x64';
  throw new VoxpinError(
    'unknown_architecture',
    `there is no build for a ${programBits}-bit ${machine} system. Use a board with ARMv7, arm64 or x64, such as a Raspberry Pi Zero 2 W or any Pi from the 2 on.`,
  );
}

/** What a Linux program was built for. */
export function targetOfProgram(program: Buffer): Target | undefined {
  if (program.length < 20 || program.toString('latin1', 0, 4) !== '\x7fELF') return undefined;
  return TARGET_NAMES.find((target) => TARGETS[target].elfMachine === program.readUInt16LE(18));
}
