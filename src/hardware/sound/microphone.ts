import { channelOf, durationMs } from '../../audio/pcm.ts';
import { backoffMs } from '../../core/backoff.ts';
import { type Clock, sleep, Timer } from '../../core/clock.ts';
import { asVoxpinError, type VoxpinError } from '../../core/errors.ts';
import type { Microphone, MicrophoneListener } from '../microphone.ts';
import type { SoundProgram } from './program.ts';
import type { Run } from './run.ts';
import { Supervisor } from './supervisor.ts';
import { wholeSamples } from './whole-samples.ts';

/** SoX delivers up to half a second at a time. */
const STALLED_AFTER_MS = 1000;
const CHECK_MS = 1000;
// Faults are counted in checks, not in time, so that a pause of this process is not blamed on the recorder.
const FIRST_AUDIO_CHECKS = 5;
const STALL_CHECKS = 2;
const FLOOD_CHECKS = 3;
/** The nearest mistakes, stereo and 32 kHz, give twice the samples. */
const FLOOD_RATIO = 1.8;
const RETRY_FIRST_MS = 100;
const RETRY_MAX_MS = 5000;

/** Captures through a program, and starts it again when it dies or stalls. */
export class ProgramMicrophone implements Microphone {
  readonly #supervisor: Supervisor;
  readonly #clock: Clock;
  readonly #interleaved: SoundProgram['interleaved'];
  #session: AbortController | undefined;
  #deliveredAt = 0;

  constructor(program: SoundProgram, clock: Clock) {
    this.#supervisor = new Supervisor('microphone', program, clock);
    this.#clock = clock;
    this.#interleaved = program.interleaved;
  }

  start(listener: MicrophoneListener): Promise<void> {
    this.#session?.abort();
    this.#session = new AbortController();
    const { signal } = this.#session;
    return new Promise((capturing, failed) => this.#keepCapturing(listener, signal, capturing).then(capturing, failed));
  }

  stalled(): boolean {
    return this.#clock.now() - this.#deliveredAt > STALLED_AFTER_MS;
  }

  stop(): Promise<void> {
    this.#session?.abort();
    return this.#supervisor.stop();
  }

  async #keepCapturing(listener: MicrophoneListener, stopped: AbortSignal, capturing: () => void): Promise<void> {
    let hasWorked = false;
    let reported: string | undefined;
    const deliver = (samples: Int16Array): void => {
      if (stopped.aborted) return;
      if (!hasWorked) capturing();
      hasWorked = true;
      reported = undefined;
      this.#deliveredAt = this.#clock.now();
      listener.audio(samples);
    };
    for (let failures = 0; !stopped.aborted; failures++) {
      const startedAt = this.#clock.now();
      const fault = await this.#capture(deliver).catch(asVoxpinError);
      if (stopped.aborted) return;
      if (!hasWorked) {
        await this.stop();
        throw fault;
      }
      // A card that stays unplugged is reported once.
      if (fault.message !== reported) listener.error(fault);
      reported = fault.message;
      if (this.#clock.now() - startedAt > RETRY_MAX_MS) failures = 0;
      await sleep(this.#clock, backoffMs(failures, RETRY_FIRST_MS, RETRY_MAX_MS), stopped);
    }
  }

  /** Runs the recorder once, and gives the reason why it ended. */
  async #capture(deliver: (samples: Int16Array) => void): Promise<VoxpinError> {
    const run = await this.#supervisor.launch();
    const { channel = 0, channels = 1 } = this.#interleaved ?? {};
    const align = wholeSamples(channels);
    let total = 0;
    run.child.stdout.on('data', (bytes: Buffer) => {
      const samples = channelOf(align(bytes), channel, channels);
      total += samples.length;
      if (samples.length > 0) deliver(samples);
    });
    watchFlow(run, () => durationMs(total), this.#clock);
    return this.#supervisor.fault(await run.ended);
  }
}

/** Kills a recorder that delivers nothing, or far more than 16 kHz mono can be. */
function watchFlow(run: Run, capturedMs: () => number, clock: Clock): void {
  const timer = new Timer(clock);
  let last = { at: clock.now(), capturedMs: 0 };
  let dry = 0;
  let flooded = 0;
  const check = (): void => {
    const next = { at: clock.now(), capturedMs: capturedMs() };
    const ratio = (next.capturedMs - last.capturedMs) / (next.at - last.at);
    last = next;
    dry = ratio === 0 ? dry + 1 : 0;
    flooded = ratio > FLOOD_RATIO ? flooded + 1 : 0;
    if (dry >= (next.capturedMs === 0 ? FIRST_AUDIO_CHECKS : STALL_CHECKS)) {
      void run.kill(`stalled, with no audio for ${(dry * CHECK_MS) / 1000} s`);
    } else if (flooded >= FLOOD_CHECKS) {
      void run.kill('wrote too fast for 16 kHz mono 16-bit PCM in real time');
    } else timer.set(CHECK_MS, check);
  };
  timer.set(CHECK_MS, check);
  run.over.addEventListener('abort', () => timer.clear());
}
