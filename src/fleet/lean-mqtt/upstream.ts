/** Code in MQTT.js that this folder rests on, and what the fleet's own copy has in its place, if anything. */
export const UPSTREAM: readonly { readonly file: string; readonly code: string; readonly replacement?: string }[] = [
  // `socket.ts` takes the parser from `pipe`, and calls its `_write`.
  { file: 'mqtt/build/lib/client.js', code: 'this.stream.pipe(writable);' },
  { file: 'mqtt/build/lib/client.js', code: 'writable._write = (buf, enc, done) => {' },
  // `client.ts` adds to what is in flight, and takes from it.
  { file: 'mqtt/build/lib/handlers/ack.js', code: 'const pending = client.outgoing[messageId];' },
  { file: 'mqtt/build/lib/handlers/ack.js', code: 'if (!acksForPendingCmd[pending.cmd]?.includes(type)) {' },
  // `socket.ts` gives it no `cork`.
  { file: 'mqtt-packet/writeToStream.js', code: 'if (stream.cork) {' },
  // After this `delete`, V8 keeps the client as a hash table, which costs a tenth more CPU.
  {
    file: 'mqtt/build/lib/handlers/connack.js',
    code: "delete client['topicAliasSend']",
    replacement: 'client.topicAliasSend = undefined',
  },
  // Its `debug` calls allocate even when they are off.
  { file: 'mqtt-packet/parser.js', code: "require('debug')('mqtt-packet:parser')", replacement: '() => {}' },
  {
    file: 'mqtt-packet/writeToStream.js',
    code: "require('debug')('mqtt-packet:writeToStream')",
    replacement: '() => {}',
  },
];

/** The edited source of each file in `UPSTREAM`. Throws if one is no longer as expected, which fails the build. */
export function editedSources(read: (file: string) => string): Map<string, string> {
  const sources = new Map<string, string>();
  for (const { file, code, replacement = code } of UPSTREAM) {
    const parts = (sources.get(file) ?? read(file)).split(code);
    if (parts.length !== 2) {
      throw new Error(`MQTT.js has changed: ${file} no longer holds \`${code}\` once. Adapt src/fleet/lean-mqtt.`);
    }
    sources.set(file, parts.join(replacement));
  }
  return sources;
}
