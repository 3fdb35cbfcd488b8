import { readFileSync } from 'node:fs';
import type { Plugin } from 'esbuild';

const LOADER = /node_modules[\\/]koffi[\\/]src[\\/]koffi[\\/](index|src[\\/]static)\.js$/;
/** Where the installed loader is. */
const META = `import { fileURLToPath } from "node:url";
const url = new URL("src/koffi/index.js", import.meta.resolve("koffi"));
const installed = { url, dirname: fileURLToPath(new URL(".", url)) };`;

/**
 * koffi's loader is bundled, since its imports would load all of `node:fs` and `node:util`, with worker threads and
 * readline. It still looks for its native module from the place where koffi is installed.
 */
export const leanKoffi: Plugin = {
  name: 'lean-koffi',
  setup({ onLoad }) {
    onLoad({ filter: LOADER }, ({ path }) => ({
      contents: META + readFileSync(path, 'utf8').replaceAll('import.meta.', 'installed.'),
    }));
  },
};
