import { concat, SPEECH_RATE, sampleCount } from '../audio/pcm.ts';
import { voiceTalk } from '../protocol/voice-frame.ts';

/** Cuts microphone audio into `voiceTalk` frames of one length. The last leaves at once, however short. */
export class Utterance {
  readonly #scope: { readonly taskId: string };
  readonly #frameLength: number;
  readonly #marked: boolean;
  readonly #send: (payload: string) => void;
  #held: Int16Array[] = [];
  #heldLength = 0;
  #length = 0;
  #frames = 0;

  /** `marked` adds our `seq` and `final`. */
  constructor(taskId: string, frameMs: number, marked: boolean, send: (payload: string) => void) {
    this.#scope = { taskId };
    this.#frameLength = sampleCount(frameMs);
    this.#marked = marked;
    this.#send = send;
  }

  get taskId(): string {
    return this.#scope.taskId;
  }

  /** In samples. */
  get length(): number {
    return this.#length;
  }

  get frames(): number {
    return this.#frames;
  }

  push(samples: Int16Array): void {
    this.#length += samples.length;
    for (let start = 0; start < samples.length; ) {
      const room = this.#frameLength - this.#heldLength;
      // Samples that fit go on as they are, with any encoding that they carry.
      const part = start === 0 && samples.length <= room ? samples : samples.subarray(start, start + room);
      start += part.length;
      this.#held.push(part);
      this.#heldLength += part.length;
      if (this.#heldLength === this.#frameLength) this.#flush(false);
    }
  }

  end(): void {
    if (this.#heldLength > 0 || this.#marked) this.#flush(true);
  }

  #flush(last: boolean): void {
    const samples = this.#held.length === 1 ? (this.#held[0] as Int16Array) : concat(this.#held);
    const seq = this.#frames++;
    this.#held = [];
    this.#heldLength = 0;
    const frame = this.#marked
      ? { samples, sampleRate: SPEECH_RATE, seq, final: last }
      : { samples, sampleRate: SPEECH_RATE };
    this.#send(voiceTalk(this.#scope, frame));
  }
}
