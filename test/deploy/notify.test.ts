import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { test } from 'vitest';
import { needPrograms } from '../support/needs.ts';
import { scratchFolder } from '../support/scratch-board.ts';

const RECEIVER = `
import socket, sys
receiver = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
receiver.bind(sys.argv[1].replace("@", "\\0"))
print("bound", flush=True)
while True: print(receiver.recv(4096).hex(), flush=True)`;

test.runIf(process.platform === 'linux').for(['a path', 'an abstract name'])(
  'each notification is one datagram to a socket with %s',
  async (kind, context) => {
    needPrograms(context, 'python3');
    const { openNotify } = await import('../../src/deploy/service/notify.ts');
    const name = `${kind === 'a path' ? '' : '@'}${join(scratchFolder(context), 'notify')}`;
    const receiver = spawn('python3', ['-c', RECEIVER, name], { stdio: ['ignore', 'pipe', 'inherit'] });
    context.onTestFinished(() => void receiver.kill());
    const lines = createInterface(receiver.stdout)[Symbol.asyncIterator]();
    await lines.next();
    const notify = openNotify(name);
    for (const message of ['READY=1', 'STATUS=offline: 没有 broker']) {
      notify(message);
      context.expect(Buffer.from((await lines.next()).value, 'hex').toString()).toBe(message);
    }
  },
);
