import type { Socket } from 'node:net';
import type { SecureContext } from 'node:tls';
import type { Up } from '../../../conversation/messages.ts';
import type { Cancel } from '../../../core/clock.ts';
import { VoxpinError } from '../../../core/errors.ts';
import type { VoxpinEvent } from '../../../core/events.ts';
import { FRAME_MS } from '../settings.ts';
import { Client, type ClientParts, type DeviceParts } from './client.ts';
import { isPlayer } from './entities.ts';
import { Player } from './player.ts';
import { Runs } from './runs.ts';
import { Timers } from './timers.ts';

export const MAX_CLIENTS = 16;

/**
 * `lost`: the device depended on the client, and the bridge has been told. `failed`: the stand-in has left without
 * becoming the hub, and there is no other.
 */
export type CloseEffect = 'lost' | 'failed' | 'none';

export interface SatelliteParts extends DeviceParts {
  readonly secureContext: SecureContext | undefined;
  /** A client has become the hub. */
  ready(): void;
  /** A client's connection has ended. */
  closed(error: VoxpinError, effect: CloseEffect): void;
}

/**
 * The device as its clients see it. Each of them has the entities. The latest to ask for the speech is the hub, so one
 * that has restarted need not wait for its old connection to be found dead.
 */
export class Satellite {
  readonly #parts: SatelliteParts;
  readonly #shared: ClientParts;
  readonly #clients = new Set<Client>();
  readonly #subscriptions: Cancel[];
  #subscribers: Client[] = [];
  #hub: { readonly client: Client; readonly runs: Runs } | undefined;
  #playing = false;
  #woken = false;

  constructor(parts: SatelliteParts) {
    const { bridge, clock, secureContext } = parts;
    const player = new Player(bridge, clock, secureContext);
    const playing = (): boolean => this.#playing;
    this.#parts = parts;
    this.#shared = {
      ...parts,
      player,
      playing,
      timers: new Timers({ bridge, player, clock, playing }),
      subscribed: (client, wanted) => {
        this.#subscribers = [...this.#subscribers.filter((other) => other !== client), ...(wanted ? [client] : [])];
        this.#chooseHub();
      },
      voice: (client, message) => client === this.#hub?.client && this.#hub.runs.receive(message),
      alive: (client) => this.#dependsOn(client) && bridge.alive(),
      closed: (client, error) => this.#closed(client, error),
    };
    this.#subscriptions = [
      bridge.events.on((event) => this.#follow(event)),
      bridge.entities.onChange((entity, value) => {
        for (const client of this.#clients) client.showState(entity, value);
      }),
    ];
  }

  accept(socket: Socket, url: string): void {
    if (this.#clients.size >= MAX_CLIENTS) {
      // Connections that have not shown the key must not keep the hub out.
      const stranger = [...this.#clients].find(({ connection }) => !connection.greeted);
      if (!stranger) {
        socket.destroy();
        this.#parts.bridge.refused(
          new VoxpinError('too_many_sessions', `turned ${url} away: ${MAX_CLIENTS} clients are connected`),
        );
        return;
      }
      stranger.connection.terminate();
      this.#clients.delete(stranger);
    }
    const client = new Client(socket, url, this.#shared);
    this.#clients.add(client);
    client.connection.start();
  }

  send(message: Up): void {
    this.#hub?.runs.send(message);
  }

  dropAll(error: VoxpinError): void {
    for (const { connection } of this.#clients) connection.terminate();
    this.#clients.clear();
    this.#subscribers = [];
    this.#dropHub();
    this.#parts.bridge.lost(error);
  }

  async stop(): Promise<void> {
    for (const cancel of this.#subscriptions) cancel();
    this.#hub?.runs.stop();
    this.#shared.player.stop();
    this.#shared.timers.stop();
    await Promise.all([...this.#clients].map(({ connection }) => connection.close()));
  }

  /** Whether outputs that must not outlast a connection go safe when this client is gone. */
  #dependsOn(client: Client): boolean {
    return this.#hub ? client === this.#hub.client : client.hasCommanded;
  }

  #follow(event: VoxpinEvent): void {
    if (event.type === 'wake') this.#woken = true;
    if (event.type !== 'state') return;
    if (event.state === 'idle') this.#woken = false;
    if (this.#playing === (event.state === 'speaking')) return;
    this.#playing = !this.#playing;
    for (const [entity, value] of this.#parts.bridge.entities.read()) {
      if (isPlayer(entity)) for (const client of this.#clients) client.showState(entity, value);
    }
  }

  #closed(client: Client, error: VoxpinError): void {
    const mattered = this.#dependsOn(client);
    this.#clients.delete(client);
    this.#subscribers = this.#subscribers.filter((other) => other !== client);
    if (mattered) {
      this.#dropHub();
      this.#parts.bridge.lost(error);
      this.#chooseHub();
    }
    const failed = client.extended && !this.#hub;
    this.#parts.closed(error, mattered ? 'lost' : failed ? 'failed' : 'none');
  }

  #chooseHub(): void {
    const { bridge, clock, profile, ready } = this.#parts;
    const client = this.#subscribers.at(-1);
    const before = this.#hub?.client;
    if (client === before) return;
    this.#dropHub();
    if (before) bridge.ended(new VoxpinError('session_ended', `the hub at ${before.url} no longer takes the speech`));
    if (!client) return;
    const { connection, extended, url } = client;
    const takeWakePhrase = (): string | undefined => {
      const woken = this.#woken;
      this.#woken = false;
      return woken ? profile.audio.wakePhrase : undefined;
    };
    const runs = new Runs({ connection, extended, bridge, clock, player: this.#shared.player, takeWakePhrase });
    this.#hub = { client, runs };
    ready();
    bridge.events.report({ type: 'link', up: true, url });
    bridge.ready({ images: extended, marksEnds: true, frameMs: FRAME_MS });
  }

  #dropHub(): void {
    const hub = this.#hub;
    this.#hub = undefined;
    hub?.runs.stop();
    if (hub) this.#parts.bridge.events.report({ type: 'link', up: false, url: hub.client.url });
  }
}
