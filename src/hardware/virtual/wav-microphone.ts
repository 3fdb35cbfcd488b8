import { readSpeech } from '../../audio/wav.ts';
import type { Clock } from '../../core/clock.ts';
import type { Microphone } from '../microphone.ts';
import { VirtualMicrophone } from './microphone.ts';

/** Hears the file once, in real time from `start`, and then silence. */
export async function openWavMicrophone(path: string, clock: Clock): Promise<Microphone> {
  const microphone = new VirtualMicrophone(clock);
  void microphone.speak(await readSpeech(path));
  return microphone;
}
