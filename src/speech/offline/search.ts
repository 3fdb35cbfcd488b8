import { STATES } from './acoustic-model.ts';
import type { Node } from './phone-graph.ts';
import type { Sound } from './sound.ts';

/** The frames from `start` up to `end`. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

export interface HeardPhone extends Span {
  /** Its log likelihood less the background's. */
  readonly fit: number;
}

export interface HeardWord extends Span {
  readonly word: string;
  readonly phones: readonly HeardPhone[];
}

export interface Path {
  /** Its log likelihood less the background's, in nats. */
  readonly score: number;
  readonly words: readonly HeardWord[];
}

/** A path as it left a node. */
interface Trail {
  readonly node: Node;
  readonly end: number;
  readonly score: number;
  readonly before: Trail | undefined;
}

interface SearchOptions extends Partial<Span> {
  /** A path is dropped once it is this many nats behind the best. */
  readonly beam?: number;
  /** A word that the sentence may not hold. */
  readonly without?: string;
}

/** In nats. It keeps short words from being heard in noise. */
const WORD_COST = 8;
/** The beam narrows to keep about this many nodes, which bounds the work whatever the grammar. */
const MAX_ACTIVE = 1000;
/** The best path loses about this many nats a frame to the background. */
const ENTRY_SLACK = 2;
const NO_BEAM = 1e6;
const NONE = -1e30;

/** The best paths that are in a node: one about to enter it, and one in each of its states. */
class Paths {
  readonly node: Node;
  entering = NONE;
  first = NONE;
  middle = NONE;
  last = NONE;
  best = NONE;
  enteringTrail: Trail | undefined;
  firstTrail: Trail | undefined;
  middleTrail: Trail | undefined;
  lastTrail: Trail | undefined;

  constructor(node: Node) {
    this.node = node;
  }

  /** Moves each path on by one frame. */
  advance({ model, likelihoods, pause }: Sound, frame: number): void {
    const { word, phone, senones } = this.node;
    if (word === undefined) {
      if (this.entering > this.last) this.lastTrail = this.enteringTrail;
      this.last = Math.max(this.last, this.entering) + (pause[frame] as number);
    } else {
      const { stays, leaves } = model;
      const at = phone * STATES;
      const toLast = this.middle + (leaves[at + 1] as number);
      const toMiddle = this.first + (leaves[at] as number);
      const inLast = this.last + (stays[at + 2] as number);
      const inMiddle = this.middle + (stays[at + 1] as number);
      const inFirst = this.first + (stays[at] as number);
      if (toLast > inLast) this.lastTrail = this.middleTrail;
      if (toMiddle > inMiddle) this.middleTrail = this.firstTrail;
      if (this.entering > inFirst) this.firstTrail = this.enteringTrail;
      this.last = Math.max(toLast, inLast);
      this.middle = Math.max(toMiddle, inMiddle);
      this.first = Math.max(this.entering, inFirst) + likelihoods.at(frame, phone, senones[0] as number);
      if (this.middle > NONE) this.middle += likelihoods.at(frame, phone, senones[1] as number);
      if (this.last > NONE) this.last += likelihoods.at(frame, phone, senones[2] as number);
    }
    this.entering = NONE;
    this.best = Math.max(this.first, this.middle, this.last);
  }
}

function costOf(node: Node): number {
  return node.startsWord ? WORD_COST : 0;
}

function sumOf(values: Float32Array, { start, end }: Span): number {
  return values.subarray(start, end).reduce((sum, value) => sum + value, 0);
}

function wordsAlong(last: Trail, first: number, { background }: Sound): HeardWord[] {
  const words: HeardWord[] = [];
  let phones: HeardPhone[] = [];
  for (let trail: Trail | undefined = last; trail; trail = trail.before) {
    const { node, end, score, before } = trail;
    if (node.word === undefined) continue;
    const start = before?.end ?? first;
    phones.unshift({
      start,
      end,
      fit: score - (before?.score ?? 0) + costOf(node) - sumOf(background, { start, end }),
    });
    if (!node.startsWord) continue;
    words.unshift({ word: node.word, start, end: phones.at(-1)?.end ?? end, phones });
    phones = [];
  }
  return words;
}

/** The score below which a path is dropped. */
function floorOf(active: readonly Paths[], beam: number): number {
  const floor = active.reduce((most, { best }) => Math.max(most, best), NONE) - beam;
  if (active.length <= MAX_ACTIVE) return floor;
  // Every eighth is enough to tell where the cut lies.
  const sample = new Float64Array(active.length >> 3).map((_, index) => active[index << 3]?.best as number).sort();
  return Math.max(floor, sample.at(-MAX_ACTIVE / 8) as number);
}

/** The sentence that fits best, by a Viterbi beam search from the nodes `first`. Undefined if no path reaches an end. */
export function search(sound: Sound, first: readonly Node[], options: SearchOptions = {}): Path | undefined {
  const { model, likelihoods, background } = sound;
  const { beam = NO_BEAM, without, start = 0, end = background.length } = options;
  const byNode: (Paths | undefined)[] = [];
  let active: Paths[] = [];
  const enter = (nodes: readonly Node[], trail: Trail | undefined, frame: number, floor: number): void => {
    for (const node of nodes) {
      const { id, word, phone, senones } = node;
      const score = (trail?.score ?? 0) - costOf(node);
      if (word && (word === without || score + likelihoods.at(frame, phone, senones[0] as number) < floor)) continue;
      while (byNode.length <= id) byNode.push(undefined);
      let paths = byNode[id];
      if (!paths) {
        paths = new Paths(node);
        byNode[id] = paths;
        active.push(paths);
      }
      if (score <= paths.entering) continue;
      paths.entering = score;
      paths.enteringTrail = trail;
    }
  };

  enter(first, undefined, start, NONE);
  let exits: Trail[] = [];
  for (let frame = start; frame < end; frame++) {
    for (const paths of active) paths.advance(sound, frame);
    const floor = floorOf(active, beam);
    exits = [];
    active = active.filter(({ node, best, last, lastTrail }) => {
      const score = node.word ? last + (model.leaves[(node.phone + 1) * STATES - 1] as number) : last;
      if (score >= floor) exits.push({ node, end: frame + 1, score, before: lastTrail });
      if (best < floor) byNode[node.id] = undefined;
      return best >= floor;
    });
    if (frame + 1 === end) break;
    const nextFloor = floor + (background[frame + 1] as number) - ENTRY_SLACK;
    for (const trail of exits) enter(trail.node.next(), trail, frame + 1, nextFloor);
  }
  const [last] = exits.filter(({ node }) => node.isFinal).sort((a, b) => b.score - a.score);
  return last && { score: last.score - sumOf(background, { start, end }), words: wordsAlong(last, start, sound) };
}
