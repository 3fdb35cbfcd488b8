import type { WireFrame } from '../conversation/channel.ts';
import type { Command, CommandResult, DeviceState } from '../conversation/command.ts';
import type { Tool } from '../conversation/manifest.ts';
import type { Image } from '../conversation/messages.ts';
import type { Traffic } from '../conversation/traffic.ts';
import type { Emitter } from '../core/emitter.ts';
import type { VoxpinError } from '../core/errors.ts';
import { type CommandSource, Events, type State } from '../core/events.ts';
import { Board } from '../hardware/board.ts';
import { Sensors } from '../hardware/sensors/sensors.ts';
import type { Profile } from '../profile/schema.ts';
import { actOnButton } from './buttons.ts';
import { Conversation } from './conversation.ts';
import type { DeviceParts } from './device-parts.ts';
import { Executor } from './executor.ts';
import { Listening } from './listening.ts';
import { Playback } from './playback.ts';
import { Session } from './session.ts';
import { stateOf } from './state.ts';
import { Triggers } from './triggers.ts';
import type { TurnResult } from './turn.ts';

/** How long a room and a sound card may go on carrying the speaker's sound to the microphone. */
const ECHO_TAIL_MS = 250;

/** The voice device. It wires its parts together and holds no rule of its own. */
export class Device {
  readonly profile: Profile;
  readonly events: Events;
  readonly sensors: Sensors;
  /**
   * Resolves when the session is first up and the microphone is capturing, and rejects if the microphone cannot.
   * It stays pending while the other side is away, which shows in `connectionErrors`.
   */
  readonly ready: Promise<void>;
  readonly #parts: DeviceParts;
  readonly #board: Board;
  readonly #executor: Executor;
  readonly #session: Session;
  readonly #playback: Playback;
  readonly #conversation: Conversation;
  readonly #listening: Listening;
  #settleReady!: (started: Promise<void>) => void;
  #microphone: 'unused' | 'starting' | 'capturing' = 'unused';
  #triggers: Triggers | undefined;
  #firstReadings: Promise<void> | undefined;
  #state: State | undefined;
  #stopped: Promise<void> | undefined;

