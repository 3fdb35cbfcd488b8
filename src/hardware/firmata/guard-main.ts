/**
 * The guard of an Arduino's outputs. Only one process can hold a serial port on every system, so this one does, and passes
 * the device's bytes on. It makes the timed writes that the device is late for, and makes every output safe when the
 * device falls silent or is gone.
 */

import { once } from 'node:events';
import { Socket } from 'node:net';
import { type Clock, systemClock, Timer } from '../../core/clock.ts';
import { messageOf } from '../../core/errors.ts';
import { GuardedOutput, makeAllSafe } from '../guard/guarded-output.ts';
import { outliveDevice } from '../guard/outlive-device.ts';
import { FROZEN_MS, GUARD_FD, monotonicMs, RELEASE_WAIT_MS } from '../guard/plan.ts';
import { openPort } from '../serial/port.ts';
import { exchange, type FromGuard, type PinWrite, type ToGuard } from './messages.ts';

/** So that the device, which times its own silence, always knows of a freeze that the guard has acted on. */
const MARGIN_MS = 50;
const LAST_WRITE_MS = 2000;
const [DIGITAL_MESSAGE, SET_DIGITAL_PIN_VALUE] = [0x90, 0xf5];
const [START_SYSEX, EXTENDED_ANALOG, END_SYSEX] = [0xf0, 0x6f, 0xf7];

outliveDevice();

/** Its timers let this process first read what the device has said, which may cancel them. */
const clock: Clock = {
  now: monotonicMs,
  after(delayMs, callback) {
    let immediate: NodeJS.Immediate | undefined;
    const cancel = systemClock.after(delayMs, () => {
      immediate = setImmediate(callback);
    });
    return () => {
      cancel();
      clearImmediate(immediate);
    };
  },
};
const outputs = new Map<number, GuardedOutput>();
/** The levels of each eight lines. */
const ports = new Uint8Array(16);
const silence = new Timer(clock);
const socket = new Socket({ fd: GUARD_FD });
const send = exchange<ToGuard, FromGuard>(socket, receive);
const fail = (error: unknown): void => send({ failure: messageOf(error) });

const [path = '', baud] = process.argv.slice(2);
const listener = { data: (bytes: Buffer): void => send({ bytes: [...bytes] }), lost: fail };
// It reads before it says anything. A write to a device that has gone would close the socket with its last orders unread.
const opening = once(socket, 'data').then(() => openPort({ path, baud: Number(baud) }, listener, RELEASE_WAIT_MS));
opening.then(() => send({ bytes: [] }), fail);
let written: Promise<void> | undefined;

function write(bytes: readonly number[]): void {
  written = opening.then((port) => port.write(Buffer.from(bytes))).catch(fail);
}

/** The library's own writes set eight lines as the device last knew them, which would undo what the guard has done. */
function setPin({ id: pin, kind, value, wholePort }: PinWrite): void {
  if (kind === 'pwm') {
    write([START_SYSEX, EXTENDED_ANALOG, pin, value & 0x7f, (value >> 7) & 0x7f, (value >> 14) & 0x7f, END_SYSEX]);
    return;
  }
  const [port, bit] = [pin >> 3, pin & 7];
  const levels = (Number(ports[port]) & ~(1 << bit)) | (value << bit);
  ports[port] = levels;
  write(wholePort ? [DIGITAL_MESSAGE | port, levels & 0x7f, levels >> 7] : [SET_DIGITAL_PIN_VALUE, pin, value]);
}

function receive({ at, bytes, set, plan }: ToGuard): void {
  silence.set(at + FROZEN_MS + MARGIN_MS - monotonicMs(), makeSafe);
  if (bytes) write(bytes);
  if (set) setPin(set);
  if (!set || !plan) return;
  const output = outputs.get(plan.id) ?? new GuardedOutput((value) => setPin({ ...set, value }), clock);
  outputs.set(plan.id, output);
  output.follow(plan);
}

function makeSafe(): void {
  makeAllSafe([...outputs.values()]);
}

socket.on('close', async () => {
  makeSafe();
  // An ordinary exit would wait for a write that is stuck.
  systemClock.after(LAST_WRITE_MS, () => process.kill(process.pid, 'SIGKILL'));
  await written;
  process.exit();
});
