// A device that shares no code with Voxpin, not even an MQTT library: node foreign-firmware.mjs PORT CLIENT_ID [QUESTION]
import { connect } from 'node:net';

const [port, id, question] = process.argv.slice(2);
const state = { light: false, fan: false };
const socket = connect(Number(port), '127.0.0.1').setNoDelay();

const field = (text) => Buffer.concat([Buffer.of(0, Buffer.byteLength(text)), Buffer.from(text)]);
function write(header, ...parts) {
  const body = Buffer.concat(parts);
  const length = body.length < 128 ? [body.length] : [(body.length % 128) + 128, body.length >> 7];
  socket.write(Buffer.concat([Buffer.of(header, ...length), body]));
}
const send = (message) =>
  write(0x30, field(`$agent/home/${id}`), Buffer.from(JSON.stringify({ jsonrpc: '2.0', ...message })));

let sessions = 0;
const hello = () => send({ id: `hello-${++sessions}`, method: 'initializeSession', params: {} });

function obey({ name, params }) {
  const thing = name.replace('set_', '');
  if (name === 'get_state') return { result: { ok: true, state } };
  if (!(thing in state)) return { error: { code: -32601, message: 'no such command' } };
  state[thing] = params.value;
  return { result: { ok: true, state: { [thing]: state[thing] } } };
}

function receive(message) {
  if (message.method === 'destroySession') hello();
  if (message.method === 'command') send({ id: message.id, ...obey(message.params) });
  if (message.result?.status === 'sessionInitialized' && question) {
    send({ method: 'textTalk', params: { taskId: `task-${sessions}`, text: question } });
  }
}

let pending = Buffer.alloc(0);
socket.on('data', (chunk) => {
  pending = Buffer.concat([pending, chunk]);
  for (;;) {
    const start = pending.findIndex((byte, index) => index > 0 && byte < 128) + 1;
    const end = start + pending.subarray(1, start).reduceRight((length, byte) => length * 128 + (byte & 127), 0);
    if (start === 0 || pending.length < end) return;
    const [type, body] = [pending[0] >> 4, pending.subarray(start, end)];
    pending = pending.subarray(end);
    if (type === 2) write(0x82, Buffer.of(0, 1), field(`$agent-client/${id}/#`), Buffer.of(0));
    if (type === 9) {
      hello();
      console.log(JSON.stringify({ type: 'link', up: true }));
    }
    if (type === 3) receive(JSON.parse(body.subarray(2 + body.readUInt16BE(0))));
  }
});
write(0x10, field('MQTT'), Buffer.of(4, 2, 0, 0), field(id));
