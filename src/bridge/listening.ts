import type { EchoCanceller } from '../audio/echo/canceller.ts';
import { amplify } from '../audio/pcm.ts';
import type { SpeechGate } from '../audio/speech-gate.ts';
import type { Clock } from '../core/clock.ts';
import { Emitter } from '../core/emitter.ts';
import { messageOf, quote } from '../core/errors.ts';
import type { Events } from '../core/events.ts';
import type { Profile } from '../profile/schema.ts';
import type { Conversation } from './conversation.ts';
import { MAX_FOLLOW_UPS } from './follow-up.ts';
import { type Hearing, hearingOf } from './hearing.ts';
import type { Playback } from './playback.ts';
import type { TurnResult } from './turn.ts';
import { UtteranceLimit } from './utterance-limit.ts';
import { AWAKE_MS, type WakeSpotter, Waking } from './waking.ts';

export interface ListeningParts {
  readonly profile: Profile;
  readonly conversation: Conversation;
  readonly playback: Playback;
  readonly clock: Clock;
  readonly events: Events;
  online(): boolean;
  /** The microphone has given no sound for a while. */
  stalled(): boolean;
  /** `attentive` or `streaming` may have changed. */
  changed(): void;
}

const STALLED = 'the microphone gives no sound';

/** Decides which of the microphone's sound leaves the device: by the talk button, by speech, after a phrase, or all of it. */
export class Listening {
  /** The microphone after gain, whether it is sent or not. Nothing comes while muted. */
  readonly input = new Emitter<Int16Array>();
  readonly #parts: ListeningParts;
  readonly #audio: Profile['audio'];
  readonly #limit: UtteranceLimit;
  #gate: SpeechGate | undefined;
  #echo: EchoCanceller | undefined;
  #waking: Waking | undefined;
  /** What opened the utterance in progress. */
  #source: 'button' | 'voice' | undefined;
  #muted = false;
  #hearing: Hearing = 'all';
  /** A reply is awaited or playing. */
  #replying = false;
  /** An utterance begins as soon as the reply has died away. */
  #answerDue = false;
  #answersInRow = 0;

