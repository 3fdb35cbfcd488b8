// A fleet as one would write it on MQTT.js: each client opens a session, streams a recording in 100 ms frames at
// QoS 1, and reads the audio that comes back. It measures nothing and plays nothing.
import { readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import mqtt from 'mqtt';

const FRAME_MS = 100;
const FRAME_BYTES = 3200;
const [broker, count, wav] = process.argv.slice(2);
const pcm = readFileSync(wav).subarray(44);

async function device(clientId) {
  const client = await mqtt.connectAsync(broker, { clientId, protocolVersion: 5 });
  client.stream.setNoDelay(true);
  const send = (message) =>
    client.publish(`$agent/home/${clientId}`, JSON.stringify({ jsonrpc: '2.0', ...message }), { qos: 1 });
  let offset = 0;
  const sendFrame = () => {
    const audioBase64 = pcm.toString('base64', offset, offset + FRAME_BYTES);
    offset = (offset + FRAME_BYTES) % pcm.length;
    const params = { taskId: clientId, audioEncoding: 'pcm', sampleRate: 16000, duration: FRAME_MS, audioBase64 };
    send({ method: 'voiceTalk', params });
  };
  client.on('message', (_topic, payload) => {
    const { result, params } = JSON.parse(payload);
    if (result) setInterval(sendFrame, FRAME_MS);
    else Buffer.from(params.audioBase64, 'base64');
  });
  await client.subscribeAsync(`$agent-client/${clientId}/#`, { qos: 1 });
  send({ id: 1, method: 'initializeSession', params: {} });
}

for (let number = 1; number <= Number(count); number++) {
  void device(`plain-${number}`);
  await setTimeout(5);
}
