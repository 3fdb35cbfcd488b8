import type { Profile } from '../profile/schema.ts';

/**
 * How much of the microphone's sound is looked at. While the device can take no request it still notes the `onsets` of
 * speech, so that it does not come in at the middle of a sentence.
 */
export type Hearing = 'all' | 'onsets' | 'nothing';

interface Situation {
  readonly online: boolean;
  /** A reply is awaited. */
  readonly waiting: boolean;
  /** The microphone may be picking up the speaker. */
  readonly ownSound: boolean;
  /** The speaker's sound is a reply, and is taken out of the microphone's. */
  readonly cancelled: boolean;
}

/** For a device that is not muted, and whose talk button is up. */
export function hearingOf(audio: Profile['audio'], { online, waiting, ownSound, cancelled }: Situation): Hearing {
  if (!online) return ownSound ? 'nothing' : 'onsets';
  if (audio.echoCancelled) return 'all';
  if (ownSound) return cancelled ? 'all' : 'nothing';
  return waiting && audio.listen !== 'open' && audio.listen !== 'wake' ? 'onsets' : 'all';
}
