import { fileURLToPath } from 'node:url';

/** The path of a file that ships in the package, such as a worker's built entry under `dist/`. */
export function packageFile(relativePath: string): string {
  return fileURLToPath(new URL(`../../${relativePath}`, import.meta.url));
}
