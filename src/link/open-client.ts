import { Socket } from 'node:net';
import mqtt, { type IClientOptions, type MqttClient } from 'mqtt';
import type { Greeting } from './link.ts';
import { clientOptions, MAX_PACKET_BYTES, type MqttSettings, oversizedPacket } from './mqtt-options.ts';
import { PacketGuard } from './packet-guard.ts';
import { connectPlain } from './plain-socket.ts';

const MQTT_PORT = 1883;

/** Starts to connect. A packet past the limit is an error of the client's stream: only MQTT 5 can tell the broker of it. */
export function openClient(settings: MqttSettings, version: 4 | 5, greeting?: Greeting): MqttClient {
  const options = clientOptions(settings, version, greeting);
  // MQTT.js reads the URL, and makes every kind of connection but a direct one over plain TCP.
  const stock = mqtt.connect(settings.broker, { ...options, manualConnect: true });
  const { protocol, host = '', port, socksProxy, username, password } = stock.options;
  const isPlain = (protocol === 'mqtt' || protocol === 'tcp') && !socksProxy;
  const client = isPlain
    ? plainClient(host, port || MQTT_PORT, Object.assign(options, { username, password }))
    : guarded(stock.connect());
  if (client.stream instanceof Socket) client.stream.setNoDelay(true);
  return client;
}

function plainClient(host: string, port: number, options: IClientOptions): MqttClient {
  return new mqtt.MqttClient(() => connectPlain(host, port), options);
}

function guarded(client: MqttClient): MqttClient {
  const guard = new PacketGuard(MAX_PACKET_BYTES);
  client.stream.on('data', (chunk: Buffer) => {
    if (!guard.admits(chunk)) client.stream.emit('error', oversizedPacket());
  });
  return client;
}
