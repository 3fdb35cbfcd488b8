import { FRAME_SAMPLES, levelsOf } from '../../audio/levels.ts';
import { sampleCount } from '../../audio/pcm.ts';

export interface Speech {
  readonly samples: Int16Array;
  /** Its root mean square where it is loud. */
  readonly level: number;
}

/** A way to present speech to the model. */
interface View {
  readonly level: number;
  readonly paddingMs: number;
  /** The share of each sample that comes from the one before, which dulls a hiss. */
  readonly smoothing: number;
}

/** The level of an utterance is that of its tenth loudest frame, which a click or a knock does not reach. */
const LOUD_FRAMES = 10;
/** Its speech runs from the first to the last frame within 10 dB of that level. */
const SPEECH_RATIO = 0.32;
/** It also takes in any sound within 22 dB that adjoins it. What is left out is the room, in which the model finds words. */
const ADJOINING_RATIO = 0.08;
const ADJOINING_GAP_FRAMES = 15;
/** 4 s. Longer talk may go on more softly after a pause, so all of its sound is kept. */
const MAX_SHORT_FRAMES = 200;
/** Sound within 6 dB of the quietest tenth of the frames is steady noise. */
const FLOOR_RATIO = 2;
const MARGIN_FRAMES = 10;
/** The model mishears the first and last words of a clip that starts or ends with them, so silence is put around it. */
const PLAIN: View = { level: 0.15, paddingMs: 300, smoothing: 0 };
/** Small changes like these alter what the model mishears, although it gives each mistake a high score. */
const ALTERED: View = { level: 0.3, paddingMs: 600, smoothing: 0.47 };
/** 15 s. The model's time and memory grow with the square of the length. */
const MAX_PIECE_FRAMES = 750;

function rendered({ samples, level }: Speech, view: View): Float32Array {
  const padding = sampleCount(view.paddingMs);
  const gain = view.level / level / 32_768;
  const sound = new Float32Array(samples.length + 2 * padding);
  for (let index = 0; index < samples.length; index++) {
    const sample = samples[index] as number;
    sound[padding + index] = gain * (sample + view.smoothing * ((samples[index - 1] ?? 0) - sample));
  }
  return sound;
}

/** The first frame of the quietest tenth of a second in the last third of a piece that starts at `start`. */
function cutAfter(start: number, levels: readonly number[]): number {
  const from = start + (MAX_PIECE_FRAMES * 2) / 3;
  const candidates = levels.slice(from, start + MAX_PIECE_FRAMES);
  const loudness = candidates.map((_, index) => Math.max(...levels.slice(from + index - 2, from + index + 3)));
  return from + loudness.indexOf(Math.min(...loudness));
}

/** The furthest frame that sound reaches from `frame` in one direction, with no long gap. */
function edgeOf(isSound: readonly boolean[], frame: number, direction: 1 | -1): number {
  let edge = frame;
  for (let next = frame; Math.abs(next - edge) <= ADJOINING_GAP_FRAMES; next += direction) {
    if (isSound[next]) edge = next;
  }
  return edge;
}

/** The speech in an utterance, or undefined if it is silent. */
export function trim(samples: Int16Array): Speech | undefined {
  const levels = levelsOf(samples);
  const sorted = levels.toSorted((a, b) => a - b);
  const [floor = 0, level = 0] = [sorted[Math.floor(sorted.length / 10)], sorted.at(-LOUD_FRAMES)];
  if (level === 0) return undefined;
  const isSpeech = levels.map((value) => value >= level * SPEECH_RATIO);
  const isSound = levels.map((value) => value > Math.max(level * ADJOINING_RATIO, floor * FLOOR_RATIO));
  const isShort = isSpeech.lastIndexOf(true) - isSpeech.indexOf(true) <= MAX_SHORT_FRAMES;
  const kept = isShort ? isSpeech : isSpeech.map((loud, frame) => loud || isSound[frame]);
  const first = Math.max(0, edgeOf(isSound, kept.indexOf(true), -1) - MARGIN_FRAMES);
  const end = edgeOf(isSound, kept.lastIndexOf(true), 1) + 1 + MARGIN_FRAMES;
  return { samples: samples.subarray(first * FRAME_SAMPLES, end * FRAME_SAMPLES), level };
}

/** Speech as the model hears it best: at a standard level, between silences and, if it is long, in pieces. */
export function piecesOf({ samples, level }: Speech): Float32Array[] {
  const levels = levelsOf(samples);
  const pieces: Float32Array[] = [];
  for (let start = 0, end = 0; start < levels.length; start = end) {
    end = levels.length - start > MAX_PIECE_FRAMES ? cutAfter(start, levels) : levels.length;
    pieces.push(rendered({ samples: samples.subarray(start * FRAME_SAMPLES, end * FRAME_SAMPLES), level }, PLAIN));
  }
  return pieces;
}

/** Two versions of speech that is one piece. */
export function viewsOf(speech: Speech): Float32Array[] {
  return [PLAIN, ALTERED].map((view) => rendered(speech, view));
}
