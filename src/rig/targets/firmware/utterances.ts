import type { VoiceFrame } from '../../../conversation/messages.ts';
import { type Clock, Timer } from '../../../core/clock.ts';
import type { Events } from '../../../core/events.ts';
import { AudioMeter } from './audio-meter.ts';

/** A stream that stops for this long has ended, and one that goes on is reported in parts of the other length. */
const IDLE_MS = 5000;
const PART_MS = 60_000;
/** Less than this after an utterance of an endless stream is only its closing silence. */
const TAIL_MS = 1000;

interface Stream {
  readonly turn: string;
  readonly meter: AudioMeter;
  /** Whether the firmware will mark its last frame. Otherwise the platform finds the end. */
  readonly counted: boolean;
}

/** Reports an `audio` event for each utterance that a firmware sends. */
export class Utterances {
  readonly #clock: Clock;
  readonly #events: Events;
  readonly #idle: Timer;
  #stream: Stream | undefined;
  #reportedTurn: string | undefined;

  constructor(clock: Clock, events: Events) {
    this.#clock = clock;
    this.#events = events;
    this.#idle = new Timer(clock);
  }

  frame(turn: string, frame: VoiceFrame): void {
    if (this.#stream?.turn !== turn) this.end();
    this.#stream ??= { turn, meter: new AudioMeter(), counted: frame.seq !== undefined };
    const { meter, counted } = this.#stream;
    meter.add(frame, this.#clock.now());
    this.#idle.set(IDLE_MS, () => {
      if (counted) meter.overdue(this.#clock.now());
      this.end();
    });
    if (frame.final || meter.soundMs >= PART_MS) this.end();
  }

  /** The platform has found the end of what was said in `turn`. */
  answered(turn: string): void {
    if (this.#stream?.turn === turn && !this.#stream.counted) this.end();
  }

  /** The firmware has given `turn` up, and owes no more of it. */
  cancelled(turn: string): void {
    if (this.#stream?.turn === turn) this.end();
  }

  end(): void {
    const stream = this.#stream;
    this.#stream = undefined;
    this.#idle.clear();
    if (!stream || stream.meter.soundMs <= (stream.turn === this.#reportedTurn ? TAIL_MS : 0)) return;
    this.#reportedTurn = stream.turn;
    this.#events.report({ type: 'audio', ...stream.meter.figures });
  }
}
