// The voice device that people write by hand: plain-sound-device.cjs BROKER CLIENT_ID [open]
// It plays the frames that come down and stops at a line of input. With `open` it sends all that it hears.
const { createInterface } = require('node:readline');
const mqtt = require('mqtt');
const { record } = require('node-record-lpcm16');
const Speaker = require('speaker');

const [broker, clientId, listen] = process.argv.slice(2);
const client = mqtt.connect(broker, { clientId });
const send = (message) => client.publish(`$agent/home/${clientId}`, JSON.stringify({ jsonrpc: '2.0', ...message }));
let speaker;

client.on('connect', () => {
  client.stream.setNoDelay(true);
  client.subscribe(`$agent-client/${clientId}/#`, () => send({ id: 1, method: 'initializeSession', params: {} }));
});

client.on('message', (_, payload) => {
  const { method, params } = JSON.parse(payload);
  if (method !== 'voiceTalk') return;
  speaker ??= new Speaker({ channels: 1, bitDepth: 16, sampleRate: 16_000 }).on('error', () => {});
  speaker.write(Buffer.from(params.audioBase64, 'base64'));
});

const recording = record({ sampleRate: 16_000, audioType: 'raw' });
recording.stream().on('data', (bytes) => {
  if (listen === 'open') send({ method: 'voiceTalk', params: { audioBase64: bytes.toString('base64') } });
});

// `close` would free the device under a write that is still running.
createInterface(process.stdin).on('line', () => {
  speaker?.destroy();
  speaker = undefined;
});
