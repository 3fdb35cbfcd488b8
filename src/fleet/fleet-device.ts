import { assembleDevice } from '../app/device.ts';
import type { Device } from '../bridge/device.ts';
import { markOf } from '../bridge/turn-ids.ts';
import type { DeviceChannel } from '../conversation/channel.ts';
import { BoundedMap } from '../core/bounded-map.ts';
import type { VoxpinEvent } from '../core/events.ts';
import { Teardown } from '../core/teardown.ts';
import { dialectOf, openChannel } from '../dialects/index.ts';
import { VirtualPins } from '../hardware/virtual/pins.ts';
import type { Profile } from '../profile/schema.ts';
import { secretHider } from '../profile/secrets.ts';
import type { SocketSavings } from '../transport/websocket/socket.ts';
import { isForeign, namesAnother } from './cross-talk.ts';
import { SharedMicrophone } from './microphone.ts';
import type { Sounds } from './sounds.ts';
import { UnheardSpeaker } from './speaker.ts';
import type { Tally } from './tally.ts';
import { TurnMeter } from './turn-meter.ts';
import type { WheelClock } from './wheel-clock.ts';
import { WireMeter } from './wire-meter.ts';

const REMEMBERED_FOREIGN_TURNS = 64;
const MAX_CODE_LENGTH = 64;

/** A channel blames the server for these, but they are shortages on the generator's own machine. */
const SHORTAGES = [
  { sign: /\bE[MN]FILE\b/, code: 'too_few_descriptors', message: 'no file descriptor is left: raise `ulimit -n`' },
  { sign: /\bEADDRNOTAVAIL\b/, code: 'too_few_ports', message: 'no local port is left: use more machines' },
];

/** What the devices of one thread have in common. */
export interface SharedParts {
  readonly clock: WheelClock;
  readonly url: string;
  readonly sounds: Sounds;
  readonly tally: Tally;
  readonly ids: RegExp | undefined;
}

interface FleetHardware {
  readonly pins: VirtualPins;
  readonly microphone: SharedMicrophone;
  readonly speaker: UnheardSpeaker;
}

/** The dialect's own channel. As in `emqx`, it does not ping a broker. */
async function openOwnChannel(profile: Profile, { url, clock }: SharedParts, meter: WireMeter): Promise<DeviceChannel> {
  const { LeanWebSocket } = await import('./lean-websocket.ts');
  const heartbeat = dialectOf(profile).addressKey !== 'broker';
  const savings: SocketSavings = { pingClock: clock, meter, WebSocket: LeanWebSocket };
  return openChannel(profile, { url, clock, heartbeat, ...savings });
}

/** One real bridge on virtual hardware, and the measuring of it. */
export class FleetDevice {
  readonly bridge: Device;
  readonly hardware: FleetHardware;
  readonly #shared: SharedParts;
  readonly #channel: DeviceChannel;
  readonly #meter: TurnMeter;
  readonly #mark: string;
  #foreignTurns: BoundedMap<string | undefined, true> | undefined;
  #wake: (() => void) | undefined;
  #turnOver: Promise<void> | undefined;
  #lostSoFar = 0;
  #stopped = false;

  /** Gives a device that is yet to connect. */
  static async open(profile: Profile, shared: SharedParts): Promise<FleetDevice> {
    const { clock, sounds, tally, url } = shared;
    const wire = new WireMeter(clock, tally);
    const meter = new TurnMeter(profile, clock, tally, wire);
    const lean = profile.dialect === 'emqx' ? await import('./lean-mqtt/channel.ts') : undefined;
    const channel = await (lean?.openLeanChannel(profile, url, clock, wire) ?? openOwnChannel(profile, shared, wire));
    const hardware = {
      pins: new VirtualPins(clock),
      microphone: new SharedMicrophone(clock, sounds),
      speaker: new UnheardSpeaker(clock, sounds, () => meter.sounded()),
    };
    // A wake spotter would cost each device a thread.
    const bridge = await assembleDevice({ profile, clock, channel, ...hardware, wakeSpotter: false }, new Teardown());
    if (!lean) bridge.wire.on((frame) => wire.see(frame));
    return new FleetDevice(bridge, hardware, channel, meter, shared);
  }