  constructor(parts: DeviceParts) {
    const { profile, clock, channel, pins, speaker } = parts;
    const { audio } = profile;
    const events = new Events(clock, { clientId: profile.clientId });
    const changed = (): void => this.#updateState();
    this.profile = profile;
    this.events = events;
    this.#parts = parts;
    this.#board = new Board(pins, clock, events);
    this.sensors = new Sensors(profile.sensors, clock, events, parts.sensorSources);
    this.#executor = new Executor(parts, this.#board, events);
    this.#session = new Session({
      profile,
      channel,
      hub: parts.hub,
      clock,
      events,
      board: this.#board,
      executor: this.#executor,
      changed: () => this.#sessionChanged(),
      listening: () => this.#listening,
    });
    this.#playback = new Playback(speaker, clock, events, {
      leadInMs: audio.leadInMs,
      tailMs: audio.listen === 'push' || audio.echoCancelled ? 0 : ECHO_TAIL_MS,
      gain: () => Number(this.#board.actuators.get('volume')?.value) / 100,
      changed,
    });
    const conversation = new Conversation(profile, this.#session, this.#playback, clock, events, changed);
    this.#conversation = conversation;
    this.#listening = new Listening({
      profile,
      conversation,
      playback: this.#playback,
      clock,
      events,
      changed,
      online: () => this.#isOnline(),
      stalled: () => parts.microphone.stalled?.() === true,
    });
    this.ready = new Promise((resolve) => {
      this.#settleReady = resolve;
    });
    this.ready.catch(() => {});
  }

  get state(): State {
    return this.#state ?? 'offline';
  }

  get muted(): boolean {
    return this.#listening.muted;
  }

  get talking(): boolean {
    return this.#listening.pressed;
  }

  get tools(): readonly Tool[] {
    return this.#executor.tools;
  }

  /** Each failure to get or keep a session. The device tries again by itself. */
  get connectionErrors(): Emitter<VoxpinError> {
    return this.#session.connectionErrors;
  }

  /** The conversation both ways, the same in every dialect. */
  get traffic(): Emitter<Traffic> {
    return this.#session.traffic;
  }

  /** The dialect's messages both ways, but for those that only keep the connection alive. */
  get wire(): Emitter<WireFrame> {
    return this.#session.wire;
  }

  /** Each interruption, even one that finds the device silent and so shows in no event. */
  get interruptions(): Emitter<void> {
    return this.#conversation.interruptions;
  }

  /** The microphone's sound at 16 kHz, after gain and mute. */
  get input(): Emitter<Int16Array> {
    return this.#listening.input;
  }

  /** The sound that the speaker is given, at the speaker's rate. */
  get output(): Emitter<Int16Array> {
    return this.#playback.output;
  }

  #isOnline(): boolean {
    return this.#session.capabilities !== undefined && this.#microphone === 'capturing';
  }

  /** Claims the hardware and begins to connect. If that fails, the device has stopped by the time this rejects. */
  async start(): Promise<void> {
    const { profile, speaker, wakeSpotter, actuators = [] } = this.#parts;
    try {
      await this.#board.claim(profile, actuators, this.#parts.stateFile);
      this.#executor.start();
      this.#startSensors();
      this.#board.inputChanges.on((change) => this.#stopped ?? actOnButton(this, change));
      await speaker.start();
      await this.#listening.start(wakeSpotter);
    } catch (error) {
      await this.stop();
      throw error;
    }
    if (this.#stopped) return;
    this.#updateState();
    const { clientId, agentId, context } = profile;
    this.#session.start({ clientId, agentId, tools: this.tools, context }, this.#conversation);
  }

  /** Starts a turn with text, interrupting any other. Resolves when the reply is over; never rejects. */
  type(text: string, images?: readonly Image[]): Promise<TurnResult> {
    return this.#conversation.type(text, images);
  }

  /** The talk button goes down: interrupts, and sends what is heard until `release`. Gives nothing if no turn can start. */
  press(): Promise<TurnResult> | undefined {
    return this.#listening.press();
  }

  release(): void {
    this.#listening.release();
  }

  interrupt(): void {
    this.#listening.interrupt();
  }

  mute(muted: boolean): void {
    this.#listening.mute(muted);
  }

  /** Works one of the profile's buttons without its wire. */
  pushButton(name: string, down: boolean): void {
    const spec = this.profile.inputs[name];
    if (spec?.type === 'button') this.#board.changeInput(name, spec, down);
  }

  run(command: Command, source: CommandSource = 'local'): Promise<CommandResult> {
    return this.#executor.run(command, { source });
  }

  instruct(data: unknown): Promise<CommandResult> {
    return this.#executor.instruct(data, { source: 'local' });
  }

  /** The logical value of every actuator and sensor. */
  read(): DeviceState {
    return this.#board.read();
  }

  /** Puts every output to its safe value for good. Synchronous, for an `exit` listener; `stop` does it too. */
  makeSafe(): void {
    this.#board.makeSafe();
  }

  stop(): Promise<void> {
    this.#stopped ??= this.#stop();
    return this.#stopped;
  }

  async #stop(): Promise<void> {
    this.#board.makeSafe();
    this.#triggers?.stop();
    this.sensors.stop();
    this.#conversation.interrupt();
    const disconnected = this.#session.stop();
    this.#listening.stop();
    const results = await Promise.allSettled([
      disconnected,
      this.#parts.microphone.stop(),
      this.#playback.stop(),
      this.#board.close(),
    ]);
    this.#updateState();
    for (const result of results) if (result.status === 'rejected') throw result.reason;
  }

  #startSensors(): void {
    const { sensors, events } = this;
    for (const name of Object.keys(this.profile.sensors))
      this.#board.readings.set(name, () => sensors.get(name) ?? null);
    this.#firstReadings = sensors.start();
    if (this.profile.triggers.length === 0 || this.#stopped) return;
    this.#triggers = new Triggers({ ...this.#parts, events, sensors, board: this.#board, executor: this.#executor });
    this.#triggers.start();
  }

  /** The microphone starts with the first session, so that a file standing in for it is not played to nobody. */
  #sessionChanged(): void {
    if (!this.#session.capabilities) this.#updateState();
    else if (this.#microphone === 'unused') this.#settleReady(this.#startMicrophone());
    else this.#cameOnline();
  }

  async #startMicrophone(): Promise<void> {
    this.#microphone = 'starting';
    // The first question may be about a reading.
    if (this.#firstReadings) await this.#firstReadings;
    if (this.#stopped) return;
    await this.#parts.microphone.start({
      audio: (samples) => this.#listening.hear(samples),
      error: (error) => {
        this.events.reportError(error);
        this.#listening.soundLost();
      },
    });
    this.#microphone = 'capturing';
    this.#cameOnline();
  }

  /** `idle` tells that the session is up, so it is reported even where listening begins at once. */
  #cameOnline(): void {
    if (this.#isOnline() && this.#state === 'offline') this.#setState('idle');
    this.#updateState();
  }

  #updateState(): void {
    this.#listening.followReply();
    const { attentive, streaming } = this.#listening;
    this.#setState(
      stateOf({
        online: this.#isOnline(),
        attentive,
        streaming,
        waiting: this.#conversation.waiting,
        sounding: this.#playback.sounding,
      }),
    );
  }

  #setState(state: State): void {
    if (state === this.#state) return;
    this.#state = state;
    this.#board.show(state);
    this.events.report({ type: 'state', state });
  }
}
