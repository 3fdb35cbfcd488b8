import { DcBlocker } from '../audio/dc-blocker.ts';
import { concat, rms, SPEECH_RATE, sampleCount, slices } from '../audio/pcm.ts';
import { createResampler, type Resampler } from '../audio/resample.ts';
import { createSpeechGate, type SpeechGate } from '../audio/speech-gate.ts';
import type { VoiceFrame } from '../conversation/messages.ts';
import { type Clock, Timer } from '../core/clock.ts';
import { asVoxpinError, VoxpinError } from '../core/errors.ts';

const MAX_UTTERANCE_MS = 60_000;
const GATE = { preRollMs: 500, endSilenceMs: 700 };
/** How late the next frame may be before a stream without `seq` is taken to have ended. */
const GAP_MS = 600;
/** A frame longer than this is a whole utterance, and says nothing of when the next is due. */
const MAX_FRAME_INTERVAL_MS = 1000;
/** How long a sender with `seq`, which owes a `final`, may send nothing. */
export const STALL_MS = 5000;
/** About -50 dB. Louder sound goes to the recogniser even if the gate found no speech in it. */
const QUIET_RMS = 0.003;
/** Longer talk is no command, and to recognise it again at each pause would cost more than the wait that it saves. */
const MAX_PAUSED_MS = 8000;
const STEP_SAMPLES = sampleCount(20);

export interface Utterance {
  /** At 16 kHz. */
  readonly samples: Int16Array;
  /** False for sound that is loud enough to try but is probably not a voice. */
  readonly isSpeech: boolean;
  /** True if no speech came after the samples that `paused` was last given. */
  readonly endedAtPause: boolean;
}

interface UtteranceListener {
  /** The utterance so far, which may turn out to be all of its speech. */
  paused(samples: Int16Array): void;
  utterance(utterance: Utterance): void;
  /** The stream is over. `cut` means that it stopped in mid-speech, so that more of the sentence may yet come. */
  ended(cut: boolean): void;
  failed(error: VoxpinError): void;
}

/**
 * Turns one task's frames into utterances. A stream that counts its frames is one utterance, which ends at `final`.
 * Any other holds as many as the speech gate finds in it.
 */
export class UtteranceStream {
  readonly counted: boolean;
  readonly #listener: UtteranceListener;
  readonly #gap: Timer;
  readonly #dcBlocker = new DcBlocker();
  #work: Promise<void> = Promise.resolve();
  #gate: SpeechGate | undefined;
  #converter: { readonly rate: number; readonly resampler: Resampler } | undefined;
  #chunks: Int16Array[] = [];
  #length = 0;
  #nextSeq = 0;
  #hasSpeech = false;
  #pause: { readonly length: number; reported: boolean } | undefined;
  #closed = false;

  constructor(counted: boolean, clock: Clock, listener: UtteranceListener) {
    this.counted = counted;
    this.#gap = new Timer(clock);
    this.#listener = listener;
  }

  push(frame: VoiceFrame): void {
    const frameMs = Math.min((frame.samples.length * 1000) / frame.sampleRate, MAX_FRAME_INTERVAL_MS);
    this.#gap.set(frameMs + (this.counted ? STALL_MS : GAP_MS), () => this.#then(() => this.#lapse()));
    this.#then(() => this.#take(frame));
  }

  /** Frees everything. The listener hears no more. */
  close(): void {
    this.#closed = true;
    this.#gap.clear();
    this.#chunks = [];
    // A step under way may still be loading these.
    void this.#work.then(() => {
      this.#gate?.close();
      this.#converter?.resampler.flush();
    });
  }

  /** Steps keep their order although the first waits for the gate and the resampler to load. */
  #then(step: () => void | Promise<void>): void {
    this.#work = this.#work
      .then(() => (this.#closed ? undefined : step()))
      .catch((error) => {
        if (!this.#closed) this.#listener.failed(asVoxpinError(error));
      });
  }

  async #take({ samples, sampleRate, seq = this.#nextSeq, final }: VoiceFrame): Promise<void> {
    if (this.counted && seq < this.#nextSeq) return;
    if (this.counted && seq > this.#nextSeq) {
      throw new VoxpinError('audio_lost', `frame ${this.#nextSeq} of the utterance never arrived`);
    }
    this.#nextSeq++;
    this.#gate ??= await this.#createGate();
    if (this.#converter?.rate !== sampleRate) {
      const resampler = await createResampler(sampleRate, SPEECH_RATE);
      this.#drain();
      this.#converter = { rate: sampleRate, resampler };
    }
    this.#hear(this.#converter.resampler.push(samples));
    if (final) this.#end(false);
    else this.#reportPause();
  }

  #createGate(): Promise<SpeechGate> {
    return createSpeechGate(GATE, {
      start: () => {
        this.#hasSpeech = true;
      },
      audio: (samples) => {
        if (!this.counted) this.#keep(samples);
      },
      pause: () => {
        this.#pause = { length: this.#length, reported: false };
      },
      end: () => {
        if (!this.counted) this.#deliver();
      },
    });
  }

  /** In small steps, so that a pause is found at the same place however long the frames are. */
  #hear(samples: Int16Array): void {
    for (const step of slices(this.#dcBlocker.push(samples), STEP_SAMPLES)) {
      if (this.counted) this.#keep(step);
      this.#gate?.push(step);
    }
  }

  #reportPause(): void {
    const pause = this.#pause;
    if (!pause || pause.reported || pause.length > sampleCount(MAX_PAUSED_MS) || this.#gate?.speaking) return;
    pause.reported = true;
    if (!this.#closed) this.#listener.paused(concat(this.#chunks).slice(0, pause.length));
  }

  #keep(samples: Int16Array): void {
    this.#length += samples.length;
    if (this.#length > sampleCount(MAX_UTTERANCE_MS)) {
      throw new VoxpinError('too_long', `the utterance is longer than ${MAX_UTTERANCE_MS / 1000} s`);
    }
    this.#chunks.push(samples);
  }

  #drain(): void {
    const rest = this.#converter?.resampler.flush();
    this.#converter = undefined;
    if (rest) this.#hear(rest);
  }

  #deliver(): void {
    const samples = concat(this.#chunks.splice(0));
    if (!this.#closed && (this.#hasSpeech || rms(samples) > QUIET_RMS)) {
      const endedAtPause = this.#pause?.reported === true && !this.#gate?.speaking;
      this.#listener.utterance({ samples, isSpeech: this.#hasSpeech, endedAtPause });
    }
    this.#pause = undefined;
    this.#length = 0;
    this.#hasSpeech = false;
  }

  #lapse(): void {
    if (this.counted) throw new VoxpinError('audio_lost', 'the last frame of the utterance never arrived');
    this.#end(this.#hasSpeech);
  }

  #end(cut: boolean): void {
    this.#drain();
    this.#deliver();
    if (!this.#closed) this.#listener.ended(cut);
  }
}
