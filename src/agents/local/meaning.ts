import type { Thing } from './things.ts';

/** What a name, or a word such as "it", may stand for. */
export interface Reference {
  /** The things that it fits best. */
  readonly best: readonly Thing[];
  /** Every thing that it fits, from which "all" takes and a place chooses. */
  readonly all: readonly Thing[];
  /** False where the user must be asked first. */
  readonly isSure: boolean;
  /** It stands for the things last spoken of, if those are among `all`. */
  readonly isPronoun?: boolean;
}

/** What a sentence does to things. */
type Act = 'set' | 'increase' | 'decrease' | 'toggle' | 'ask';
/** What a sentence says to the agent itself. */
type Remark = 'help' | 'cancel' | 'thanks' | 'yes' | 'both' | 'answer';

/** What some words add to their sentence. A later part overrides an earlier one of the same clause. */
export interface Meaning {
  readonly act?: Act | Remark;
  /** A tool to run, for one of its phrases. */
  readonly command?: string;
  /** On or off, a level, or one of a thing's options. */
  readonly value?: boolean | number | string;
  /** The size of an increase or a decrease. */
  readonly by?: number;
  /** `value` is a share of the thing's range. */
  readonly inPercent?: boolean;
  /** "The minimum", which for a light is not yet off. */
  readonly isLeast?: boolean;
  /** It was said with "open" or "close". */
  readonly opens?: boolean;
  /** A question that asks for something to be done, as "can you" does. */
  readonly isRequest?: boolean;

  /** A duration is counts and units in turn. A last count, as in "an hour and a half", has the unit before it. */
  readonly count?: number;
  readonly unitMs?: number;

  readonly name?: Reference;
  /** The things that are in the place named. */
  readonly place?: readonly Thing[];
  /**
   * All that the name fits, as in "all the lights", or every `thing` there is. A word that is `collective`, such as
   * "both", means that of a lone name, but in "both the light and the fan" only gathers the list.
   */
  readonly every?: 'named' | 'collective' | 'thing';

  /** What follows belongs to a further thing of this clause, or to a further clause. */
  readonly next?: 'thing' | 'clause';
}
