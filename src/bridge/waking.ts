import type { EchoCanceller } from '../audio/echo/canceller.ts';
import { sampleCount } from '../audio/pcm.ts';
import { phrasesOf } from '../audio/phrases.ts';
import type { Loudness } from '../audio/speech-level.ts';
import { type Clock, Timer } from '../core/clock.ts';
import type { Events } from '../core/events.ts';
import type { Profile } from '../profile/schema.ts';
import { FollowUp } from './follow-up.ts';
import { HeldSpeech } from './held-speech.ts';

/** Both searches take an utterance from its start. It may still be going on. */
export interface WakeSpotter {
  /** The offset at which the wake phrase ends, if the utterance starts with it. */
  find(samples: Int16Array): Promise<number | undefined>;
  isStop(samples: Int16Array): Promise<boolean>;
}

interface WakingParts {
  readonly spotter: WakeSpotter;
  /** The canceller that the speech has come through, if any. */
  readonly echo: EchoCanceller | undefined;
  readonly profile: Profile;
  readonly clock: Clock;
  readonly events: Events;
}

interface WakeListener {
  /** The phrase was said, or "stop" over a reply. */
  interrupt(): void;
  /** The phrase came alone, so the user is waiting for a sign. */
  cue(): void;
  /** Speech that is meant for the platform. Unless it is `whole`, the utterance is still going on. */
  addressed(samples: Int16Array, whole: boolean): void;
  failed(error: unknown): void;
  /** `awake` may have changed. */
  changed(): void;
}

/** How long the device waits for a request after the phrase, or for the answer to a question. */
export const AWAKE_MS = 8000;
/** An utterance is searched at each pause, and at this length if it has had none. */
const SEARCH_LENGTH = sampleCount(3000);
/** A search of this much settles it: the phrase would have been in there. */
const CONCLUSIVE_LENGTH = sampleCount(2000);

/**
 * Keeps speech on the device until the wake phrase has been heard. The request may follow in one breath, or after a
 * cue. The phrase is sought while the user is still talking, so that the platform can work during the closing silence.
 */
export class Waking {
  readonly #spotter: WakeSpotter;
  readonly #echo: EchoCanceller | undefined;
  readonly #events: Events;
  readonly #listener: WakeListener;
  readonly #window: Timer;
  readonly #followUp = new FollowUp();
  /** The utterances that are not settled yet. One that has ended may still be waiting for its search. */
  readonly #unsettled = new Set<HeldSpeech>();
  #current: HeldSpeech | undefined;
  /** As it was when the phrase was said. No fainter sound is the request that is awaited. */
  #backgroundDb = Number.NEGATIVE_INFINITY;
  #searches: Promise<void> = Promise.resolve();

