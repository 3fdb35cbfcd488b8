import mqtt, { type MqttClient } from 'mqtt';
import { publicUrl } from '../core/addresses.ts';
import { type Clock, Timer } from '../core/clock.ts';
import { messageOf, VoxpinError } from '../core/errors.ts';
import { connectError, dropError, refusesVersion } from './failures.ts';
import type { Greeting, Link, LinkListener, Message, PublishOptions } from './link.ts';
import type { MqttSettings } from './mqtt-options.ts';
import { openClient } from './open-client.ts';
import { Retry } from './retry.ts';

/** A connection that acknowledges nothing for this long, or falls this far behind, is dropped with its backlog. */
const ACK_TIMEOUT_MS = 10_000;
const MAX_UNACKNOWLEDGED = 30_000;
const STOP_TIMEOUT_MS = 1_000;

const AT_LEAST_ONCE = { qos: 1 } as const;

/** A Link on MQTT.js. Each attempt has a client of its own, so nothing of a dead connection reaches the next. */
export class MqttLink implements Link {
  readonly url: string;
  readonly #settings: MqttSettings;
  readonly #clock: Clock;
  #retry = new Retry();
  /** Waits for the next attempt while down, and for acknowledgements while up. */
  readonly #timer: Timer;
  #listener: LinkListener | undefined;
  #greeting: Greeting | undefined;
  #client: MqttClient | undefined;
  #connectedAt: number | undefined;
  #spoke5 = false;
  #cut = false;
  #unacknowledged = 0;
  #acknowledged = 0;
  #lost = 0;

  constructor(settings: MqttSettings, clock: Clock) {
    this.url = publicUrl(settings.broker);
    this.#settings = settings;
    this.#clock = clock;
    this.#timer = new Timer(clock);
  }

  /** Messages that the broker has refused, or did not acknowledge before their connection ended. */
  get lost(): number {
    return this.#lost;
  }

  start(listener: LinkListener, greeting?: Greeting): void {
    this.#listener = listener;
    this.#greeting = greeting;
    this.#connect();
  }

