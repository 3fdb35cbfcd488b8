import type { VoiceDetector } from './fvad.ts';
import { LevelMeter } from './level-meter.ts';
import { concat, sampleCount } from './pcm.ts';

export interface SpeechGateOptions {
  /** How much of what came before the first speech is delivered with it. */
  readonly preRollMs: number;
  readonly endSilenceMs: number;
}

/** Called from within `push`: `start`, then `audio` with the pre-roll and all that follows, then `end`. */
export interface SpeechListener {
  start(): void;
  audio(samples: Int16Array): void;
  end(): void;
}

/** Finds utterances in a 16 kHz stream. */
export interface SpeechGate {
  /** Takes a chunk of any length. */
  push(samples: Int16Array): void;
  /** Drops the open utterance and the pre-roll without calling `end`. The noise floor stays. */
  reset(): void;
  close(): void;
}

interface Frame {
  readonly samples: Int16Array;
  readonly levelDb: number;
  readonly voice: boolean;
}

const FRAME_MS = 20;
const FRAME_SAMPLES = sampleCount(FRAME_MS);
/** How far back a start may be dated. Speech at the very start of a stream shows as such only once it dips. */
const LOOK_BACK_FRAMES = 50;
/** How far above the noise floor a frame must be to count. */
const MARGIN_DB = 2;
/** Noise itself often passes that margin for a frame or two, but not this one. */
const CLEAR_MARGIN_DB = 5;
/** How far a sound must fall from its peak, while it still counts, to be a syllable. */
const FALL_DB = 6;
/** A shorter sound is a click or a knock. */
const MIN_SYLLABLE_FRAMES = 6;
/** The voice detector gives up early on a quiet speaker, so it need not vouch for the whole syllable. */
const MIN_VOICE_FRAMES = 4;

function standsOut(frame: Frame, floorDb: number): boolean {
  return frame.levelDb > floorDb + MARGIN_DB;
}

function isClearVoice(frame: Frame, floorDb: number): boolean {
  return frame.voice && frame.levelDb > floorDb + CLEAR_MARGIN_DB;
}

/**
 * Whether the frames hold a syllable: a run above the floor, with voice in it, that sinks from its peak before it ends.
 * A fan or a tone that is switched on stands above the floor too, but stays level.
 */
function hasSyllable(frames: readonly Frame[], from: number, floorDb: number): boolean {
  let runStart = from;
  let voiceFrames = 0;
  let peakDb = floorDb;
  let fell = false;
  for (let index = from; index < frames.length; index++) {
    const frame = frames[index] as Frame;
    if (!standsOut(frame, floorDb)) {
      runStart = index + 1;
      voiceFrames = 0;
      peakDb = floorDb;
      fell = false;
      continue;
    }
    if (isClearVoice(frame, floorDb)) voiceFrames++;
    if (index === runStart) continue;
    // A run's last frame never counts: any sound falls in the frame in which it is switched off.
    const { levelDb } = frames[index - 1] as Frame;
    peakDb = Math.max(peakDb, levelDb);
    fell ||= peakDb - levelDb >= FALL_DB;
    if (fell && index + 1 - runStart >= MIN_SYLLABLE_FRAMES && voiceFrames >= MIN_VOICE_FRAMES) return true;
  }
  return false;
}

class Gate implements SpeechGate {
  readonly #preRollFrames: number;
  readonly #endSilenceMs: number;
  readonly #listener: SpeechListener;
  readonly #meter = new LevelMeter();
  readonly #frame = new Int16Array(FRAME_SAMPLES);
  #detector: VoiceDetector | undefined;
  #filled = 0;
  /** The latest frames while no utterance is open. */
  #held: Frame[] = [];
  #open = false;
  #silentMs = 0;

  constructor(detector: VoiceDetector, options: SpeechGateOptions, listener: SpeechListener) {
    this.#detector = detector;
    this.#preRollFrames = Math.ceil(options.preRollMs / FRAME_MS);
    this.#endSilenceMs = options.endSilenceMs;
    this.#listener = listener;
  }

  push(samples: Int16Array): void {
    for (let offset = 0; offset < samples.length && this.#detector; ) {
      const piece = samples.subarray(offset, offset + FRAME_SAMPLES - this.#filled);
      offset += piece.length;
      this.#frame.set(piece, this.#filled);
      this.#filled += piece.length;
      if (this.#open) this.#listener.audio(piece);
      if (this.#filled === FRAME_SAMPLES) this.#judge(this.#detector);
    }
  }

  reset(): void {
    this.#open = false;
    this.#filled = 0;
    this.#held = [];
  }

  close(): void {
    this.reset();
    this.#detector?.close();
    this.#detector = undefined;
  }

  #judge(detector: VoiceDetector): void {
    this.#filled = 0;
    const samples = this.#frame.slice();
    const frame = { samples, levelDb: this.#meter.measure(samples), voice: detector.isVoice(samples) };
    if (this.#open) this.#watchForEnd(frame, this.#meter.floorDb);
    else this.#watchForStart(frame, this.#meter.floorDb);
  }

  #watchForStart(frame: Frame, floorDb: number): void {
    const held = this.#held;
    if (held.push(frame) > this.#preRollFrames + LOOK_BACK_FRAMES) held.shift();
    const from = Math.max(0, held.length - LOOK_BACK_FRAMES);
    if (!hasSyllable(held, from, floorDb)) return;
    const onset = held.findIndex((other, index) => index >= from && standsOut(other, floorDb));
    this.#held = [];
    this.#open = true;
    this.#silentMs = 0;
    this.#listener.start();
    if (!this.#open) return;
    this.#listener.audio(concat(held.slice(Math.max(0, onset - this.#preRollFrames)).map(({ samples }) => samples)));
  }

  #watchForEnd(frame: Frame, floorDb: number): void {
    this.#silentMs = isClearVoice(frame, floorDb) ? 0 : this.#silentMs + FRAME_MS;
    if (this.#silentMs < this.#endSilenceMs) return;
    this.#open = false;
    this.#listener.end();
  }
}

export async function createSpeechGate(options: SpeechGateOptions, listener: SpeechListener): Promise<SpeechGate> {
  const { createVoiceDetector } = await import('./fvad.ts');
  return new Gate(createVoiceDetector(), options, listener);
}
