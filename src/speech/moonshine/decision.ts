import { withoutAnnotations } from '../annotations.ts';
import type { Grammar } from '../engines.ts';
import { NUMBER_WORDS } from '../numbers.ts';
import { acceptedText } from '../offline/acceptance.ts';
import type { Shortlist } from '../offline/shortlist.ts';
import { type Difference, differenceOf, spokenWords } from './differences.ts';
import { sumOf, type Transcript } from './search.ts';

/** A transcript with a second opinion, from the acoustic model of the small recogniser. */
interface Reviewed extends Transcript {
  /** How well its phones fit the sound, in that model's nats. Minus infinity if they do not fit in the time. */
  readonly fit: number;
  /** Its words that are in no dictionary. */
  readonly unknown: readonly string[];
}

/** A second hearing of speech that may be a command, by both recognisers. */
export interface Review {
  readonly transcripts: readonly Reviewed[];
  readonly shortlist: Shortlist | undefined;
  /** The fit of the shortlist's best sentence. */
  readonly shortlistFit: number;
}

/** An action, with the transcripts that ask for it and those that say something else. */
interface Contest<T extends Transcript = Transcript> {
  readonly action: string;
  readonly text: string;
  readonly score: number;
  readonly own: readonly T[];
  readonly rivals: readonly T[];
}

// The figures below were chosen on the tuning half of `npm run score`, except where one says otherwise.

/** A command that leads every other transcript by this many nats needs no second opinion. */
const CLEAR_LEAD = 1.5;
/** Nor does one that trails only a garbled form of itself, by no more than this. */
const GARBLED_LEAD = 1;
/**
 * By how many nats a transcript may lead a command that is still accepted. The model has never seen this device's names,
 * so it often prefers a garbled form of a true command. A clean sentence that means something else is believed.
 */
const ALLOWANCE: Readonly<Record<Difference, number>> = {
  value: -1,
  negation: 1,
  addition: 0,
  word: 0,
  wordAlone: 6,
  other: 7,
};
/** A short transcript that is less likely than this may be a command, although no sentence of the grammar came near it. */
const SURE_SCORE = -1;
const MAX_GARBLED_WORDS = 8;
/** Almost any short sound is near some single word. */
const ONE_WORD_ALLOWANCE = 1;
/** The second opinion adds up its frames as if they were independent, so its nats count for a tenth, and for four at most. */
const FIT_WEIGHT = 0.1;
const MAX_FIT_LEAD = 4;

/**
 * A transcript overrules the small recogniser if it has another value and is within two nats of Moonshine's best, or if
 * it fits the small one's own model nearly as well. A garbled one must fit much better.
 */
const VETO = { valueWithin: 2, fitLead: -10, garbledFitLead: 70 };
/** How near the best a transcript must be for its numbers to count as heard. Two held-out clips prompted this rule. */
const NUMBER_WITHIN = 2;
/** The model must write something, even for a noise. Real words have a log-probability above this, and a guess has not. */
const LEAST_SCORE = { start: -3.5, eachWord: -0.75 };

function isMadeOut({ text, score }: Transcript): boolean {
  return score >= LEAST_SCORE.start + LEAST_SCORE.eachWord * spokenWords(text).length;
}

/** The text that an agent is given for a transcript. A question mark is the model's guess, and would undo a command. */
function textOf({ sentences, text }: Transcript): string {
  return sentences[0] ?? text.replace(/\?$/, '');
}

/** The likeliest comes first. */
export function contestsOf<T extends Transcript>(transcripts: readonly T[], grammar: Grammar): Contest<T>[] {
  const actions = transcripts.map((transcript) => grammar.actionOf(textOf(transcript)));
  const contests = [...new Set(actions)].flatMap((action): Contest<T> | [] => {
    if (action === undefined) return [];
    const own = transcripts.filter((_, index) => actions[index] === action);
    const rivals = transcripts.filter((_, index) => actions[index] !== action);
    return { action, text: textOf(own[0] as T), score: own.map(({ score }) => score).reduce(sumOf), own, rivals };
  });
  return contests.sort((a, b) => b.score - a.score);
}

/** Whether speech that asks for no action may be a command all the same, which a second hearing might find. */
export function mayBeGarbled({ score, text }: Transcript): boolean {
  return score < SURE_SCORE && spokenWords(text).length <= MAX_GARBLED_WORDS;
}

