import { sampleCount } from '../pcm.ts';
import { Track } from '../track.ts';
import { findDelay, MAX_DELAY, WINDOW } from './delay.ts';
import { type EchoFilter, FRAME_LENGTH } from './speexdsp.ts';
import { type EchoFrame, EchoSuppressor, type FilteredFrame } from './suppressor.ts';

/** Sound that comes later than this after the last has left a gap. */
const GAP = sampleCount(100);
/** No speaker is fed this far ahead, so the microphone must have stood still. */
const MAX_AHEAD = sampleCount(1500);
/** A recorder may hand over this much at a time. */
const MAX_CHUNK = sampleCount(300);
/** Room in the filter for what arrives before the strongest path, and for clocks that drift. */
const LEAD = sampleCount(10);
const REVERBERATION = sampleCount(200);
/** A sound that has not been heard by then is taken to have no echo. */
const MAX_WAIT = MAX_DELAY + WINDOW / 2;
// A new filter takes seconds to learn a room, so at each of its first searches it is shown the latest sound again.
const REHEARSALS = 6;
const PASSES = 3;
const LEAKED_LENGTH = sampleCount(10_000);

/**
 * Takes the speaker's sound out of the microphone's, both at 16 kHz. Each sound has a player of its own, and so reaches
 * the microphone after another delay. That delay is measured to the sample and taken out, so that what the filter has
 * learnt about the room holds for the next sound. Places are in samples of the microphone's stream.
 */
export class EchoCanceller {
  readonly #openFilter: () => Promise<EchoFilter | undefined>;
  readonly #suppressor = new EchoSuppressor();
  readonly #microphone = new Track();
  readonly #reference = new Track();
  readonly #leaked = new Track();
  #loading: Promise<void> | undefined;
  #filter: EchoFilter | undefined;
  #active = false;
  #playing = false;
  /** Up to where the microphone's sound has gone through the filter, and up to where it has been given out. */
  #filtered = 0;
  #given = 0;
  #soundAt = 0;
  #searchAt = 0;
  #rehearsals = 0;
  #delay = 0;
  #formerDelay = 0;
  /** Whether the delay is that of the latest sound. */
  #aligned = false;

  constructor(openFilter: () => Promise<EchoFilter | undefined>) {
    this.#openFilter = openFilter;
  }

  /** Without a filter it tells only how long an echo lasts, and gives no sound for that time. */
  get cancels(): boolean {
    return this.#filter !== undefined;
  }

  /** The speaker's sound may be reaching the microphone. */
  get active(): boolean {
    return this.#active;
  }

  /** The end of the sound that has been given out. */
  get position(): number {
    return this.#given;
  }

  /** The parts of the speaker's sound that may have leaked into what was given out, with silence for the rest. */
  leaked(from: number, length: number): Int16Array {
    return this.#leaked.read(from, length);
  }

  /** All that the speaker was given which may be heard in that stretch, whatever its delay. */
  played(from: number, length: number): Int16Array {
    return this.#reference.read(from - MAX_DELAY - MAX_CHUNK, length + MAX_DELAY + 2 * MAX_CHUNK);
  }

