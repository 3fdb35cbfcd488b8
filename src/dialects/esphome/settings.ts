import { isIP } from 'node:net';
import * as z from 'zod';
import { authorityOf, type Endpoint, hostOf, isLoopback, LOOPBACK } from '../../core/addresses.ts';
import { VoxpinError } from '../../core/errors.ts';

const DEFAULT_PORT = 6053;
/** Of the speech in each message. Home Assistant finds the end of an utterance in it, so it should not wait long. */
export const FRAME_MS = 40;
/** The HTTP upgrade by which a device opens its connection to the stand-in hub. */
export const UPGRADE = 'voxpin-esphome';
const KEY_REMEDY = '`voxpin init --dialect esphome` makes one, as does `openssl rand -base64 32`';

export const esphomeSettingsSchema = z
  .strictObject({
    host: z
      .string()
      .refine((host) => isIP(host) > 0 || host === 'localhost', 'must be an address of this machine, such as 0.0.0.0')
      .default(LOOPBACK)
      .describe('Where the device listens. 0.0.0.0 lets a hub on another machine connect, and needs a key.'),
    port: z.int().min(0).max(65_535).default(DEFAULT_PORT).describe('0 picks a free one.'),
    key: z
      .string()
      .trim()
      .regex(/^[A-Za-z\d+/]{43}=$/, `must be 32 bytes in base64, which is 44 characters. ${KEY_REMEDY}`)
      // ESPHome's tools try this key on a device that has none yet.
      .refine((key) => !/^A{43}=$/.test(key), `is all zeros, which anyone can guess. ${KEY_REMEDY}`)
      .optional()
      .describe('The encryption key, which Home Assistant asks for.'),
  })
  .refine(({ host, key }) => key !== undefined || isLoopback(host), {
    path: ['host'],
    error: `is beyond loopback, which needs esphome.key. ${KEY_REMEDY}`,
  });

/** For a host that an option names, where the schema cannot see it. */
export function checkKey(host: string, key: string | undefined): void {
  if (key !== undefined || isLoopback(host)) return;
  throw new VoxpinError('usage', `will not listen on ${host} without esphome.key in the profile. ${KEY_REMEDY}`);
}

export function deviceUrl({ host, port }: Endpoint): string {
  return `esphome://${authorityOf(host, port)}`;
}

/** The host and port of a device's own address. Any other address, such as the stand-in's, gives nothing. */
export function deviceEndpoint(address: string): Endpoint | undefined {
  const url = new URL(address);
  return url.protocol === 'esphome:' ? { host: hostOf(url), port: Number(url.port || DEFAULT_PORT) } : undefined;
}
