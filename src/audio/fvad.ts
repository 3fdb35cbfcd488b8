import load from '@echogarden/fvad-wasm';
import { SPEECH_RATE, sampleCount } from './pcm.ts';

/** The least aggressive of four: it keeps quiet speakers, and the noise that it lets through is caught by level. */
const MODE = 0;

// One instance serves the process, as in speex.ts. The scratch area holds nothing between calls.
const fvad = await load();
const scratch = fvad._malloc(sampleCount(30) * 2);

export interface VoiceDetector {
  /** Judges 10, 20 or 30 ms at 16 kHz. */
  isVoice(frame: Int16Array): boolean;
  /** Call it once, last. */
  close(): void;
}

/** WebRTC's voice detector. Alone it takes tones and much steady noise for speech. */
export function createVoiceDetector(): VoiceDetector {
  const state = fvad._fvad_new();
  fvad._fvad_set_sample_rate(state, SPEECH_RATE);
  fvad._fvad_set_mode(state, MODE);
  return {
    isVoice(frame: Int16Array): boolean {
      fvad.HEAP16.set(frame, scratch / 2);
      return fvad._fvad_process(state, scratch, frame.length) === 1;
    },
    close: (): void => fvad._fvad_free(state),
  };
}
