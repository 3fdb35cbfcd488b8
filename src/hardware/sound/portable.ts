import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import lpcm16 from 'node-record-lpcm16';
import { SPEECH_RATE } from '../../audio/pcm.ts';
import { packageFile } from '../../core/package-file.ts';
import { type SoundProgram, spawnInGroup } from './program.ts';

/** Capture for macOS and Windows. */
export function soxRecorder(device: string): SoundProgram {
  return {
    name: 'sox',
    device,
    installHint: 'Install SoX ("brew install sox" on macOS) and put it on the PATH',
    spawn(): ChildProcessWithoutNullStreams {
      const named = device === 'default' ? undefined : device;
      return lpcm16.record({ sampleRate: SPEECH_RATE, channels: 1, audioType: 'raw', device: named }).process;
    },
  };
}

/**
 * Playback for macOS and Windows. The `speaker` package gets a process of its own because it aborts when there is
 * no card, blocks the event loop at the end of a sound, and cannot be silenced except by a kill.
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
