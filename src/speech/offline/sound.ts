import { type AcousticModel, STATES } from './acoustic-model.ts';
import { type Features, featuresOf } from './features.ts';
import { Likelihoods } from './likelihoods.ts';

/** An utterance as the search needs it. Each list has a value for each frame, and likelihoods are in nats. */
export interface Sound extends Omit<Features, 'streams'> {
  readonly model: AcousticModel;
  readonly likelihoods: Likelihoods;
  /** The likelihood along the best run of any phones at all. A word is judged by how near it comes to this. */
  readonly background: Float32Array;
  /** How far the background leads the models of silence and noise. */
  readonly lead: Float32Array;
  /** The likelihood of lying outside every word. */
  readonly pause: Float32Array;
}

interface SoundSettings {
  readonly cepstrumWeight: number;
  /** The most that a quiet and a loud frame outside the words lose to the background: many noises fit no model. */
  readonly maxPauseLoss: { readonly quiet: number; readonly loud: number };
}

/** Fifteen seconds. Longer speech would hold up the other devices. */
const MAX_FRAMES = 1500;
const NOT_SPEECH = ['SIL', '+NSN+'];
/** What the background pays for each of its phones. */
const PHONE_COST = 3;

/** A Viterbi search in which any phone may follow any other. `rows` are the likelihoods of each state. */
function backgroundOf({ stays, leaves }: AcousticModel, rows: readonly Float32Array[], frames: number): Float32Array {
  const scores = new Float64Array(rows.length).fill(Number.NEGATIVE_INFINITY);
  const sources = new Uint8Array(frames * rows.length);
  const leaving = (state: number): number => (scores[state] as number) + (leaves[state] as number);
  let [exit, exitScore] = [0, 0];
  for (let frame = 0; frame < frames; frame++) {
    for (let state = rows.length - 1; state >= 0; state--) {
      const isFirst = state % STATES === 0;
      const stay = (scores[state] as number) + (stays[state] as number);
      const enter = isFirst ? exitScore - PHONE_COST : leaving(state - 1);
      sources[frame * rows.length + state] = stay > enter ? state : isFirst ? exit : state - 1;
      scores[state] = Math.max(stay, enter) + (rows[state]?.[frame] as number);
    }
    exit = STATES - 1;
    for (let state = exit; state < rows.length; state += STATES) if (leaving(state) > leaving(exit)) exit = state;
    exitScore = leaving(exit);
  }
  const background = new Float32Array(frames);
  for (let frame = frames - 1, state = exit; frame >= 0; frame--) {
    background[frame] = rows[state]?.[frame] as number;
    state = sources[frame * rows.length + state] as number;
  }
  return background;
}

/** Takes one utterance at 16 kHz. Undefined if it is silent, or too long to be a command. */
export function analyse(model: AcousticModel, samples: Int16Array, settings: SoundSettings): Sound | undefined {
  const features = featuresOf(samples);
  if (!features || features.loudness.length > MAX_FRAMES) return undefined;
  const { loudness, skipped } = features;
  const likelihoods = new Likelihoods(model, features, settings.cepstrumWeight);
  const phoneOf = (state: number): number => Math.floor(state / STATES);
  const rows = Array.from(model.stays, (_, state) =>
    new Float32Array(loudness.length).map((_, frame) => likelihoods.at(frame, phoneOf(state), state)),
  );
  const quietRows = rows.filter((_, state) => NOT_SPEECH.includes(model.phones[phoneOf(state)] as string));
  const background = backgroundOf(model, rows, loudness.length);
  const lead = background.map((value, frame) => value - Math.max(...quietRows.map((row) => row[frame] as number)));
  const { quiet, loud } = settings.maxPauseLoss;
  const pause = background.map((value, frame) => {
    const share = loudness[frame] as number;
    return value - Math.min((lead[frame] as number) + share, quiet + (loud - quiet) * share);
  });
  return { model, likelihoods, loudness, skipped, background, lead, pause };
}
