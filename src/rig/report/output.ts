import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { onFile } from '../../audio/wav.ts';

/**
 * Makes the file, with its folder, or empties it. Called before a run, it finds a path that cannot be written while
 * nothing has been lost yet, and no earlier report can pass for this run's. Throws `bad_file`.
 */
export function claimOutput(path: string): Promise<void> {
  return onFile('write', path, async () => {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, '');
  });
}
