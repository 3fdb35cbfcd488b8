import { readdir, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { messageOf, VoxpinError } from '../../core/errors.ts';

/** Profiles and other files may stand among scenarios in these. */
const PASSED_OVER = /^(\.|node_modules$|profiles$)|(^|\.)profile\.\w+$|\.schema\.json$/;

async function filesIn(folder: string): Promise<string[]> {
  const entries = (await readdir(folder, { withFileTypes: true })).filter(({ name }) => !PASSED_OVER.test(name));
  const found = entries
    .sort((a, b) => a.name.localeCompare(b.name, 'en', { numeric: true }))
    .map((entry) => {
      const path = join(folder, entry.name);
      return entry.isDirectory() ? filesIn(path) : /\.(ya?ml|json)$/i.test(path) ? [path] : [];
    });
  return (await Promise.all(found)).flat();
}

/** The files that are named, and the YAML and JSON files under the folders that are, each once. */
export async function findScenarioFiles(paths: readonly string[]): Promise<string[]> {
  const files = new Map<string, string>();
  for (const path of paths) {
    try {
      for (const file of (await stat(path)).isDirectory() ? await filesIn(path) : [path])
        files.set(resolve(file), file);
    } catch (cause) {
      throw new VoxpinError('bad_file', `cannot read ${path}: ${messageOf(cause)}`, { cause });
    }
  }
  return [...files.values()];
}
