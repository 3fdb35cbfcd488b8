import mqtt, { type IClientOptions, type IClientPublishOptions, type PacketCallback } from 'mqtt';
import { endpointOf } from '../../core/addresses.ts';
import { type OpenClient, openClient, withLogin } from '../../transport/mqtt/open-client.ts';
import type { TlsCredentials } from '../../transport/tls.ts';
import { mostBytesOf, outbox, put, reserve } from '../outbox.ts';
import { piecesOf } from './frame-json.ts';
import { type Broker, connectLean, type LeanSocket } from './socket.ts';

const [PUBLISH_AT_LEAST_ONCE, PUBACK] = [0x32, 0x40];
/** A packet with a body in this range states its length in two bytes. A frame of up to 370 ms is one. */
const [MIN_BODY_BYTES, MAX_BODY_BYTES] = [128, 16_383];
const [BODY_AT, TOPIC_AT, ID_AND_PROPERTIES_BYTES] = [3, 5, 3];

/**
 * MQTT.js with a shortcut for nearly all of a fleet's packets: a plain PUBLISH at QoS 1, and a plain PUBACK. Both keep to
 * MQTT.js's own record of what is in flight, so it deals with any other answer, and with the end of the connection.
 */
class LeanClient extends mqtt.MqttClient {
  constructor(broker: Broker, options: IClientOptions) {
    super((client) => connectLean(broker, (client as LeanClient).takePuback.bind(client)), options);
  }

  takePuback(bytes: Buffer, start: number, end: number): boolean {
    if (bytes[start] !== PUBACK || end - start !== 4 || this.disconnecting) return false;
    const id = bytes.readUInt16BE(start + 2);
    const pending = this.outgoing[id];
    if (pending?.cmd !== 'publish') return false;
    delete this.outgoing[id];
    this.messageIdProvider.deallocate(id);
    pending.cb(undefined as never);
    return true;
  }

  override publish(topic: string, text: string, flags?: IClientPublishOptions | PacketCallback, cb?: PacketCallback) {
    const { qos, retain, properties } = flags as IClientPublishOptions;
    const isPlain = qos === 1 && !retain && !properties && this.connected && !this.disconnecting;
    if (!(isPlain && cb && this.#sendPlain(topic, text, cb))) super.publish(topic, text, flags as object, cb);
    return this;
  }

  #sendPlain(topic: string, text: string, cb: PacketCallback): boolean {
    if (topic.length + text.length > MAX_BODY_BYTES) return false;
    const start = reserve(TOPIC_AT + mostBytesOf(topic) + ID_AND_PROPERTIES_BYTES + mostBytesOf(text));
    const idAt = put(topic, start + TOPIC_AT);
    // In MQTT 5 the id is followed by the length of the properties.
    outbox[idAt + 2] = 0;
    let end = idAt + (this.options.protocolVersion === 5 ? ID_AND_PROPERTIES_BYTES : 2);
    for (const piece of piecesOf(text)) end = put(piece, end);
    const body = end - start - BODY_AT;
    const fits = end - start <= (this.serverProperties?.maximumPacketSize ?? end);
    if (body < MIN_BODY_BYTES || body > MAX_BODY_BYTES || !fits) return false;
    const id = this.messageIdProvider.allocate();
    if (id === null) return false;
    outbox[start] = PUBLISH_AT_LEAST_ONCE;
    outbox[start + 1] = 0x80 | (body & 0x7f);
    outbox[start + 2] = body >> 7;
    outbox.writeUInt16BE(idAt - start - TOPIC_AT, start + BODY_AT);
    outbox.writeUInt16BE(id, idAt);
    this.outgoing[id] = { volatile: false, cmd: 'publish', cb };
    (this.stream as LeanSocket).writer.commit(end);
    return true;
  }
}

/** In the bundle, this file's `mqtt` is a copy with the edits in `upstream.ts`. */
export const openLeanClient: OpenClient = (broker, options) => {
  const url = new URL(broker);
  if (/^wss?:$/.test(url.protocol)) return openClient(broker, options, mqtt);
  const { ca, cert, key, passphrase } = options as TlsCredentials;
  const credentials = /^(mqtt|tcp):$/.test(url.protocol) ? undefined : { ca, cert, key, passphrase };
  return new LeanClient({ ...endpointOf(url), credentials }, withLogin(options, url));
};