/** `command` is the words of the command that the rival may overrule. */
function differenceFrom(
  command: readonly string[],
  rival: Transcript & Partial<Reviewed>,
  grammar: Grammar,
): Difference {
  const isAction = grammar.actionOf(textOf(rival)) !== undefined;
  return isAction ? 'value' : differenceOf(command, spokenWords(rival.text), rival.unknown ?? []);
}

/** The contest's command, if the model is sure of it. */
export function clearCommand(contest: Contest, grammar: Grammar): string | undefined {
  if (!contest.own.some(isMadeOut)) return undefined;
  const command = spokenWords(contest.text);
  const isHarmless = (rival: Transcript): boolean => {
    const lead = rival.score - contest.score;
    if (lead <= -CLEAR_LEAD) return true;
    return lead <= GARBLED_LEAD && command.length > 1 && differenceFrom(command, rival, grammar) === 'other';
  };
  return contest.rivals.every(isHarmless) ? contest.text : undefined;
}

/** Moonshine's likeliest command, unless the two models together prefer another transcript by more than its allowance. */
function likeliestCommand([contest]: readonly Contest<Reviewed>[], grammar: Grammar): string | undefined {
  if (!contest) return undefined;
  const command = spokenWords(contest.text);
  if (command.length === 1 && !contest.own.some(isMadeOut)) return undefined;
  const ownFit = Math.max(...contest.own.map(({ fit }) => fit));
  const overrules = (rival: Reviewed): boolean => {
    const lead = rival.score - contest.score;
    const jointLead = lead + Math.max(-MAX_FIT_LEAD, Math.min(MAX_FIT_LEAD, FIT_WEIGHT * (rival.fit - ownFit)));
    const difference = differenceFrom(command, rival, grammar);
    // Between two actions, neither model may be outvoted.
    if (difference === 'value') return Math.max(lead, jointLead) > ALLOWANCE.value;
    return (
      jointLead > (command.length === 1 ? Math.min(ALLOWANCE[difference], ONE_WORD_ALLOWANCE) : ALLOWANCE[difference])
    );
  };
  return Number.isFinite(ownFit) && !contest.rivals.some(overrules) ? contest.text : undefined;
}

/** The command that the small recogniser accepts, unless Moonshine has a transcript that tells against it. */
function smallCommand(
  { transcripts, shortlist, shortlistFit }: Review,
  contests: readonly Contest<Reviewed>[],
  grammar: Grammar,
): string | undefined {
  const text = shortlist && acceptedText(shortlist, grammar);
  if (!text?.includes(' ')) return undefined;
  const contest = contests.find(({ action }) => action === grammar.actionOf(text));
  const overrules = (rival: Reviewed): boolean => {
    const lead = rival.score - (contest?.score ?? Number.NEGATIVE_INFINITY);
    const fitLead = rival.fit - shortlistFit;
    const difference = differenceFrom(spokenWords(text), rival, grammar);
    if (difference === 'other' || difference === 'wordAlone') return lead > 0 && fitLead > VETO.garbledFitLead;
    const isLikely = rival.score > (transcripts[0] as Reviewed).score - VETO.valueWithin;
    return (difference === 'value' && isLikely && lead > 0) || (lead > -CLEAR_LEAD && fitLead > VETO.fitLead);
  };
  return (contest?.rivals ?? transcripts).some(overrules) ? undefined : text;
}

/** There are so many numbers that one of them is near any garbled word. So Moonshine must have heard it unprompted. */
function hasItsNumbers(command: string, transcripts: readonly Transcript[]): boolean {
  const likely = transcripts.filter(({ score }) => score >= (transcripts[0] as Transcript).score - NUMBER_WITHIN);
  const heard = likely.flatMap(({ text }) => spokenWords(text));
  return spokenWords(command).every((word) => !NUMBER_WORDS.has(word) || heard.includes(word));
}

/** Each recogniser accepts some commands that the other garbles, and may refuse those of the other. */
export function reviewedCommand(review: Review, grammar: Grammar): string | undefined {
  const contests = contestsOf(review.transcripts, grammar);
  const command = likeliestCommand(contests, grammar) ?? smallCommand(review, contests, grammar);
  return command && hasItsNumbers(command, review.transcripts) ? command : undefined;
}

/** The best transcript of each piece, for speech in which no command was accepted. It must not act as one after all. */
export function freeText(pieces: readonly (readonly Transcript[])[], grammar: Grammar): string | undefined {
  const texts = pieces.flatMap(([best]) => (best && isMadeOut(best) ? best.text : []));
  const text = withoutAnnotations(texts.join(' '));
  return text !== '' && grammar.actionOf(text) === undefined ? text : undefined;
}
