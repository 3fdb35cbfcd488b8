import type { SecureContext } from 'node:tls';
import type { Capabilities, ChannelListener, DeviceChannel } from '../../../conversation/channel.ts';
import type { ChannelParts } from '../../../conversation/dialect.ts';
import type { DeviceManifest } from '../../../conversation/manifest.ts';
import type { Up } from '../../../conversation/messages.ts';
import { publicUrl } from '../../../core/addresses.ts';
import { backoffMs } from '../../../core/backoff.ts';
import { type Cancel, Timer } from '../../../core/clock.ts';
import { asVoxpinError, VoxpinError } from '../../../core/errors.ts';
import { STALE_MS, staleError } from '../../../core/heartbeat.ts';
import type { Profile } from '../../../profile/schema.ts';
import { checkSendable } from '../../../transport/json-rpc.ts';
import { Retry } from '../../../transport/retry.ts';
import type { ConnectionParts, EndKind } from './connection.ts';

/** A server that keeps hanging up is called less and less often. Once the wait is longer than this, it is an outage. */
const MAX_QUIET_WAIT_MS = 1000;
/** A prompt attempt would only use more of the quota, or throw the other device out in turn. */
const LASTING: readonly string[] = ['rate_limited', 'client_id_taken'];
const LASTING_WAIT_MS = 30_000;
/** A request for a token or an address that fails so may soon succeed. */
const ABSENT: readonly string[] = ['unreachable', 'cut_short', 'timeout', 'server_error'];

export type Sent = Exclude<Up, { type: 'cancel' | 'overdue' }>;

/** A dialect's side of one connection: its messages and their order. */
export interface DeviceSession {
  /** The turns that cannot be completed on another connection. */
  readonly unfinished: readonly string[];
  /** These two are called only after `ready`. */
  send(message: Sent): void;
  /** False if the session must not be used again. */
  cancel(turn: string): boolean;
  close(): Promise<void>;
  /** Also called after `closed`, to free what the session holds. */
  terminate(): void;
}

/** What a session is given. It can be handed to a `Connection` as it is. */
export interface SessionParts extends ConnectionParts {
  readonly profile: Profile;
  readonly manifest: DeviceManifest;
  readonly bridge: ChannelListener;
  /** The attempt has been given up. */
  readonly signal: AbortSignal;
  /** A question may now be asked. */
  ready(capabilities: Capabilities): void;
  /** The attempt goes on, but will take long. The device is offline after `graceMs`, or at once if it was online. */
  delayed(error: VoxpinError, graceMs: number): void;
  /** In place of `closed`, for a failure that the dialect has put right: starts the next attempt at once. */
  redial(): void;
}

/** Makes one attempt. It may first fetch a token or an address, and rejects with the cause if that fails. */
export type Dial = (parts: SessionParts) => DeviceSession | Promise<DeviceSession>;

export type OutageListener = Pick<ChannelListener, 'ready' | 'failed' | 'lost'>;

export type DiallingParts = ChannelParts & { readonly secureContext?: SecureContext };

/**
 * The channel of every dialect that dials a WebSocket.
 *
 * Servers close a socket that is idle, so a close is no outage: the device stays ready, and dials again for its next
 * question. It is offline only when that fails, when the connection stalls, or when an output depends on it.
 */
export class DiallingChannel implements DeviceChannel {
  readonly url: string;
  undelivered = 0;
  readonly #profile: Profile;
  readonly #parts: DiallingParts;
  readonly #open: Dial;
  readonly #retry = new Retry();
  /** The wait before the next attempt. */
  readonly #timer: Timer;
  readonly #grace: Timer;
  #manifest!: DeviceManifest;
  #bridge!: ChannelListener;
  #outages!: OutageListener;
  #unsubscribe: Cancel | undefined;
  #attempt: AbortController | undefined;
  #session: DeviceSession | undefined;
  /** Set while the session is ready. */
  #readyAt: number | undefined;
  #online = false;
  #mayDial = false;
  #cut = false;
  /** What waits for a socket. */
  #held: { readonly message: Sent; readonly at: number }[] = [];
  /** The start of the endless stream, which goes on over the next socket. */
  #stream: Sent | undefined;

  constructor(profile: Profile, parts: DiallingParts, open: Dial) {
    this.url = publicUrl(parts.url);
    this.#profile = profile;
    this.#parts = parts;
    this.#open = open;
    this.#timer = new Timer(parts.clock);
    this.#grace = new Timer(parts.clock);
  }

