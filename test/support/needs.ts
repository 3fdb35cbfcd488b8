import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export function findProgram(name) {
  const folders = [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin'];
  return folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
}

/** Skips the running test, saying why, unless the programs are installed. In CI a missing one is a failure. */
export function needPrograms(context, ...names) {
  const missing = names.filter((name) => !findProgram(name)).join(', ');
  if (missing && process.env.CI) throw new Error(`CI must install ${missing}`);
  context.skip(missing !== '', `needs ${missing}, which is not installed`);
}

/** The path of public sample data kept beside the checkout. Skips the running test where it is absent. */
export function needShared(context, relativePath) {
  const path = fileURLToPath(new URL(`../../../shared/${relativePath}`, import.meta.url));
  context.skip(!existsSync(path), `needs the sample data in ../shared/${relativePath}`);
  return path;
}