  constructor({ spotter, echo, profile, clock, events }: WakingParts, listener: WakeListener) {
    this.#spotter = spotter;
    this.#echo = echo;
    this.#events = events;
    this.#listener = listener;
    this.#window = new Timer(clock);
    if (profile.audio.listen === 'wake') events.on((event) => this.#followUp.follow(event));
  }

  get awake(): boolean {
    return this.#window.pending || [...this.#unsettled].some((held) => this.#isAddressed(held));
  }

  /** The utterance in progress is meant for the device. */
  get addressed(): boolean {
    return this.#current !== undefined && this.#isAddressed(this.#current);
  }

  start(overReply: boolean): void {
    this.#current = new HeldSpeech(this.#window.pending, overReply);
    this.#unsettled.add(this.#current);
  }

  audio(samples: Int16Array): void {
    const held = this.#current;
    if (!held) return;
    held.origin ??= this.#echo && this.#echo.position - samples.length;
    held.push(samples);
    for (const start of held.starts) {
      const beyond = held.length - start - SEARCH_LENGTH;
      if (beyond >= 0 && beyond < samples.length) this.#queueSearch(held, start);
    }
  }

  speech(loudness: Loudness, faint: boolean): void {
    const held = this.#current;
    // Over a reply, what is faint is what is left of its echo.
    if (!held || (faint && held.overReply)) return;
    held.markSpeech(loudness);
    if (held.holdsRequest) this.#send(held);
  }

  pause(): void {
    const held = this.#current;
    if (held) for (const start of [...held.starts].reverse()) this.#queueSearch(held, start);
  }

  /** What came before may have been noise or other talk, so the phrase may begin here too. */
  louder(withinMs: number): void {
    const held = this.#current;
    if (!held || this.#isAddressed(held)) return;
    held.expected = this.#window.pending;
    held.starts.add(held.length - sampleCount(withinMs));
  }

  end(): void {
    const held = this.#current;
    if (!held) return;
    this.#current = undefined;
    held.ended = true;
    if (held.phraseEnd !== undefined) this.#settleAfterPhrase(held);
    else this.#queue(async () => (held.phraseEnd === undefined ? this.#drop(held) : undefined));
  }

  replyBegan(): void {
    this.#window.clear();
  }

  /** Nothing is awaited or playing any more. */
  replyOver(): void {
    if (this.#followUp.asked) this.#stayAwake();
  }

  /** The utterance in progress gets no end. */
  cutOff(): void {
    if (this.#current) this.#drop(this.#current);
  }

  /** Forgets all speech. A question that was asked stays open. */
  reset(): void {
    this.#unsettled.clear();
    this.#current = undefined;
    this.#window.clear();
  }

  /** The platform has said whether it wants an answer, so the reply's text does not decide. */
  forgetQuestion(): void {
    this.#followUp.cancel();
    this.#window.clear();
  }

  /** Forgets the question too. */
  sleep(): void {
    this.reset();
    this.#followUp.cancel();
  }

  #isAddressed(held: HeldSpeech): boolean {
    return held.phraseEnd !== undefined || (held.expected && held.starts.size > 0 && this.#isCaller(held));
  }

  #isCaller({ loudness }: HeldSpeech): boolean {
    return loudness.peakDb >= this.#backgroundDb;
  }

  #queue(step: () => Promise<void>): void {
    this.#searches = this.#searches.then(step);
  }

  #queueSearch(held: HeldSpeech, from: number): void {
    this.#queue(() =>
      this.#search(held, from).catch((error: unknown) => {
        this.#drop(held);
        this.#listener.failed(error);
      }),
    );
  }

  async #search(held: HeldSpeech, from: number): Promise<void> {
    if (!this.#unsettled.has(held) || held.phraseEnd !== undefined || !held.starts.has(from)) return;
    const samples = held.samples(from);
    const conclusive = samples.length >= CONCLUSIVE_LENGTH;
    const origin = (held.origin ?? 0) + from;
    const said = async <T>(search: (sound: Int16Array) => Promise<T>): Promise<T | undefined> => {
      const result = await search(samples);
      // The device's own words must not count, so whatever is found is sought in the speaker's sound too.
      for (const own of result ? this.#ownSounds(origin, samples.length) : []) if (await search(own)) return undefined;
      return result;
    };
    const found = await said((sound) => this.#spotter.find(sound));
    const mayBeStop = found === undefined && held.overReply && !conclusive;
    const stop = mayBeStop && (await said((sound) => this.#spotter.isStop(sound)));
    if (!this.#unsettled.has(held)) return;
    if (found !== undefined) {
      held.phraseEnd = from + found;
      this.#backgroundDb = held.loudness.backgroundDb;
      this.#window.clear();
      this.#events.report({ type: 'wake' });
      this.#listener.interrupt();
      this.#settleAfterPhrase(held);
      this.#listener.changed();
    } else if (stop) {
      this.sleep();
      this.#listener.interrupt();
    } else if (this.#isAddressed(held)) this.#send(held, from);
    else if (conclusive) held.starts.delete(from);
  }

  /** What leaked, if the echo's delay is as measured. Dropped sound changes the delay, so each phrase played counts too. */
  #ownSounds(from: number, length: number): Int16Array[] {
    if (!this.#echo) return [];
    const played = this.#echo.played(from, length);
    const phrases = phrasesOf(played).map(({ start, end }) => played.subarray(start, end));
    return [this.#echo.leaked(from, length), ...phrases].filter((sound) => sound.some(Boolean));
  }

  #settleAfterPhrase(held: HeldSpeech): void {
    if (held.holdsRequest) this.#send(held);
    else if (held.ended) {
      // After a slow search, the request may be a later utterance that has begun meanwhile.
      const request = [...this.#unsettled].find((other) => other !== held && this.#isCaller(other));
      if (request) this.#send(request);
      else {
        this.#stayAwake();
        this.#drop(held);
        this.#listener.cue();
      }
    }
  }

  #send(held: HeldSpeech, from = held.phraseEnd ?? 0): void {
    this.reset();
    this.#listener.addressed(held.samples(from), held.ended);
    this.#listener.changed();
  }

  #drop(held: HeldSpeech): void {
    this.#unsettled.delete(held);
    if (held === this.#current) this.#current = undefined;
    this.#listener.changed();
  }

  #stayAwake(): void {
    this.#window.set(AWAKE_MS, () => {
      this.#followUp.cancel();
      this.#listener.changed();
    });
    this.#listener.changed();
  }
}