  #readySession(): DeviceSession | undefined {
    return this.#readyAt === undefined ? undefined : this.#session;
  }

  /** A dialect for which the socket is only one of its connections hears of its outages itself. */
  start(manifest: DeviceManifest, listener: ChannelListener, outages: OutageListener = listener): void {
    this.#outages = outages;
    this.#manifest = manifest;
    this.#bridge = listener;
    this.#mayDial = true;
    // Only an open socket can tell that the server has gone.
    this.#unsubscribe = listener.events.on(({ type }) => type === 'actuator' && listener.atRisk() && this.#dial());
    this.#dial();
  }

  send(message: Up): void {
    if (message.type === 'overdue') return;
    if (message.type === 'cancel') {
      this.#cancel(message.turn);
      return;
    }
    if (message.type === 'text') checkSendable(JSON.stringify(message));
    if (message.type === 'speech-start') this.#stream = message.endedBy === 'server' ? message : undefined;
    const session = this.#readySession();
    if (session) {
      session.send(message);
    } else if (message.type !== 'playback') {
      this.#held.push({ message, at: this.#parts.clock.now() });
      this.#dial();
    }
  }

  setCut(cut: boolean): void {
    if (cut === this.#cut) return;
    this.#cut = cut;
    this.#session?.terminate();
    this.#forgetAttempt();
    this.#retry.forgetFailures();
    if (!cut) this.#dial();
    else if (this.#mayDial) this.#goOffline(new VoxpinError('link_lost', `the link to ${this.url} was cut`));
  }

  async stop(): Promise<void> {
    const session = this.#session;
    this.#mayDial = false;
    this.#unsubscribe?.();
    this.#forgetAttempt();
    await session?.close();
  }

  #cancel(turn: string): void {
    if (this.#stream?.turn === turn) this.#stream = undefined;
    this.#held = this.#held.filter(({ message }) => message.turn !== turn);
    const session = this.#readySession();
    if (!session || session.cancel(turn)) return;
    void session.close();
    this.#redial();
  }

  #redial(): void {
    this.#forgetAttempt();
    this.#dial();
  }

  #dial(): void {
    if (this.#attempt || this.#timer.pending || this.#cut || !this.#mayDial) return;
    this.#attempt = new AbortController();
    const { signal } = this.#attempt;
    this.#connect(signal).catch((cause) => {
      const error = asVoxpinError(cause, 'unreachable');
      if (!signal.aborted) this.#closed(error, ABSENT.includes(error.code) ? 'broken' : 'refused');
    });
  }

  async #connect(signal: AbortSignal): Promise<void> {
    const [profile, bridge] = [this.#profile, this.#bridge];
    const session = await this.#open({
      ...this.#parts,
      profile,
      manifest: this.#manifest,
      bridge,
      signal,
      timeoutMs: profile.timeouts.sessionMs,
      wire: bridge.wire,
      undelivered: (count) => {
        this.undelivered += count;
      },
      refused: (error) => bridge.refused(error),
      alive: () => bridge.alive(),
      ready: (capabilities) => this.#ready(capabilities),
      delayed: (error, graceMs) => this.#grace.set(this.#online ? 0 : graceMs, () => this.#goOffline(error)),
      redial: () => this.#redial(),
      closed: (error, kind) => this.#closed(error, kind),
    });
    if (signal.aborted) {
      session.terminate();
      return;
    }
    this.#grace.clear();
    this.#session = session;
  }

  #ready(capabilities: Capabilities): void {
    const now = this.#parts.clock.now();
    this.#readyAt = now;
    const late = this.#held.filter(({ at }) => now - at > STALE_MS).map(({ message }) => message.turn);
    this.#failTurns(late, staleError('a question'));
    const held = this.#held.splice(0).map(({ message }) => message);
    if (this.#stream && !held.includes(this.#stream)) held.unshift(this.#stream);
    for (const message of held) this.#session?.send(message);
    if (this.#online) return;
    this.#online = true;
    this.#bridge.events.report({ type: 'link', up: true, url: this.url });
    this.#outages.ready(capabilities);
  }

  #closed(error: VoxpinError, kind: EndKind): void {
    const [readyAt, unfinished] = [this.#readyAt, this.#session?.unfinished ?? []];
    this.#session?.terminate();
    this.#forgetAttempt();
    const dropped = readyAt !== undefined && kind !== 'refused';
    const readyMs = readyAt === undefined ? 0 : this.#parts.clock.now() - readyAt;
    if (readyMs > LASTING_WAIT_MS) this.#retry.forgetFailures();
    const retryMs = dropped ? this.#retry.afterDrop(readyMs) : this.#retry.afterFailure(kind === 'refused');
    const waitMs = LASTING.includes(error.code) ? backoffMs(0, LASTING_WAIT_MS, LASTING_WAIT_MS) : retryMs;
    const harmless = kind === 'orderly' || (kind === 'broken' && !this.#bridge.atRisk());
    const outage = !dropped || !harmless || waitMs > MAX_QUIET_WAIT_MS;
    this.#timer.set(waitMs, () => {
      if (outage || kind !== 'orderly' || this.#held.length > 0 || this.#bridge.atRisk()) this.#dial();
    });
    if (outage) this.#goOffline(error);
    else this.#failTurns(unfinished, error);
  }

  #failTurns(turns: readonly string[], { code, message }: VoxpinError): void {
    for (const turn of new Set(turns)) this.#bridge.receive({ type: 'failed', turn, code, message });
  }

  #goOffline(error: VoxpinError): void {
    const wasOnline = this.#online;
    this.#online = false;
    this.undelivered += this.#held.splice(0).length;
    this.#stream = undefined;
    if (wasOnline) this.#bridge.events.report({ type: 'link', up: false, url: this.url });
    this.#outages[wasOnline ? 'lost' : 'failed'](error);
  }

  #forgetAttempt(): void {
    this.#attempt?.abort();
    this.#attempt = this.#session = this.#readyAt = undefined;
    this.#timer.clear();
    this.#grace.clear();
  }
}
