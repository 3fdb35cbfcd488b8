import { VoxpinError } from '../../core/errors.ts';
import type { Pins } from '../pins.ts';
import { findGpioChip } from './gpio-chips.ts';
import { GpioLines } from './gpio-lines.ts';
import { loadLibc } from './libc.ts';
import { SysfsPwmChannel } from './pwm-channel.ts';
import { findPwmChip } from './pwm-chips.ts';

export interface LinuxPinsOptions {
  /** A GPIO chip's label or path. */
  readonly chip: string;
  /** A PWM chip's name (`pwmchip0`), path or controller. It is looked for only when a channel is claimed. */
  readonly pwmChip?: string;
}

/** The kernel's GPIO character device and its PWM class. Rejects, with a remedy, if the GPIO chip cannot be used. */
export async function openLinuxPins({ chip, pwmChip }: LinuxPinsOptions): Promise<Pins> {
  const libc = await loadLibc();
  const lines = new GpioLines(libc, findGpioChip(libc, chip));
  const channels: SysfsPwmChannel[] = [];
  let closed = false;
  const requireOpen = (): void => {
    if (closed) throw new VoxpinError('pins_closed', `${chip} was used after its release.`);
  };

  return {
    async claimOutput(line, initial) {
      requireOpen();
      return lines.claimOutput(line, initial);
    },
    async claimInput(line, options, onEdge) {
      requireOpen();
      return lines.claimInput(line, options, onEdge);
    },
    async claimPwm(number, options) {
      const channel = new SysfsPwmChannel(libc, findPwmChip(pwmChip), number);
      await channel.export();
      requireOpen();
      channel.start(options);
      channels.push(channel);
      return channel;
    },
    async close() {
      closed = true;
      lines.close();
      for (const channel of channels.splice(0)) channel.close();
    },
  };
}
