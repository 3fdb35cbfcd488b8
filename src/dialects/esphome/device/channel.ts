import type { Socket } from 'node:net';
import type { SecureContext } from 'node:tls';
import type { ChannelListener, DeviceChannel } from '../../../conversation/channel.ts';
import type { ChannelParts } from '../../../conversation/dialect.ts';
import type { DeviceManifest } from '../../../conversation/manifest.ts';
import type { Up } from '../../../conversation/messages.ts';
import { authorityOf, type Endpoint, publicUrl } from '../../../core/addresses.ts';
import { Timer } from '../../../core/clock.ts';
import { asVoxpinError, VoxpinError } from '../../../core/errors.ts';
import type { Profile } from '../../../profile/schema.ts';
import { Retry } from '../../../transport/retry.ts';
import { checkKey, deviceEndpoint } from '../settings.ts';
import { identityOf } from './identity.ts';
import { type Listener, listen } from './listener.ts';
import { type CloseEffect, Satellite } from './satellite.ts';

type Parts = ChannelParts & { readonly secureContext: SecureContext | undefined };

export async function openChannel(profile: Profile, parts: ChannelParts): Promise<DeviceChannel> {
  const at = deviceEndpoint(parts.url);
  if (at) checkKey(at.host, profile.esphome?.key);
  const hasTls = Object.values(profile.tls).some(Boolean);
  const secureContext = hasTls
    ? await (await import('../../../transport/tls.ts')).secureContextOf(profile.tls)
    : undefined;
  return new EsphomeChannel(profile, { ...parts, secureContext });
}

/** Gets the satellite its connections. It listens at an `esphome://` address, and dials the stand-in hub at any other. */
class EsphomeChannel implements DeviceChannel {
  readonly url: string;
  readonly undelivered = 0;
  readonly #profile: Profile;
  readonly #parts: Parts;
  readonly #at: Endpoint | undefined;
  readonly #retry = new Retry();
  /** The wait before the next attempt, or for the first hub. */
  readonly #timer: Timer;
  #bridge!: ChannelListener;
  #satellite: Satellite | undefined;
  #attempt: AbortController | undefined;
  #listening: Promise<Listener> | undefined;
  #readyAt: number | undefined;
  #cut = false;

  constructor(profile: Profile, parts: Parts) {
    this.url = publicUrl(parts.url);
    this.#profile = profile;
    this.#parts = parts;
    this.#at = deviceEndpoint(parts.url);
    this.#timer = new Timer(parts.clock);
  }

  start(manifest: DeviceManifest, bridge: ChannelListener): void {
    this.#bridge = bridge;
    this.#satellite = new Satellite({
      ...this.#parts,
      profile: this.#profile,
      manifest,
      bridge,
      identity: identityOf(manifest.clientId),
      ready: () => {
        this.#readyAt = this.#parts.clock.now();
        this.#timer.clear();
      },
      closed: (error, effect) => this.#closed(error, effect),
    });
    this.#open();
  }

  send(message: Up): void {
    this.#satellite?.send(message);
  }

  setCut(cut: boolean): void {
    if (cut === this.#cut) return;
    this.#cut = cut;
    if (cut) this.#satellite?.dropAll(new VoxpinError('link_lost', `the link to ${this.url} was cut`));
    if (this.#at) return;
    this.#attempt?.abort();
    this.#timer.clear();
    this.#retry.forgetFailures();
    this.#open();
  }

  async stop(): Promise<void> {
    const satellite = this.#satellite;
    this.#satellite = undefined;
    this.#attempt?.abort();
    this.#timer.clear();
    const closed = this.#listening?.then(
      (listener) => listener.close(),
      () => {},
    );
    await Promise.all([satellite?.stop(), closed]);
  }

  #open(): void {
    if (!this.#satellite || (this.#cut && !this.#at)) return;
    this.#attempt = new AbortController();
    const { signal } = this.#attempt;
    (this.#at ? this.#listen(this.#at, signal) : this.#dial(signal)).catch((error) => {
      if (!signal.aborted) this.#failed(asVoxpinError(error));
    });
  }

  async #listen(at: Endpoint, signal: AbortSignal): Promise<void> {
    const { events } = this.#bridge;
    const { clientId, timeouts } = this.#profile;
    const accept = (socket: Socket): void => {
      const url = `tcp://${authorityOf(socket.remoteAddress ?? '', socket.remotePort ?? 0)}`;
      if (this.#cut || !this.#satellite) socket.destroy();
      else this.#satellite.accept(socket, url);
    };
    this.#listening = listen(at, { identity: identityOf(clientId), clock: this.#parts.clock, events, accept });
    const { url } = await this.#listening;
    if (signal.aborted) return;
    const absent = `no hub has asked for the device's speech at ${url}. Add the device in Home Assistant, under ESPHome`;
    this.#timer.set(timeouts.sessionMs, () => this.#bridge.failed(new VoxpinError('session_timeout', absent)));
    events.report({ type: 'listening', service: 'esphome', url });
  }

  async #dial(signal: AbortSignal): Promise<void> {
    const { url, clock } = this.#parts;
    const socket = await (await import('./dial.ts')).dialStandIn(url, clock, signal);
    if (signal.aborted) socket.destroy();
    else this.#satellite?.accept(socket, this.url);
  }

  #closed(error: VoxpinError, effect: CloseEffect): void {
    const readyAt = this.#readyAt;
    if (this.#at) {
      if (effect === 'failed') {
        this.#timer.clear();
        this.#bridge.failed(error);
      }
      // Tools come and go, and so do checks of the port.
      if (effect === 'none' && !['link_lost', 'session_timeout'].includes(error.code)) this.#bridge.refused(error);
      return;
    }
    this.#readyAt = undefined;
    if (readyAt === undefined) this.#failed(error);
    else this.#timer.set(this.#retry.afterDrop(this.#parts.clock.now() - readyAt), () => this.#open());
  }

  #failed(error: VoxpinError): void {
    const refused = ['unauthorized', 'refused'].includes(error.code);
    this.#timer.set(this.#retry.afterFailure(refused), () => this.#open());
    this.#bridge.failed(error);
  }
}