  private constructor(
    bridge: Device,
    hardware: FleetHardware,
    channel: DeviceChannel,
    meter: TurnMeter,
    shared: SharedParts,
  ) {
    this.bridge = bridge;
    this.hardware = hardware;
    this.#channel = channel;
    this.#meter = meter;
    this.#shared = shared;
    this.#mark = markOf(bridge.profile.clientId);
  }

  get online(): boolean {
    return this.bridge.state !== 'offline';
  }

  /** Whether the platform owes it a reply. */
  get waiting(): boolean {
    return this.#meter.waiting;
  }

  get turnsFinished(): number {
    return this.#meter.finished;
  }

  /** Resolves when the latest question's turn is over, in whatever way. */
  get turnOver(): Promise<void> | undefined {
    return this.#turnOver;
  }

  /** Resolves with true once the session is up, or with false if the device is stopped first. */
  async connect(): Promise<boolean> {
    const { clock, tally } = this.#shared;
    const startedAt = clock.now();
    this.bridge.events.on((event) => this.#see(event));
    await this.bridge.start();
    if (!(await this.listening())) return false;
    tally.times.connect.record(clock.now() - startedAt);
    return true;
  }

  /** Resolves with true when the device would listen, or with false if the device is stopped first. */
  async listening(): Promise<boolean> {
    const { bridge } = this;
    const ready = bridge.profile.audio.listen === 'open' ? ['idle', 'listening', 'speaking'] : ['idle'];
    while (!this.#stopped && !ready.includes(bridge.state)) {
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
    return !this.#stopped;
  }

  type(text: string): void {
    this.#turnOver = this.#meter.begin();
    const sentAt = this.#shared.clock.now();
    void this.bridge.type(text);
    this.#meter.ended(sentAt);
  }

  /** Resolves at the end of the speech. */
  async speak(clip: Int16Array): Promise<void> {
    const { bridge } = this;
    this.#turnOver = this.#meter.begin();
    const pushes = bridge.profile.audio.listen === 'push' && !bridge.talking;
    if (pushes) void bridge.press();
    const endedAt = await this.hardware.microphone.speak(clip);
    if (pushes) bridge.release();
    this.#meter.ended(endedAt);
  }

  /** Counts a failure, without the device's secrets. */
  fail(code: string, message: string): void {
    const hidden = secretHider(this.bridge.profile)(JSON.stringify([code, message]));
    const [name, example] = JSON.parse(hidden) as [string, string];
    this.#shared.tally.fail(name.slice(0, MAX_CODE_LENGTH), example);
  }

  async stop(): Promise<void> {
    if (this.#meter.overdue) this.fail('reply_timeout', 'no reply had come when the run ended');
    this.#stopped = true;
    this.#meter.drop();
    this.#wake?.();
    await this.bridge.stop();
    this.#countLost();
  }

  #see(event: VoxpinEvent): void {
    const { tally, ids } = this.#shared;
    if (isForeign(event, this.#mark)) {
      this.#countCrossTalk(event);
      return;
    }
    if (event.type === 'state') this.#wake?.();
    else if (event.type === 'playback') tally.counts.underruns += event.underruns;
    else if (event.type === 'reply' && namesAnother(event.text, ids, this.bridge.profile.clientId))
      this.#countCrossTalk(event);
    else if (event.type === 'error' && !this.#stopped) {
      const { code, message } = SHORTAGES.find(({ sign }) => sign.test(event.message)) ?? event;
      this.fail(code, message);
      this.#countLost();
    }
    this.#meter.see(event);
  }

  #countCrossTalk({ taskId }: VoxpinEvent): void {
    this.#foreignTurns ??= new BoundedMap(REMEMBERED_FOREIGN_TURNS);
    if (!this.#foreignTurns.has(taskId)) this.#shared.tally.counts.crossTalk++;
    this.#foreignTurns.set(taskId, true);
  }

  #countLost(): void {
    this.#shared.tally.counts.lost += this.#channel.undelivered - this.#lostSoFar;
    this.#lostSoFar = this.#channel.undelivered;
  }
}
