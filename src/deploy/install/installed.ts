import { copyFileSync, existsSync, mkdirSync, mkdtempSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type Files, MANIFEST_FILE, readFiles, SUMS_FILE, sha256 } from '../files.ts';
import { describeManifest, type Manifest } from '../manifest.ts';
import type { Site } from './site.ts';

/** In an installed release: the files that /etc/voxpin shows, and root's record of how they arrived. */
export const CONFIG = 'config';
export const SHIPPED = 'shipped';

export function manifestOf(release: string): Manifest {
  return JSON.parse(readFileSync(join(release, MANIFEST_FILE), 'utf8')) as Manifest;
}

/** The same for the same archive. */
export function buildOf(release: string): string {
  return sha256(readFileSync(join(release, SUMS_FILE))).slice(0, 12);
}

export function describeRelease(release: string): string {
  return `${describeManifest(manifestOf(release))} (build ${buildOf(release)})`;
}

/** The archive's files, with their SHA-256. */
export function sumsOf(release: string): [path: string, sum: string][] {
  const lines = readFileSync(join(release, SUMS_FILE), 'utf8').trimEnd().split('\n');
  return lines.map((line) => [line.slice(66), line.slice(0, 64)]);
}

/** The archive's files that are missing or no longer as they came. */
export function alteredFiles(release: string): string[] {
  return sumsOf(release)
    .filter(([path, sum]) => !existsSync(join(release, path)) || sha256(readFileSync(join(release, path))) !== sum)
    .map(([path]) => path);
}

export function sameFile(a: Buffer | undefined, b: Buffer | undefined): boolean {
  return a && b ? a.equals(b) : a === b;
}

/** The paths that were changed, added or removed between two sets of files. */
export function differences(a: Files, b: Files): string[] {
  return [...new Set([...a.keys(), ...b.keys()])].filter((path) => !sameFile(a.get(path), b.get(path)));
}

/** What was edited on the board, by its path in the release. */
export function editsOf(release: string): string[] {
  const edited = differences(readFiles(join(release, SHIPPED)), readFiles(join(release, CONFIG)));
  return [...edited.map((path) => `${CONFIG}/${path}`), ...alteredFiles(release)];
}

/** An edit's path, as people on the board know it. */
export function shownPath(edit: string): string {
  return edit.startsWith(`${CONFIG}/`) ? `/etc/voxpin${edit.slice(CONFIG.length)}` : `/opt/voxpin/current/${edit}`;
}

/** Copies edits that are about to be left behind to a folder that only root can read, and that nothing removes. */
export function saveEdits(site: Site, release: string, edits: readonly string[]): void {
  const present = edits.filter((path) => existsSync(join(release, path)));
  if (present.length === 0) return;
  const folder = mkdtempSync(site.path(`edits-${new Date().toISOString().slice(0, 10)}-`));
  for (const path of present) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    copyFileSync(join(release, path), join(folder, path));
  }
  site.say(`Saved the board's own ${present.map(shownPath).join(', ')} in ${folder}`);
}
