import fsPromises from 'node:fs/promises';
import type { Plugin } from 'esbuild';

/** An import of one of Node's modules, as esbuild writes it. Its names, its default or its namespace. */
const IMPORT = /\bimport\s*(?:(\{[\w$,\s]*\})|(?:\*\s*as\s+)?([\w$]+))\s*from\s*"(node:[\w/]+)";/g;
/** Bundled CommonJS packages reach Node's own modules through esbuild's shim, which looks for `require`. */
const SHIM = 'typeof require';
const REQUIRE = 'const require=process.getBuiltinModule("node:module").createRequire(import.meta.url);';

/**
 * Makes a chunk take Node's modules as `require` would. An `import` reads every export, and so loads all that Node had
 * left for later. `node:http` alone then brings in the whole of `fetch`, which costs 4 MB on Node 24.
 */
export function withLazyBuiltins(chunk: string): string {
  const code = chunk.replace(IMPORT, (_, names: string | undefined, whole: string, builtin: string) => {
    return `const ${names?.replace(/\sas\s/g, ':') ?? whole}=process.getBuiltinModule("${builtin}");`;
  });
  return code.includes(SHIM) ? REQUIRE + code : code;
}

/** MQTT.js loads two packages that it needs only in a browser: a copy of Node's streams, and timers in a web worker. */
export const withoutBrowserShims: Plugin = {
  name: 'without-browser-shims',
  setup({ onLoad, onResolve }) {
    onResolve({ filter: /^readable-stream$/ }, ({ resolveDir }) =>
      /node_modules[\\/](mqtt|bl)\b/.test(resolveDir) ? { path: 'node:stream', external: true } : undefined,
    );
    onLoad({ filter: /node_modules[\\/]worker-timers[\\/]/ }, () => ({ contents: '' }));
  },
};

/** The functions of `node:fs/promises` that take only paths, and do the same as their callback forms. */
const PROMISIFIED = ['readFile', 'stat'];

/**
 * `node:fs/promises` loads file watchers, file streams and readline, which cost 1 MB on Node 24. A device only reads a few
 * files. So Voxpin's own code gets those two functions from `node:fs`, and each of the others loads the module when called.
 */
export const withLazyFsPromises: Plugin = {
  name: 'lazy-fs-promises',
  setup({ onLoad, onResolve }) {
    onResolve({ filter: /^node:fs\/promises$/ }, ({ importer }) =>
      importer.includes('node_modules') ? undefined : { path: 'fs-promises', namespace: 'lazy' },
    );
    const names = Object.entries(fsPromises).flatMap(([name, value]) => (typeof value === 'function' ? name : []));
    const lines = names.map((name) =>
      PROMISIFIED.includes(name)
        ? `export const ${name} = promisify(fs.${name});`
        : `export const ${name} = (...args) => fs.promises.${name}(...args);`,
    );
    const head = 'import fs from "node:fs"; import { promisify } from "node:util"; export const { constants } = fs;';
    onLoad({ filter: /./, namespace: 'lazy' }, () => ({ contents: [head, ...lines].join('\n') }));
  },
};
