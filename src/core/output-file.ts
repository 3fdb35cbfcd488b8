import { randomUUID } from 'node:crypto';
import { constants, existsSync } from 'node:fs';
import { access, chmod, chown, mkdir, readlink, realpath, rename, rm, stat, writeFile } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { messageOf, VoxpinError } from './errors.ts';

/** Linux follows no more. */
const MAX_LINKS = 40;
/** Names of an open descriptor. Whoever holds it would not see a file that took its place. */
const DESCRIPTOR = /^\/dev\/(std(out|err)$|fd\/)|^\/proc\/\w+\/fd\//;
const STANDARD_OUTPUT = /^\/dev\/(stdout|fd\/1)$/;
/** The file may be written and not replaced: it is a mount of its own, or its folder is somebody else's. */
const IRREPLACEABLE = ['EBUSY', 'EACCES', 'EPERM', 'EROFS'];

interface WriteOptions {
  /** For a new file. One that is replaced keeps its own, unless this is given. */
  readonly mode?: number;
  /** Fails, with a cause of `EEXIST`, if the path is taken. */
  readonly exclusive?: boolean;
}

async function writing<T>(path: string, step: () => Promise<T>): Promise<T> {
  try {
    return await step();
  } catch (cause) {
    throw new VoxpinError('bad_file', `cannot write ${path}: ${messageOf(cause)}`, { cause });
  }
}

/** Where a write to `path` lands, past every symbolic link, whether or not a file is there yet. */
export async function destinationOf(path: string): Promise<string> {
  let place = path;
  for (let links = 0; links < MAX_LINKS; links++) {
    const folder = await realpath(dirname(place)).catch(() => resolve(dirname(place)));
    place = join(folder, basename(place));
    const target = DESCRIPTOR.test(place) ? undefined : await readlink(place).catch(() => undefined);
    if (target === undefined) break;
    place = isAbsolute(target) ? target : `${folder}/${target}`;
  }
  return place;
}

/** A pipe, a terminal or the like. It can be written only once, and holds nothing from before. */
async function isStream(path: string): Promise<boolean> {
  const found = await stat(path).catch(() => undefined);
  return found !== undefined && !found.isDirectory() && (!found.isFile() || DESCRIPTOR.test(await destinationOf(path)));
}

/** Node's own recursive `mkdir` never returns where a folder cannot be made in one that exists, as under /proc. */
export async function makeFolder(folder: string, mode?: number): Promise<void> {
  if (existsSync(folder)) return;
  if (dirname(folder) !== folder) await makeFolder(dirname(folder), mode);
  await mkdir(folder, { mode }).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'EEXIST') throw error;
  });
}

/** Finds a path that cannot be written before the work that would fill it, and changes nothing. Throws `bad_file`. */
export function checkWritable(path: string): Promise<void> {
  return writing(path, async () => {
    const found = await stat(path).catch(() => undefined);
    if (found?.isDirectory()) throw new Error('it is a folder');
    if (found) return access(path, constants.W_OK);
    // Permissions do not tell: root may write to /proc by them.
    const draft = draftBeside(await destinationOf(path));
    await writeFile(draft, '', { flag: 'wx' });
    await rm(draft);
  });
}

function draftBeside(file: string): string {
  return join(dirname(file), `.voxpin-${randomUUID()}.tmp`);
}

async function replace(file: string, content: string | Uint8Array, mode: number | undefined): Promise<void> {
  const old = await stat(file).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ENOENT') throw error;
  });
  if (old) await access(file, constants.W_OK);
  const draft = draftBeside(file);
  try {
    await writeFile(draft, content, { flag: 'wx', mode: old ? 0o600 : mode, flush: true });
    if (old) {
      // Only root may give a file away.
      await chown(draft, old.uid, old.gid).catch(() => {});
      await chmod(draft, mode ?? old.mode & 0o777);
    }
    await rename(draft, file);
  } catch (error) {
    await rm(draft, { force: true }).catch(() => {});
    if (!old || !IRREPLACEABLE.includes(String((error as NodeJS.ErrnoException).code))) throw error;
    await writeFile(file, content);
  }
}

/**
 * Writes a file whole or not at all: a failure leaves what was there. A symbolic link is followed and stays a link.
 * A pipe or a device is written as it is. Throws `bad_file`.
 */
export function writeOutput(path: string, content: string | Uint8Array, options: WriteOptions = {}): Promise<void> {
  return writing(path, async () => {
    // Its own stream keeps the order of what is printed, and works where standard output is a socket.
    if (STANDARD_OUTPUT.test(path)) return void process.stdout.write(content);
    if (await isStream(path)) return writeFile(path, content, { flag: 'a' });
    if (!options.exclusive) return replace(await destinationOf(path), content, options.mode);
    await writeFile(path, '', { flag: 'wx', mode: options.mode });
    await replace(path, content, options.mode).catch(async (error: unknown) => {
      await rm(path);
      throw error;
    });
  });
}

/** Writes each in turn. One that fails does not cost the others, and is thrown at the end. */
export async function writeOutputs(files: readonly (readonly [path: string, content: string])[]): Promise<void> {
  const failures: unknown[] = [];
  for (const [path, content] of files) await writeOutput(path, content).catch((error) => failures.push(error));
  if (failures.length > 0) throw failures[0];
}

/**
 * Before a run: makes the report's folder, and puts `unfinished` in place of an earlier report, which could pass for
 * this run's if this one is killed. Throws `bad_file`.
 */
export async function beginReport(path: string, unfinished: string): Promise<void> {
  await writing(path, () => makeFolder(dirname(path)));
  await ((await isStream(path)) ? checkWritable(path) : writeOutput(path, unfinished));
}
