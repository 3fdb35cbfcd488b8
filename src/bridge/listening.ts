import { amplify, sampleCount } from '../audio/pcm.ts';
import type { SpeechGate } from '../audio/speech-gate.ts';
import { type Clock, Timer } from '../core/clock.ts';
import { Emitter } from '../core/emitter.ts';
import type { Events } from '../core/events.ts';
import type { Profile } from '../profile/schema.ts';
import type { Conversation } from './conversation.ts';
import type { Playback } from './playback.ts';
import type { TurnResult } from './turn.ts';
import { type WakeSpotter, Waking } from './waking.ts';

/** The limit on an utterance counts samples. This much later the clock ends it too, in case the microphone has died. */
const DEAD_MICROPHONE_MS = 2000;

export interface ListeningParts {
  readonly profile: Profile;
  readonly conversation: Conversation;
  readonly playback: Playback;
  readonly clock: Clock;
  readonly events: Events;
  online(): boolean;
  /** `attentive` or `streaming` may have changed. */
  changed(): void;
}

/** Decides which of the microphone's sound leaves the device: by the talk button, by speech, after a phrase, or all of it. */
export class Listening {
  /** The microphone after gain, whether it is sent or not. Nothing comes while muted. */
  readonly input = new Emitter<Int16Array>();
  readonly #parts: ListeningParts;
  readonly #audio: Profile['audio'];
  readonly #limit: Timer;
  #gate: SpeechGate | undefined;
  #waking: Waking | undefined;
  /** What opened the utterance in progress. */
  #source: 'button' | 'voice' | undefined;
  #samplesLeft = 0;
  #muted = false;
  #deaf = false;

  constructor(parts: ListeningParts) {
    this.#parts = parts;
    this.#audio = parts.profile.audio;
    this.#limit = new Timer(parts.clock);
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
    const { profile, conversation } = this.#parts;
    conversation.speechCutOff.on(() => this.#reset());
    if (profile.audio.listen !== 'vad' && profile.audio.listen !== 'wake') return;
    if (spotter && profile.audio.listen === 'wake') this.#waking = this.#wakingWith(spotter);
    const { createSpeechGate } = await import('../audio/speech-gate.ts');
    this.#gate = await createSpeechGate(profile.audio, {
      start: () => (this.#waking ? this.#waking.start() : void this.#begin('voice')),
      audio: (samples) => (this.#source ? this.#send(samples) : this.#waking?.audio(samples)),
      end: () => (this.#source ? this.#end() : this.#waking?.end()),
    });
  }

  hear(captured: Int16Array): void {
    if (this.#muted) return;
    const { conversation, playback, online } = this.#parts;
    const { gain, echoCancelled } = this.#audio;
    const samples = amplify(captured, gain);
    this.input.emit(samples);
    if (this.#source === 'button') {
      this.#send(samples);
      return;
    }
    const deaf = !online() || (!echoCancelled && (playback.sounding || (!this.streaming && conversation.waiting)));
    if (deaf && !this.#deaf) this.#gate?.reset();
    this.#deaf = deaf;
    if (deaf) return;
    if (this.streaming) conversation.stream(samples);
    else this.#gate?.push(samples);
  }

  /** Interrupts, and then sends what is heard until `release`. Gives nothing if no turn could start. */
  press(): Promise<TurnResult> | undefined {
    const { events, online } = this.#parts;
    if (this.pressed) return undefined;
    this.interrupt();
    if (this.streaming) return undefined;
    if (!this.#muted && online()) return this.#begin('button');
    events.report({
      type: 'notice',
      message: `not listening: the ${this.#muted ? 'microphone is muted' : 'device is offline'}`,
    });
    return undefined;
  }

  release(): void {
    if (this.pressed) this.#end();
  }

  interrupt(): void {
    this.#parts.conversation.interrupt();
    this.#reset();
  }

  mute(muted: boolean): void {
    if (muted === this.#muted) return;
    this.#muted = muted;
    this.#parts.events.report({ type: 'mute', muted });
    this.#parts.conversation.cancelSpeech();
    this.#reset();
  }

  stop(): void {
    this.#reset();
    this.#gate?.close();
  }

  #wakingWith(spotter: WakeSpotter): Waking {
    const { profile, conversation, playback, clock, events, online, changed } = this.#parts;
    return new Waking(spotter, profile, clock, events, {
      changed,
      woke: (cue) => {
        conversation.interrupt();
        if (cue && profile.audio.cue) playback.cue();
      },
      addressed: (samples, whole) => {
        if (!online()) return;
        void this.#begin('voice');
        this.#send(samples);
        if (whole) this.#end();
      },
    });
  }

  #begin(source: 'button' | 'voice'): Promise<TurnResult> {
    const { profile, conversation, changed } = this.#parts;
    this.#source = source;
    this.#samplesLeft = sampleCount(profile.timeouts.utteranceMs);
    this.#limit.set(profile.timeouts.utteranceMs + DEAD_MICROPHONE_MS, () => this.#cutShort());
    const result = conversation.beginSpeech();
    changed();
    return result;
  }

  #send(samples: Int16Array): void {
    const over = samples.length > this.#samplesLeft;
    this.#parts.conversation.speech(over ? samples.subarray(0, this.#samplesLeft) : samples);
    this.#samplesLeft -= samples.length;
    if (over) this.#cutShort();
  }

  #cutShort(): void {
    const { events, profile } = this.#parts;
    events.report({
      type: 'notice',
      message: `the utterance was ended at timeouts.utteranceMs, ${profile.timeouts.utteranceMs / 1000} s`,
    });
    this.#end();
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
