/**
 * Version 2 of the GPIO character device's ABI, from <linux/gpio.h>. Its structures hold no pointer and no `long` and
 * are padded by hand, so one little-endian layout serves arm, arm64 and x64.
 */
import type { InputOptions, Level } from '../pins.ts';

/** Each structure's size and the offsets of the fields we use, under the header's names. */
export const LAYOUT = {
  gpiochip_info: { size: 68, label: 32, lines: 64 },
  gpio_v2_line_info: { size: 256, consumer: 32, offset: 64, flags: 72 },
  gpio_v2_line_request: {
    size: 592,
    offsets: 0,
    consumer: 256,
    'config.flags': 288,
    'config.num_attrs': 296,
    'config.attrs[0].attr.id': 320,
    'config.attrs[0].attr.values': 328,
    'config.attrs[0].mask': 336,
    num_lines: 560,
    event_buffer_size: 564,
    fd: 588,
  },
  gpio_v2_line_values: { size: 16, bits: 0, mask: 8 },
  gpio_v2_line_event: { size: 48, id: 8 },
} as const;

const {
  gpiochip_info: CHIP,
  gpio_v2_line_info: INFO,
  gpio_v2_line_request: REQUEST,
  gpio_v2_line_values: VALUES,
  gpio_v2_line_event: EVENT,
} = LAYOUT;

function ioctlNumber(direction: 'read' | 'both', number: number, size: number): number {
  return (((direction === 'read' ? 2 : 3) << 30) | (size << 16) | (0xb4 << 8) | number) >>> 0;
}

/** The header's constants, less their `GPIO_` prefix. */
export const GPIO = {
  MAX_NAME_SIZE: 32,
  GET_CHIPINFO_IOCTL: ioctlNumber('read', 0x01, CHIP.size),
  V2_GET_LINEINFO_IOCTL: ioctlNumber('both', 0x05, INFO.size),
  V2_GET_LINE_IOCTL: ioctlNumber('both', 0x07, REQUEST.size),
  V2_LINE_GET_VALUES_IOCTL: ioctlNumber('both', 0x0e, VALUES.size),
  V2_LINE_SET_VALUES_IOCTL: ioctlNumber('both', 0x0f, VALUES.size),
  V2_LINE_FLAG_USED: 1 << 0,
  V2_LINE_FLAG_INPUT: 1 << 2,
  V2_LINE_FLAG_OUTPUT: 1 << 3,
  V2_LINE_FLAG_EDGE_RISING: 1 << 4,
  V2_LINE_FLAG_EDGE_FALLING: 1 << 5,
  V2_LINE_FLAG_BIAS_PULL_UP: 1 << 8,
  V2_LINE_FLAG_BIAS_PULL_DOWN: 1 << 9,
  V2_LINE_FLAG_BIAS_DISABLED: 1 << 10,
  V2_LINE_ATTR_ID_OUTPUT_VALUES: 2,
  V2_LINE_ATTR_ID_DEBOUNCE: 3,
  V2_LINE_EVENT_RISING_EDGE: 1,
} as const;

/** The name under which the kernel, and so `gpioinfo`, shows our lines. */
export const CONSUMER = 'voxpin';

/** Edges that the kernel keeps for a line until they are read. Past that it drops the oldest. */
const EDGE_QUEUE_LENGTH = 64;
export const EDGE_QUEUE_BYTES = EDGE_QUEUE_LENGTH * EVENT.size;

const BIAS_FLAGS: Readonly<Record<InputOptions['bias'], number>> = {
  'pull-up': GPIO.V2_LINE_FLAG_BIAS_PULL_UP,
  'pull-down': GPIO.V2_LINE_FLAG_BIAS_PULL_DOWN,
  none: GPIO.V2_LINE_FLAG_BIAS_DISABLED,
};

function nameAt(buffer: Buffer, offset: number): string {
  return buffer.toString('utf8', offset, offset + GPIO.MAX_NAME_SIZE).replace(/\0.*/s, '');
}

export function chipInfoQuery(): Buffer {
  return Buffer.alloc(CHIP.size);
}

export function parseChipInfo(info: Buffer): { label: string; lineCount: number } {
  return { label: nameAt(info, CHIP.label), lineCount: info.readUInt32LE(CHIP.lines) };
}

export function lineInfoQuery(line: number): Buffer {
  const query = Buffer.alloc(INFO.size);
  query.writeUInt32LE(line, INFO.offset);
  return query;
}

/** Who holds the line: undefined if it is free, and empty if its holder gave no name. */
export function parseConsumer(info: Buffer): string | undefined {
  return info.readUInt32LE(INFO.flags) & GPIO.V2_LINE_FLAG_USED ? nameAt(info, INFO.consumer) : undefined;
}

/** Asks for one line with one attribute. Only the low half of each 64-bit field is ever needed. */
function lineRequest(line: number, flags: number, attributeId: number, attributeValue: number): Buffer {
  const request = Buffer.alloc(REQUEST.size);
  request.writeUInt32LE(line, REQUEST.offsets);
  request.write(CONSUMER, REQUEST.consumer);
  request.writeUInt32LE(flags, REQUEST['config.flags']);
  request.writeUInt32LE(1, REQUEST['config.num_attrs']);
  request.writeUInt32LE(attributeId, REQUEST['config.attrs[0].attr.id']);
  request.writeUInt32LE(attributeValue, REQUEST['config.attrs[0].attr.values']);
  request.writeUInt32LE(1, REQUEST['config.attrs[0].mask']);
  request.writeUInt32LE(1, REQUEST.num_lines);
  request.writeUInt32LE(EDGE_QUEUE_LENGTH, REQUEST.event_buffer_size);
  return request;
}

/** The level travels with the request, so the driver sets it before it starts to drive the line. */
export function outputRequest(line: number, initial: Level): Buffer {
  return lineRequest(line, GPIO.V2_LINE_FLAG_OUTPUT, GPIO.V2_LINE_ATTR_ID_OUTPUT_VALUES, initial);
}

export function inputRequest(line: number, { bias, debounceMs }: InputOptions): Buffer {
  const edges = GPIO.V2_LINE_FLAG_EDGE_RISING | GPIO.V2_LINE_FLAG_EDGE_FALLING;
  const flags = GPIO.V2_LINE_FLAG_INPUT | edges | BIAS_FLAGS[bias];
  return lineRequest(line, flags, GPIO.V2_LINE_ATTR_ID_DEBOUNCE, Math.round(debounceMs * 1000));
}

/** The kernel opens it close-on-exec, so no child process inherits the line. */
export function parseLineFd(request: Buffer): number {
  return request.readInt32LE(REQUEST.fd);
}

export function lineValues(level: Level = 0): Buffer {
  const values = Buffer.alloc(VALUES.size);
  values.writeUInt8(level, VALUES.bits);
  values.writeUInt8(1, VALUES.mask);
  return values;
}

export function parseLevel(values: Buffer): Level {
  return values.readUInt8(VALUES.bits) & 1 ? 1 : 0;
}

/** The level after each edge, oldest first. */
export function parseEdges(events: Buffer): Level[] {
  return Array.from({ length: events.length / EVENT.size }, (_, index) =>
    events.readUInt32LE(index * EVENT.size + EVENT.id) === GPIO.V2_LINE_EVENT_RISING_EDGE ? 1 : 0,
  );
}
