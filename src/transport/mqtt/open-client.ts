import { connect, Socket } from 'node:net';
import debug from 'debug';
import mqtt, { type IClientOptions, type MqttClient } from 'mqtt';
import { endpointOf } from '../../core/addresses.ts';
import { MAX_PACKET_BYTES, oversizedPacket } from './mqtt-options.ts';
import { PacketGuard } from './packet-guard.ts';

/** Under DEBUG=*, these loggers of MQTT.js would print the password and every message. No option of its own stops them. */
const LOGGERS = ['mqttjs', 'mqttjs:ws', 'mqttjs:tls', 'mqtt-packet:parser', 'mqtt-packet:writeToStream'];
if (LOGGERS.some(debug.enabled)) debug.enable(`${debug.disable()},-mqttjs*,-mqtt-packet:*`);

export type OpenClient = (broker: string, options: IClientOptions) => MqttClient;

/**
 * Starts to connect. A packet past the limit is an error of the client's stream: only MQTT 5 can tell the broker of it.
 * A fleet brings its own `library`.
 */
export function openClient(broker: string, options: IClientOptions, library = mqtt): MqttClient {
  const url = new URL(broker);
  // Unlike `connect`, the constructor loads no code for TLS or WebSocket.
  const client = /^(mqtt|tcp):$/.test(url.protocol)
    ? new library.MqttClient(() => connect(endpointOf(url)), withLogin(options, url))
    : library.connect(broker, options);
  const guard = new PacketGuard(MAX_PACKET_BYTES);
  client.stream.on('data', (chunk: Buffer) => {
    if (!guard.admits(chunk)) client.stream.emit('error', oversizedPacket());
  });
  if (client.stream instanceof Socket) client.stream.setNoDelay(true);
  return client;
}

/** A login in the URL wins, as it does in `mqtt.connect`. */
export function withLogin(options: IClientOptions, { username, password }: URL): IClientOptions {
  if (username || password) options.username = decodeURIComponent(username);
  if (password) options.password = decodeURIComponent(password);
  return options;
}
