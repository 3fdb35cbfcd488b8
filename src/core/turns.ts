import type { EventOf, VoxpinEvent } from './events.ts';

const MAX_REPLY_LENGTH = 4000;
const MAX_NOTES = 20;

/** `answered` is the earlier of `text` and `commanded`. */
type Mark = 'began' | 'sent' | 'heard' | 'text' | 'commanded' | 'answered' | 'pin' | 'sounded' | 'silent' | 'ended';
/** The panel adds to `get_state` what it read. */
export type Note = EventOf<'command' | 'instruction' | 'error' | 'notice'> & { readonly state?: object };

/** What the events of one turn add up to, for the panel, recordings and fleet figures. */
export interface TurnSummary {
  /** The typed text, or the transcript. */
  readonly question?: string;
  readonly spoken?: boolean;
  /** Its beginning, until the whole is known. */
  readonly reply: string;
  /** The latest. */
  readonly notes: readonly Note[];
  readonly outcome?: EventOf<'turn'>['outcome'];
  /** When each thing first happened. */
  readonly marks: Readonly<Partial<Record<Mark, number>>>;
}

export const NO_TURN: TurnSummary = { reply: '', notes: [], marks: {} };

function marked(turn: TurnSummary, marks: TurnSummary['marks']): TurnSummary {
  return { ...turn, marks: { ...marks, ...turn.marks } };
}

function noted(turn: TurnSummary, note: Note): TurnSummary {
  return { ...turn, notes: [...turn.notes.slice(1 - MAX_NOTES), note] };
}

/** Gives the same object for an event that tells nothing of a turn, and otherwise a new one. */
export function withEvent(turn: TurnSummary, event: VoxpinEvent): TurnSummary {
  const { at } = event;
  switch (event.type) {
    case 'typed':
      return marked({ ...turn, question: event.text }, { began: at, sent: at });
    case 'utterance':
      return marked({ ...turn, spoken: true }, { began: at - event.durationMs, sent: at });
    case 'heard':
      // Some servers give typed text back as a transcript.
      if (!turn.spoken && turn.question !== undefined) return turn;
      return marked({ ...turn, spoken: true, question: event.text }, { heard: at });
    case 'delta': {
      const reply = (turn.reply + event.text).slice(0, MAX_REPLY_LENGTH);
      return event.text === '' ? turn : marked({ ...turn, reply }, { text: at, answered: at });
    }
    case 'reply':
      return { ...turn, reply: event.text };
    case 'command':
    case 'instruction':
      return marked(noted(turn, event), { commanded: at, answered: at });
    case 'error':
    case 'notice':
      return noted(turn, event);
    case 'pin':
    case 'pwm':
      return event.taskId === undefined ? turn : marked(turn, { pin: at });
    case 'state':
      return event.state === 'speaking' && !turn.outcome ? marked(turn, { sounded: at }) : turn;
    case 'playback':
      return marked(turn, { sounded: at - event.playedMs, silent: at });
    case 'turn':
      return marked({ ...turn, outcome: event.outcome }, { ended: at });
    default:
      return turn;
  }
}
