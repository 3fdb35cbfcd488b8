import { readFileSync } from 'node:fs';
import type { Plugin } from 'esbuild';

const NAME = 'lean-mqtt';

/** Takes two costs out of MQTT.js as it is bundled. Neither changes what it does on the wire. */
export const leanMqtt: Plugin = {
  name: NAME,
  setup({ onLoad, onResolve }) {
    // Its `debug` calls allocate even when they are off, and with DEBUG=* would print the password and every message.
    onResolve({ filter: /^debug$/ }, ({ importer }) =>
      /node_modules.mqtt(-packet)?[\\/]/.test(importer) ? { path: 'debug', namespace: NAME } : undefined,
    );
    onLoad({ filter: /^debug$/, namespace: NAME }, () => ({ contents: 'module.exports = () => () => {};' }));

    // After this `delete`, V8 keeps the client as a hash table, which costs a fleet a tenth of its CPU.
    onLoad({ filter: /mqtt.build.lib.handlers.connack\.js$/ }, ({ path }) => ({
      contents: readFileSync(path, 'utf8').replace(
        "delete client['topicAliasSend']",
        'client.topicAliasSend = undefined',
      ),
    }));
  },
};