  /** Opens the filter, once. */
  load(): Promise<void> {
    this.#loading ??= this.#openFilter().then((filter) => {
      this.#filter = filter;
    });
    return this.#loading;
  }

  /** Takes each chunk as the speaker is given it. */
  play(samples: Int16Array): void {
    const now = this.#microphone.end;
    const ahead = this.#reference.end - now;
    if (ahead > MAX_AHEAD) this.#reference.truncate(now);
    const continues = this.#playing && ahead >= -GAP && ahead <= MAX_AHEAD;
    if (!continues) this.#beginSound(now);
    this.#reference.write(samples, Math.max(this.#soundAt, this.#reference.end));
  }

  /** The speaker has stopped. If the sound was `cut`, the rest of it will never be heard. */
  endSound(cut: boolean): void {
    this.#playing = false;
    this.#reference.truncate(this.#microphone.end + (cut ? 0 : MAX_CHUNK));
  }

  /** Hands `use` the microphone's sound without the echo. While `active`, that comes late and in bursts. */
  push(samples: Int16Array, use: (cleaned: Int16Array) => void): void {
    this.#microphone.write(samples);
    const now = this.#microphone.end;
    if (this.#active) for (const frame of this.#clean(now)) this.#give(frame, use);
    else {
      this.#given = this.#filtered = now;
      use(samples);
    }
    this.#microphone.forget(this.#filtered - WINDOW);
    this.#reference.forget(Math.min(this.#filtered - WINDOW, now - LEAKED_LENGTH) - MAX_DELAY);
    this.#leaked.forget(now - LEAKED_LENGTH);
  }

  /** Call it once, last. */
  close(): void {
    void this.#loading?.then(() => this.#filter?.close());
  }

  #beginSound(now: number): void {
    if (!this.#active) {
      this.#filtered = this.#given = now;
      for (let at = Math.max(0, now - WINDOW); at + FRAME_LENGTH <= now; at += FRAME_LENGTH) {
        this.#suppressor.learnNoise(this.#microphone.read(at, FRAME_LENGTH));
      }
    }
    this.#active = this.#playing = true;
    this.#aligned = false;
    this.#formerDelay = this.#delay;
    this.#soundAt = Math.max(now, this.#reference.end);
    this.#searchAt = this.#soundAt + WINDOW;
  }

  #clean(now: number): EchoFrame[] {
    const isOver = (): boolean => !this.#playing && now >= this.#reference.end + this.#delay + REVERBERATION;
    if (now >= this.#searchAt || (isOver() && !this.#aligned)) this.#align(now);
    this.#active = !isOver();
    if (this.#active && !this.#aligned && now < this.#soundAt + MAX_WAIT) return [];
    for (; this.#filtered + FRAME_LENGTH <= now; this.#filtered += FRAME_LENGTH) {
      if (this.#filter) this.#suppressor.push(this.#cancel(this.#filter, this.#filtered));
    }
    return this.#suppressor.take(!this.#active);
  }

  #give({ samples, reference }: EchoFrame, use: (cleaned: Int16Array) => void): void {
    if (reference) this.#leaked.write(reference, this.#given);
    this.#given += samples.length;
    use(samples);
  }

  #align(now: number): void {
    const from = now - WINDOW - MAX_DELAY;
    const played = this.#reference.read(from, now - from).fill(0, 0, Math.max(0, this.#soundAt - from));
    const delay = findDelay(this.#microphone.read(now - WINDOW), played, this.#aligned ? this.#delay : undefined);
    this.#aligned ||= delay !== undefined;
    this.#delay = delay ?? this.#delay;
    this.#searchAt = now + (this.#aligned || now >= this.#soundAt + MAX_WAIT ? WINDOW : WINDOW / 2);
    if (this.#filter && this.#aligned && this.#rehearsals < REHEARSALS) this.#rehearse(this.#filter, now);
  }

  /** Ends where the filter is to go on, because it remembers the latest reference. */
  #rehearse(filter: EchoFilter, now: number): void {
    this.#rehearsals++;
    const from = Math.min(this.#filtered, Math.max(this.#soundAt, this.#filtered - WINDOW));
    for (const end of [...Array<number>(PASSES).fill(now), this.#filtered]) {
      for (let at = from; at + FRAME_LENGTH <= end; at += FRAME_LENGTH) this.#cancel(filter, at);
    }
  }

  #cancel(filter: EchoFilter, at: number): FilteredFrame {
    const delay = at + LEAD + FRAME_LENGTH - this.#delay > this.#soundAt ? this.#delay : this.#formerDelay;
    const heard = this.#microphone.read(at, FRAME_LENGTH);
    const reference = this.#reference.read(at + LEAD - delay, FRAME_LENGTH);
    return { samples: heard.some(Boolean) ? filter.cancel(heard, reference) : heard, reference, unfiltered: heard };
  }
}
