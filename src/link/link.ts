import type { VoxpinError } from '../core/errors.ts';

export interface Connection {
  readonly mqttVersion: '5' | '3.1.1';
  /** The user properties of an MQTT 5 CONNACK. */
  readonly userProperties: UserProperties;
}

export type UserProperties = Readonly<Record<string, string | string[]>>;

export interface Message {
  readonly topic: string;
  readonly payload: string;
  readonly retained: boolean;
  readonly userProperties?: UserProperties;
}

export interface PublishOptions {
  readonly retain?: boolean;
  /** Sent on MQTT 5 only. */
  readonly userProperties?: UserProperties;
}

/** What an MQTT 5 CONNECT carries besides the login. A 3.1.1 connection goes without. */
export interface Greeting {
  readonly userProperties: UserProperties;
  /** The will clears the retained message on this topic. */
  readonly presenceTopic: string;
  /** Makes the will this message instead, not retained. */
  readonly farewell?: string;
}

export interface LinkListener {
  /** Each connection starts clean: subscribe again. */
  up(connection: Connection): void;
  /** A connection ended or an attempt failed. The link tries again by itself. */
  down(error: VoxpinError): void;
  message(message: Message): void;
  /** An MQTT 5 broker turned a message down. The connection stays up. */
  refused?(error: VoxpinError): void;
}

/** A connection to a broker that keeps itself up. Everything travels at QoS 1, and nothing is queued while it is down. */
export interface Link {
  /** The broker's address, safe to print. */
  readonly url: string;
  start(listener: LinkListener, greeting?: Greeting): void;
  /** Rejects if the broker refuses or the link drops. On MQTT 5 it asks for No Local and Retain As Published. */
  subscribe(filter: string): Promise<void>;
  unsubscribe(filter: string): void;
  /** Drops the message while the link is down. */
  publish(topic: string, payload: string, options?: PublishOptions): void;
  /** Sends what is in flight, within a time limit, and disconnects for good. */
  stop(): Promise<void>;
}
