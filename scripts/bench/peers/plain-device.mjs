// The least that a device on MQTT.js can be: default options, and an answer to each command.
import mqtt from 'mqtt';

const [broker, clientId] = process.argv.slice(2);
const client = await mqtt.connectAsync(broker, { clientId });
client.on('message', (_topic, payload) => {
  const { id, params } = JSON.parse(payload);
  const result = { ok: true, state: { light: params.params.value } };
  client.publish(`$agent/home/${clientId}`, JSON.stringify({ jsonrpc: '2.0', id, result }), { qos: 1 });
});
await client.subscribeAsync(`$agent-client/${clientId}/#`, { qos: 1 });
console.log(JSON.stringify({ type: 'state', state: 'idle' }));