  constructor(parts: ListeningParts) {
    this.#parts = parts;
    this.#audio = parts.profile.audio;
    this.#limit = new UtteranceLimit({
      ...parts,
      limitMs: parts.profile.timeouts.utteranceMs,
      send: (samples) => parts.conversation.speech(samples),
      end: () => {
        this.#gate?.skipRest();
        this.#end();
      },
    });
  }

  get attentive(): boolean {
    return this.#source !== undefined || this.#waking?.awake === true;
  }

  get streaming(): boolean {
    return this.#audio.listen === 'open' && !this.#muted;
  }

  get muted(): boolean {
    return this.#muted;
  }

  /** Whether the talk button is down and being obeyed. */
  get pressed(): boolean {
    return this.#source === 'button';
  }

  async start(spotter: WakeSpotter | undefined): Promise<void> {
    const { profile, conversation, playback, events } = this.#parts;
    conversation.speechCutOff.on(() => {
      // The rest of "do not turn on the light" must not be heard as a request of its own.
      if (this.#source === 'voice') this.#gate?.skipRest();
      this.#reset();
    });
    if (profile.audio.listen !== 'vad' && profile.audio.listen !== 'wake') return;
    if (spotter && !profile.audio.echoCancelled) this.#echo = await (await import('./echo.ts')).cancelEchoOf(playback);
    if (spotter && (profile.audio.listen === 'wake' || this.#echo)) this.#waking = this.#wakingWith(spotter);
    if (profile.audio.listen === 'wake') {
      await this.#echo?.load();
      events.report({ type: 'notice', message: `start each request with ${quote(profile.audio.wakePhrase)}` });
    }
    const { createSpeechGate } = await import('../audio/speech-gate.ts');
    this.#gate = await createSpeechGate(profile.audio, {
      start: () => this.#speechBegan(),
      audio: (samples) => (this.#source ? this.#limit.push(samples) : this.#waking?.audio(samples)),
      speech: (loudness, faint) => this.#waking?.speech(loudness, faint),
      pause: () => this.#waking?.pause(),
      louder: (withinMs) => this.#waking?.louder(withinMs),
      end: () => (this.#source ? this.#end() : this.#waking?.end()),
    });
  }

  hear(captured: Int16Array): void {
    const echo = this.#echo;
    const echoing = echo?.active === true;
    // The canceller counts time in samples, so it needs some even while muted.
    const samples = this.#muted ? new Int16Array(captured.length) : amplify(captured, this.#audio.gain);
    if (!this.#muted) this.input.emit(samples);
    const hearing = this.#hearingNow(echoing);
    if (hearing !== this.#hearing && hearing !== 'all') this.#restartGate();
    this.#hearing = hearing;
    if (this.pressed) this.#limit.push(samples);
    if (echo) echo.push(samples, (cleaned) => this.#pass(cleaned));
    else this.#pass(samples);
    if (echoing) this.followReply();
  }

  /** To be called whenever a reply may have begun or ended. */
  followReply(): void {
    this.#followWaking();
    if (this.#answerDue && !this.#parts.conversation.waiting && !this.#replyAudible) this.#awaitAnswer();
  }

  /**
   * The platform says whether it wants an answer to the reply that has just ended. The turn for it opens at once, but
   * only speech is sent. A device that is muted, or listens by its button alone, stays deaf.
   */
  expectAnswer(wanted: boolean): void {
    this.#waking?.forgetQuestion();
    this.#answerDue = wanted && this.#gate !== undefined && this.#answersInRow < MAX_FOLLOW_UPS;
    this.#answersInRow = this.#answerDue ? this.#answersInRow + 1 : 0;
    this.#parts.changed();
  }

  /** Interrupts, and then sends what is heard until `release`. Gives nothing if no turn could start. */
  press(): Promise<TurnResult> | undefined {
    const { online, stalled } = this.#parts;
    if (this.pressed) return undefined;
    this.interrupt();
    if (this.streaming) return undefined;
    if (this.#muted) this.#notListening('the microphone is muted');
    else if (!online()) this.#notListening('the device is offline');
    else if (stalled()) this.#notListening(STALLED);
    else return this.#begin('button');
    return undefined;
  }

  release(): void {
    if (!this.pressed) return;
    if (this.#parts.stalled()) {
      this.#notListening(STALLED);
      this.soundLost();
    } else this.#end();
  }

  interrupt(): void {
    this.#answerDue = false;
    this.#waking?.sleep();
    this.#parts.conversation.interrupt();
    this.#reset();
  }

  /** The microphone has failed. A part of an utterance may mean something else than the whole, so none of it counts. */
  soundLost(): void {
    this.#gate?.skipRest();
    this.#waking?.cutOff();
    this.#parts.conversation.cancelSpeech();
  }

  mute(muted: boolean): void {
    if (muted === this.#muted) return;
    this.#muted = muted;
    this.#parts.events.report({ type: 'mute', muted });
    this.#parts.conversation.cancelSpeech();
    this.#waking?.sleep();
    this.#reset();
  }

  stop(): void {
    this.#reset();
    this.#gate?.close();
    this.#echo?.close();
    this.#echo = undefined;
  }

  #notListening(why: string): void {
    this.#parts.events.report({ type: 'notice', message: `not listening: ${why}` });
  }

  #followWaking(): void {
    const waking = this.#waking;
    if (!waking || this.#replying === (this.#parts.conversation.waiting || this.#replyAudible)) return;
    this.#replying = !this.#replying;
    if (this.#replying) {
      // In `vad` the filter waits for the first turn, so that an idle device stays small.
      void this.#echo?.load();
      waking.replyBegan();
    } else if (!this.#source) {
      waking.replyOver();
      // A sentence that is under way still needs the phrase, as its start was not sent. The next one is a request.
      if (waking.addressed || this.#gate?.speaking) return;
      if (waking.awake || !this.#needsPhrase) this.#restartGate();
    }
  }

  #awaitAnswer(): void {
    this.#answerDue = false;
    if (this.attentive || this.#muted || !this.#parts.online()) return;
    if (this.#gate?.speaking) this.#gate.skipRest();
    this.#restartGate();
    void this.#begin('voice');
    this.#limit.awaitSpeech(AWAKE_MS, () => {
      this.#answersInRow = 0;
      this.#end();
    });
  }

  #speechBegan(): void {
    if (this.#hearing !== 'all') this.#gate?.skipRest();
    // An answer was awaited, so its turn is open already.
    else if (this.#source) this.#limit.start();
    else if (this.#needsPhrase) this.#waking?.start(this.#replyAudible);
    else void this.#begin('voice');
  }

  #pass(samples: Int16Array): void {
    if (this.#hearing === 'all' && this.streaming) this.#parts.conversation.stream(samples);
    else if (this.#hearing !== 'nothing' || this.#gate?.skipping) this.#gate?.push(samples);
  }

  #hearingNow(echoing: boolean): Hearing {
    const { conversation, playback, online } = this.#parts;
    if (this.#muted || this.pressed) return 'nothing';
    return hearingOf(this.#audio, {
      online: online(),
      waiting: conversation.waiting,
      ownSound: playback.sounding || playback.cueing || echoing,
      cancelled: !playback.cueing && this.#waking !== undefined && this.#echo?.cancels === true,
    });
  }

  get #replyAudible(): boolean {
    const { playback } = this.#parts;
    return (playback.sounding && !playback.cueing) || this.#echo?.active === true;
  }

  get #needsPhrase(): boolean {
    return this.#audio.listen === 'wake' || (this.#replying && this.#waking !== undefined);
  }

  #restartGate(): void {
    this.#gate?.reset();
    this.#waking?.cutOff();
  }

  #wakingWith(spotter: WakeSpotter): Waking {
    const { profile, conversation, playback, events, online, changed } = this.#parts;
    return new Waking(
      { ...this.#parts, spotter, echo: this.#echo },
      {
        changed,
        interrupt: () => conversation.interrupt(),
        failed: (error) => {
          if (profile.audio.listen === 'wake') return events.reportError(error);
          // In `vad` the spotter is an extra, and an archive for a board leaves it out.
          events.report({ type: 'notice', message: `speech cannot interrupt a reply: ${messageOf(error)}` });
          this.#waking = undefined;
        },
        cue: () => profile.audio.cue && playback.cue(),
        addressed: (samples, whole) => {
          if (!online()) return;
          void this.#begin('voice');
          this.#limit.push(samples);
          if (whole) this.#end();
        },
      },
    );
  }

  #begin(source: 'button' | 'voice'): Promise<TurnResult> {
    const { conversation, changed } = this.#parts;
    this.#source = source;
    this.#answerDue = false;
    this.#limit.start();
    const result = conversation.beginSpeech();
    changed();
    return result;
  }

  #end(): void {
    this.#parts.conversation.endSpeech();
    this.#reset();
  }

  #reset(): void {
    this.#source = undefined;
    this.#limit.clear();
    this.#gate?.reset();
    this.#waking?.reset();
    this.#parts.changed();
  }
}
