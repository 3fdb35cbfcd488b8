/** Runs the installed unit's ExecStart once, and keeps what it notifies in the form that `systemctl show` prints. */
import { spawn } from 'node:child_process';
import { readFileSync, readSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import koffi from 'koffi';

const SOCKET = '/run/unit/notify';
const [AF_UNIX, SOCK_DGRAM] = [1, 2];

const libc = koffi.load('libc.so.6');
const fd = libc.func('int socket(int, int, int)')(AF_UNIX, SOCK_DGRAM, 0);
const address = Buffer.from(`\x01\0${SOCKET}\0`);
rmSync(SOCKET, { force: true });
libc.func('int bind(int, void *, int)')(fd, address, address.length);

const command = /^ExecStart=(.*)/m.exec(readFileSync('/etc/systemd/system/voxpin.service', 'utf8'))[1];
const service = spawn('sh', ['-ac', `. /etc/voxpin/secrets.env; exec ${command}`], {
  env: { PATH: process.env.PATH, NOTIFY_SOCKET: SOCKET, RUNTIME_DIRECTORY: '/run/unit' },
  stdio: 'inherit',
});

const state = { ActiveState: 'activating', MainPID: service.pid, StatusText: '', NRestarts: 0 };
function update(change) {
  const lines = Object.entries(Object.assign(state, change)).map(([name, value]) => `${name}=${value}\n`);
  writeFileSync('/run/unit/state.new', lines.join(''));
  renameSync('/run/unit/state.new', '/run/unit/state');
}

// koffi closes a poll that is collected, so this one is held to the end.
const poll = koffi.node.poll(fd, { readable: true }, () => {
  const buffer = Buffer.alloc(4096);
  const message = buffer.toString('utf8', 0, readSync(fd, buffer));
  if (message === 'READY=1') update({ ActiveState: 'active' });
  if (message.startsWith('STATUS=')) update({ StatusText: message.slice('STATUS='.length) });
});
service.on('exit', (code) => {
  update({ ActiveState: code === 0 ? 'inactive' : 'failed', MainPID: 0 });
  poll.close();
  process.exit();
});
