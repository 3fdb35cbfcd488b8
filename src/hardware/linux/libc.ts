import { closeSync } from 'node:fs';
import { getSystemErrorName } from 'node:util';
import type { Cancel } from '../../core/clock.ts';
import { VoxpinError } from '../../core/errors.ts';

const LOCK_EX = 2;
const LOCK_NB = 4;

/** The system calls that Node lacks. A failure throws as `node:fs` does, with the errno's name as `code`. */
export interface Libc {
  /** The kernel reads and fills `argument` in place. */
  ioctl(fd: number, request: number, argument: Buffer): void;
  /** Takes an advisory lock, which lasts until `fd` closes or the process dies. EAGAIN if another holds it. */
  lock(fd: number): void;
  /**
   * Calls `onReadable` from the event loop while `fd` has data or an error. Cancel it before closing `fd`, and hold the
   * result until then: koffi ends a watch that is collected.
   */
  watch(fd: number, onReadable: () => void): Cancel;
}

export async function loadLibc(): Promise<Libc> {
  if (process.platform !== 'linux') {
    throw new VoxpinError('no_such_chip', 'GPIO lines need Linux. On this system, set `gpio: mock` in the profile.');
  }
  const { default: koffi } = await import('koffi').catch((cause: unknown) => {
    const remedy = 'Install Voxpin on this machine again, without --omit=optional.';
    throw new VoxpinError('gpio_failed', `GPIO lines need koffi's binary for ${process.arch}. ${remedy}`, { cause });
  });
  const library = koffi.load('libc.so.6');
  const ioctl = library.func('int ioctl(int fd, unsigned long request, void *argument)');
  const flock = library.func('int flock(int fd, int operation)');
  const check = (result: number): void => {
    if (result >= 0) return;
    const code = getSystemErrorName(-koffi.errno());
    throw Object.assign(new Error(code), { code });
  };
  return {
    ioctl: (fd, request, argument) => check(ioctl(fd, request, argument)),
    lock: (fd) => check(flock(fd, LOCK_EX | LOCK_NB)),
    watch(fd, onReadable) {
      let pending: NodeJS.Immediate | undefined;
      // koffi calls back outside Node's callback scope, where promises would not settle and a throw would be lost.
      const poll = koffi.node.poll(fd, { readable: true }, () => {
        clearImmediate(pending);
        pending = setImmediate(onReadable);
      });
      return () => {
        clearImmediate(pending);
        poll.close();
      };
    },
  };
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

  constructor(fd: number, name: string) {
    this.#fd = fd;
    this.#name = name;
  }

  get fd(): number {
    if (this.#fd === undefined) throw new VoxpinError('pins_closed', `${this.#name} was used after its release.`);
    return this.#fd;
  }

  close(): void {
    if (this.#fd === undefined) return;
    closeSync(this.#fd);
    this.#fd = undefined;
  }
}
