import { existsSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { quote, VoxpinError } from '../../core/errors.ts';

const PWM_CLASS = '/sys/class/pwm';

/**
 * The controllers behind a Raspberry Pi's header, and those that serve something else, by the address that names
 * them. Chip numbers follow the order of probing, and on a Pi 5 the fan's controller is there without any overlay.
 */
const PI_HEADER = /^(2020c000|3f20c000|fe20c000|1f00098000)\.pwm$/;
const PI_INTERNAL = /^(fe20c800|1f0009c000|107d517a80)\.pwm$/;

const ENABLE_PWM =
  'On a Raspberry Pi, add `dtoverlay=pwm-2chan,pin=12,func=4,pin2=13,func2=4` to config.txt and reboot.';

export interface PwmChip {
  readonly path: string;
  /** The controller's name, such as `1f00098000.pwm`. Unlike the chip's number, it is the same after every boot. */
  readonly device: string;
  readonly channelCount: number;
}

export function listPwmChips(folder = PWM_CLASS): PwmChip[] {
  return (existsSync(folder) ? readdirSync(folder) : []).map((name) => {
    const path = join(folder, name);
    const device = basename(realpathSync(join(path, 'device')));
    return { path, device, channelCount: Number(readFileSync(join(path, 'npwm'), 'utf8')) };
  });
}

/** The chip with this name, path or controller. With none wanted: a Raspberry Pi's header, or else the only chip. */
export function findPwmChip(wanted: string | undefined, folder = PWM_CLASS): PwmChip {
  const chips = listPwmChips(folder);
  const choices = chips.map(({ path, device }) => `${basename(path)} (${device})`).join(', ');
  if (wanted !== undefined) {
    const given = resolve(folder, wanted);
    const real = existsSync(given) ? realpathSync(given) : undefined;
    const chip = chips.find(({ path, device }) => device === wanted || realpathSync(path) === real);
    if (chip) return chip;
    const remedy = chips.length > 0 ? `Set \`pwmChip\` to one of: ${choices}.` : `This machine has none. ${ENABLE_PWM}`;
    throw new VoxpinError('no_such_chip', `There is no PWM chip ${quote(wanted)}. ${remedy}`);
  }

  const header = chips.find(({ device }) => PI_HEADER.test(device));
  if (header) return header;
  const [only, ...others] = chips.filter(({ device }) => !PI_INTERNAL.test(device));
  if (!only) throw new VoxpinError('no_such_chip', `No PWM chip is enabled for the header. ${ENABLE_PWM}`);
  if (others.length === 0) return only;
  throw new VoxpinError('no_such_chip', `This machine has several PWM chips. Set \`pwmChip\` to one of: ${choices}.`);
}

export function requireChannel({ path, channelCount }: PwmChip, channel: number): void {
  if (Number.isInteger(channel) && channel >= 0 && channel < channelCount) return;
  throw new VoxpinError(
    'no_such_line',
    `${basename(path)} has no channel ${channel}. Use one from 0 to ${channelCount - 1}: the channel, not the GPIO number.`,
  );
}
