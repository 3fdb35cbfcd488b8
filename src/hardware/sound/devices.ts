import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { channelOf, SPEECH_RATE, sampleCount, toSamples } from '../../audio/pcm.ts';
import { type Role, soundFault } from './faults.ts';
import { ALSA_INSTALL_HINT, alsaOptions } from './program.ts';
import { whyNotStarted } from './run.ts';

interface SoundDevice {
  /** As `--mic` and `--speaker` take it. */
  readonly name: string;
  readonly description: string;
}

const LIST_WITHIN_MS = 5000;
/** ALSA lists its converters, and each card in many guises. These add nothing to the entries that are kept. */
const CLUTTER =
  /^(null|lavrate|samplerate|speexrate|speex|upmix|vdownmix|jack|oss)$|^(hw|sysdefault|front|surround\d+|iec958|usbstream):/;

/** Reads what `aplay -L` prints: each name, then its description on indented lines. */
export function parseAlsaList(text: string): SoundDevice[] {
  return text
    .split(/\n(?=\S)/)
    .map((entry) => entry.trim().split(/\s*\n\s*/))
    .map(([name = '', description = '']) => ({ name, description }))
    .filter(({ name }) => name && !CLUTTER.test(name));
}

async function listAlsa(role: Role, name: string): Promise<SoundDevice[]> {
  try {
    return parseAlsaList((await promisify(execFile)(name, ['-L'], { timeout: LIST_WITHIN_MS })).stdout);
  } catch (error) {
    throw soundFault(role, { name, device: 'default', installHint: ALSA_INSTALL_HINT }, whyNotStarted(error));
  }
}

/** Records an ALSA device's first channels, each apart. One that the card lacks is silent. */
export async function recordChannels(device: string, channels: number, spanMs: number): Promise<Int16Array[]> {
  const args = [...alsaOptions(device, SPEECH_RATE, channels), `--samples=${sampleCount(spanMs)}`];
  const limits = { timeout: spanMs + LIST_WITHIN_MS, maxBuffer: Number.POSITIVE_INFINITY };
  const { stdout } = await promisify(execFile)('arecord', args, { ...limits, encoding: 'buffer' });
  return Array.from({ length: channels }, (_, channel) => channelOf(toSamples(stdout), channel, channels));
}

/** SoX and the `speaker` package cannot list devices, so outside Linux there is only the system's default. */
export async function listSoundDevices(): Promise<{ microphones: SoundDevice[]; speakers: SoundDevice[] }> {
  if (process.platform !== 'linux') {
    const system = [{ name: 'default', description: "The device chosen in the system's sound settings" }];
    return { microphones: system, speakers: system };
  }
  return { microphones: await listAlsa('microphone', 'arecord'), speakers: await listAlsa('speaker', 'aplay') };
}
