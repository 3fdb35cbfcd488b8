import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import lpcm16 from 'node-record-lpcm16';
import { SPEECH_RATE } from '../../audio/pcm.ts';
import { packageFile } from '../../core/package-file.ts';
import { type SoundProgram, spawnInGroup } from './program.ts';

/** SoX's name for a system's sound interface. It is always given, because SoX 14.4.2 finds no default on Windows. */
type SoxDriver = 'waveaudio' | 'coreaudio' | 'alsa';

const QUIET_SOX = ['sox', '-q', '--no-dither'];

function rawPcm(sampleRate: number): string[] {
  return ['-t', 'raw', '-r', `${sampleRate}`, '-c', '1', '-e', 'signed-integer', '-b', '16', '-'];
}

function sox(driver: SoxDriver, device: string, spawn: SoundProgram['spawn']): SoundProgram {
  const command = driver === 'waveaudio' ? 'winget install ChrisBagwell.SoX' : 'brew install sox';
  return { name: 'sox', device, installHint: `Install SoX ("${command}") and put it on the PATH`, spawn };
}

/** The package has no option for the driver, but passes on the environment, in which SoX looks for it. */
function recordWithPackage(driver: SoxDriver, device: string): ChildProcessWithoutNullStreams {
  // The variable is only lent to the child, and is gone before anything else runs.
  const { env } = process;
  const before = env.AUDIODRIVER;
  env.AUDIODRIVER = before ?? driver;
  try {
    const named = device === 'default' ? undefined : device;
    return lpcm16.record({ sampleRate: SPEECH_RATE, channels: 1, audioType: 'raw', device: named }).process;
  } finally {
    if (before === undefined) delete env.AUDIODRIVER;
  }
}

/** Capture for macOS and Windows. Without a `channel`, all are mixed. */
export function soxRecorder(driver: SoxDriver, device: string, channel?: number): SoundProgram {
  if (channel === undefined) return sox(driver, device, () => recordWithPackage(driver, device));
  // The package's `channels` is the count that SoX mixes down or up to, so it cannot pick one.
  // Core Audio gives all of a device's channels. Elsewhere SoX asks for two.
  const channels = driver === 'coreaudio' ? [] : ['-c', `${Math.max(2, channel + 1)}`];
  const args = [...channels, '-t', driver, device, ...rawPcm(SPEECH_RATE), 'remix', `${channel + 1}`];
  return sox(driver, device, () => spawnInGroup([...QUIET_SOX, ...args]));
}

/** Playback for Windows, where the `speaker` package plays nothing until it has 64 KB, or 2 s at 16 kHz. */
export function soxPlayer(driver: SoxDriver, device: string, sampleRate: number): SoundProgram {
  // SoX waits for this many samples at a time.
  const args = ['--buffer', '1600', ...rawPcm(sampleRate), '-t', driver, device];
  return sox(driver, device, () => spawnInGroup([...QUIET_SOX, ...args]));
}

/**
 * Playback for macOS. The `speaker` package gets a process of its own because it aborts when there is no card, and
 * cannot be silenced except by a kill.
 */
export function speakerPackagePlayer(device: string, sampleRate: number): SoundProgram {
  const entry = packageFile('dist/hardware/sound/speaker-child.js');
  return {
    name: 'the speaker package',
    device,
    installHint: 'Install a C compiler and then Voxpin again, or name a player in the profile as audio.speaker.command',
    startsAhead: true,
    spawn: () => spawnInGroup([process.execPath, entry, `${sampleRate}`, device]),
  };
}
