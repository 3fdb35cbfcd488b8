import type { HeardPhone, Path, Span } from './search.ts';
import type { Sound } from './sound.ts';

/** What tells a sentence that was said from one that merely fits best. */
export interface Evidence {
  /** The mean of its phones' fits, in nats a frame. A short phone counts as much as a long one. */
  readonly fit: number;
  /** How far the fit of its worst word lies below `fit`. */
  readonly worstWord: number;
  /** The mean log of its phones' lengths against a usual one. Phones that were not said are squeezed. */
  readonly length: number;
  /** The log of its number of phones against a usual number. */
  readonly phones: number;
  /** The loudness of its faintest word. */
  readonly faintestWord: number;
  /** How far it falls short of sounding more like speech than like noise, in nats a frame. */
  readonly noisiness: number;
  /** Each grows as the log of a time: that of the speech before it, after it and between its words, and of its pauses. */
  readonly speechBefore: number;
  readonly speechAfter: number;
  readonly speechBetween: number;
  readonly pauses: number;
}

const USUAL = { phoneFrames: 8, phones: 7, strayFrames: 5, pauseFrames: 10 };
/** A phone gains nothing by being longer. */
const LONG_PHONE_FRAMES = 15;
/** A frame is speech if the background leads silence and noise by more. */
const SPEECH_LEAD = 2.5;

const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);
const mean = (values: readonly number[]): number => sum(values) / values.length;
const lengthOf = ({ start, end }: Span): number => end - start;
const fitOf = (phones: readonly HeardPhone[]): number => mean(phones.map((phone) => phone.fit / lengthOf(phone)));

export function evidenceOf({ loudness, lead }: Sound, { words }: Path): Evidence {
  const phones = words.flatMap((word) => word.phones);
  const [start, end] = [words[0]?.start ?? 0, words.at(-1)?.end ?? 0];
  const speech = loudness.map((share, frame) => ((lead[frame] as number) > SPEECH_LEAD ? share : 0));
  const speechIn = (span: Partial<Span>): number => sum(speech.slice(span.start, span.end));
  return {
    fit: fitOf(phones),
    worstWord: fitOf(phones) - Math.min(...words.map((word) => fitOf(word.phones))),
    length: mean(phones.map((phone) => Math.log(Math.min(lengthOf(phone), LONG_PHONE_FRAMES) / USUAL.phoneFrames))),
    phones: Math.log(phones.length / USUAL.phones),
    faintestWord: Math.min(...words.map((word) => mean(loudness.slice(word.start, word.end)))),
    noisiness: Math.max(0, SPEECH_LEAD - mean([...lead.subarray(start, end)])),
    speechBefore: Math.log1p(speechIn({ end: start }) / USUAL.strayFrames),
    speechAfter: Math.log1p(speechIn({ start: end }) / USUAL.strayFrames),
    speechBetween: Math.log1p((speechIn({ start, end }) - sum(words.map(speechIn))) / USUAL.strayFrames),
    pauses: Math.log1p((end - start - sum(words.map(lengthOf))) / USUAL.pauseFrames),
  };
}

/** The weighted sum of the evidence. */
export function confidenceOf(evidence: Evidence, weights: Partial<Evidence>): number {
  return sum(Object.entries(weights).map(([name, weight]) => weight * evidence[name as keyof Evidence]));
}
