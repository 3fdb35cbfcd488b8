import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';

/** A board's serial number comes first because boards cloned from one card share their machine id and host name. */
const IDENTITY_FILES = ['sys/firmware/devicetree/base/serial-number', 'etc/machine-id'];

/** An id that differs between machines and survives a restart. It fits the 23 bytes that every broker must accept. */
export function defaultClientId(root = '/'): string {
  const file = IDENTITY_FILES.map((path) => join(root, path)).find((path) => existsSync(path));
  const identity = (file && readFileSync(file, 'latin1').trim()) || hostname();
  return `voxpin-${createHash('sha256').update(`voxpin ${identity}`).digest('hex').slice(0, 12)}`;
}
