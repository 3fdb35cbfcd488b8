import { amplify, rms, sampleCount, toSample } from '../../audio/pcm.ts';
import type { Clock } from '../../core/clock.ts';
import type { Microphone, MicrophoneListener } from '../../hardware/microphone.ts';
import { VirtualMicrophone } from '../../hardware/virtual/microphone.ts';
import type { VirtualSpeaker } from '../../hardware/virtual/speaker.ts';
import type { Faults } from './faults.ts';

/** In noise all speech is brought to this level, about -24 dBFS, so that the noise can stay steady. */
const SPEECH_RMS = 0.06;
/** The echo that may wait to be heard. Past this, as while the microphone has not started, more is dropped. */
const MAX_ECHO_SAMPLES = sampleCount(1000);

/** A microphone that hears what it is told to, with the noise and the echo that are in force. */
export class Room implements Microphone {
  readonly #microphone: VirtualMicrophone;
  readonly #faults: Faults;
  #echo: number[] = [];

  constructor(clock: Clock, faults: Faults) {
    this.#microphone = new VirtualMicrophone(clock);
    this.#faults = faults;
  }

  /** Offers `echo` of a 16 kHz speaker. */
  echoes(speaker: VirtualSpeaker): void {
    this.#faults.offer('echo', ({ echo = 0 }) =>
      speaker.sound.on((samples) => {
        if (this.#echo.length < MAX_ECHO_SAMPLES) this.#echo.push(...amplify(samples, echo));
      }),
    );
  }

  start(listener: MicrophoneListener): Promise<void> {
    const random = this.#faults.random();
    this.#faults.offer('noise');
    return this.#microphone.start({ ...listener, audio: (samples) => listener.audio(this.#mix(samples, random)) });
  }

  /** Resolves when the last sample has been heard, or as soon as `signal` aborts. */
  speak(samples: Int16Array, signal: AbortSignal): Promise<void> {
    const level = this.#faults.get('noise') && rms(samples);
    return new Promise((resolve) => {
      const done = (): void => {
        signal.removeEventListener('abort', done);
        resolve();
      };
      signal.addEventListener('abort', done);
      void this.#microphone.speak(level ? amplify(samples, SPEECH_RMS / level) : samples).then(done);
    });
  }

  stop(): Promise<void> {
    return this.#microphone.stop();
  }

  #mix(samples: Int16Array, random: () => number): Int16Array {
    const snrDb = this.#faults.get('noise')?.noise;
    if (snrDb === undefined && this.#echo.length === 0) return samples;
    // Uniform noise peaks at √3 times its root mean square.
    const peak = snrDb === undefined ? 0 : 32_768 * SPEECH_RMS * 10 ** (-snrDb / 20) * Math.sqrt(3);
    const echo = this.#echo.splice(0, samples.length);
    return samples.map((sample, index) => toSample(sample + (echo[index] ?? 0) + (peak && peak * (2 * random() - 1))));
  }
}
