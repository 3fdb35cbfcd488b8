import type { Grammar } from '../engines.ts';

export interface Arc {
  readonly from: number;
  readonly to: number;
  readonly word: string;
}

/** The smallest deterministic automaton of a grammar: the decoder's work grows with its arcs. */
export interface WordGraph {
  readonly stateCount: number;
  readonly start: number;
  readonly ends: readonly number[];
  readonly arcs: readonly Arc[];
}

/** A place in the grammar as written. `skips` are the places that an optional slot leads to without a word. */
interface Place {
  readonly id: number;
  readonly steps: [word: string, to: Place][];
  readonly skips: Place[];
}

export function wordsOf(wording: string): string[] {
  return wording.toLowerCase().match(/[\p{L}\p{N}]+(?:'\p{L}+)*/gu) ?? [];
}

/** Leaves out each wording that holds a word for which `canSay` is false, and each sentence that needs one. */
export function wordGraph(grammar: Grammar, canSay: (word: string) => boolean): WordGraph {
  let placeCount = 0;
  const newPlace = (): Place => ({ id: placeCount++, steps: [], skips: [] });
  const [first, last] = [newPlace(), newPlace()];
  for (const sentence of grammar) {
    const slots = sentence.map((slot) => slot.map(wordsOf).filter((words) => words.every(canSay)));
    if (slots.some((slot) => slot.length === 0)) continue;
    let before = first;
    for (const slot of slots) {
      const after = newPlace();
      for (const words of slot) {
        let place = before;
        for (const [index, word] of words.entries()) {
          const next = index === words.length - 1 ? after : newPlace();
          place.steps.push([word, next]);
          place = next;
        }
        if (words.length === 0) before.skips.push(after);
      }
      before = after;
    }
    before.skips.push(last);
  }
  return minimise(first, last);
}

/** Subset construction, depth first, merging states whose futures are the same. A grammar has no cycles. */
function minimise(first: Place, last: Place): WordGraph {
  const byPlaces = new Map<string, number>();
  const byFuture = new Map<string, number>();
  const ends: number[] = [];
  const arcs: Arc[] = [];

  const stateOf = (reached: readonly Place[]): number => {
    const key = reached.map(({ id }) => id).join();
    const known = byPlaces.get(key);
    if (known !== undefined) return known;

    const places = new Set(reached);
    const targets = new Map<string, Place[]>();
    for (const place of places) {
      for (const skipped of place.skips) places.add(skipped);
      for (const [word, to] of place.steps) targets.set(word, [...(targets.get(word) ?? []), to]);
    }
    const steps = [...targets.keys()].sort().map((word) => ({ word, to: stateOf(targets.get(word) ?? []) }));
    const future = JSON.stringify([places.has(last), steps]);
    const state = byFuture.get(future) ?? byFuture.size;
    if (state === byFuture.size) {
      byFuture.set(future, state);
      if (places.has(last)) ends.push(state);
      for (const step of steps) arcs.push({ from: state, ...step });
    }
    byPlaces.set(key, state);
    return state;
  };

  const start = stateOf([first]);
  return { stateCount: byFuture.size, start, ends, arcs };
}
