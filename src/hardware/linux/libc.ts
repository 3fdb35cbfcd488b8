import { closeSync } from 'node:fs';
import { getSystemErrorName } from 'node:util';
import koffi from 'koffi';
import { VoxpinError } from '../../core/errors.ts';

const LOCK_EX = 2;
const LOCK_NB = 4;

/** The system calls that Node lacks. A failure throws as `node:fs` does, with the errno's name as `code`. */
export interface Libc {
  /** The kernel reads and fills `argument` in place. */
  ioctl(fd: number, request: number, argument: Buffer): void;
  /** Takes an advisory lock, which lasts until `fd` closes or the process dies. EAGAIN if another holds it. */
  lock(fd: number): void;
}

export function loadLibc(): Libc {
  if (process.platform !== 'linux') {
    throw new VoxpinError('no_such_chip', 'GPIO lines need Linux. On this system, set `gpio: mock` in the profile.');
  }
  const library = koffi.load('libc.so.6');
  const ioctl = library.func('int ioctl(int fd, unsigned long request, void *argument)');
  const flock = library.func('int flock(int fd, int operation)');
  return {
    ioctl: (fd, request, argument) => check(ioctl(fd, request, argument)),
    lock: (fd) => check(flock(fd, LOCK_EX | LOCK_NB)),
  };
}

function check(result: number): void {
  if (result >= 0) return;
  const code = getSystemErrorName(-koffi.errno());
  throw Object.assign(new Error(code), { code });
}

export function errnoOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException).code;
}

export function isDenied(error: unknown): boolean {
  return ['EACCES', 'EPERM', 'EROFS'].includes(errnoOf(error) ?? '');
}

/** An open file that refuses use once closed, when its number may already belong to another file. */
export class Descriptor {
  readonly #name: string;
  #fd: number | undefined;
  #unwatch: (() => void) | undefined;

  constructor(fd: number, name: string) {
    this.#fd = fd;
    this.#name = name;
  }

  get fd(): number {
    if (this.#fd === undefined) throw new VoxpinError('pins_closed', `${this.#name} was used after its release.`);
    return this.#fd;
  }

  /** Makes the file non-blocking, and calls `onReadable` from the event loop while it has data or an error. */
  watch(onReadable: () => void): void {
    let pending: NodeJS.Immediate | undefined;
    // koffi calls back outside Node's callback scope, where promises would not settle and a throw would be lost.
    const poll = koffi.node.poll(this.fd, { readable: true }, () => {
      pending = setImmediate(onReadable);
    });
    this.#unwatch = (): void => {
      clearImmediate(pending);
      poll.close();
    };
  }

  close(): void {
    if (this.#fd === undefined) return;
    this.#unwatch?.();
    closeSync(this.#fd);
    this.#fd = undefined;
  }
}
