import { DcBlocker } from '../audio/dc-blocker.ts';
import type { VoxpinError } from '../core/errors.ts';

export interface MicrophoneListener {
  /** 16 kHz mono, in order, in chunks of any length. The listener may keep a chunk but not change it. */
  audio(samples: Int16Array): void;
  /** A fault after a good start. The microphone recovers by itself if it can. */
  error(error: VoxpinError): void;
}

export interface Microphone {
  /** Resolves once it is capturing. Rejects with the cause and a remedy if it cannot. */
  start(listener: MicrophoneListener): Promise<void>;
  /** Whether sound that should have come by now is missing. A microphone that is silent between clips has no such method. */
  stalled?(): boolean;
  /** No audio is delivered after the call. Safe to call at any time, and twice. */
  stop(): Promise<void>;
}

/** The same microphone without its DC offset, which I²S microphones and cheap sound cards add. */
export function withoutDc(microphone: Microphone): Microphone {
  return {
    start(listener: MicrophoneListener): Promise<void> {
      const blocker = new DcBlocker();
      return microphone.start({ ...listener, audio: (samples) => listener.audio(blocker.push(samples)) });
    },
    stalled: (): boolean => microphone.stalled?.() === true,
    stop: (): Promise<void> => microphone.stop(),
  };
}
