import type { Socket } from 'node:net';
import type { ChannelListener } from '../../../conversation/channel.ts';
import type { ChannelParts } from '../../../conversation/dialect.ts';
import type { Entity, EntityValue } from '../../../conversation/entities.ts';
import type { DeviceManifest } from '../../../conversation/manifest.ts';
import { VoxpinError } from '../../../core/errors.ts';
import type { Profile } from '../../../profile/schema.ts';
import { Connection, type Received } from '../connection.ts';
import type { Extension } from '../extension.ts';
import type { Message, Outgoing } from '../messages.ts';
import { descriptionFor } from './description.ts';
import { type EntityCommand, keyOf, listingOf, stateOf, takes, valueIn } from './entities.ts';
import type { Identity } from './identity.ts';
import type { Player } from './player.ts';
import type { Timers } from './timers.ts';

const PLAYER_STOP = 2;

export interface DeviceParts extends ChannelParts {
  readonly profile: Profile;
  readonly manifest: DeviceManifest;
  readonly identity: Identity;
  readonly bridge: ChannelListener;
}

/** What the clients of one device share. */
export interface ClientParts extends DeviceParts {
  readonly player: Player;
  readonly timers: Timers;
  playing(): boolean;
  /** The client wants the device's speech, or no longer does. */
  subscribed(client: Client, wanted: boolean): void;
  voice(client: Client, message: Message<'VoiceAssistantResponse' | 'VoiceAssistantEventResponse'>): void;
  alive(client: Client): void;
  closed(client: Client, error: VoxpinError): void;
}

/** One connection to the device, from a hub or from a tool that only watches or sets entities. */
export class Client {
  /** Its address, safe to print. */
  readonly url: string;
  readonly connection: Connection;
  /** Whether it is Voxpin's stand-in hub. */
  extended = false;
  /** Whether it has set an output, which may depend on its staying. */
  hasCommanded = false;
  readonly #parts: ClientParts;
  #watching = false;

  constructor(socket: Socket, url: string, parts: ClientParts) {
    const { profile, identity, bridge } = parts;
    this.url = url;
    this.#parts = parts;
    this.connection = new Connection(
      socket,
      { ...parts, key: profile.esphome?.key, device: identity, peer: `the hub at ${url}`, via: url, wire: bridge.wire },
      {
        message: (message, stale) => this.#receive(message, stale),
        alive: () => parts.alive(this),
        closed: (error) => parts.closed(this, error),
      },
    );
  }

  showState(entity: Entity, value: EntityValue): void {
    if (this.#watching) this.#send(stateOf(entity, value, this.#parts.playing()));
  }

  #receive(message: Received, stale: boolean): void {
    const parts = this.#parts;
    const { bridge, manifest } = parts;
    switch (message.type) {
      case 'ListEntitiesRequest':
        for (const entity of bridge.entities.list) this.#send(listingOf(entity, bridge.entities.list));
        this.#send({ type: 'ListEntitiesDoneResponse' });
        break;
      case 'SubscribeStatesRequest':
        this.#watching = true;
        for (const [entity, value] of bridge.entities.read()) this.showState(entity, value);
        break;
      case 'SwitchCommandRequest':
      case 'LightCommandRequest':
      case 'NumberCommandRequest':
      case 'ButtonCommandRequest':
        void this.#set(message, stale);
        break;
      case 'MediaPlayerCommandRequest':
        void this.#set(message, stale);
        if (message.hasCommand && message.command === PLAYER_STOP) bridge.interrupt();
        if (message.url) this.#announce([message.url], '', () => {});
        break;
      case 'SubscribeVoiceAssistantRequest':
        parts.subscribed(this, message.subscribe);
        break;
      case 'VoiceAssistantResponse':
      case 'VoiceAssistantEventResponse':
        parts.voice(this, message);
        break;
      case 'VoiceAssistantTimerEventResponse':
        parts.timers.receive(message);
        break;
      case 'VoiceAssistantAnnounceRequest':
        this.#announce([message.chimeUrl, message.url], message.text, (success) => {
          this.#send({ type: 'VoiceAssistantAnnounceFinished', success });
          if (success && message.startConversation) bridge.expectAnswer(true);
        });
        break;
      case 'hello':
        this.extended = true;
        this.#send({ type: 'manifest', ...manifest });
        break;
      case 'refusal':
        throw new VoxpinError(message.code, `refused the device: ${message.message}`);
      case 'command':
        this.hasCommanded = true;
        bridge
          .run(message.command, { turn: message.turn, stale })
          .then((result) => this.#send({ type: 'result', id: message.id, result }))
          .catch((error) => bridge.refused(error));
        break;
      case 'instruction':
        this.hasCommanded = true;
        void bridge.instruct(message.data, { turn: message.turn, stale });
        break;
      default: {
        const description = descriptionFor(message, parts);
        if (description) this.#send(description);
      }
    }
  }

  async #set(command: EntityCommand, stale: boolean): Promise<void> {
    const { bridge } = this.#parts;
    const { entities } = bridge;
    const entity = entities.list.find((each) => takes(each, command) && keyOf(each) === command.key);
    if (!entity) {
      const problem = `sent a ${command.type} for the key ${command.key}, which no such entity has`;
      bridge.refused(new VoxpinError('bad_params', `the hub at ${this.url} ${problem}`));
      return;
    }
    const value = valueIn(command, entity);
    if (value === undefined) return;
    const before = entities.read().get(entity);
    this.hasCommanded = true;
    await entities.set(entity, value, { stale });
    // A hub shows what it asked for until it hears otherwise, and a refusal changes nothing.
    if (before !== undefined && before === entities.read().get(entity)) this.showState(entity, before);
  }

  #announce(urls: readonly string[], text: string, over: (success: boolean) => void): void {
    const { bridge, player, timers } = this.#parts;
    const turn = player.newTurn('announcement');
    timers.pause();
    player.whenOver(turn, (outcome) => over(outcome === 'done'));
    if (text) bridge.receive({ type: 'delta', turn, text, tts: false });
    player.play(turn, urls.filter(Boolean));
    bridge.receive({ type: 'finished', turn, final: false });
  }

  #send(message: Outgoing | Extension): void {
    this.connection.send(message);
  }
}