  async subscribe(filter: string): Promise<void> {
    try {
      if (!this.#client?.connected) throw new Error('the link is down');
      await this.#client.subscribeAsync(filter, { qos: 1, nl: true, rap: true });
    } catch (cause) {
      throw new VoxpinError('subscribe_failed', `cannot subscribe to ${filter} on ${this.url}: ${messageOf(cause)}`, {
        cause,
      });
    }
  }

  unsubscribe(filter: string): void {
    if (this.#client?.connected) this.#client.unsubscribe(filter);
  }

  publish(topic: string, payload: string, options?: PublishOptions): void {
    const client = this.#client;
    if (!client?.connected) return;
    if (++this.#unacknowledged > MAX_UNACKNOWLEDGED) {
      this.#lose(client, new Error(`${MAX_UNACKNOWLEDGED} messages are unacknowledged`));
      return;
    }
    if (!this.#timer.pending) this.#awaitAcknowledgement(client);
    const { retain = false, userProperties } = options ?? {};
    const flags = options
      ? { ...AT_LEAST_ONCE, retain, properties: userProperties && { userProperties } }
      : AT_LEAST_ONCE;
    client.publish(topic, payload, flags, (error) => {
      if (client !== this.#client) {
        // It was counted as lost when the link let go of this client, which a stopping link still waits for.
        if (!error) this.#lost--;
        return;
      }
      this.#unacknowledged--;
      this.#acknowledged++;
      if (error) this.#lost++;
      if (error && 'code' in error) {
        this.#listener?.refused?.(
          new VoxpinError('publish_refused', `${this.url} refused a message on ${topic}: ${error.message}`),
        );
      }
    });
  }

  /** Drops the connection as a pulled cable would, and makes no attempt until it is restored. */
  setCut(cut: boolean): void {
    if (cut === this.#cut || !this.#listener) return;
    this.#cut = cut;
    if (cut && this.#client) this.#lose(this.#client, new Error('it was cut on purpose'));
    this.#timer.clear();
    this.#retry = new Retry();
    if (!cut) this.#connect();
  }

  async stop(): Promise<void> {
    const client = this.#client;
    this.#letGo();
    this.#listener = undefined;
    this.#timer.clear();
    if (client?.connected) {
      await new Promise<void>((resolve) => {
        this.#timer.set(STOP_TIMEOUT_MS, resolve);
        client.once('close', resolve).end();
      });
      this.#timer.clear();
    }
    client?.end(true).stream.destroy();
  }

  protected deliver(message: Message): void {
    this.#listener?.message(message);
  }

  #connect(version: 4 | 5 = this.#settings.mqttVersion === '3.1.1' ? 4 : 5): void {
    let client: MqttClient;
    try {
      client = openClient(this.#settings, version, this.#greeting);
    } catch (cause) {
      // Node checks a TLS key and certificate before it connects.
      this.#retryAfter(this.#retry.afterFailure(true), connectError(this.url, cause));
      return;
    }
    this.#client = client;
    client.on('connect', ({ properties }) => {
      if (client !== this.#client) return;
      this.#connectedAt = this.#clock.now();
      this.#spoke5 ||= version === 5;
      this.#listener?.up({
        mqttVersion: version === 5 ? '5' : '3.1.1',
        userProperties: properties?.userProperties ?? {},
      });
    });
    client.on('message', (topic, bytes, packet) => {
      const { retain, properties } = packet;
      const payload = bytes.toString();
      // The parser made this object while it waited, so V8 may have aged it. Even dead, it would pin its payload.
      packet.payload = '';
      if (client !== this.#client) return;
      this.deliver({ topic, payload, retained: retain, userProperties: properties?.userProperties });
    });
    client.on('disconnect', ({ reasonCode = 0 }) => {
      this.#lose(
        client,
        new Error(`the broker ended it: ${Reflect.get(mqtt.ReasonCodes, reasonCode) || 'no reason given'}`),
      );
    });
    // MQTT.js passes on only the stream errors that have a code, which a refused WebSocket upgrade lacks.
    client.stream.on('error', (error: Error) => this.#lose(client, error));
    client.on('error', (error) => this.#lose(client, error));
    client.on('close', () => this.#lose(client));
  }

  #awaitAcknowledgement(client: MqttClient): void {
    const before = this.#acknowledged;
    this.#timer.set(ACK_TIMEOUT_MS, () => {
      if (this.#unacknowledged === 0) return;
      if (this.#acknowledged > before) this.#awaitAcknowledgement(client);
      else this.#lose(client, new Error(`nothing was acknowledged for ${ACK_TIMEOUT_MS / 1000} s`));
    });
  }

  #letGo(): void {
    this.#client = undefined;
    this.#connectedAt = undefined;
    this.#lost += this.#unacknowledged;
    this.#unacknowledged = 0;
  }

  #lose(client: MqttClient, cause?: Error): void {
    if (client !== this.#client) return;
    const connectedAt = this.#connectedAt;
    this.#letGo();
    client.end(true);

    if (connectedAt !== undefined) {
      const delayMs = this.#retry.afterDrop(this.#clock.now() - connectedAt);
      this.#retryAfter(delayMs, dropError(this.url, this.#settings.clientId, this.#retry.duelling, cause));
    } else if (client.options.protocolVersion === 5 && this.#mayFallBack(cause)) {
      this.#connect(4);
    } else {
      const error = connectError(this.url, cause);
      this.#retryAfter(this.#retry.afterFailure(error.code !== 'broker_unreachable'), error);
    }
  }

  /** Some 3.1.1 brokers just hang up on MQTT 5. From one that has spoken 5, that is an outage instead. */
  #mayFallBack(cause?: Error): boolean {
    return this.#settings.mqttVersion !== '5' && (cause ? refusesVersion(cause) : !this.#spoke5);
  }

  #retryAfter(delayMs: number, error: VoxpinError): void {
    this.#timer.set(delayMs, () => this.#connect());
    this.#listener?.down(error);
  }
}
