import type { State } from '../core/events.ts';

interface Facts {
  /** The session is up. */
  readonly online: boolean;
  /** The user is talking, or has said the wake phrase. */
  readonly attentive: boolean;
  /** The microphone streams without pause. */
  readonly streaming: boolean;
  /** A reply is owed. */
  readonly waiting: boolean;
  readonly sounding: boolean;
}

/** The state is derived from the facts and never stored, so it cannot outlive its cause. */
export function stateOf({ online, attentive, streaming, waiting, sounding }: Facts): State {
  if (online && attentive) return 'listening';
  if (sounding) return 'speaking';
  if (!online) return 'offline';
  if (waiting) return 'thinking';
  return streaming ? 'listening' : 'idle';
}
