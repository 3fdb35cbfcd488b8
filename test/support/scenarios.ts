import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { packageFile } from '../../src/core/package-file.ts';

export const EXAMPLES = packageFile('device/scenarios');
export const HALL = join(EXAMPLES, 'profiles/hall.yaml');

/** Writes files, given as text or as data for YAML, into a folder that lasts for the running test. */
export function folderOf(files) {
  const folder = mkdtempSync(join(tmpdir(), 'voxpin-scenarios-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    const plain = typeof content === 'string' || Buffer.isBuffer(content);
    writeFileSync(join(folder, name), plain ? content : stringify(content));
  }
  return folder;
}

/** The `scenario` lines of `voxpin test --json`. */
export function verdictsOf(program) {
  return program.events.all.filter(({ type }) => type === 'scenario');
}
