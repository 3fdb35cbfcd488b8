import type { EventOf, VoxpinEvent } from '../../core/events.ts';

export const KEPT_TURNS = 100;
const MAX_REPLY_LENGTH = 4000;
const MAX_NOTES = 20;

export type Mark = 'began' | 'sent' | 'heard' | 'answered' | 'pin' | 'sounded' | 'silent';
export type Note = EventOf<'command' | 'instruction' | 'error' | 'notice'>;

/** One exchange, or one thing that happened outside any. A change makes a new object, so that the others are not drawn again. */
export interface TurnView {
  readonly id: string;
  readonly question?: string;
  readonly spoken?: boolean;
  readonly reply: string;
  readonly notes: readonly Note[];
  readonly outcome?: EventOf<'turn'>['outcome'];
  /** When each thing first happened. */
  readonly marks: Readonly<Partial<Record<Mark, number>>>;
}

function marked(turn: TurnView, marks: TurnView['marks']): TurnView {
  return { ...turn, marks: { ...marks, ...turn.marks } };
}

function noted(turn: TurnView, note: Note): TurnView {
  return { ...turn, notes: [...turn.notes.slice(1 - MAX_NOTES), note] };
}

function after(turn: TurnView, event: VoxpinEvent): TurnView | undefined {
  const { at } = event;
  switch (event.type) {
    case 'typed':
      return marked({ ...turn, question: event.text }, { began: at, sent: at });
    case 'utterance':
      return marked({ ...turn, spoken: true }, { began: at - event.durationMs, sent: at });
    case 'heard':
      return marked({ ...turn, spoken: true, question: event.text }, { heard: at });
    case 'delta':
      return marked({ ...turn, reply: (turn.reply + event.text).slice(0, MAX_REPLY_LENGTH) }, { answered: at });
    case 'reply':
      return { ...turn, reply: event.text };
    case 'command':
    case 'instruction':
      return marked(noted(turn, event), { answered: at });
    case 'error':
    case 'notice':
      return noted(turn, event);
    case 'pin':
    case 'pwm':
      return event.taskId === undefined ? undefined : marked(turn, { pin: at });
    case 'playback':
      return marked(turn, { sounded: at - event.playedMs, silent: at });
    case 'turn':
      return turn.spoken || turn.question || turn.reply || turn.notes.length > 0
        ? { ...turn, outcome: event.outcome }
        : undefined;
    default:
      return undefined;
  }
}

/** Folds events into the latest turns. */
export class Turns {
  readonly #turns = new Map<string, TurnView>();
  #loose = 0;
  #lastTaskId: string | undefined;

  get all(): TurnView[] {
    return [...this.#turns.values()];
  }

  add(event: VoxpinEvent): void {
    if (event.type === 'state') {
      const turn = this.#turns.get(this.#lastTaskId ?? '');
      if (turn && !turn.outcome && event.state === 'speaking')
        this.#turns.set(turn.id, marked(turn, { sounded: event.at }));
      return;
    }
    const id = event.taskId ?? `\0${++this.#loose}`;
    const turn = after(this.#turns.get(id) ?? { id, reply: '', notes: [], marks: {} }, event);
    if (!turn) return;
    this.#lastTaskId = event.taskId ?? this.#lastTaskId;
    this.#turns.set(id, turn);
    if (this.#turns.size > KEPT_TURNS) this.#turns.delete(this.#turns.keys().next().value as string);
  }
}
