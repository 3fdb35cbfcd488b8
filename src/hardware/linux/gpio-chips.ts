import { closeSync, existsSync, openSync, readdirSync, realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import { messageOf, quote, VoxpinError } from '../../core/errors.ts';
import { CONSUMER, chipInfoQuery, GPIO, lineInfoQuery, parseChipInfo, parseConsumer } from './gpio-uapi.ts';
import { isDenied, type Libc } from './libc.ts';

export interface GpioChip {
  readonly path: string;
  readonly label: string;
  readonly lineCount: number;
}

export const JOIN_GPIO_GROUP =
  'Join the group that owns it (on Raspberry Pi OS: `sudo usermod -aG gpio $USER`) and log in again.';

/** Every chip, or why it cannot be read. Links are left out: a Pi 5 keeps gpiochip4 as one to gpiochip0. */
export function listGpioChips(libc: Libc): (GpioChip | VoxpinError)[] {
  return readdirSync('/dev', { withFileTypes: true })
    .filter((entry) => /^gpiochip\d+$/.test(entry.name) && entry.isCharacterDevice())
    .map(({ name }) => readChip(libc, `/dev/${name}`));
}

function readChip(libc: Libc, path: string): GpioChip | VoxpinError {
  try {
    return { path, ...parseChipInfo(askChip(libc, path, GPIO.GET_CHIPINFO_IOCTL, chipInfoQuery())) };
  } catch (cause) {
    return isDenied(cause)
      ? new VoxpinError('permission_denied', `This user may not open ${path}. ${JOIN_GPIO_GROUP}`, { cause })
      : new VoxpinError('gpio_failed', `Cannot read ${path} (${messageOf(cause)}). See \`dmesg\`.`, { cause });
  }
}

/** One ioctl on the chip itself. A line's descriptor outlives the chip's, so the chip is never kept open. */
export function askChip(libc: Libc, path: string, request: number, argument: Buffer): Buffer {
  const fd = openSync(path, 'r+');
  try {
    libc.ioctl(fd, request, argument);
    return argument;
  } finally {
    closeSync(fd);
  }
}

/** Finds a chip by its label, its name (`gpiochip0`) or its path. Opens no file that is not a GPIO chip. */
export function findGpioChip(libc: Libc, wanted: string): GpioChip {
  const path = resolve('/dev', wanted);
  const device = existsSync(path) ? realpathSync(path) : path;
  if (/^\/dev\/gpiochip\d+$/.test(device) && existsSync(device)) {
    const chip = readChip(libc, device);
    if (chip instanceof VoxpinError) throw chip;
    return chip;
  }

  const listed = listGpioChips(libc);
  const chips = listed.filter((chip): chip is GpioChip => !(chip instanceof VoxpinError));
  const [match, ...twins] = chips.filter(({ label }) => label === wanted);
  if (match && twins.length === 0) return match;
  if (match) {
    const paths = [match, ...twins].map((chip) => chip.path).join(' or ');
    throw new VoxpinError(
      'no_such_chip',
      `Several GPIO chips are labelled ${quote(wanted)}. Set \`gpio\` to ${paths}.`,
    );
  }
  // The label may belong to a chip that could not be read.
  const unread = listed.find((chip) => chip instanceof VoxpinError);
  if (unread && !wanted.startsWith('/')) throw unread;
  const remedy =
    chips.length > 0
      ? `Set \`gpio\` to one of: ${chips.map((chip) => `${chip.label} (${chip.path})`).join(', ')}.`
      : 'None is in reach on this machine: set `gpio: mock` to run without one.';
  throw new VoxpinError('no_such_chip', `There is no GPIO chip ${quote(wanted)}. ${remedy}`);
}

export function requireLine({ label, lineCount }: GpioChip, line: number): void {
  if (Number.isInteger(line) && line >= 0 && line < lineCount) return;
  throw new VoxpinError(
    'no_such_line',
    `${label} has no line ${line}. Use one from 0 to ${lineCount - 1}: the GPIO number, not the header pin's.`,
  );
}

/** Who holds a line, if anyone does. Asking neither claims nor moves it. */
export function consumerOf(libc: Libc, chip: GpioChip, line: number): string | undefined {
  requireLine(chip, line);
  return parseConsumer(askChip(libc, chip.path, GPIO.V2_GET_LINEINFO_IOCTL, lineInfoQuery(line)));
}

export function lineBusy({ label }: GpioChip, line: number, consumer: string | undefined): VoxpinError {
  const remedy =
    consumer === CONSUMER
      ? 'Stop the device that is already running, or choose another line.'
      : 'Stop that program, remove the overlay that takes the line, or choose another line.';
  const holder = consumer ? quote(consumer) : 'a driver or a program that gave no name';
  return new VoxpinError('line_busy', `Line ${line} of ${label} is held by ${holder}. ${remedy}`);
}
