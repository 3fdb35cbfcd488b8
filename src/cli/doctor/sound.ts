import { access, constants } from 'node:fs/promises';
import { dirname } from 'node:path';
import { amplify, concat, rms, sampleCount } from '../../audio/pcm.ts';
import type { Clock } from '../../core/clock.ts';
import { messageOf, quote, VoxpinError } from '../../core/errors.ts';
import type { Microphone } from '../../hardware/microphone.ts';
import { openMicrophone, openSpeaker, type SoundChoice } from '../../hardware/open-sound.ts';
import { listSoundDevices } from '../../hardware/sound/devices.ts';
import { isWavPath } from '../../profile/profile.ts';
import { type Finding, problem } from './findings.ts';

/** The level of a single step of 16-bit PCM, and so the lowest that is shown. */
const FLOOR_DB = -90;
const QUIET_PEAK_DB = -50;
const CLIPPED_SHARE = 0.001;

function nameOf(choice: SoundChoice): string {
  return typeof choice === 'string' ? quote(choice) : `the command ${quote(choice.command[0])}`;
}

export async function* listSound(): AsyncGenerator<Finding> {
  try {
    const { microphones, speakers } = await listSoundDevices();
    for (const [area, devices] of [
      ['microphone', microphones],
      ['speaker', speakers],
    ] as const) {
      if (devices.length === 0) yield { area, status: 'found', message: 'no device' };
      for (const { name, description } of devices) {
        yield { area, status: 'found', name, message: description ? `${name} (${description})` : name };
      }
    }
  } catch (error) {
    // It is a fault only for a profile that needs the program, and then the checks say so.
    yield { area: 'microphone', status: 'skipped', message: `cannot list sound devices: ${messageOf(error)}` };
  }
}

/** Needs no time limit of its own: a microphone reports an error when its audio stalls. */
async function record(microphone: Microphone, spanMs: number): Promise<Int16Array> {
  const chunks: Int16Array[] = [];
  let missing = sampleCount(spanMs);
  try {
    await new Promise<void>((resolve, error) => {
      const audio = (samples: Int16Array): void => {
        chunks.push(samples);
        missing -= samples.length;
        if (missing <= 0) resolve();
      };
      microphone.start({ audio, error }).catch(error);
    });
  } finally {
    await microphone.stop();
  }
  return concat(chunks);
}

function decibels(share: number): number {
  return Math.max(FLOOR_DB, Math.round(20 * Math.log10(share))) || 0;
}

function judgeLevel(name: string, samples: Int16Array): Finding {
  const magnitudes = Uint16Array.from(samples, Math.abs);
  const peak = magnitudes.reduce((highest, magnitude) => Math.max(highest, magnitude), 0);
  const clipped = magnitudes.filter((magnitude) => magnitude >= 32_767).length / samples.length;
  const [levelDb, peakDb] = [decibels(rms(samples)), decibels(peak / 32_768)];
  const message = `${name} records at ${levelDb} dBFS, with peaks of ${peakDb}`;
  const measured = { area: 'microphone', status: 'ok', message, levelDb, peakDb } as const;
  const warning = (code: string, text: string): Finding => ({ ...measured, status: 'warning', code, message: text });

  if (peak === 0) {
    const remedy = 'If you were speaking, unmute it (alsamixer, then F4), or let this terminal use the microphone.';
    return warning('microphone_silent', `${name} records nothing but silence. ${remedy}`);
  }
  if (clipped > CLIPPED_SHARE) {
    return warning('microphone_clipping', `${message}, and clips. Lower audio.gain or the capture level.`);
  }
  if (peakDb < QUIET_PEAK_DB) {
    return warning('microphone_quiet', `${message}. If you were speaking, raise the capture level or audio.gain.`);
  }
  return measured;
}

export async function checkMicrophone(
  choice: SoundChoice,
  { gain, spanMs, clock }: { readonly gain: number; readonly spanMs: number; readonly clock: Clock },
): Promise<Finding> {
  if (choice === 'none') return { area: 'microphone', status: 'skipped', message: 'none is set' };
  try {
    const microphone = await openMicrophone(choice, clock);
    if (isWavPath(choice)) return { area: 'microphone', status: 'ok', message: `${choice} can be read` };
    return judgeLevel(nameOf(choice), amplify(await record(microphone, spanMs), gain));
  } catch (error) {
    return problem('microphone', error);
  }
}

/** Starting a WAV speaker would empty its file, so only the right to write it is tested. */
async function checkWritable(file: string): Promise<void> {
  await access(file, constants.W_OK)
    .catch((error: NodeJS.ErrnoException) =>
      error.code === 'ENOENT' ? access(dirname(file), constants.W_OK) : Promise.reject(error),
    )
    .catch((cause) => {
      throw new VoxpinError('sound_failed', `cannot write ${file}: ${messageOf(cause)}. Choose another path.`);
    });
}

export async function checkSpeaker(choice: SoundChoice, sampleRate: number, clock: Clock): Promise<Finding> {
  if (choice === 'none') return { area: 'speaker', status: 'skipped', message: 'none is set' };
  try {
    if (isWavPath(choice)) {
      await checkWritable(choice);
      return { area: 'speaker', status: 'ok', message: `${choice} can be written` };
    }
    const speaker = await openSpeaker(choice, { sampleRate, clock });
    await speaker.start().finally(() => speaker.stop());
    return { area: 'speaker', status: 'ok', message: `${nameOf(choice)} plays at ${sampleRate} Hz` };
  } catch (error) {
    return problem('speaker', error);
  }
}
