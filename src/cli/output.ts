import { Socket } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';
import { messageOf } from '../core/errors.ts';
import { FileOutput } from './file-output.ts';
import { aborted, stopSignal } from './signals.ts';
import { warn } from './terminal.ts';

/** A reader that has stalled must neither stop the program nor fill its memory. */
export const MAX_UNREAD_LENGTH = 8 * 1024 * 1024;
/** How long a process that was told to stop waits for its reader. */
const LAST_WAIT_MS = 1000;

let file: FileOutput | undefined;
let isLog = false;
let lost = false;

function lose(reason: string): void {
  lost = true;
  warn(`cannot write to standard output: ${reason}`);
}

/** From here on no write to standard output blocks on a terminal, and none fails unnoticed. */
export function guardOutput(): void {
  // A failure of standard error cannot be reported anywhere.
  process.stderr.on('error', () => {});
  // Node blocks on a terminal that takes no output, as after Ctrl-S or in a stalled ssh session, and has no public switch.
  for (const stream of [process.stdout, process.stderr]) {
    if (stream.isTTY) Reflect.get(stream, '_handle').setBlocking(false);
  }
  if (!(process.stdout instanceof Socket)) {
    file = new FileOutput().on('lost', (error) => lose(messageOf(error)));
    Object.defineProperty(process, 'stdout', { value: file });
  }
  process.stdout.on('error', () => {});
  // A reader such as `head` may close the pipe: that asks us to stop, as Ctrl-C does. It is a failure unless the output is a log.
  process.stdout.once('error', () => {
    lost ||= !isLog;
    if (!process.emit('SIGTERM')) exit();
  });
}

/** Says that standard output is a running log, whose writes must never hold up the program. */
export function useOutputAsLog(): void {
  isLog = true;
  if (file) file.inBackground = true;
}

/** Waits until all output has been taken. After a signal to stop, it waits only a moment. */
export async function drainOutput(): Promise<void> {
  const taken = new Promise((resolve) => process.stdout.write('', () => resolve(true)));
  const gaveUp = aborted(stopSignal()).then(() => delay(LAST_WAIT_MS, false));
  if (!(await Promise.race([taken, gaveUp]))) lose('it is not being read');
}

/** Runs the `exit` listeners that put outputs to their safe values. A command whose output was lost has failed. */
export function exit(): never {
  if (lost) process.exitCode ||= 1;
  // Last, so that it holds up none of the others, and writes what they print.
  process.on('exit', () => file?.flush());
  process.exit();
}
