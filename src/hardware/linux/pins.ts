import { sleep, systemClock } from '../../core/clock.ts';
import { VoxpinError } from '../../core/errors.ts';
import { RELEASE_WAIT_MS } from '../guard/plan.ts';
import type { Pins, Safety } from '../pins.ts';
import { findGpioChip } from './gpio-chips.ts';
import { GpioLines } from './gpio-lines.ts';
import type { RawOutput } from './guard.ts';
import { loadLibc } from './libc.ts';
import { SysfsPwmChannel } from './pwm-channel.ts';
import { findPwmChip } from './pwm-chips.ts';

const RELEASE_POLL_MS = 20;

interface LinuxPinsOptions {
  /** A GPIO chip's label or path. */
  readonly chip: string;
  /** A PWM chip's name (`pwmchip0`), path or controller. It is looked for only when a channel is claimed. */
  readonly pwmChip?: string;
}

async function whenReleased<T>(claim: () => T): Promise<T> {
  for (let waitedMs = 0; ; waitedMs += RELEASE_POLL_MS) {
    try {
      return claim();
    } catch (error) {
      if ((error as VoxpinError).code !== 'line_busy' || waitedMs >= RELEASE_WAIT_MS) throw error;
      await sleep(systemClock, RELEASE_POLL_MS);
    }
  }
}

/** The kernel's GPIO character device and its PWM class. Rejects, with a remedy, if the GPIO chip cannot be used. */
export async function openLinuxPins({ chip, pwmChip }: LinuxPinsOptions): Promise<Pins> {
  const libc = await loadLibc();
  const lines = new GpioLines(libc, findGpioChip(libc, chip));
  // It imports koffi, whose absence `loadLibc` has explained by now.
  const guard = new (await import('./guard.ts')).Guard();
  const channels: SysfsPwmChannel[] = [];
  let closed = false;
  const requireOpen = (): void => {
    if (closed) throw new VoxpinError('pins_closed', `${chip} was used after its release.`);
  };

  const claim = async <T extends number>(take: () => RawOutput<T>, initial: T, safety: Safety<T> | undefined) => {
    if (safety) await guard.start();
    return whenReleased(() => {
      requireOpen();
      const output = take();
      return { write: safety ? guard.add(output, initial, safety) : output.write };
    });
  };

  return {
    guard,
    claimOutput: (line, initial, safety) => claim(() => lines.claimOutput(line, initial), initial, safety),
    async claimInput(line, options, onEdge) {
      requireOpen();
      return lines.claimInput(line, options, onEdge);
    },
    async claimPwm(number, options, safety) {
      const channel = new SysfsPwmChannel(libc, findPwmChip(pwmChip), number);
      await channel.export();
      channels.push(channel);
      return claim(() => channel.start(options), options.dutyNs, safety);
    },
    async close() {
      closed = true;
      await guard.close();
      lines.close();
      for (const channel of channels.splice(0)) channel.close();
    },
  };
}
